"""The compiled loops behind CALC. algorithm1.py computes the same codes, and is the one to read first.

Layout of the templates. Few pairs of words ever meet in a class, so the templates are one CSR matrix with a row
for each pair and a column for each class: row a * M + b lists the classes q in which R[q, a, b] is not zero.
A kernel takes that matrix as its three arrays. The entries of a row are those from starts[row] up to
starts[row + 1], and `classes` gives the column of each. Descriptors are visited in the order of their nearest
word, because those that share it read the same rows.

Layout of the solver. A descriptor has one k x k system for each class, and these differ only on the diagonal.
They are solved together, with the class as the last axis of every array: phi[a, b, q], c[a, q]. Each innermost
loop then runs over the classes, and the processor handles several at once, one in each "lane" of a vector
register. The class axis is padded to a whole number of vectors, and the spare lanes' results are ignored.

Indices are cast to unsigned integers so that Numba leaves out its check for negative ones.
"""

import numpy as np

from ..._jit import kernel
from ..._validation import Array


@kernel
def count_pairs(words: Array, around: Array, counts: Array) -> None:
    """Eq. 8 for one image, added to `counts`. `around` holds each descriptor's neighbours' words, or -1."""
    for i in range(len(words)):
        for other in around[i]:
            if other >= 0:
                counts[words[i], other] += 1


@kernel
def sum_matches(
    words: Array, around: Array, n_words: int, starts: Array, classes: Array, strengths: Array, match: Array
) -> None:
    """Eq. 12 before scaling, added to `match`, (n, classes)."""
    for i in np.argsort(words):
        sums = match[i]
        for other in around[i]:
            if other >= 0:
                pair = words[i] * n_words + other
                seen_in, values = classes[starts[pair] : starts[pair + 1]], strengths[starts[pair] :]
                for entry in range(len(seen_in)):
                    sums[np.uint32(seen_in[entry])] += values[entry]


@kernel
def strongest(
    covariances: Array,
    d: Array,
    pairs: Array,
    closeness: tuple[Array, Array, Array],
    own: tuple[int, Array],
    settings: tuple[float, float, float, bool, bool],
    w: Array,
    work: tuple[Array, Array, Array],
) -> Array:
    """Eq. 16-17 for every class, and then the largest code over the classes, (n, k).

    `closeness` is the templates' matrix with g in place of each strength. `own` is a class, or -1 for none, and
    the (n, k) values of g that replace that class's.
    """
    starts, classes, g_values = closeness
    own_class, own_g = own
    lam, alpha, beta, mixed, relative = settings
    phi, c, factor = work
    lanes = len(factor)
    n, k = pairs.shape
    n_classes = w.shape[1]
    real = covariances.dtype.type
    largest_codes = np.empty((n, k), covariances.dtype)
    for i in np.argsort(pairs[:, 0]):
        # Until the systems are built, c holds g, and `factor` holds what g is to be divided by.
        for q in range(lanes):
            factor[q] = 1
        for a in range(k):
            for q in range(lanes):
                c[a, q] = 1
            for entry in range(np.uint64(starts[pairs[i, a]]), np.uint64(starts[pairs[i, a] + 1])):
                c[a, np.uint32(classes[entry])] = g_values[entry]
            if own_class >= 0:
                c[a, own_class] = own_g[i, a]
            if relative:
                for q in range(lanes):
                    factor[q] = max(factor[q], c[a, q])
        for a in range(k):
            for b in range(a):
                for q in range(lanes):
                    phi[a, b, q] = covariances[i, a, b]
            # Either form of the penalty is a polynomial in the context distance 1 / g.
            locality = alpha * d[i, a]
            constant = covariances[i, a, a] + lam * locality * (locality if mixed else d[i, a])
            linear = real(2 * lam * locality * beta if mixed else 0)
            square = lam * beta * beta if mixed else lam * beta
            for q in range(lanes):
                distance = factor[q] / c[a, q]
                phi[a, a, q] = constant + (linear + square * distance) * distance
                c[a, q] = 1
        solve_lanes(phi, c, factor)
        # Scale each class's solution so that it sums to that class's w.
        for q in range(lanes):
            factor[q] = 0
        for a in range(k):
            for q in range(lanes):
                factor[q] += c[a, q]
        for q in range(n_classes):
            factor[q] = w[i, q] / factor[q]
        for a in range(k):
            for q in range(n_classes):
                c[a, q] *= factor[q]
        for a in range(k):
            largest = real(-np.inf)
            for q in range(n_classes):
                largest = max(largest, c[a, q])
            largest_codes[i, a] = largest
    return largest_codes


@kernel
def solve_lanes(phi: Array, c: Array, factor: Array) -> None:
    """Turn c into Phi^-1 c in every lane, by Gaussian elimination on the lower triangle, from the last row up.

    Phi is positive definite, so no rows need swapping. Its diagonal is overwritten with the pivots' inverses.
    """
    k, lanes = c.shape
    for done in range(k):
        pivot = np.uint64(k - 1 - done)
        for q in range(lanes):
            phi[pivot, pivot, q] = phi.dtype.type(1) / phi[pivot, pivot, q]
        for a in range(k - 1 - done):
            for q in range(lanes):
                factor[q] = phi[pivot, a, q] * phi[pivot, pivot, q]
                c[a, q] -= factor[q] * c[pivot, q]
            for b in range(a + 1):
                for q in range(lanes):
                    phi[a, b, q] -= factor[q] * phi[pivot, b, q]
    for a in range(k):
        for b in range(a):
            for q in range(lanes):
                c[a, q] -= phi[a, b, q] * c[b, q]
        for q in range(lanes):
            c[a, q] *= phi[a, a, q]
