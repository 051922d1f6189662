"""Fitting the codebook to CALC's own objective (CALC, Eq. 18 and Algorithm 2, reconstructed).

Eq. 18 is Eq. 9 summed over samples, each against its own class, and minimised over the codes and the
words, whose norms are free. The samples' nearest words, the templates and w stay fixed throughout.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._validation import Array, Engine
from .atoms import Atoms, as_codes
from .codebook import nearest_words
from .dictionary import LearnedAtoms
from .llc import affine_solve, local_covariances, locality_adaptor


def update_words(X: Array, w: Array, codes: sparse.csr_array, words: Array, lam_alpha: float) -> Array:
    """The words that minimise Eq. 18 for fixed codes C, were d the plain distance. With W = C * C:

    (C^T C + lam alpha diag(W^T 1)) B = (C^T diag(w) + lam alpha W^T) X, over the words in use.
    """
    squared = codes * codes
    usage = squared.sum(axis=0)
    used = np.flatnonzero(usage > 1e-9)
    left = (codes.T @ codes).toarray() + lam_alpha * np.diag(usage)
    right = codes.T @ (w[:, None] * X) + lam_alpha * (squared.T @ X)
    updated = words.copy()
    # Solving for the change leaves alone any direction that the codes do not determine.
    updated[used] += np.linalg.lstsq(left[np.ix_(used, used)], (right - left @ words)[used], rcond=1e-10)[0]
    return updated


def refine_codebook(
    X: Array,
    w: Array,
    words: Array,
    context: Callable[[Array], Array],
    *,
    k: int,
    lam: float,
    alpha: float,
    sigma: float,
    max_iter: int = 10,
    tol: float = 1e-3,
    callback: Callable[[int, Array], object] | None = None,
    engine: Engine = "numba",
) -> LearnedAtoms:
    """Algorithm 2, from a k-means codebook. `context(near)` gives lam beta / g^2 for each sample's words.

    Neither half-step is an exact minimiser: new nearest words can cost more than the old, and the update
    of the words assumes a plain distance. So each is taken only as far as it lowers the objective.
    """

    def systems(words: Array, near: Array) -> tuple[Array, Array]:
        covariances, distances = local_covariances(X, words, near, lam, engine=engine)
        penalties = lam * alpha * locality_adaptor(distances, sigma) ** 2 + context(near)
        return covariances, penalties.astype(words.dtype)

    def costs(covariances: Array, penalties: Array, codes: Array) -> Array:
        error = np.einsum("na,nab,nb->n", codes, covariances, codes, dtype=np.float64)
        return error + (penalties * codes**2).sum(axis=1)

    def best_codes(words: Array) -> tuple[Array, Array, Array]:
        near = nearest_words(X, Atoms(words), k, engine=engine)
        covariances, penalties = systems(words, near)
        codes = w[:, None] * affine_solve(covariances, penalties, engine=engine)
        return near, codes, costs(covariances, penalties, codes)

    near, codes, cost = best_codes(words)
    history, converged = [float(cost.mean())], False
    while len(history) <= max_iter and not converged:
        proposal = update_words(X, w, as_codes(codes.astype(float), near.copy(), len(words)), words, lam * alpha)
        for share in (1, 1 / 2, 1 / 4, 1 / 8):
            moved = (words + share * (proposal - words)).astype(words.dtype)
            moved_cost = costs(*systems(moved, near), codes)
            if moved_cost.mean() < cost.mean():
                words, cost = moved, moved_cost
                break
        new_near, new_codes, new_cost = best_codes(words)
        better = new_cost < cost
        near[better], codes[better], cost[better] = new_near[better], new_codes[better], new_cost[better]
        history.append(float(cost.mean()))
        converged = history[-1] >= (1 - tol) * history[-2]
        if callback is not None:
            callback(len(history) - 1, words)
    return LearnedAtoms(words, len(history) - 1, converged, tuple(history))
