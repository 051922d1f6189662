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

from .._memory import check_memory
from .._messages import advice
from .._validation import Array
from .raster import Bands, Raster, TiffTag, UnsupportedImage, check_size, chosen_bands, chosen_plane, sampled
from .stored_picture import DISPLAY_TABLE_NOTE, is_display_table, left_out_note, without_false_opacity

_COLOR_BANDS = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
# The pixel scale, tie points and transformation; the three tags of the coordinate system; a satellite's camera model.
_GEO_CODES = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_BYTES_PER_VOXEL = 40  # the least that a solve needs, so that a hopeless stack is refused before it is read


def decode_tiff(
    file: BinaryIO, bands: Bands = None, plane: int | None = None, trust_tags: bool = False, whole_stack: bool = False
) -> Raster:
    """With `whole_stack`, a stack of which no plane is chosen gives all its planes, one below another."""
    with tifffile.TiffFile(file) as tiff:
        pages, masks = _sort_pages(tiff)
        if trust_tags:
            largest = max(map(_size, pages), key=math.prod)
            pages = [page for page in pages if _size(page) == largest]
        elif len(set(map(_size, pages))) > 1:  # pictures of different sizes are planes, and never bands
            pages = [pages[chosen_plane(plane, len(pages))]]
            plane = None
        first = pages[0].keyframe
        check_size(first.imagelength, first.imagewidth)
        _color_model(first)  # refuses what cannot be read
        stack = _Stack(tiff, pages)
        grid = stack.planes_and_bands()
        if grid.shape[1] == first.samplesperpixel == 1 and bands is not None and plane is None:
            grid = grid.T  # many multispectral files keep a band on each page, and do not say so
        if whole_stack and plane is None and len(grid) > 1:
            stack.check_is_a_volume(len(grid))
            return _stacked([_plane(stack, pictures, bands, [], trust_tags).upright() for pictures in grid])
        return _plane(stack, grid[chosen_plane(plane, len(grid))], bands, masks, trust_tags)


def _plane(stack: "_Stack", pictures: Array, bands: Bands, masks: list[Any], trust_tags: bool) -> Raster:
    """One plane, from the numbers of the pictures that hold its bands."""
    first = stack.first
    model = _color_model(first)
    if bands is None and len(pictures) == 1:
        raster = _as_the_file_says(first, model, stack.read(pictures[0]), trust_tags)
    else:
        per_page = first.samplesperpixel
        places = [divmod(band, per_page) for band in chosen_bands(bands, len(pictures) * per_page)]
        read = {page: stack.read(pictures[page]) for page in {page for page, _ in places}}
        samples = np.dstack([read[page][..., band] for page, band in places])
        raster = Raster(samples, white=_white(first), inverted=model == PHOTOMETRIC.MINISWHITE)
    masks = [mask for mask in masks if _size(mask) == _size(first)]
    if raster.alpha is None and masks:
        raster = replace(raster, alpha=_read_page(masks[0])[0] > 0)
    if model != PHOTOMETRIC.PALETTE or raster.samples.shape[2] == 1:  # a palette replaces the stored values
        raster = replace(raster, no_data=_no_data(first))
    orientation = first.tags.valueof("Orientation", 1)
    return replace(raster, orientation=orientation, geo_tags=_geo_tags(first) if orientation == 1 else ())


def _stacked(planes: list[Raster]) -> Raster:
    """Opacity is left out, since a volume has no background to be laid over."""
    samples = np.concatenate([plane.samples for plane in planes])
    return replace(planes[0], samples=samples, alpha=None, geo_tags=(), n_planes=len(planes))


def _sort_pages(tiff: tifffile.TiffFile) -> tuple[list[Any], list[Any]]:
    """The pages that are too large to be thumbnails, and the transparency masks."""
    listed: list[Any] = list(tiff.pages)
    if not listed:
        raise ValueError("it holds no picture")
    if listed[0].subifds and len(listed) == 1:  # some cameras put a thumbnail first, and hang the picture below it
        listed += list(listed[0].pages)
    pictures = [page for page in listed if not page.keyframe.is_mask]
    pictures = [page for page in pictures if not page.keyframe.is_reduced] or pictures
    areas = [math.prod(_size(page)) for page in pictures]
    least = max(areas) / 2
    large = [page for page, area in zip(pictures, areas, strict=True) if area > least]
    return large, [page for page in listed if page.keyframe.is_mask]


def _size(page: Any) -> tuple[int, int]:
    return page.keyframe.imagelength, page.keyframe.imagewidth


