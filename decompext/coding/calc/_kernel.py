"""The compiled loops behind CALC. algorithm1.py computes the same codes, and is the one to read first.

Layout of the templates. Few pairs of words ever meet in a class, so the templates are one CSR matrix with a row
for each pair and a column for each class: row a * M + b lists the classes q in which R[q, a, b] is not zero.
A kernel takes that matrix as its three arrays. The entries of a row are those from starts[row] up to
starts[row + 1], and `classes` gives the column of each. Descriptors are visited in the order of their nearest
word, because those that share it read the same rows.

Layout of the solver. A descriptor has one k x k system for each class, and these differ only on the diagonal.
They are solved LANES at a time, with one class in each "lane" of a vector, so the class is the last axis of every
array. That axis is padded to a whole number of vectors, and the spare lanes' results are ignored.

Indices are cast to unsigned integers so that Numba leaves out its check for negative ones.
"""

import numpy as np

from ..._jit import inline, kernel
from ..._simd import full, load, maximum, prefetch, store
from ..._validation import Array

LANES = 16
_LINE = 16  # entries of the templates in one line of the processor's cache


@kernel
def count_pairs(words: Array, around: Array, counts: Array) -> None:
    """Eq. 8 for one image, added to `counts`. `around` holds each descriptor's neighbours' words, or -1."""
    for i in range(len(words)):
        for other in around[i]:
            if other >= 0:
                counts[words[i], other] += 1


@inline
def _fetch_row(pair: int, starts: Array, classes: Array, values: Array) -> None:
    """The templates are far larger than the cache, so each row is asked for one descriptor before it is needed."""
    for entry in range(starts[pair], starts[pair + 1], _LINE):
        prefetch(classes, entry)
        prefetch(values, entry)


@kernel
def sum_matches(
    words: Array, around: Array, n_words: int, starts: Array, classes: Array, strengths: Array, match: Array
) -> None:
    """Eq. 12 before scaling, added to `match`, (n, classes)."""
    order = np.argsort(words)
    last = len(order) - 1
    for place, i in enumerate(order):
        following, after_that = order[min(place + 1, last)], order[min(place + 2, last)]
        for slot in range(around.shape[1]):
            prefetch(starts, words[after_that] * n_words + max(around[after_that, slot], 0))
            _fetch_row(words[following] * n_words + max(around[following, slot], 0), starts, classes, strengths)
            if around[i, slot] >= 0:
                pair = np.uint64(words[i] * n_words + around[i, slot])
                for entry in range(np.uint64(starts[pair]), np.uint64(starts[pair + np.uint64(1)])):
                    match[np.uint64(i), np.uint32(classes[entry])] += strengths[entry]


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
    n, k = pairs.shape
    n_classes = w.shape[1]
    real = covariances.dtype.type
    one = full(real(1), LANES)
    largest_codes = np.empty((n, k), covariances.dtype)
    order = np.argsort(pairs[:, 0])
    for place, i in enumerate(order):
        following, after_that = order[min(place + 1, n - 1)], order[min(place + 2, n - 1)]
        # Until the systems are solved, c holds g.
        for a in range(k):
            prefetch(starts, pairs[after_that, a])
            prefetch(covariances, (following, a, 0))
            _fetch_row(pairs[following, a], starts, classes, g_values)
            for first in range(0, len(factor), LANES):
                store(c, (a, first), one)
            for entry in range(np.uint64(starts[pairs[i, a]]), np.uint64(starts[pairs[i, a] + 1])):
                c[np.uint64(a), np.uint32(classes[entry])] = g_values[entry]
            if own_class >= 0:
                c[a, own_class] = own_g[i, a]
        for first in range(0, len(factor), LANES):
            divisor = one
            for a in range(k if relative else 0):
                divisor = maximum(load(c, (a, first), LANES), divisor)
            for a in range(k):
                # Either form of the penalty is a polynomial in the context distance 1 / g.
                locality = alpha * d[i, a]
                constant = covariances[i, a, a] + lam * locality * (locality if mixed else d[i, a])
                linear = real(2 * lam * locality * beta if mixed else 0)
                square = lam * beta * beta if mixed else lam * beta
                distance = divisor / load(c, (a, first), LANES)
                store(phi, (a, a, 0), constant + (linear + square * distance) * distance)
            store(factor, first, solve_lanes(covariances, i, phi, c, first))
        # Scale each class's solution so that it sums to that class's w.
        for q in range(n_classes):
            factor[q] = w[i, q] / factor[q]
        for a in range(k):
            largest = real(-np.inf)
            for q in range(n_classes):
                largest = max(largest, c[a, q] * factor[q])
            largest_codes[i, a] = largest
    return largest_codes


@inline
def solve_lanes(covariances: Array, i: int, phi: Array, c: Array, first: int) -> Array:
    """Put Phi^-1 1 into the LANES columns of c from `first` on, and return its sum.

    Phi has the diagonal of `phi`, and the rest of descriptor i's covariance. It is positive definite, so Gaussian
    elimination, from the last row up, swaps no rows. Each entry is finished in a register before the next is begun.
    `phi` ends with the reduced rows below its diagonal, the pivots' inverses on it, and the multipliers above it.
    """
    k = len(c)
    one = full(phi.dtype.type(1), LANES)
    for a in range(k - 1, -1, -1):
        diagonal, right = load(phi, (a, a, 0), LANES), one
        for pivot in range(k - 1, a, -1):
            multiplier = load(phi, (a, pivot, 0), LANES)
            diagonal -= multiplier * load(phi, (pivot, a, 0), LANES)
            right -= multiplier * load(c, (pivot, first), LANES)
        inverse = one / diagonal
        store(phi, (a, a, 0), inverse)
        store(c, (a, first), right)
        for b in range(a):
            entry = full(covariances[i, a, b], LANES)
            for pivot in range(k - 1, a, -1):
                entry -= load(phi, (a, pivot, 0), LANES) * load(phi, (pivot, b, 0), LANES)
            store(phi, (a, b, 0), entry)
            store(phi, (b, a, 0), entry * inverse)
    total = full(phi.dtype.type(0), LANES)
    for a in range(k):
        right = load(c, (a, first), LANES)
        for b in range(a):
            right -= load(phi, (a, b, 0), LANES) * load(c, (b, first), LANES)
        right *= load(phi, (a, a, 0), LANES)
        store(c, (a, first), right)
        total += right
    return total
