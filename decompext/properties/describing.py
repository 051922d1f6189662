"""Descriptors: SIFT, local binary patterns and learned features (Fang, Sec. IV)."""

import math
from functools import partial
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import correlate

from .._validation import Array, Engine
from ..descriptors.lbp import dense_lbp, patterns, uniform_bins
from ..descriptors.learned import FLAT, blocks_numpy, centred
from ..descriptors.sift import Gradient, dense_sift, normalise
from .drawing import Draw
from .specification import UNIT, Case, Specification, close, is_parallel

_ANGLES = np.arange(8) * np.pi / 4


def _shares(down: Array, right: Array) -> Array:
    """SIFT's maps, from the gradient's part along each direction."""
    along = np.multiply.outer(np.sin(_ANGLES), down) + np.multiply.outer(np.cos(_ANGLES), right)
    length = np.hypot(down, right)
    return length * np.nan_to_num(along.clip(0) / length) ** 9


def _clamped(histogram: Array) -> Array:
    return histogram.clip(0, np.linalg.norm(histogram) / 5)


def _floored(histogram: Array, floor: float) -> Array:
    length, clamped = np.linalg.norm(histogram), _clamped(histogram)
    return clamped / np.linalg.norm(clamped) * min(length / floor, 1) if length > 1e-4 else 0 * histogram


def _is_floored(found: Array, histogram: Array, floor: float) -> bool:
    return close(found, _floored(histogram, floor))


def _are_sift(found: Array, image: Array, patch_size: int, floor: float, gradient: Gradient) -> bool:
    taps = np.arange(-2, 3)
    blur = np.exp(-0.5 * (taps / 0.8) ** 2)
    rise = taps * blur if gradient == "derivative" else -np.gradient(blur)
    slope = np.outer(rise / rise[3:].sum(), blur / blur.sum())  # a step of 1 gives 1
    maps = _shares(correlate(image, slope, mode="nearest"), correlate(image, slope.T, mode="nearest"))
    places = 4 * (np.arange(patch_size) + 0.5) / patch_size - 0.5
    weights = np.array([np.interp(places, [cell - 1, cell, cell + 1], [0, 1, 0]) for cell in range(4)])
    patches = sliding_window_view(maps, (patch_size, patch_size), axis=(1, 2))
    histograms = np.moveaxis(weights @ patches @ weights.T, 0, -1).reshape(-1, 128)
    return close(found, [_floored(each, floor) for each in histograms], 1, tolerance=1e-3)


def _bits(block: Array, dead_zone: float = 0) -> list[bool]:
    return [block[1 - round(math.sin(a)), 1 + round(math.cos(a))] - block[1, 1] > dead_zone for a in _ANGLES]


def _number(bits: list[bool]) -> int:
    return sum(2**place for place, bit in enumerate(bits) if bit)


_UNIFORM = [pattern for pattern in range(256) if len(list(groupby(f"{pattern:08b}"))) <= 3]


_BINS = np.array([_UNIFORM.index(pattern) if pattern in _UNIFORM else 58 for pattern in range(256)])


def _are_lbp(found: Array, image: Array, patch_size: int, dead_zone: float) -> bool:
    blocks = sliding_window_view(np.pad(image, 1, mode="edge"), (3, 3)).reshape(-1, 3, 3)
    numbers = [_number(_bits(block, dead_zone)) for block in blocks]
    bins = _BINS[numbers].reshape(image.shape)
    shares = sliding_window_view(np.eye(59)[bins], (patch_size, patch_size), axis=(0, 1)).mean(axis=(3, 4))
    return close(found, np.sqrt(shares).reshape(-1, 59))


def orientation_maps(down: Array, right: Array) -> Array:
    """`sift.orientation_maps`, from the gradient on."""
    return np.hypot(down, right) * np.maximum(np.cos(np.arctan2(down, right) - _ANGLES[:, None, None]), 0) ** 9


def _sift(image: Array, patch_size: int, floor: float, gradient: Gradient, *, engine: Engine) -> Array:
    found = dense_sift(image, patch_size=patch_size, step=1, floor=floor, gradient=gradient, engine=engine)
    return np.asarray(found.values)


def _lbp(image: Array, patch_size: int, dead_zone: float, *, engine: Engine) -> Array:
    return np.asarray(dense_lbp(image, patch_size=patch_size, step=1, dead_zone=dead_zone, engine=engine).values)


def _cell_inputs(draw: Draw) -> Case:
    size = draw.count()
    return draw.fractions(8, size, size), draw.fractions(4, size)


def _histogram(draw: Draw) -> Case:
    """A few entries stand out from the rest, and not all are zero."""
    histogram = np.full(128, draw.choice(0.0, 0.125, 1.0))
    peaks = draw.count() ** 2
    histogram[draw.labels(peaks, 128)] += 4 * np.abs(draw.nonzero_rows(peaks, 1)[:, 0])
    return (histogram * draw.choice(1, 1, 2**-8, 2**20),)


def _patches(draw: Draw, least_side: int) -> tuple[Array, int]:
    side = draw.count(least_side)
    return draw.fractions(side + draw.choice(0, 1, 2), side + draw.choice(0, 1)), side


