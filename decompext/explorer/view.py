"""What a view is made of: its controls, its explanation, and the scene that it shows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._validation import Array


@dataclass(frozen=True)
class Slider:
    label: str
    low: float
    high: float
    step: float
    start: float
    plays: bool = False  # whether it has a button that moves it along by itself

    def checked(self, value: Any) -> float:
        """The browser's value, within the range; a whole number if the step is one."""
        value = min(max(float(value), self.low), self.high)
        return round(value) if isinstance(self.step, int) else round(value, 6)


@dataclass(frozen=True)
class Choice:
    label: str
    options: tuple[str, ...]

    @property
    def start(self) -> str:
        return self.options[0]

    def checked(self, value: Any) -> str:
        return value if value in self.options else self.start


class Picture(NamedTuple):
    name: str
    png: bytes
    caption: str
    clickable: bool = False  # a click on it moves the view's sliders `across` and `down`


@dataclass(frozen=True)
class Scene:
    """What a view shows for one setting of its controls.

    `code` is the Python that gives the same result. `results` holds that result under the code's own variable names,
    and a test runs the code to compare the two.
    """

    summary: str
    pictures: list[Picture]
    code: str
    results: dict[str, Array]
    doubts: tuple[str, ...] = ()  # reasons to distrust the result


@dataclass(frozen=True)
class View:
    """`show` takes the chosen image if the view uses one, and then each control's value by its name."""

    name: str
    title: str
    introduction: str
    equations: tuple[str, ...]  # lines of TeX, in the subset that matplotlib draws
    symbols: str  # what the equations mean, in words
    suggestions: tuple[str, ...]
    lesson: int
    show: Callable[..., Scene]
    controls: dict[str, Slider | Choice]
    uses_image: bool = True
    uses_model: bool = False  # whether `show` also takes the user's model file, as `model`
    saves: tuple[str, ...] = ()  # the results that can be saved as files


# The two sliders that place a patch. They are in percent, so that they suit an image of any size.
PLACE: dict[str, Slider | Choice] = {
    "across": Slider("Across the image (%)", 0, 100, 1, 47),
    "down": Slider("Down the image (%)", 0, 100, 1, 30),
}
