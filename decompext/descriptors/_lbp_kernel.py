"""Dense LBP histograms, compiled. Read `lbp_numpy` in lbp.py first.

Layout
------
Patches overlap, so each pixel is counted only once, in its *cell*: a square whose side divides both the patch size
and the step. A row of cells is one flat array of their histograms, end to end. `ring` holds the last rows of cells, as
many as a patch is high, and `band` is their running sum. Adding shifted copies of the band then gives the histogram of
a patch that starts at each cell.
"""

import numpy as np

from .._jit import kernel
from .._validation import Array

N_BINS = 59


@kernel
def pixel_patterns(padded: Array, dead_zone: float) -> Array:
    """Each pixel's pattern, for an image that has been padded by one pixel."""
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
def patch_histograms(
    codes: Array, bins: Array, tops: Array, lefts: Array, patch_size: int, cell: int, out: Array
) -> None:
    """Fill `out` with each patch's square-rooted histogram. `bins` maps a pattern to its bin."""
    width, cells_a_side = lefts[-1] + patch_size - lefts[0], patch_size // cell
    length = width // cell * N_BINS
    starts = (np.arange(width) // cell * N_BINS).astype(np.uint32)
    ring = np.zeros((cells_a_side, length), np.int32)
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
