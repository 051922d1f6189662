"""A dictionary laid out for the coders, which all start from the correlations X D^T."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from .._jit import aligned_zeros, kernel, whole_vectors
from .._validation import Array
from ..parts import Rows

_CHUNK_BYTES = 1 << 19  # correlations are used while they are still in the second-level cache


class Atoms:
    """Atoms as rows, padded with zero atoms to whole vectors. No coder ever picks a zero atom."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows
        self.count, self.length = rows.shape
        self.padded = whole_vectors(self.count, 64)

    @cached_property
    def columns(self) -> Array:
        if self.padded == self.count and self.rows.T.flags.c_contiguous:
            return self.rows.T  # a second-stage dictionary is too large to hold twice
        columns = aligned_zeros((self.length, self.padded), self.rows.dtype)
        columns[:, : self.count] = self.rows.T
        return columns

    @cached_property
    def squares(self) -> Array:
        return np.einsum("ij,ij->i", self.rows, self.rows)

    @cached_property
    def gram(self) -> Array:
        return np.matmul(self.columns.T, self.columns, out=aligned_zeros((self.padded,) * 2, self.rows.dtype))

    def correlations(self, X: Rows) -> Iterator[tuple[slice, Array]]:
        """X D^T, a chunk of rows at a time. Each chunk may be overwritten by the next."""
        n, real = X.shape[0], self.rows.dtype
        size = 1024 if sparse.issparse(X) else max(256, _CHUNK_BYTES // (self.padded * real.itemsize))
        buffer = aligned_zeros((min(n, size), self.padded), real)
        if isinstance(X, sparse.csr_array):
            X = X if X.has_sorted_indices else X.sorted_indices()
            data = X.data.astype(real, copy=False)
        for start in range(0, n, size):
            rows, chunk = slice(start, min(start + size, n)), buffer[: n - start]
            if isinstance(X, sparse.csr_array):
                _sparse_product(X.indptr[start : rows.stop + 1], X.indices, data, self.columns, chunk)
            else:
                np.matmul(X[rows].astype(real, copy=False), self.columns, out=chunk)
            yield rows, chunk


def as_codes(values: Array, atoms: Array, n_atoms: int, counts: Array | None = None) -> sparse.csr_array:
    """Sparse codes from each row's values and atoms: (n, k) each, or end to end with their counts."""
    if counts is None:
        counts = np.full(len(values), values.shape[1])
    starts = np.zeros(len(counts) + 1, np.int32 if values.size < 2**31 else np.int64)
    np.cumsum(counts, out=starts[1:])
    return sparse.csr_array((values.ravel(), atoms.ravel(), starts), shape=(len(counts), n_atoms))


def canonical(codes: sparse.csr_array) -> sparse.csr_array:
    """Sorted, with no stored zeros. Pooling needs neither, so only results that users see pay for it."""
    codes.eliminate_zeros()
    codes.sort_indices()
    return codes


@kernel
def _sparse_product(starts: Array, indices: Array, data: Array, columns: Array, out: Array) -> None:
    """out = X @ columns for a sparse X, whose twin is SciPy's product.

    A slab of `columns` serves every row before the next is read, so it leaves memory only once.
    """
    slab = 512
    out[:] = 0
    cursors = starts[:-1].copy()
    for limit in range(slab, len(columns) + slab, slab):
        for i in range(len(out)):
            first = end = np.int64(cursors[i])
            while end < starts[i + 1] and indices[end] < limit:
                end += 1
            cursors[i], whole = end, end - (end - first) % 4
            for e in range(first, whole, 4):
                a, b, c, d = data[e], data[e + 1], data[e + 2], data[e + 3]
                p, q, r, s = indices[e], indices[e + 1], indices[e + 2], indices[e + 3]
                for j in range(out.shape[1]):
                    out[i, j] += a * columns[p, j] + b * columns[q, j] + c * columns[r, j] + d * columns[s, j]
            for e in range(whole, end):
                a, p = data[e], indices[e]
                for j in range(out.shape[1]):
                    out[i, j] += a * columns[p, j]
