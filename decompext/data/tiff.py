"""TIFF files, through tifffile: Pillow keeps only 8 bits of colour and cannot read most floats."""

import math
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from .._validation import Array
from .raster import Raster, UnsupportedImage, check_size, stack_error

_COLOR_PLANES = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


def decode_tiff(file: BinaryIO) -> Raster:
    with tifffile.TiffFile(file) as tiff:
        page, mask = _picture_and_mask(tiff)
        check_size(page.imagelength, page.imagewidth)
        model = _color_model(page)
        n_colors = _COLOR_PLANES[model]
        alpha_plane = _alpha_plane(page, n_colors)
        planes = _read_planes(page)
        samples = planes[..., :n_colors]
        alpha = None if alpha_plane is None else planes[..., alpha_plane, None]
        if alpha is None and mask is not None:
            alpha = _read_planes(mask) > 0

        # A file of 4 or 12 bits a sample is unpacked into a wider type, but keeps its own range.
        white = 2**page.bitspersample - 1 if planes.dtype.kind == "u" else None
        if model == PHOTOMETRIC.PALETTE:
            samples, white = _palette(page.colormap)[samples[..., 0].astype(np.uint16)], None
        elif model == PHOTOMETRIC.MINISWHITE:
            samples = _inverted(samples, white)
        elif model == PHOTOMETRIC.SEPARATED:
            samples = _rgb_from_inks(samples, white)
        premultiplied = EXTRASAMPLE.ASSOCALPHA in page.extrasamples
        return Raster(samples, alpha, white, premultiplied, page.tags.valueof("Orientation", 1))


def _picture_and_mask(tiff: tifffile.TiffFile) -> tuple[Any, Any]:
    pages: list[Any] = list(tiff.pages)
    if not pages:
        raise ValueError("it holds no picture")
    full_size = [page for page in pages if not page.is_reduced] or pages[:1]
    pictures = [page for page in full_size if not page.is_mask]
    # ImageJ and tifffile can store a whole stack behind a single page's header.
    n_images = max(len(pictures), math.prod(tiff.series[0].shape) // math.prod(pictures[0].shape))
    n_images *= pictures[0].imagedepth
    if n_images > 1:
        raise stack_error(n_images)
    masks = [page for page in full_size if page.is_mask and page.shaped[2:4] == pictures[0].shaped[2:4]]
    return pictures[0], masks[0] if masks else None


def _color_model(page: Any) -> PHOTOMETRIC:
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        return PHOTOMETRIC.RGB  # the JPEG decoder converts it
    if page.photometric not in _COLOR_PLANES or not isinstance(page.bitspersample, int):
        model = getattr(page.photometric, "name", page.photometric)
        raise UnsupportedImage(f"this TIFF colour model ({model}) is not supported; save it as grey or RGB")
    return page.photometric


def _alpha_plane(page: Any, n_colors: int) -> int | None:
    n_extra = page.samplesperpixel - n_colors
    if n_extra < 0:
        raise ValueError("it has fewer planes than its colour model needs")
    if n_extra == 0:
        return None
    padding = tuple(page.extrasamples) == (EXTRASAMPLE.UNSPECIFIED,)
    if n_extra > 1 or (padding and n_colors == 1):
        raise UnsupportedImage(f"a stack of {page.samplesperpixel} channels; save it as grey or RGB")
    return None if padding else n_colors


def _read_planes(page: Any) -> Array:
    """The page as (H, W, planes), however the planes are interleaved."""
    # Some codecs fill in a missing end without complaint.
    end = max(start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    if end > page.parent.filehandle.size:
        raise ValueError("its pixels run past the end of the file")
    stored = page.asarray(maxworkers=1).reshape(page.shaped)[:, 0]
    return np.moveaxis(stored, 0, 2).reshape(page.imagelength, page.imagewidth, -1)


def _palette(colormap: Array) -> Array:
    """Rows of RGB. Writers widen 8-bit colours to the format's 16 bits by 257, by 256 or not at all."""
    if colormap.max() < 256:
        return colormap.T.astype(np.uint8)
    if not (colormap % 256).any():
        return (colormap.T // 256).astype(np.uint8)
    return colormap.T


def _inverted(samples: Array, white: int | None) -> Array:
    if white is not None:
        return white - samples
    return 1 - samples if samples.dtype.kind == "f" else ~samples


def _rgb_from_inks(cmyk: Array, white: int | None) -> Array:
    if white is None:
        raise UnsupportedImage("CMYK is supported only as unsigned integers; save it as RGB")
    rgb = np.empty_like(cmyk[..., :3])
    for row, inks in enumerate(cmyk):
        paper = (white - inks).astype(np.float64)
        rgb[row] = np.rint(paper[:, :3] * paper[:, 3:] / white)
    return rgb
