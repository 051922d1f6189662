"""TIFF files, through tifffile: Pillow keeps only 8 bits of colour and cannot read most floats.

A TIFF is a list of pages. The largest pages are the picture, or the planes of a stack. The others are thumbnails,
the levels of a pyramid, or a mask that says which pixels are transparent.
"""

import math
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from .._validation import Array
from .raster import Bands, Raster, UnsupportedImage, check_size, chosen_bands, chosen_plane, opacity_notes, sampled

_COLOR_BANDS = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


def decode_tiff(file: BinaryIO, bands: Bands = None, plane: int | None = None) -> Raster:
    with tifffile.TiffFile(file) as tiff:
        pages, mask, notes = _sort_pages(tiff)
        first = pages[0].keyframe
        check_size(first.imagelength, first.imagewidth)
        model = _color_model(first)
        stack = _Stack(tiff, pages)
        grid = stack.planes_and_bands()
        if grid.shape[1] == first.samplesperpixel == 1 and bands is not None and plane is None:
            grid = grid.T  # many multispectral files keep a band on each page, and do not say so
        pictures = grid[chosen_plane(plane, len(grid))]

        if bands is None and len(pictures) == 1:
            raster = _as_the_file_says(first, model, stack.read(pictures[0]))
        else:
            per_page = first.samplesperpixel
            places = [divmod(band, per_page) for band in chosen_bands(bands, len(pictures) * per_page)]
            read = {page: stack.read(pictures[page]) for page in {page for page, _ in places}}
            samples = np.dstack([read[page][..., band] for page, band in places])
            raster = Raster(samples, white=_white(first), inverted=model == PHOTOMETRIC.MINISWHITE)
        if raster.alpha is None and mask is not None:
            raster = replace(raster, alpha=_read_page(mask)[0] > 0)
        return replace(raster, orientation=first.tags.valueof("Orientation", 1), notes=raster.notes + notes)


def _sort_pages(tiff: tifffile.TiffFile) -> tuple[list[Any], Any, tuple[str, ...]]:
    """The full-size pages, their transparency mask if there is one, and a note if a real picture is left out."""
    listed: list[Any] = list(tiff.pages)
    if not listed:
        raise ValueError("it holds no picture")
    if listed[0].subifds and len(listed) == 1:  # some cameras put a thumbnail first, and hang the picture below it
        listed += list(listed[0].pages)
    pictures = [page for page in listed if not page.keyframe.is_mask]
    pictures = [page for page in pictures if not page.keyframe.is_reduced] or pictures
    size = max(map(_size, pictures), key=math.prod)
    masks = [page for page in listed if page.keyframe.is_mask and _size(page) == size]
    notes: tuple[str, ...] = ()
    if any(_size(page) != size and 2 * math.prod(_size(page)) > math.prod(size) for page in pictures):
        notes = ("only the largest page is read, though another is too large to be a thumbnail",)
    return [page for page in pictures if _size(page) == size], masks[0] if masks else None, notes


def _size(page: Any) -> tuple[int, int]:
    return page.keyframe.imagelength, page.keyframe.imagewidth


class _Stack:
    """The full-size pictures of one file, numbered from 0 however they are stored."""

    def __init__(self, tiff: tifffile.TiffFile, pages: list[Any]) -> None:
        self.tiff, self.pages, self.first = tiff, pages, pages[0].keyframe
        self.count, self.series = len(pages) * self.first.imagedepth, None
        # tifffile's "series" knows what the pages mean. That of an OME-TIFF also spans the other files of its set,
        # so it is used only if it describes this file alone.
        if self.first.imagedepth > 1 or (tiff.is_ome and len(pages) == 1):
            return
        series = tiff.series[0]
        if series.keyframe.shape == self.first.shape:
            if series.is_truncated:  # ImageJ can store a whole stack behind a single page's header
                self.count, self.series = series.size // self.first.size, series
            elif series.size == self.count * self.first.size and not series.is_multifile:
                self.pages, self.series = list(series), series

    def planes_and_bands(self) -> Array:
        """The pictures' numbers, with a row for each plane and a column for each of a microscope's channels."""
        numbers = np.arange(self.count)
        if self.series is not None and "C" in self.series.axes[: -self.first.ndim]:
            numbers = numbers.reshape(self.series.shape[: -self.first.ndim])
            numbers = np.moveaxis(numbers, self.series.axes.index("C"), -1)
            return numbers.reshape(-1, numbers.shape[-1])
        return numbers[:, None]

    def read(self, number: int) -> Array:
        """One picture, as (H, W, bands)."""
        if self.series is not None and self.series.is_truncated:
            self.tiff.filehandle.seek(self.series.dataoffset + int(number) * self.first.nbytes)
            stored = self.tiff.filehandle.read_array(self.tiff.byteorder + self.first.dtype.char, self.first.size)
            return _bands_last(stored, self.first)[0]
        page, depth = divmod(number, self.first.imagedepth)
        return _read_page(self.pages[page])[depth]