def _square_patches(draw: Draw) -> Case:
    size = draw.count()
    return (draw.array(draw.count(), size, size) * draw.choice(1, FLAT, 2 * FLAT),)


def _block_inputs(draw: Draw) -> Case:
    cells, (n, count) = draw.fractions(*draw.shape()) / draw.choice(1, 32), draw.shape()
    return cells, draw.labels(n * count, len(cells)).reshape(n, count)


SPECIFICATIONS = {
    "orientation_maps": Specification(
        "down (H, W), right (H, W)",
        "the maps (8, H, W)",
        (orientation_maps,),
        lambda draw: tuple(draw.array(2, *draw.shape()) * draw.scale()),
        {
            "Each direction gets the gradient's length times the ninth power of their cosine, if that is positive.": (
                lambda maps, down, right: close(maps, _shares(down, right))
            )
        },
    ),
    "cell_sums": Specification(
        "maps (8, size, size), weights (4, size)",
        "the sums (4, 4, 8)",
        (lambda maps, weights: np.einsum("tij,yi,xj->yxt", maps, weights, weights),),
        _cell_inputs,
        {
            "For each direction, the sums are weights @ map @ weights.T.": lambda sums, maps, weights: close(
                np.moveaxis(sums, 2, 0), weights @ maps @ weights.T
            )
        },
    ),
    "normalise_sift": Specification(
        "histogram (128,)",
        "the descriptor (128,), for a histogram that is not all zero",
        (lambda histogram: normalise(histogram[None], floor=1e-9)[0],),
        _histogram,
        UNIT
        | {
            "It is in proportion to the histogram, cut down to 0.2 times the histogram's length.": (
                lambda found, histogram: is_parallel(found, _clamped(histogram))
            )
        },
    ),
    "normalise_faint_sift": Specification(
        "histogram (128,), floor",
        "the descriptor (128,)",
        (lambda histogram, floor: normalise(histogram[None], floor)[0],),
        lambda draw: (_histogram(draw)[0] * draw.choice(2**-4, 2**-8, 2**-15, 2**-20, 0), draw.number()),
        {"It is the usual descriptor, shortened below the floor, and zero below a length of 1e-4.": _is_floored},
        n_inputs=60,
    ),
    "sift": Specification(
        "image (H, W), patch_size, floor, gradient",
        "the descriptor of every patch, row by row (n, 128), for either filter of `dense_sift`",
        (partial(_sift, engine="numpy"), partial(_sift, engine="numba")),
        lambda draw: (*_patches(draw, 4), draw.number(), draw.choice("derivative", "derivative", "difference")),
        {"Each row is SIFT as lesson 4 builds it, shortened if its histogram is shorter than the floor.": _are_sift},
        n_inputs=30,
    ),
    "lbp_pattern": Specification(
        "block (3, 3)",
        "the centre's pattern, from 0 to 255",
        (lambda block: int(patterns(block, 0)[1, 1]),),
        lambda draw: (draw.array(3, 3) * draw.scale(),),
        {
            "A bit is 1 where the neighbour is brighter than the centre, from the east and anticlockwise.": (
                lambda pattern, block: pattern == _number(_bits(block))
            )
        },
    ),
    "uniform_bins": Specification(
        "",
        "the bin of each pattern (256,)",
        (uniform_bins,),
        lambda draw: (),
        {
            "The 58 patterns whose ones form one unbroken arc have a bin each, in order. The rest share the last.": (
                lambda bins: close(bins, _BINS)
            )
        },
        n_inputs=1,
    ),
    "lbp": Specification(
        "image (H, W), patch_size, dead_zone",
        "the descriptor of every patch, row by row (n, 59), where the image's edge is repeated",
        (partial(_lbp, engine="numpy"), partial(_lbp, engine="numba")),
        lambda draw: (*_patches(draw, 1), draw.choice(0.0, 0.125, 0.5)),
        {"Each row holds the square roots of the shares of the 58 uniform patterns, and of all the rest.": _are_lbp},
        n_inputs=30,
    ),
    "centre_patches": Specification(
        "patches (n, size, size)",
        "the patches as rows (n, size * size), and whether each is not flat (n,)",
        (centred,),
        _square_patches,
        {
            "Each row is its patch, less the patch's mean.": lambda rows, varied, patches: close(
                rows.reshape(patches.shape) + patches.mean(axis=(1, 2), keepdims=True), patches
            ),
            f"A patch is flat unless its standard deviation is above {FLAT:g}.": lambda rows, varied, patches: (
                (varied == (rows.std(axis=1) > FLAT)) | np.isclose(rows.std(axis=1), FLAT, rtol=0.01, atol=0)
            ).all(),
        },
    ),
    "normalise_blocks": Specification(
        "cells (n_cells, M), members (n, count)",
        "the blocks of the learned features (n, count * M)",
        (blocks_numpy,),
        _block_inputs,
        {
            "Each block is its member cells end to end, divided by their length or by 0.1, whichever is more.": (
                lambda blocks, cells, members: all(
                    close(block * max(math.hypot(*cells[row].flat), 0.1), cells[row].ravel())
                    for block, row in zip(blocks, members, strict=True)
                )
            )
        },
    ),
}
