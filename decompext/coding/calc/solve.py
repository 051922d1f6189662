"""CALC's codes for a whole image at once (Eq. 9-11 and 16-17, reconstructed). calc_plain.py has the plain version.

Algorithm 1 codes each descriptor once for each class, and pooling then takes the maximum over the classes.
Only that maximum is needed, so only that maximum is kept.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from ..._jit import aligned_zeros, whole_vectors
from ..._validation import Array, Engine, compiled
from ..llc import affine_solve, affine_solve_numpy
from . import _kernel as _calc_kernel
from .variants import penalty


class Penalty(NamedTuple):
    """The settings of Eq. 17's diagonal. `relative` divides g by its largest value among the k words."""

    lam: float
    alpha: float
    beta: float
    mixed: bool = False
    relative: bool = False

    def diagonal(self, d: Array, g: Array) -> Array:
        """The penalty on each of the k words, which lie along the last axis of d and g."""
        scaled = g / g.max(axis=-1, keepdims=True) if self.relative else g
        return penalty(d, scaled, self.lam, self.alpha, self.beta, self.mixed)

    def flat_diagonal(self, d: Array, g: float) -> Array:
        """The penalty where every word has the same g, taken as it is given."""
        return penalty(d, d.dtype.type(g), self.lam, self.alpha, self.beta, self.mixed)

    def flat_closeness(self, d: Array, g: Array) -> float:
        """The one g that gives the same mean penalty as all of these. d is (n, k), and g is (n, classes, k)."""
        if self.lam * self.beta == 0:
            return 1.0
        d = d.astype(np.float64)
        mean = self.diagonal(d[:, None], g.astype(np.float64)).mean()
        return float(np.exp(brentq(lambda log_g: self.flat_diagonal(d, np.exp(log_g)).mean() - mean, -50, 50)))


def closeness_by_class(pairs: Array, closeness: sparse.csr_array) -> Array:
    """Dense g, (n, classes, k), for these rows of the sparse table of g. A pair that was never seen has g = 1."""
    stored = closeness[pairs.ravel()].toarray().reshape(*pairs.shape, -1).transpose(0, 2, 1)
    return np.maximum(stored, 1)


def class_codes_numpy(covariances: Array, diagonals: Array, w: Array) -> Array:
    """Eq. 16 for every class, (n, classes, k), from covariances (n, k, k) and penalties (n, classes, k)."""
    return w[..., None] * affine_solve_numpy(covariances[:, None], diagonals)


def strongest_codes(
    covariances: Array,
    d: Array,
    pairs: Array,
    closeness: sparse.csr_array,
    settings: Penalty,
    w: Array,
    own: tuple[int, Array] | None = None,
    *,
    engine: Engine = "numba",
) -> Array:
    """Each descriptor's largest code over the classes, (n, k).

    `closeness` is the templates' matrix with g in place of each strength, and `pairs`, (n, k), are its rows for
    each descriptor's nearest word and candidate words. `own` is a class and the (n, k) values of g that replace
    that class's, for an image that is left out of its own template.
    """
    if settings.lam * settings.beta == 0:
        # The classes then share one system, and their codes differ only by the factor w.
        codes = affine_solve(covariances, settings.flat_diagonal(d, 1.0), engine=engine)
        return codes * np.where(codes > 0, w.max(axis=1, keepdims=True), w.min(axis=1, keepdims=True))
    if not compiled(engine):
        g = closeness_by_class(pairs, closeness)
        if own is not None:
            g[:, own[0]] = own[1]
        return class_codes_numpy(covariances, settings.diagonal(d[:, None], g), w).max(axis=1)
    k, real, lanes = pairs.shape[1], covariances.dtype.type, whole_vectors(w.shape[1])
    work = aligned_zeros((k, k, lanes), real), aligned_zeros((k, lanes), real), aligned_zeros((lanes,), real)
    lam, alpha, beta, mixed, relative = settings
    return _calc_kernel.strongest(
        covariances,
        d,
        pairs,
        (closeness.indptr, closeness.indices, closeness.data),
        own or (-1, np.empty((0, 0), closeness.dtype)),
        (real(lam), real(alpha), real(beta), bool(mixed), bool(relative)),
        w,
        work,
    )
