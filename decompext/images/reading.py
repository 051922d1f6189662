"""Files, arrays and Pillow images, all brought to upright float32 pixels by one route."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from PIL import Image

from .._messages import advice, message_of, notify, warn
from .._resampling import resized
from .._validation import Array, as_floats, as_image, check_count
from .decoding import decode_array, decode_file, decode_pillow
from .raster import Raster, UnsupportedImage
from .value_range import (
    LearnedRange,
    Levels,
    ValueRange,
    best_range,
    clipping_warnings,
    measure_levels,
    range_for,
    rounded,
)

DEFAULT_MAX_SIZE = 300  # pixels a side, as in both papers
# Pixels are converted in strips of rows, so that a large image is never held as floats only to be shrunk.
_STRIP_PIXELS = 1 << 20
_NARROW = 1 / 16  # 12-bit data in a 16-bit file fill just under this share of its range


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
    levels: Levels
    notes: tuple[str, ...] = ()  # how the file was understood, to be given as notices

    @property
    def doubts(self) -> list[str]:
        """All that someone who reads this one image should be warned of. A dark 8-bit photograph is ordinary."""
        levels = self.levels
        if levels.stated:
            return clipping_warnings([levels])
        if levels.kind == "uint8" or not 0 < levels.high - levels.low < _NARROW * (levels.white - levels.black):
            return []
        return [
            f"little of the range is used: the values lie between {levels.low:g} and {levels.high:g}, but "
            f"{levels.kind} is read with black at {levels.black:g} and white at {levels.white:g}"
            + advice(". State the range, as with", value_range=rounded(best_range([levels])))
        ]


def load_image(
    path: str | os.PathLike[str],
    max_size: int | None = None,
    color: bool = False,
    value_range: ValueRange | None = None,
    *,
    bands: int | Sequence[int] | None = None,
    plane: int | None = None,
) -> Array:
    """Read an image as float32, turned upright, with anything transparent laid over white.

    Integers are scaled to [0, 1] by their type's range, and floats are taken as they are. A warning says so if the
    values fill little of that range.

    Parameters
    ----------
    path : path
        A JPEG, PNG, TIFF, BMP, GIF, WebP, PNM or .npy file; with the ``formats`` extra, also HEIC or AVIF.
    max_size : int, optional
        Shrink the longer side to this many pixels. A smaller image is never enlarged.
    color : bool
        Give red, green and blue. Otherwise colour becomes grey, as 0.299 R + 0.587 G + 0.114 B (Rec. 601).
    value_range : (float, float), optional
        The stored values that become 0 and 1, such as (0, 4095) for 12-bit data. Values outside are clipped.
    bands : int or three ints, optional
        Read one band as grey, or three as red, green and blue. Bands are the values that each pixel holds, such as
        a microscope's channels, and are counted from 0.
    plane : int, optional
        The picture to read from a stack, counted from 0.

    Returns
    -------
    ndarray of float32, shape (H, W), or (H, W, 3) if `color`

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import numpy as np, tifffile
    >>> import decompext as dx
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "twelve_bits.tif")
    ...     _ = tifffile.imwrite(path, np.uint16([[0, 819, 4095]]))
    ...     dx.load_image(path, value_range=(0, 4095))
    array([[0. , 0.2, 1. ]], dtype=float32)
    """
    (image,) = ImageReader(max_size, value_range, bands, plane).read(path, color=[color])
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else "image"
    for note in image.notes:
        notify(f"{name}: " + note)
    for doubt in image.doubts:
        warn(f"{name}: " + doubt)
    return image.pixels


def read_image(
    source: Any,
    *,
    max_size: int | None = None,
    color: bool = False,
    value_range: ValueRange | None = None,
    name: str = "image",
) -> LoadedImage:
    """Like `load_image`, for a path, an array or a Pillow image. Doubts are returned, and no warning is issued.

    An error names a file by its path, and anything else by `name`.
    """
    (loaded,) = ImageReader(max_size, value_range).read(source, name, color=[color])
    return loaded


@dataclass(frozen=True)
class ImageReader:
    """The settings by which images become pixels. A model keeps them, to read new images as it read its own."""

    max_size: int | None = None
    value_range: ValueRange | None = None
    bands: Any = None  # given as one number or three, and kept as a tuple
    plane: int | None = None
    # Keep a false opacity, a display's colour table and no-data values, for a model that was trained with them.
    trust_tags: bool = field(default=False, kw_only=True)
    # The ranges that training found, which apply unless one is stated. It is None until they have been learned.
    learned: tuple[LearnedRange, ...] | None = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        if self.max_size is not None:
            check_count(self.max_size, "max_size")
        if self.plane is not None:
            check_count(self.plane, "plane", 0)
            object.__setattr__(self, "plane", int(self.plane))
        object.__setattr__(self, "value_range", _checked_range(self.value_range))
        object.__setattr__(self, "bands", _checked_bands(self.bands))

    def read(self, source: Any, name: str = "image", *, color: Sequence[bool] = (False,)) -> list[LoadedImage]:
        """Decode the image once, and give it in grey or in colour for each entry of `color`."""
        raster, name = self.decode(source, name)
        reader, levels = self.settled(raster)
        return [LoadedImage(*reader.convert(raster.upright(), each, name), levels, raster.notes) for each in color]

    def range_for(self, levels: Levels) -> ValueRange | None:
        """The values that become black and white in this image, or None for those of its type."""
        if self.value_range is not None:
            return self.value_range
        if self.learned is None:  # these cannot become pixels without a range, so any will do until one is learned
            return (0, 1) if levels.kind.endswith("int64") or max(-levels.low, levels.high) > 1e30 else None
        return range_for(levels, self.learned)

    def settled(self, raster: Raster) -> tuple[ImageReader, Levels]:
        """A reader that states this image's range, as `convert` needs; and the image's levels in that range."""
        levels = measure_levels(raster, self.value_range)
        if (chosen := self.range_for(levels)) == self.value_range:
            return self, levels
        return replace(self, value_range=chosen), measure_levels(raster, chosen)

    def decode(self, source: Any, name: str = "image", *, whole_stack: bool = False) -> tuple[Raster, str]:
        """The samples as they are stored, which take far less memory than pixels, and the name for messages."""
        if isinstance(source, str | os.PathLike):
            name = os.fsdecode(source)
            raster = decode_file(name, self.bands, self.plane, self.trust_tags, whole_stack)
        else:
            try:
                raster = self._from_memory(source, name)
            except UnsupportedImage as error:
                raise ValueError(f"{name}: " + message_of(error)) from None
        if raster.samples.dtype.kind not in "biuf":
            raise ValueError(f"{name} must hold real numbers, not {raster.samples.dtype}")
        if raster.samples.size == 0:
            raise ValueError(f"{name} is empty: it has no pixels")
        ignores_exif = isinstance(source, ImageFile) and not source.use_exif
        return replace(raster, orientation=1) if ignores_exif else raster, name

    def _from_memory(self, source: Any, name: str) -> Raster:
        if isinstance(source, Image.Image):
            return decode_pillow(source, self.bands, self.plane, self.trust_tags)
        if np.ma.is_masked(source):
            raise ValueError(f"{name} is a masked array, and the mask would be lost; fill it, as with .filled(0)")
        try:
            array = np.asarray(source)
        except ValueError as error:
            raise ValueError(f"{name} must be a rectangular array of numbers") from error
        if array.ndim == 0:
            raise ValueError(f"{name} must be a path, an array or a Pillow image, not {type(source).__name__}")
        return decode_array(array, self.bands, self.trust_tags)

    def convert(self, raster: Raster, color: bool, name: str) -> tuple[Array, tuple[int, int], bool]:
        """An upright raster's pixels, their shape before shrinking, and whether the source has any colour."""
        samples, alpha = raster.samples, raster.alpha
        height, width = samples.shape[:2]
        new_height, new_width = _shrunk_shape(height, width, self.max_size)

        strips = []
        is_color = False
        strip_height = max(1, _STRIP_PIXELS // width)
        for top in range(0, height, strip_height):
            rows = slice(top, top + strip_height)
            strip = self._brightness(samples[rows], raster, name)
            if raster.no_data is not None and not self.trust_tags:  # a marker such as -9999 would swamp every edge
                strip = np.where(samples[rows] == raster.no_data, strip.clip(0, 1), strip)
            if alpha is not None:
                strip = _on_white(strip, _scaled(alpha[rows], raster.white, None, name), raster.premultiplied)
            if strip.shape[2] == 3:
                is_color = is_color or any((strip[..., 0] != strip[..., k]).any() for k in (1, 2))
                strip = strip if color else _luma(strip)
            strips.append(resized(strip, len(strip), new_width))
        pixels = resized(np.concatenate(strips), new_height, new_width)
        pixels = np.broadcast_to(pixels, (new_height, new_width, 3)) if color else pixels[..., 0]
        return np.require(pixels, np.float32, ["C", "W"]), (height, width), is_color

    def _brightness(self, samples: Array, raster: Raster, name: str) -> Array:
        """The samples with black at 0 and white at 1."""
        if not raster.inverted:
            return _scaled(samples, raster.white, self.value_range, name)
        if self.value_range is not None:  # the range describes the stored values, so it applies first
            return 1 - _scaled(samples, raster.white, self.value_range, name)
        if raster.white is not None:
            return _scaled(raster.white - samples, raster.white, None, name)
        return _scaled(1 - samples if samples.dtype.kind == "f" else ~samples, None, None, name)


def _checked_range(value_range: Any) -> ValueRange | None:
    if value_range is None:
        return None
    ends = as_floats(value_range, "value_range", (0, 1))
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"value_range must be (black, white) with black below white, not {value_range!r}")
    return float(ends[0]), float(ends[1])


def _checked_bands(bands: Any) -> tuple[int, ...] | None:
    if bands is None:
        return None
    listed = list(bands) if isinstance(bands, Sequence | np.ndarray) else [bands]
    whole = all(isinstance(band, Integral) and not isinstance(band, bool) and int(band) >= 0 for band in listed)
    if len(listed) not in (1, 3) or not whole:
        raise ValueError(f"bands must be one band (grey) or three (red, green, blue), counted from 0; not {bands!r}")
    return tuple(map(int, listed))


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
    """Rec. 601 grey. It is written as green plus two differences, so that grey stored as RGB keeps its exact value."""
    red, green, blue = rgb[..., 0], rgb[..., 1], rgb[..., 2]
    return (green + np.float32(0.299) * (red - green) + np.float32(0.114) * (blue - green))[..., None]


def _shrunk_shape(height: int, width: int, max_size: int | None) -> tuple[int, int]:
    if max_size is None or max(height, width) <= max_size:
        return height, width
    scale = max_size / max(height, width)
    return max(1, round(height * scale)), max(1, round(width * scale))
