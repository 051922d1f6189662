"""The sums of mixture.py, compiled. Read `mixture_sums_numpy` there first.

Layout
------
A Gaussian's log-density is linear in a row's *powers*, x and x^2, so one matrix product gives the log-densities of a
whole chunk of rows. x is measured from the mixture's centre, which keeps the terms of that product from cancelling.
The Gaussians are padded to a multiple of 32 with ones of weight zero, and their dimensions to a multiple of 16.

Nearly every posterior is negligible. For each row, one vectorised pass finds the most likely Gaussian and another lists
those that come near it; only these are exponentiated and added to the sums.
"""

import numpy as np

from .._jit import aligned_zeros, kernel, whole_vectors
from .._simd import bits, full, largest, load, lowest_bit, maximum, store
from .._validation import Array

_CHUNK = 1024  # rows
_GAUSSIANS, _DIMENSIONS = 32, 16  # how many of each make a vector


def mixture_sums(
    X: Array, cells: Array, n_cells: int, weights: Array, means: Array, variances: Array
) -> tuple[Array, Array, float]:
    """The sums of t and of t^2 - 1 for each cell, and over all cells the summed posteriors and log-likelihood.

    `cells` is (n, levels): the cells that each row belongs to. The log-likelihood lacks its constant term.
    """
    real, (n_gaussians, length), centre = X.dtype, means.shape, means.mean(axis=0)
    many, long = whole_vectors(n_gaussians, _GAUSSIANS), whole_vectors(length, _DIMENSIONS)
    means = means - centre
    linear = np.vstack([(means / variances).T, (-0.5 / variances).T])
    constant = np.full(many, -np.inf, real)
    constant[:n_gaussians] = np.log(weights) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
    shapes = aligned_zeros((n_gaussians, 2, long), real)
    shapes[:, 0, :length], shapes[:, 1, :length] = means, variances**-0.5
    cutoff = real.type(np.log(1e-6 if real == np.float32 else 1e-20))
    powers = aligned_zeros((min(len(X), _CHUNK), max(2 * length, long)), real)
    logits = aligned_zeros((len(powers), many), real)
    sums, counts, likelihood = aligned_zeros((n_cells, n_gaussians, 2, long), real), np.zeros(n_gaussians), 0.0
    for start in range(0, len(X), _CHUNK):
        rows, n = slice(start, start + _CHUNK), min(_CHUNK, len(X) - start)
        _powers(X[rows], centre, powers)
        np.matmul(powers[:n, : 2 * length], linear, out=logits[:n, :n_gaussians])
        likelihood += _accumulate(powers, logits, constant, shapes, cutoff, cells[rows], sums, counts)
    return np.ascontiguousarray(sums[..., :length].swapaxes(1, 2)), counts, likelihood


@kernel
def _powers(X: Array, centre: Array, out: Array) -> None:
    length = len(centre)
    for i in range(len(X)):
        for d in range(0, length - 7, 8):
            x = load(X, (i, d), 8) - load(centre, d, 8)
            store(out, (i, d), x)
            store(out, (i, length + d), x * x)
        for d in range(length - length % 8, length):
            out[i, d] = X[i, d] - centre[d]
            out[i, length + d] = out[i, d] * out[i, d]


@kernel
def _accumulate(
    powers: Array,
    logits: Array,
    constant: Array,
    shapes: Array,
    cutoff: float,
    cells: Array,
    sums: Array,
    counts: Array,
) -> float:
    """Add a chunk to `sums` and `counts`, and return its log-likelihood. shapes[k] is a mean and 1 / sigma."""
    real, likelihood, product = logits.dtype.type, 0.0, 1.0
    likely, posteriors = np.empty(len(constant), np.uint32), np.empty(len(constant), logits.dtype)
    for i in range(len(cells)):
        tops = full(real(-np.inf), _GAUSSIANS)
        for first in range(0, len(constant), _GAUSSIANS):
            logit = load(logits, (i, first), _GAUSSIANS) + load(constant, first, _GAUSSIANS)
            tops = maximum(logit, tops)
        top, n_likely, total = largest(tops), np.uint32(0), real(0)
        for first in range(0, len(constant), _GAUSSIANS):
            near = bits(load(logits, (i, first), _GAUSSIANS) + load(constant, first, _GAUSSIANS) - top > cutoff)
            while near:
                likely[n_likely] = first + lowest_bit(near)
                near, n_likely = near & (near - 1), np.uint32(n_likely + 1)
        for e in range(n_likely):
            posteriors[e] = np.exp(logits[i, likely[e]] + constant[likely[e]] - top)
            total += posteriors[e]
        likelihood, product = likelihood + top, product * total
        if product > 1e200:  # one logarithm serves many rows
            likelihood, product = likelihood + np.log(product), 1.0
        for e in range(n_likely):
            k, q = likely[e], posteriors[e] / total
            counts[k] += q
            for level in range(cells.shape[1]):
                cell = cells[i, level]
                for d in range(0, shapes.shape[2], _DIMENSIONS):
                    t = load(powers, (i, d), _DIMENSIONS) - load(shapes, (k, 0, d), _DIMENSIONS)
                    t *= load(shapes, (k, 1, d), _DIMENSIONS)
                    store(sums, (cell, k, 0, d), load(sums, (cell, k, 0, d), _DIMENSIONS) + q * t)
                    store(sums, (cell, k, 1, d), load(sums, (cell, k, 1, d), _DIMENSIONS) + q * (t * t - 1))
    return likelihood + np.log(product)
