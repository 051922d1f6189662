"""Files, arrays and Pillow images, all brought to upright float32 pixels by one route."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from .._resampling import resized
from .._validation import Array, as_floats, as_image, check_count
from .decoding import decode_file, from_pillow
from .raster import Raster, split_alpha

ValueRange = tuple[float, float]

NARROW_RANGE_ADVICE = (
    "little of the range is used, as with 12-bit data in a 16-bit file. State the range with "
    "value_range=(0, 4095), or --set value_range=0,4095 on the command line"
)

# Pixels are converted in bands of rows, so that a large image is never held as floats only to be shrunk.
_BAND_PIXELS = 1 << 20


@dataclass(frozen=True, order=True)
class ImageFile(os.PathLike[str]):
    """A path that also says whether the file's EXIF orientation is to be believed."""

    path: str
    use_exif: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", os.fsdecode(self.path))

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.path


@dataclass(frozen=True)
class LoadedImage:
    pixels: Array
    original_shape: tuple[int, int]  # upright, before shrinking
    is_color: bool  # the source's channels differ somewhere
    narrow_range: bool  # deep integers that fill under a sixteenth of their range


def load_image(
    path: str | os.PathLike[str],
    max_size: int | None = None,
    color: bool = False,
    value_range: ValueRange | None = None,
) -> Array:
    """Read an image as float32, upright and composited on white: (H, W), or (H, W, 3) if `color`.

    Integers are scaled to [0, 1] by their type's range and floats are taken as they are, unless
    `value_range` gives the stored values of black and white. Grey is Rec. 601 luma.
    `max_size` shrinks the longer side to that many pixels, and never enlarges.
    """
    image = read_image(path, max_size=max_size, color=color, value_range=value_range)
    if image.narrow_range:
        name = os.fspath(path) if isinstance(path, str | os.PathLike) else "image"
        warnings.warn(f"{name}: {NARROW_RANGE_ADVICE}", UserWarning, stacklevel=2)
    return image.pixels


def read_image(
    source: Any,
    *,
    max_size: int | None = None,
    color: bool = False,
    value_range: ValueRange | None = None,
    name: str = "image",
) -> LoadedImage:
    """`load_image` for a path, an array or a Pillow image. Safe in threads; it reports instead of warning.

    Errors name a file by its path, and anything else by `name`.
    """
    (loaded,) = ImageReader(max_size, value_range).read(source, name, color=[color])
    return loaded


@dataclass(frozen=True)
class ImageReader:
    """The settings by which images become pixels. A model keeps them, to read new images as it read its own."""

    max_size: int | None = None
    value_range: ValueRange | None = None

    def __post_init__(self) -> None:
        if self.max_size is not None:
            check_count(self.max_size, "max_size")
        object.__setattr__(self, "value_range", _checked_range(self.value_range))

    def read(self, source: Any, name: str = "image", *, color: Sequence[bool] = (False,)) -> list[LoadedImage]:
        """Decode the image once, and give it in grey or in colour for each entry of `color`."""
        if isinstance(source, str | os.PathLike):
            name = os.fsdecode(source)
            raster = decode_file(name)
        else:
            raster = _from_memory(source, name)
        if raster.samples.dtype.kind not in "biuf":
            raise ValueError(f"{name} must hold real numbers, not {raster.samples.dtype}")
        if raster.samples.size == 0:
            raise ValueError(f"{name} is empty: it has no pixels")
        orientation = 1 if isinstance(source, ImageFile) and not source.use_exif else raster.orientation
        return [self._convert(raster, orientation, each, name) for each in color]

    def _convert(self, raster: Raster, orientation: int, color: bool, name: str) -> LoadedImage:
        samples = _upright(raster.samples, orientation)
        alpha = None if raster.alpha is None else _upright(raster.alpha, orientation)
        height, width = samples.shape[:2]
        new_height, new_width = _shrunk_shape(height, width, self.max_size)

        bands, is_color = [], False
        band_height = max(1, _BAND_PIXELS // width)
        for top in range(0, height, band_height):
            rows = slice(top, top + band_height)
            band = _scaled(samples[rows], raster.white, self.value_range, name)
            if alpha is not None:
                band = _on_white(band, _scaled(alpha[rows], raster.white, None, name), raster.premultiplied)
            if band.shape[2] == 3:
                is_color = is_color or any((band[..., 0] != band[..., k]).any() for k in (1, 2))
                band = band if color else _luma(band)
            bands.append(resized(band, len(band), new_width))
        pixels = resized(np.concatenate(bands), new_height, new_width)
        pixels = np.broadcast_to(pixels, (new_height, new_width, 3)) if color else pixels[..., 0]
        narrow_range = self.value_range is None and _has_narrow_range(raster)
        return LoadedImage(np.require(pixels, np.float32, ["C", "W"]), (height, width), is_color, narrow_range)


def _checked_range(value_range: Any) -> ValueRange | None:
    if value_range is None:
        return None
    ends = as_floats(value_range, "value_range", (0, 1))
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"value_range must be (black, white) with black below white, not {value_range!r}")
    return float(ends[0]), float(ends[1])


def _from_memory(source: Any, name: str) -> Raster:
    if isinstance(source, Image.Image):
        return from_pillow(source)
    try:
        array = np.asarray(source)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers") from error
    if array.ndim == 0:
        raise ValueError(f"{name} must be a path, an array or a Pillow image, not {type(source).__name__}")
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (1, 3, 4)):
        raise ValueError(f"{name} must have shape (H, W) or (H, W, 1, 3 or 4), not {array.shape}")
    return Raster(*split_alpha(array))


def _upright(planes: Array, orientation: int) -> Array:
    """A view that undoes an EXIF orientation. Values other than 2 to 8 change nothing."""
    if orientation in (5, 6, 7, 8):
        planes = planes.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        planes = planes[:, ::-1]
    if orientation in (3, 4, 7, 8):
        planes = planes[::-1]
    return planes


def _scaled(samples: Array, white: int | None, value_range: ValueRange | None, name: str) -> Array:
    if samples.dtype.kind == "b":
        return samples.astype(np.float32)
    if value_range is None and white is None:
        return as_floats(as_image(samples, name, 3), name, 3, dtype=np.float32)
    low, high = value_range or (0, white or 1)
    values = as_floats(samples, name, 3, dtype=np.float64)
    return np.clip((values - low) / (high - low), 0, 1).astype(np.float32)


def _on_white(colors: Array, alpha: Array, premultiplied: bool) -> Array:
    alpha = np.clip(alpha, 0, 1)
    return (np.minimum(colors, alpha) if premultiplied else colors * alpha) + (1 - alpha)


def _luma(rgb: Array) -> Array:
    """Rec. 601, written around green so that grey stored as RGB keeps its exact value."""
    red, green, blue = rgb[..., 0], rgb[..., 1], rgb[..., 2]
    return (green + np.float32(0.299) * (red - green) + np.float32(0.114) * (blue - green))[..., None]


def _shrunk_shape(height: int, width: int, max_size: int | None) -> tuple[int, int]:
    if max_size is None or max(height, width) <= max_size:
        return height, width
    scale = max_size / max(height, width)
    return max(1, round(height * scale)), max(1, round(width * scale))


def _has_narrow_range(raster: Raster) -> bool:
    samples = raster.samples
    if samples.dtype.kind not in "iu" or samples.itemsize == 8:
        return False
    n_levels = 256**samples.itemsize if raster.white is None else raster.white + 1
    return n_levels >= 2**16 and 0 < max(int(samples.max()), -int(samples.min())) < n_levels // 16
