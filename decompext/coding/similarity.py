"""Histogram intersection, by which LSC and LCSR judge two descriptors alike."""

import numpy as np

from .._jit import kernel
from .._validation import Array, Engine, compiled
from .codebook import highest

_CHUNK = 64


def as_histograms(X: Array) -> Array:
    """Rows that sum to 1 (or are zero), so that an intersection lies in [0, 1]."""
    if X.min() < 0:
        raise ValueError("LSC and LCSR compare descriptors as histograms, so X cannot hold negative numbers")
    sums = X.sum(axis=1, keepdims=True)
    return X / np.where(sums > 0, sums, 1)


def intersection(first: Array, second: Array) -> Array:
    return np.minimum(first, second).sum(axis=-1)


def most_alike(histograms: Array, others: Array, k: int, *, engine: Engine = "numba") -> tuple[Array, Array]:
    """For each histogram, the k others that intersect it most: their indices and intersections."""
    if compiled(engine):
        columns = np.ascontiguousarray(others.T, histograms.dtype)
        chunks = (histograms[start : start + _CHUNK] for start in range(0, len(histograms), _CHUNK))
        chosen = np.vstack([highest(_intersections(chunk, columns), k) for chunk in chunks])
    else:
        chosen = np.array([np.argsort(-intersection(row, others), kind="stable")[:k] for row in histograms])
    return chosen, intersection(histograms[:, None], others[chosen])


@kernel
def _intersections(rows: Array, columns: Array) -> Array:
    out = np.zeros((len(rows), columns.shape[1]), rows.dtype)
    whole = len(columns) // 4 * 4
    for f in range(0, whole, 4):
        p, q, r, s = columns[f], columns[f + 1], columns[f + 2], columns[f + 3]
        for i in range(len(rows)):
            a, b, c, d, sums = rows[i, f], rows[i, f + 1], rows[i, f + 2], rows[i, f + 3], out[i]
            for j in range(len(sums)):
                sums[j] += min(a, p[j]) + min(b, q[j]) + min(c, r[j]) + min(d, s[j])
    for f in range(whole, len(columns)):
        for i in range(len(rows)):
            for j in range(out.shape[1]):
                out[i, j] += min(rows[i, f], columns[f, j])
    return out
