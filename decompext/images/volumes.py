"""Reading for `decompose`, which takes a TIFF stack as a volume, and may be told which pixels are missing."""

from dataclasses import replace

import numpy as np

from .._validation import Array
from .decoding import decode_file
from .raster import Raster
from .reading import ImageReader, LoadedImage


def _space(raster: Raster) -> tuple[int, ...]:
    height, width = raster.samples.shape[:2]
    return (height, width) if raster.n_planes == 1 else (raster.n_planes, height // raster.n_planes, width)


def read_whole(
    reader: ImageReader, path: str, *, color: bool, missing: Array | None = None
) -> tuple[LoadedImage, tuple[int, ...]]:
    """An image or a stack, and its shape without colours. A stack's planes lie one below another in its pixels.

    The whole stack has one range of values. What the file holds where `missing` is true is ignored, even NaN.
    """
    raster, name = reader.decode(path, whole_stack=True)
    raster = raster.upright()
    space = _space(raster)
    if reader.max_size is not None and (len(space) == 3 or missing is not None):
        raise ValueError(f"{name}: max_size cannot shrink a stack, or an image that has a mask")
    if missing is not None:
        holes = spread(missing, space, f"{name}: the mask").reshape(raster.samples.shape[:2])
        if holes.all():
            raise ValueError(f"{name}: the mask covers all of it, so there is nothing to fill it from")
        known = raster.samples[np.unravel_index(holes.argmin(), holes.shape)]
        raster = replace(raster, samples=np.where(holes[..., None], known, raster.samples))
    reader, levels = reader.settled(raster)
    loaded = LoadedImage(*reader.convert(raster, color, name), levels, raster.notes)
    return loaded, space if len(space) == 3 else loaded.pixels.shape[:2]


def read_mask(path: str) -> Array:
    """True where a picture or a stack is not black. The stored values count, so a mask may hold 0 and 1."""
    raster = decode_file(path, whole_stack=True).upright()
    return np.reshape(raster.samples.any(axis=2), _space(raster))


def read_weights(path: str) -> Array:
    """A picture or a stack in grey, with black at 0 and white at 1."""
    loaded, space = read_whole(ImageReader(), path, color=False)
    return loaded.pixels.reshape(space)


def spread(values: Array, space: tuple[int, ...], name: str) -> Array:
    """A value for each pixel of this space. One picture serves for every plane of a stack."""
    if values.shape not in (space, space[-2:]):
        raise ValueError(f"{name} has shape {values.shape}, and the image {space}")
    return np.broadcast_to(values, space)
