"""CALC's codes for a whole image at once, compiled (Eq. 9-11 and 16-17). `algorithm1.calc_numpy` is the plain version.

Most of the work is to locate each descriptor among the words. No template or penalty has any part in that, so it is
a step of its own, which many splits or settings can share. The weights w come from `templates.context_match`,
scaled by `variants.match_weights`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._deferred import sparse
from ..._jit import aligned_zeros, whole_vectors
from ..._validation import Array, Engine
from ...parts import Descriptors
from ..atoms import Atoms
from ..codebook import nearest_words
from ..llc import affine_solve, local_covariances
from . import _kernel
from .variants import Penalty


@dataclass(frozen=True, eq=False)
class LocatedDescriptors(Descriptors):
    """Where an image's descriptors lie among the words. `values` holds the covariances, which are the large part."""

    near: Array  # (n, k): the nearest words, nearest first
    distances: Array  # (n, k): |x - b| for each of them

    @property
    def covariances(self) -> Array:
        """(n, k, k): (B - x)(B - x)^T over those words."""
        n, k = self.near.shape
        return np.reshape(self.values, (n, k, k))


def locate_patches(X: Array, codebook: Atoms, k: int, lam: float, engine: Engine) -> tuple[Array, Array, Array]:
    """Each row's nearest words, its covariance with them, and its distances from them."""
    near = nearest_words(X, codebook, k, engine=engine)
    return near, *local_covariances(X, codebook.rows, near, lam, engine=engine)


def flat_codes(covariances: Array, d: Array, g: float, penalty: Penalty) -> Array:
    """Eq. 16, (n, k), where w is 1 and every word has the same g."""
    return affine_solve(covariances, penalty.diagonal(d, d.dtype.type(g)))


def strongest_codes(
    covariances: Array,
    d: Array,
    pairs: Array,
    closeness: sparse.csr_array,
    penalty: Penalty,
    w: Array,
    own: tuple[int, Array] | None = None,
) -> Array:
    """Each descriptor's largest code over the classes, (n, k).

    `closeness` is the templates' matrix with g in place of each strength, and `pairs`, (n, k), are its rows for
    each descriptor's nearest word and candidate words. `own` is a class and the (n, k) values of g that replace
    that class's, for an image that is left out of its own template.
    """
    if penalty.lam * penalty.beta == 0:
        # The classes then share one system, and their codes differ only by the factor w.
        codes = flat_codes(covariances, d, 1.0, penalty)
        return codes * np.where(codes > 0, w.max(axis=1, keepdims=True), w.min(axis=1, keepdims=True))
    k = pairs.shape[1]
    real = covariances.dtype.type
    lanes = whole_vectors(w.shape[1], _kernel.LANES)
    work = aligned_zeros((k, k, _kernel.LANES), real), aligned_zeros((k, lanes), real), aligned_zeros((lanes,), real)
    lam, alpha, beta, mixed, relative = penalty
    return _kernel.strongest(
        covariances,
        d,
        pairs,
        (closeness.indptr, closeness.indices, closeness.data),
        own or (-1, np.empty((0, 0), closeness.dtype)),
        (real(lam), real(alpha), real(beta), bool(mixed), bool(relative)),
        w,
        work,
    )
