"""CALC as the paper tells it, in plain numpy (Xiao et al., Eq. 7-17 and Algorithm 1, reconstructed from the prose).

Read this file beside Sections 3 and 4 of the paper. It is slow and its arrays are dense; tests hold the fast
version, `CALC` in calc.py, to it. The symbols are the paper's:

    X[i]        descriptor i of an image, centred on the pixel p[i]
    B[j]        word j of the codebook, which has M words
    l[i]        the label of descriptor i: the index of its nearest word
    N[i, j]     whether descriptor j lies in the context of descriptor i
    R[q, a, b]  the template of class q: how strongly word b occurs around word a
    w[i, q]     how well the context of descriptor i matches the template of class q
    d, g        for each of a descriptor's k nearest words, its distance in feature space and its closeness in context

lam weighs Eq. 9's penalty, which alpha and beta divide between d and g. sigma and sigma_c set how fast d and g grow.
The arguments that choose between readings of the prose are explained in readings.py.
"""

# ruff: noqa: E741 (the paper calls the label l)

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from ..._validation import Array
from .variants import Closeness, Neighbours, Scaling, Weighting, closeness_of, entropy_weights, match_weights, penalty


def context_numpy(p: Array, l: Array, radius: float, neighbours: Neighbours = "all") -> Array:
    """Eq. 7: N[i, j] is true where descriptor j lies within `radius` pixels of descriptor i."""
    N = cdist(p, p) <= radius
    if neighbours == "other-patches":
        np.fill_diagonal(N, False)
    return N & (l[:, None] != l) if neighbours == "other-words" else N


def templates_numpy(
    classes: Sequence[Sequence[tuple[Array, Array]]],
    B: Array,
    *,
    radius: float,
    temperature: float | None = None,
    stretch: bool = False,
    neighbours: Neighbours = "all",
    scaling: Scaling = "row-max",
) -> Array:
    """Eq. 8 and 13-15: the templates R, (classes, M, M), from the (X, p) of each class's training images."""
    R = np.zeros((len(classes), len(B), len(B)))
    for q, images in enumerate(classes):
        for X, p in images:
            l = cdist(X, B).argmin(axis=1)
            for i, j in np.argwhere(context_numpy(p, l, radius, neighbours)):
                R[q, l[i], l[j]] += 1  # Eq. 8
    divisors = {"row-max": R.max(axis=2), "row-sum": R.sum(axis=2), "matrix-max": R.max(axis=(1, 2))[:, None]}
    R /= np.maximum(divisors[scaling], 1)[..., None]  # the strengths are "regularized" to [0, 1]
    if temperature is not None:
        R *= entropy_weights(R.sum(axis=0), temperature, stretch)  # Eq. 13-15: one weight for each column
    return R


def calc_numpy(
    X: Array,
    p: Array,
    B: Array,
    R: Array,
    *,
    k: int,
    radius: float,
    lam: float,
    alpha: float,
    beta: float,
    sigma: float,
    sigma_c: float,
    weighting: Weighting = "descriptor",
    neighbours: Neighbours = "all",
    closeness: Closeness = "exponential",
    mixed: bool = False,
    largest_match: float = 1.0,
) -> Array:
    """Algorithm 1: the code C[q, i] of each descriptor against each class's template, (classes, n, M).

    Each code solves Eq. 9 on the descriptor's k nearest words, with * and / taken entry by entry:

        minimise |w x - c B|^2 + lam (alpha |d * c|^2 + beta |c / g|^2)   subject to sum(c) = w

    The image's signature is the maximum of C over the classes, and over the descriptors in each pyramid cell.
    """
    distances = cdist(X, B)
    l = distances.argmin(axis=1)
    N = context_numpy(p, l, radius, neighbours)  # Eq. 7
    # For each class, add up the strengths between descriptor i's word and the words of its neighbours.
    match = np.array([R[:, l[i], l[N[i]]].sum(axis=1) for i in range(len(X))])  # Eq. 12
    w = match_weights(match, weighting, l, largest_match)  # divided by a maximum, to lie in [0, 1]
    C = np.zeros((len(R), len(X), len(B)))
    for i, x in enumerate(X):
        near = np.argsort(distances[i], kind="stable")[:k]  # Sec. 4.2: only the k nearest words take part
        d = np.exp((distances[i, near] - distances[i, near].max()) / sigma)  # Eq. 4, scaled into (0, 1] as in LLC
        for q in range(len(R)):
            g = closeness_of(R[q, l[i], near], sigma_c, closeness)  # Eq. 10-11: closeness in context
            if closeness == "relative":
                g /= g.max()
            # Put c = w a, with sum(a) = 1. Eq. 9 becomes w^2 a Phi a, which is least for a proportional to Phi^-1 1.
            Phi = (B[near] - x) @ (B[near] - x).T + np.diag(penalty(d, g, lam, alpha, beta, mixed))  # Eq. 17
            c = np.linalg.solve(Phi, np.ones(k))
            C[q, i, near] = w[i, q] * c / c.sum()  # Eq. 16, which the appendix derives from Eq. 9
    return C
