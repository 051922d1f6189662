"""Dense histograms of local binary patterns (Fang, Sec. IV-A).

Bit b of a pixel's pattern says whether neighbour b is brighter; bit 0 is to the east and the rest
follow anticlockwise. The 58 patterns with at most two transitions have a bin each, in rising
order, and all others share the last. Histograms are square-rooted, which gives them length 1.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._jit import kernel
from .._validation import Array, Engine, as_image, check_number, compiled
from ..parts import Descriptors
from .grid import PatchDescriptor, on_grid, patch_grid

N_BINS = 59
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
DEAD_ZONE = 0.5 / 255  # without it, the flat parts of a texture layer would encode the solver's error


def uniform_bins() -> Array:
    """The bin of each of the 256 patterns."""
    bits = (np.arange(256)[:, None] >> np.arange(8)) & 1
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, N_BINS - 1).astype(np.uint8)


_BINS = uniform_bins()


def patterns(image: Array, dead_zone: float) -> Array:
    padded, (height, width) = np.pad(image, 1, mode="edge"), image.shape
    threshold = image + image.dtype.type(dead_zone)
    brighter = [padded[1 + y : 1 + y + height, 1 + x : 1 + x + width] > threshold for y, x in NEIGHBOURS]
    return np.packbits(brighter, axis=0, bitorder="little")[0]


def lbp_numpy(image: Array, tops: Array, lefts: Array, patch_size: int, dead_zone: float) -> Array:
    bins = _BINS[patterns(image, dead_zone)]
    counts = [
        np.bincount(bins[top : top + patch_size, left : left + patch_size].ravel(), minlength=N_BINS)
        for top in tops
        for left in lefts
    ]
    return (np.sqrt(counts) / patch_size).astype(image.dtype)


def dense_lbp(
    image: ArrayLike,
    *,
    patch_size: int = 12,
    step: int = 4,
    dead_zone: float = DEAD_ZONE,
    engine: Engine = "numba",
) -> Descriptors:
    """59 numbers for each patch. A neighbour is brighter only by more than `dead_zone`."""
    image = as_image(image)
    check_number(dead_zone, "dead_zone", allow_zero=True)
    tops, lefts = patch_grid(image.shape, patch_size, step)
    if compiled(engine):
        values = np.empty((len(tops) * len(lefts), N_BINS), image.dtype)
        codes = _patterns(np.pad(image, 1, mode="edge"), image.dtype.type(dead_zone))
        _histograms(codes, _BINS, tops, lefts, patch_size, math.gcd(patch_size, step), values)
    else:
        values = lbp_numpy(image, tops, lefts, patch_size, dead_zone)
    return on_grid(values, tops, lefts, patch_size, image.shape)


@dataclass(frozen=True, kw_only=True)
class LBP(PatchDescriptor):
    """Dense LBP histograms."""

    patch_size: int = 12
    dead_zone: float = DEAD_ZONE

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self.dead_zone, "dead_zone", allow_zero=True)

    @property
    def length(self) -> int:
        return N_BINS

    def describe(self, layer: Array) -> Descriptors:
        return dense_lbp(
            layer, patch_size=self.patch_size, step=self.step, dead_zone=self.dead_zone, engine=self.engine
        )


@kernel
def _patterns(padded: Array, dead_zone: float) -> Array:
    codes = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), np.uint8)
    for y in range(codes.shape[0]):
        above, level, below, row = padded[y], padded[y + 1], padded[y + 2], codes[y]
        for x in range(len(row)):
            t = level[x + 1] + dead_zone
            upper = (level[x + 2] > t) + 2 * (above[x + 2] > t) + 4 * (above[x + 1] > t) + 8 * (above[x] > t)
            lower = (level[x] > t) + 2 * (below[x] > t) + 4 * (below[x + 1] > t) + 8 * (below[x + 2] > t)
            row[x] = upper + 16 * lower
    return codes


@kernel
def _histograms(codes: Array, bins: Array, tops: Array, lefts: Array, patch_size: int, cell: int, out: Array) -> None:
    """Count each pixel once, in its cell; patches are then sums of whole cells."""
    width, cells_a_side = lefts[-1] + patch_size - lefts[0], patch_size // cell
    length = width // cell * N_BINS
    starts = (np.arange(width) // cell * N_BINS).astype(np.uint32)
    ring = np.zeros((cells_a_side, length), np.int32)  # the last rows of cells
    band, sums = np.zeros(length, np.int32), np.empty(length - (cells_a_side - 1) * N_BINS, np.int32)
    roots, per_side = np.empty(len(sums), out.dtype), out.dtype.type(1 / patch_size)
    counted = 0
    for row, top in enumerate(tops):
        needed = (top - tops[0]) // cell + cells_a_side
        for cell_row in range(max(counted, needed - cells_a_side), needed):
            counts = ring[cell_row % cells_a_side]
            for i in range(length):
                band[i] -= counts[i]
                counts[i] = 0
            for y in range(tops[0] + cell_row * cell, tops[0] + (cell_row + 1) * cell):
                line = codes[y, lefts[0] :]
                for x in range(width):
                    counts[starts[x] + bins[line[x]]] += 1
            for i in range(length):
                band[i] += counts[i]
        counted = needed
        sums[:] = 0
        for shift in range(cells_a_side):
            shifted = band[shift * N_BINS :]
            for i in range(len(sums)):
                sums[i] += shifted[i]
        for i in range(len(sums)):
            roots[i] = np.sqrt(out.dtype.type(sums[i])) * per_side
        for column, left in enumerate(lefts):
            source, target = roots[(left - lefts[0]) // cell * N_BINS :], out[row * len(lefts) + column]
            for i in range(len(target)):
                target[i] = source[i]
