"""Products of long sparse rows with a large dense matrix, compiled. SciPy's `X @ columns` gives the same numbers.

Layout
------
A second-stage dictionary fills 200 MB, and each non-zero of X needs one whole row of it. Read that way, the product
waits for memory. So the dense matrix is cut into tiles, 512 features high and 64 columns wide, which fit in the
second-level cache. A tile is copied once and then serves every row of X, whose 64 sums stay in registers meanwhile.

The 512 features of a tile are a *slab*. The non-zeros of X that fall in a slab are first gathered end to end, since
all the tiles across that slab read them. X is given as CSR's three arrays, with each row's features in rising order.
"""

import numpy as np

from .._jit import inline, kernel
from .._simd import full, load, prefetch, store
from .._validation import Array

Csr = tuple[Array, Array, Array]  # where each row starts, then the features and the values of the non-zeros
_HEIGHT, _WIDTH = 512, 64
TILE_SIZE = _HEIGHT * _WIDTH


@inline
def _empty_slab(X: Csr, n_rows: int) -> Csr:
    room = min(n_rows * _HEIGHT, len(X[2]))
    return np.zeros(n_rows + 1, np.uint32), np.empty(room, np.uint16), np.empty(room, X[2].dtype)


@inline
def _gather_slab(X: Csr, first_row: int, cursors: Array, top: int, slab: Csr) -> None:
    """Copy the non-zeros of the slab that starts at feature `top`. `cursors` marks how far each row has been read."""
    starts, features, values = X
    slab_starts, places, slab_values = slab
    stored = np.uint64(0)
    one = np.uint64(1)
    for i in range(len(cursors)):
        for ahead in range(0, 64 if len(features) else 0, 16):  # the rows lie far apart, so ask early for a later one
            later = min(cursors[min(i + 4, len(cursors) - 1)] + ahead, len(features) - 1)
            prefetch(features, later)
            prefetch(values, later)
        entry, end = np.uint64(cursors[i]), np.uint64(starts[first_row + i + 1])
        while entry < end and features[entry] < top + _HEIGHT:
            places[stored], slab_values[stored] = (features[entry] - top) * _WIDTH, values[entry]
            entry, stored = entry + one, stored + one
        cursors[i], slab_starts[i + 1] = entry, stored


@inline
def _add_tile(slab: Csr, tile: Array, out: Array, first_row: int, left: int) -> None:
    starts, places, values = slab
    n_rows = len(starts) - 1
    for i in range(n_rows):
        for column in range(left, left + _WIDTH, 16):
            prefetch(out, (first_row + min(i + 2, n_rows - 1), column))
        sums = load(out, (first_row + i, left), _WIDTH)
        for entry in range(starts[i], starts[i + 1]):
            sums += values[entry] * load(tile, places[entry], _WIDTH)
        store(out, (first_row + i, left), sums)


@kernel
def sparse_product(X: Csr, columns: Array, tile: Array, out: Array) -> None:
    """out = X @ columns, whose width is a multiple of 64. `tile` is flat room for one tile."""
    out[:] = 0
    cursors = X[0][:-1].copy()
    slab = _empty_slab(X, len(out))
    for top in range(0, len(columns), _HEIGHT):
        _gather_slab(X, 0, cursors, top, slab)
        for left in range(0, out.shape[1], _WIDTH):
            for feature in range(min(_HEIGHT, len(columns) - top)):
                store(tile, feature * _WIDTH, load(columns, (top + feature, left), _WIDTH))
            _add_tile(slab, tile, out, 0, left)


@kernel
def add_inner_products(
    X: Csr, length: int, rows: tuple[int, int], others: tuple[int, int], tile: Array, out: Array
) -> None:
    """out += X[rows] @ X[others].T, for two ranges of rows. Each tile is filled from 64 of the others.

    Where the two ranges are the same, entries far above the diagonal are left out.
    """
    starts = X[0]
    cursors = starts[rows[0] : rows[1]].copy()
    slab = _empty_slab(X, rows[1] - rows[0])
    other_cursors = starts[others[0] : others[1]].copy()
    other_slab = _empty_slab(X, others[1] - others[0])
    other_starts, places, other_values = other_slab
    for top in range(0, length, _HEIGHT):
        _gather_slab(X, rows[0], cursors, top, slab)
        _gather_slab(X, others[0], other_cursors, top, other_slab)
        for left in range(0, len(other_cursors), _WIDTH):
            for place in range(0, len(tile), _WIDTH):
                store(tile, place, full(tile.dtype.type(0), _WIDTH))
            for column in range(min(_WIDTH, len(other_cursors) - left)):
                for entry in range(other_starts[left + column], other_starts[left + column + 1]):
                    tile[np.uint64(places[entry] + column)] += other_values[entry]
            skipped = left if rows == others else 0
            _add_tile((slab[0][skipped:], slab[1], slab[2]), tile, out, skipped, left)