class _Stack:
    """The full-size pictures of one file, numbered from 0 however they are stored."""

    def __init__(self, tiff: tifffile.TiffFile, pages: list[Any]) -> None:
        self.tiff = tiff
        self.pages = pages
        self.first = pages[0].keyframe
        self.count = len(pages) * self.first.imagedepth
        self.series = None
        # tifffile's "series" knows what the pages mean. That of an OME-TIFF also spans the other files of its set,
        # so it is used only if it describes this file alone.
        if self.first.imagedepth > 1 or (tiff.is_ome and len(pages) == 1):
            return
        series = tiff.series[0]
        if series.keyframe.shape == self.first.shape and (len(pages) > 1 or series.keyframe == self.first):
            if series.is_truncated:  # ImageJ can store a whole stack behind a single page's header
                self.count = series.size // self.first.size
                self.series = series
            elif series.size == self.count * self.first.size and not series.is_multifile:
                self.pages = list(series)
                self.series = series

    def planes_and_bands(self) -> Array:
        """The pictures' numbers, with a row for each plane and a column for each of a microscope's channels."""
        numbers = np.arange(self.count)
        if self.series is not None and "C" in self.series.axes[: -self.first.ndim]:
            numbers = numbers.reshape(self.series.shape[: -self.first.ndim])
            numbers = np.moveaxis(numbers, self.series.axes.index("C"), -1)
            return numbers.reshape(-1, numbers.shape[-1])
        return numbers[:, None]

    def check_is_a_volume(self, n_planes: int) -> None:
        one_plane = advice("; choose one plane, counting from 0, as with", plane=n_planes // 2)
        if self.series is not None and len(self.series.axes[: -self.first.ndim].replace("C", "")) > 1:
            raise UnsupportedImage(f"a series of stacks, with axes {self.series.axes}, is not one volume" + one_plane)
        shape = (n_planes, *_size(self.first))
        check_memory({f"the stack has shape {shape}, so crop it": _BYTES_PER_VOXEL * math.prod(shape)})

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


def _as_the_file_says(page: Any, model: PHOTOMETRIC, stored: Array, trust_tags: bool) -> Raster:
    """Grey or RGB samples and their opacity, from bands that the user has not chosen among."""
    n_colors = _COLOR_BANDS[model]
    n_bands = stored.shape[2]
    white = _white(page)
    if n_bands < n_colors:
        raise ValueError("it has fewer bands than its colour model needs")
    unexplained = tuple(page.extrasamples) == (EXTRASAMPLE.UNSPECIFIED,)
    if n_bands > n_colors + 1 or (unexplained and n_colors == 1):
        chosen_bands(None, n_bands)  # refuses, and says how to choose
    samples, extra = stored[..., :n_colors], stored[..., n_colors:]
    alpha = extra if extra.size and not unexplained else None
    premultiplied = EXTRASAMPLE.ASSOCALPHA in page.extrasamples
    notes: tuple[str, ...] = ()
    if unexplained and extra.size and sampled(extra).min() < sampled(extra).max():  # so it is more than padding
        notes = (left_out_note(n_colors),)

    if model == PHOTOMETRIC.PALETTE:
        palette = _palette(page.colormap)
        if not trust_tags and (page.bitspersample > 8 or is_display_table(palette)):
            notes += (DISPLAY_TABLE_NOTE,)
        else:
            samples = palette[samples[..., 0].astype(np.uint16)]
            white = None
    elif model == PHOTOMETRIC.SEPARATED:
        samples = _rgb_from_inks(samples, white)
    raster = Raster(samples, alpha, white, premultiplied, inverted=model == PHOTOMETRIC.MINISWHITE, notes=notes)
    return raster if trust_tags else without_false_opacity(raster)


def _geo_tags(page: Any) -> tuple[TiffTag, ...]:
    return tuple((tag.code, tag.dtype, tag.count, _as_stored(tag)) for tag in page.tags if tag.code in _GEO_CODES)


def _as_stored(tag: Any) -> Any:
    """Other tags point into GeoTIFF's text, so it must be kept byte for byte."""
    return tag.astuple()[3] if tag.dtype == tifffile.DATATYPE.ASCII else tag.value


def _no_data(page: Any) -> float | None:
    """GDAL's tag. It is parsed here because tifffile gives 0 for a value that the samples' type cannot hold."""
    try:
        return float(str(page.tags.valueof("GDAL_NODATA")).replace(",", "."))
    except ValueError:
        return None


def _palette(colormap: Array) -> Array:
    """Rows of RGB. The format has 16 bits a colour, and writers multiply 8-bit colours by 257, by 256 or by 1."""
    if colormap.max() < 256:
        return colormap.T.astype(np.uint8)
    if not (colormap % 256).any():
        return (colormap.T // 256).astype(np.uint8)
    return colormap.T


def _rgb_from_inks(cmyk: Array, white: int | None) -> Array:
    if white is None:
        raise UnsupportedImage("CMYK is supported only as unsigned integers; save it as RGB")
    rgb = np.empty_like(cmyk[..., :3])
    for row, inks in enumerate(cmyk):
        paper = (white - inks).astype(np.float64)
        rgb[row] = np.rint(paper[:, :3] * paper[:, 3:] / white)
    return rgb
