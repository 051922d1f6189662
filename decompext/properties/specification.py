"""The form in which properties are written, and the conditions that several of them share."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._validation import Array
from .drawing import LARGEST_SIZE, Draw

Function = Callable[..., Any]
Case = tuple[Any, ...]  # the arguments of one call

TOLERANCE = 1e-4  # loose enough for float32


@dataclass(frozen=True)
class Specification:
    """What one function must do.

    Each property is a sentence, with a test that takes the function's results and then its arguments. Together they
    settle the answer, up to ties. They test the library too, so they must not simply compare with its answer.
    """

    takes: str  # the arguments' names, each with its shape if it is an array
    gives: str
    library: tuple[Function, ...]  # the library's own versions; the first is the reference
    inputs: Callable[[Draw], Case]
    properties: dict[str, Function]
    equations: str = ""  # such as "fang2014/eq7 fang2014/eq8"
    printed: Function | None = None  # the function as the paper misprints it
    n_inputs: int = 120

    @property
    def reference(self) -> Function:
        return self.library[0]

    @property
    def names(self) -> list[str]:
        return re.findall(r"(\w+)(?: \([^)]*\))?", self.takes)

    def trials(self, n_inputs: int | None = None, seed: int = 0) -> Iterator[tuple[int, Case]]:
        """Seeded inputs that grow, each with its size. Unlike Hypothesis's, they are the same in every program."""
        count = n_inputs or self.n_inputs
        for number in range(count):
            size = 1 + int(LARGEST_SIZE * (number / count) ** 0.7)  # there are fewer small inputs to try
            yield size, self.inputs(Draw(Random(f"{seed} {number}"), size))


def largest(*arrays: ArrayLike) -> float:
    return max(float(np.abs(each).max(initial=0)) for each in arrays)


def close(found: ArrayLike, wanted: ArrayLike, *sources: ArrayLike, tolerance: float = TOLERANCE) -> bool:
    """Equal but for rounding, which grows with the wanted values and with the `sources` that they were made from."""
    if np.ndim(wanted) and np.shape(found) != np.shape(wanted):
        return False
    return largest(np.subtract(found, wanted)) <= tolerance * largest(wanted, *sources)


def squared_distances(X: Array, words: Array) -> Array:
    return np.square(X[..., None, :] - words).sum(axis=-1)


def is_shrunk(found: Array, start: Array, centre: ArrayLike, step: float, *sources: ArrayLike) -> bool:
    """Whether `found` minimises |x - start|^2 / 2 + step |x - centre|, entry by entry.

    It does if start - found is step times a slope of the second term: its sign, or anything in [-1, 1] at the kink.
    """
    pull = start - found
    return close(pull, np.clip(pull + found - centre, -step, step), start, centre, *sources)


def is_projected(found: Array, start: Array, axis: int, *sources: ArrayLike) -> bool:
    """Whether each vector along the axis is the point of the unit ball that is nearest to its start.

    It is if it lies in the ball, and the way back to the start, if there is one, leads straight out of the ball.
    """
    back = start - found
    outward = np.linalg.norm(back, axis=axis, keepdims=True) * found
    return largest(np.linalg.norm(found, axis=axis)) <= 1 + TOLERANCE and close(back, outward, start, *sources)


def is_least_for_its_sum(code: Array, x: Array, words: Array, penalties: Array) -> bool:
    """Whether the code minimises |sum(c) x - c B|^2 + sum p c^2 among the codes c that have its sum.

    It does if the cost has the same slope along every entry.
    """
    slopes = (words - x) @ (code @ (words - x)) + penalties * code
    return close(slopes, slopes.mean(), largest(squared_distances(x, words), penalties) * largest(code))


def is_parallel(found: Array, wanted: Array) -> bool:
    return close(found * np.linalg.norm(wanted), wanted * np.linalg.norm(found))


UNIT = {"It has unit length.": lambda found, *_: close(np.linalg.norm(found), 1)}
