"""The bookkeeping around the first stage of learned.py, compiled. Its twins are `centred` and `blocks_numpy` there.

Layout
------
Patches are numbered row by row, by their top left pixels. The pooled cells and the blocks are sparse, and are given as
CSR's three arrays: the values, their columns, and where each row starts. A block's row is its cells' rows, end to end.
"""

import numpy as np

from .._jit import kernel, summing
from .._simd import bits, full, load, lowest_bit, store, total, where
from .._validation import Array

NORM_FLOOR = 0.1
FLAT = 1e-3  # a patch that varies less than this (a quarter of a grey level, RMS) gets no code
SPARE = 8  # numbers that a vector may reach past the end of a row


@kernel
def varied_patches(padded: Array, top: int, shape: tuple[int, int], patch_size: int, out: Array) -> Array:
    """Copy the patches that are not flat, less their means, end to end into `out`. Returns their numbers.

    They are the `shape` patches from row `top` down. `padded` and the flat `out` both have spare numbers at the end.
    """
    real, length, lanes = out.dtype.type, patch_size * patch_size, np.arange(8).astype(out.dtype)
    numbers, stored = np.empty(shape[0] * shape[1], np.int64), 0
    for y in range(shape[0]):
        for x in range(shape[1]):
            first, sums, squares = stored * length, full(real(0), 8), full(real(0), 8)
            for column in range(0, patch_size, 8):
                inside = load(lanes, 0, 8) < patch_size - column
                for row in range(patch_size):
                    sums += where(inside, load(padded, (top + y + row, x + column), 8), 0)
            mean = total(sums) / real(length)
            for row in range(patch_size):  # what a vector writes past one row of the patch, the next row overwrites
                for column in range(0, patch_size, 8):
                    centred = load(padded, (top + y + row, x + column), 8) - mean
                    store(out, first + row * patch_size + column, centred)
                    squares += where(load(lanes, 0, 8) < patch_size - column, centred * centred, 0)
            numbers[stored] = y * shape[1] + x
            stored += total(squares) > FLAT**2 * length
    return numbers[:stored]


@kernel
def compress(pooled: Array) -> tuple[Array, Array, Array]:
    """The non-zeros of a matrix that has no negative entries. SciPy's conversion would cost as much as the coding."""
    values, columns = np.empty(pooled.size, pooled.dtype), np.empty(pooled.size, np.int32)
    starts, stored, width = np.zeros(len(pooled) + 1, np.int32), np.uint32(0), pooled.shape[1]
    for i in range(len(pooled)):
        for first in range(0, width, 64):
            filled = 0
            if first + 64 <= width:
                filled = bits(load(pooled, (i, first), 64) > 0)
            else:
                for j in range(first, width):
                    filled |= (pooled[i, j] > 0) << (j - first)
            while filled:
                column = np.uint32(first + lowest_bit(filled))
                values[stored], columns[stored] = pooled[i, column], column
                filled, stored = filled & (filled - 1), np.uint32(stored + 1)
        starts[i + 1] = stored
    return values[:stored].copy(), columns[:stored].copy(), starts


@summing
def _squares(values: Array) -> float:
    squares = values.dtype.type(0)
    for e in range(len(values)):
        squares += values[e] * values[e]
    return squares


@kernel
def gather_blocks(
    starts: Array, indices: Array, values: Array, cell_length: int, members: Array
) -> tuple[Array, Array, Array]:
    """The normalised blocks, from the cells. Each row of `members` names the cells of one block."""
    block_starts = np.zeros(len(members) + 1, np.int64)
    for i in range(len(members)):
        block_starts[i + 1] = block_starts[i] + (starts[members[i] + 1] - starts[members[i]]).sum()
    block_values, features = np.empty(block_starts[-1], values.dtype), np.empty(block_starts[-1], np.int32)
    for i in range(len(members)):
        stored = block_starts[i]
        for place, cell in enumerate(members[i]):
            source, atoms = values[starts[cell] : starts[cell + 1]], indices[starts[cell] :]
            target, target_features = block_values[stored:], features[stored:]
            for e in range(len(source)):
                target[e], target_features[e] = source[e], place * cell_length + atoms[e]
            stored += len(source)
        block = block_values[block_starts[i] : stored]
        block /= values.dtype.type(max(np.sqrt(_squares(block)), NORM_FLOOR))
    if block_starts[-1] >= 2**31:
        raise ValueError("the image is too large for learned features: lower max_size")
    return block_values, features, block_starts.astype(np.int32)
