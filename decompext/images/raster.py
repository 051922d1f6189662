"""An image's samples as they were stored, and the rules that every decoder shares.

A *band* is one of the values that a pixel holds, such as red or infrared. A *plane* is one picture of a stack, such
as one depth or one moment. Both are counted from 0.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._messages import advice
from .._validation import Array

MAX_PIXELS = 150_000_000
_SAMPLED_SIDE = 128

Bands = tuple[int, ...] | None
TiffTag = tuple[int, int, int, Any]  # its code, type, count and value


class UnsupportedImage(ValueError):
    """A sound file that is refused for what it holds, as opposed to a damaged one."""


@dataclass(frozen=True)
class Raster:
    samples: Array  # (H, W, 1) grey or (H, W, 3) RGB
    alpha: Array | None = None  # (H, W, 1) opacity
    white: int | None = None  # the largest possible sample, where the file states one, such as 4095 for 12 bits
    premultiplied: bool = False  # the samples were multiplied by the opacity before they were stored
    orientation: int = 1  # as in EXIF
    inverted: bool = False  # the file says that zero is white
    notes: tuple[str, ...] = ()  # how the file was understood, to be given as notices
    no_data: float | None = None  # the value that marks a pixel as not measured, where the file states one
    geo_tags: tuple[TiffTag, ...] = ()  # a GeoTIFF's tags, which say where on Earth the stored pixels lie
    n_planes: int = 1  # of a whole stack, whose planes lie one below another in `samples`

    def missing(self) -> Array:
        """(H, W), true where a pixel has no data: it is wholly transparent, NaN, or the file's value for no data."""
        missing = np.zeros(self.samples.shape[:2], bool)
        if self.alpha is not None:
            missing |= self.alpha[..., 0] == 0
        if self.samples.dtype.kind == "f":
            missing |= np.isnan(self.samples).any(axis=2)
        if self.no_data is not None:  # a real colour may have this value in some bands, as pure red has 0
            missing |= (self.samples == self.no_data).all(axis=2)
        return missing

    def sampled(self) -> "Raster":
        alpha = None if self.alpha is None else sampled(self.alpha)
        return replace(self, samples=sampled(self.samples), alpha=alpha)

    def upright(self) -> "Raster":
        alpha = None if self.alpha is None else _upright(self.alpha, self.orientation)
        return replace(self, samples=_upright(self.samples, self.orientation), alpha=alpha, orientation=1)

    def cut(self, rows: slice, columns: slice) -> "Raster":
        alpha = None if self.alpha is None else self.alpha[rows, columns]
        return replace(self, samples=self.samples[rows, columns], alpha=alpha)


def _upright(planes: Array, orientation: int) -> Array:
    """A view that undoes an EXIF orientation. Values other than 2 to 8 change nothing.

    This is ImageOps.exif_transpose for arrays, since Pillow cannot hold 16-bit or floating-point colour.
    """
    if orientation in (5, 6, 7, 8):
        planes = planes.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        planes = planes[:, ::-1]
    if orientation in (3, 4, 7, 8):
        planes = planes[::-1]
    return planes


def split_alpha(array: Array) -> tuple[Array, Array | None]:
    """The colour bands and the opacity of a grey, grey-alpha, RGB or RGBA array."""
    if array.ndim == 2:
        return array[..., None], None
    if array.shape[2] in (2, 4):
        return array[..., :-1], array[..., -1:]
    return array, None


def sampled(samples: Array) -> Array:
    """A regular grid of at most 128 x 128 of the pixels, which is enough for judging the spread of their values."""
    down, across = (-(-side // _SAMPLED_SIDE) or 1 for side in samples.shape[:2])
    return samples[::down, ::across]


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UnsupportedImage(
            f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels; "
            "shrink it or cut it into tiles"
        )


def chosen_plane(plane: int | None, n_planes: int) -> int:
    """The plane to read. A stack has no default, since reading only its first picture would lose the others."""
    if plane is None and n_planes > 1:
        raise UnsupportedImage(
            f"a stack of {n_planes} planes" + advice("; choose one, counting from 0, as with", plane=n_planes // 2)
        )
    if plane is not None and plane >= n_planes:
        raise UnsupportedImage(f"plane {plane} is not there: planes are counted from 0, and it has {n_planes}")
    return plane or 0


def chosen_bands(bands: Bands, n_bands: int) -> list[int]:
    """The bands to read, of an image whose own bands are not grey or RGB or are overruled by the user."""
    if bands is None:
        raise UnsupportedImage(
            f"a stack of {n_bands} bands"
            + advice(
                "; choose one as grey or three as RGB, counting from 0, as with", bands=(0, 1, 2) if n_bands >= 3 else 0
            )
        )
    if max(bands) >= n_bands:
        raise UnsupportedImage(f"band {max(bands)} is not there: bands are counted from 0, and it has {n_bands}")
    return list(bands)