def _read_page(page: Any) -> Array:
    # Some codecs fill in a missing end without complaint.
    end = max(start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    if end > page.parent.filehandle.size:
        raise ValueError("its pixels run past the end of the file")
    return _bands_last(page.asarray(maxworkers=1), page.keyframe)


def _bands_last(stored: Array, page: Any) -> Array:
    """The samples as (depth, H, W, bands), whether the bands were stored pixel by pixel or one after another."""
    return np.moveaxis(stored.reshape(page.shaped), 0, 3).reshape(page.imagedepth, *_size(page), -1)


def _color_model(page: Any) -> PHOTOMETRIC:
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        return PHOTOMETRIC.RGB  # the JPEG decoder converts it
    if page.photometric not in _COLOR_BANDS or not isinstance(page.bitspersample, int):
        model = getattr(page.photometric, "name", page.photometric)
        raise UnsupportedImage(f"this TIFF colour model ({model}) is not supported; save it as grey or RGB")
    if page.dtype is None:
        raise UnsupportedImage(f"this kind of {page.bitspersample}-bit sample is not supported")
    return page.photometric


def _white(page: Any) -> int | None:
    """A file of 4 or 12 bits a sample is unpacked into a wider type, but keeps its own range."""
    return 2**page.bitspersample - 1 if page.dtype.kind == "u" else None


def _as_the_file_says(page: Any, model: PHOTOMETRIC, stored: Array) -> Raster:
    """Grey or RGB samples and their opacity, from bands that the user has not chosen among."""
    n_colors, n_bands, white = _COLOR_BANDS[model], stored.shape[2], _white(page)
    if n_bands < n_colors:
        raise ValueError("it has fewer bands than its colour model needs")
    unexplained = tuple(page.extrasamples) == (EXTRASAMPLE.UNSPECIFIED,)
    if n_bands > n_colors + 1 or (unexplained and n_colors == 1):
        chosen_bands(None, n_bands)  # refuses, and says how to choose
    samples, extra = stored[..., :n_colors], stored[..., n_colors:]
    alpha = extra if extra.size and not unexplained else None
    premultiplied = EXTRASAMPLE.ASSOCALPHA in page.extrasamples
    notes = opacity_notes(samples, alpha, premultiplied)
    if unexplained and extra.size and sampled(extra).min() < sampled(extra).max():  # so it is more than padding
        notes = (f"band {n_colors} (counting from 0) is left out. Choose the bands to read, as with `bands=(0, 1, 2)`",)

    if model == PHOTOMETRIC.PALETTE:
        palette = _palette(page.colormap)
        if _is_display_table(page, palette):
            notes += ("a colour table for display tints it. To read the stored intensities, choose `bands=0`",)
        samples, white = palette[samples[..., 0].astype(np.uint16)], None
    elif model == PHOTOMETRIC.SEPARATED:
        samples = _rgb_from_inks(samples, white)
    return Raster(samples, alpha, white, premultiplied, inverted=model == PHOTOMETRIC.MINISWHITE, notes=notes)


def _palette(colormap: Array) -> Array:
    """Rows of RGB. The format has 16 bits a colour, and writers multiply 8-bit colours by 257, by 256 or by 1."""
    if colormap.max() < 256:
        return colormap.T.astype(np.uint8)
    if not (colormap % 256).any():
        return (colormap.T // 256).astype(np.uint8)
    return colormap.T


def _is_display_table(page: Any, palette: Array) -> bool:
    """Whether the samples are measured intensities that the palette only colours, as microscopes' software does."""
    if (palette == palette[:, :1]).all():  # grey tints nothing
        return False
    is_ramp = (palette[1:] >= palette[:-1]).all() and len(np.unique(palette)) >= 64
    return bool(is_ramp or page.bitspersample > 8 or page.parent.is_imagej)


def _rgb_from_inks(cmyk: Array, white: int | None) -> Array:
    if white is None:
        raise UnsupportedImage("CMYK is supported only as unsigned integers; save it as RGB")
    rgb = np.empty_like(cmyk[..., :3])
    for row, inks in enumerate(cmyk):
        paper = (white - inks).astype(np.float64)
        rgb[row] = np.rint(paper[:, :3] * paper[:, 3:] / white)
    return rgb
