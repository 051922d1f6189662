"""The image that the views work on: a sample, or a file of the user's."""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import skimage.data

from .._messages import without_advice
from .._validation import Array
from ..images.reading import read_image

MAX_SIZE = 300  # pixels a side: the papers' size, at which a solve is quick enough for a slider
MIN_SIZE = 48  # the largest patch that a view takes
# The largest files that the page accepts, in megabytes. Fang's fifth architecture makes a model of 1.4 GB.
MAX_MEGABYTES = {"image": 200, "model": 2000}
# Public-domain and CC0 photographs that are installed with scikit-image, by the function that gives each.
SAMPLES = {
    "Cameraman": "camera",
    "Astronaut": "astronaut",
    "Cat": "chelsea",
    "Coffee": "coffee",
    "Coins": "coins",
    "Brick": "brick",
    "Grass": "grass",
}


class UserFile(NamedTuple):
    """A file that came through the browser is a temporary copy, so the name to show is kept beside its path."""

    path: str
    name: str

    def named(self, error: Exception) -> ValueError:
        return ValueError(without_advice(error).replace(self.path, self.name))


@dataclass(frozen=True, eq=False)  # compared by identity, which lets the views cache their work on it
class Source:
    name: str
    pixels: Array  # grey, and at most MAX_SIZE a side
    original: Any  # the path or the array, for a model to read in its own way
    expression: str  # Python for `original`
    doubts: tuple[str, ...] = ()

    def code(self, *imports: str, load: bool = True) -> str:
        """The lines that start a view's Python, and that leave the pixels in `image`."""
        sample_import = [] if isinstance(self.original, str) else ["import skimage.data"]
        loading = f"image = dx.load_image({self.expression}, max_size={MAX_SIZE})\n" if load else ""
        ours = [line for line in imports if "decompext" in line]
        others = [line for line in imports if line not in ours]
        return "\n".join([*others, *sample_import, "import decompext as dx", *ours, "", loading])


@cache
def sample(name: str) -> Source:
    photograph = getattr(skimage.data, SAMPLES[name])()
    return Source(name, read_image(photograph, max_size=MAX_SIZE).pixels, photograph, f"skimage.data.{SAMPLES[name]}()")


def check_file_size(name: str, size: int, kind: str) -> None:
    if size > MAX_MEGABYTES[kind] * 10**6:
        raise ValueError(f"{name} is too large: the page takes {kind}s of up to {MAX_MEGABYTES[kind]:,} MB")


def from_file(file: UserFile) -> Source:
    try:
        loaded = read_image(file.path, max_size=MAX_SIZE)
    except (ValueError, OSError) as error:
        raise file.named(error) from None
    name = os.fsencode(file.name).decode(errors="replace")  # a file's name need not be valid Unicode
    if min(loaded.pixels.shape) < MIN_SIZE:
        height, width = loaded.original_shape
        raise ValueError(
            f"{name} is {width} x {height} pixels, which is too small or too narrow: its shorter side must have "
            f"{MIN_SIZE} pixels, once the longer has been shrunk to at most {MAX_SIZE}"
        )
    return Source(name, loaded.pixels, file.path, repr(file.name), tuple(map(without_advice, loaded.doubts)))
