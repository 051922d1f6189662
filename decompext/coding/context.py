"""Context-aware codes (CALC, Eq. 9-12 and 16-17, reconstructed).

For each class q, a descriptor x whose nearest word is l is coded on its k nearest words B_k:

    Eq. 9      minimise |w x - c B_k|^2 + lam (alpha |d * c|^2 + beta |c / g|^2)  with sum(c) = w
    Eq. 10-11  g_j = exp(R^q[l, j] / sigma_c), the inverse distance in context
    Eq. 12     w: how well x's neighbours match R^q, divided by a maximum
    Eq. 16-17  c = w Phi^-1 1 / (1^T Phi^-1 1),  Phi = (B_k - x)(B_k - x)^T + lam diag(alpha d^2 + beta / g^2)

Pooling takes the maximum over classes too, so only that maximum is kept.
"""

from typing import Literal

import numpy as np
from scipy import sparse

from .._jit import aligned_zeros, kernel, whole_vectors
from .._validation import Array, Engine, compiled
from .llc import affine_solve_numpy

Weighting = Literal["descriptor", "image", "class", "one"]
WEIGHTINGS = ("descriptor", "image", "class", "one")


def match_weights(match: Array, weighting: Weighting) -> Array:
    """Eq. 12's w, (n, classes). The paper's prose leaves open what its maximum runs over.

    "descriptor": that descriptor's classes. "class": that class's descriptors. "image": both. "one": w = 1.
    """
    if weighting == "one":
        return np.ones_like(match)
    largest = match.max(axis={"descriptor": 1, "class": 0, "image": None}[weighting], keepdims=True)
    return match / np.where(largest > 0, largest, 1)


def context_penalty(strength: Array, sigma_c: float) -> Array:
    """1 / g^2 (Eq. 10-11), from R^q[l, j]. It is 1 for words never seen together."""
    return np.exp(strength * strength.dtype.type(-2 / sigma_c))


def class_codes_numpy(covariances: Array, locality: Array, context: Array, w: Array) -> Array:
    """Eq. 16-17 in full, (n, classes, k).

    locality is lam alpha d^2, (n, k), and context is lam beta / g^2, (n, classes, k).
    """
    return w[..., None] * affine_solve_numpy(covariances[:, None], locality[:, None] + context)


def strongest_codes(
    covariances: Array,
    locality: Array,
    pairs: Array,
    templates: sparse.csr_array,
    penalties: Array,
    lam_beta: float,
    w: Array,
    *,
    engine: Engine = "numba",
) -> Array:
    """The largest code over the classes, (n, k).

    pairs (n, k) are the rows of the templates for (l, j), and penalties is `context_penalty` of their data.
    """
    if not compiled(engine):
        relief = sparse.csr_array((1 - penalties, templates.indices, templates.indptr), shape=templates.shape)
        context = 1 - relief[pairs.ravel()].toarray().reshape(*pairs.shape, -1).transpose(0, 2, 1)
        return class_codes_numpy(covariances, locality, lam_beta * context, w).max(axis=1)
    k, real = pairs.shape[1], covariances.dtype
    phi, c, factor = (aligned_zeros((*shape, whole_vectors(w.shape[1])), real) for shape in ((k, k), (k,), ()))
    sparse_penalties = (templates.indptr, templates.indices, penalties)
    return _strongest(covariances, locality, pairs, sparse_penalties, real.type(lam_beta), w, (phi, c, factor))


@kernel
def _strongest(
    covariances: Array,
    locality: Array,
    pairs: Array,
    sparse_penalties: tuple[Array, Array, Array],
    lam_beta: float,
    w: Array,
    work: tuple[Array, Array, Array],
) -> Array:
    """The classes' systems differ only on the diagonal, so all are eliminated at once, a class to a lane."""
    starts, classes, penalties = sparse_penalties
    phi, c, factor = work
    lanes = len(factor)
    (n, k), n_classes, real = pairs.shape, w.shape[1], covariances.dtype.type
    strongest = np.empty((n, k), covariances.dtype)
    for i in np.argsort(pairs[:, 0]):  # descriptors of one word read the same rows of the templates
        for a in range(k):
            for b in range(a):
                for q in range(lanes):
                    phi[a, b, q] = covariances[i, a, b]
            shared = covariances[i, a, a] + locality[i, a]
            for q in range(lanes):
                phi[a, a, q], c[a, q] = shared + lam_beta, 1
            for entry in range(np.uint64(starts[pairs[i, a]]), np.uint64(starts[pairs[i, a] + 1])):
                phi[a, a, np.uint32(classes[entry])] = shared + lam_beta * penalties[entry]
        _solve_lanes(phi, c, factor)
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
            strongest[i, a] = largest
    return strongest


@kernel
def _solve_lanes(phi: Array, c: Array, factor: Array) -> None:
    """Gaussian elimination on the lower triangle, in each lane: c becomes Phi^-1 c."""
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
