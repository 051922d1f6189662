"""CALC as the paper tells it, in plain numpy (Xiao et al., Eq. 7-17 and Algorithm 1, reconstructed from the prose).

Read this file beside Sections 3 and 4 of the paper. `CALC(engine="numpy")` runs it, and the tests hold the compiled
version to it. It is slow, and its arrays are dense. The symbols are the paper's:

    X[i]        descriptor i of an image, centred on the pixel p[i]
    B[j]        word j of the codebook, which has M words
    l[i]        the label of descriptor i: the index of its nearest word
    N[i, j]     whether descriptor j lies in the context of descriptor i
    R[q, a, b]  the template of class q: how strongly word b occurs around word a
    w[i, q]     how well the context of descriptor i matches the template of class q
    d, g        for each of a descriptor's k nearest words, its distance in feature space and its closeness in context

lam weighs Eq. 9's penalty, which alpha and beta divide between d and g. sigma and sigma_c set how fast d and g grow.
An argument whose default is a function of this file lets a variant replace that step; ignore it on a first reading.
The `calc` preset replaces two of them: the entropy, and the maximum that scales w. variants.py has its versions.

Here the steps run in order, on a row of three descriptors, with two words and one class:

>>> X, B = np.array([[0.25], [0.75], [1.0]]), np.array([[0.0], [1.0]])
>>> l = scipy.spatial.distance.cdist(X, B).argmin(axis=1)
>>> N = context_numpy(np.array([[0, 0], [0, 8], [0, 16]]), radius=8)
>>> R, _ = templates_numpy(count_pairs_numpy([[(l, N)]], M=2))
>>> calc_numpy(X, N, B, R, k=2, lam=1e-4, alpha=0.5, beta=0.5, sigma=1, sigma_c=1).round(2).tolist()
[[0.75, 0.25], [0.25, 0.75], [0.0, 1.0]]
"""

# ruff: noqa: E741 (the paper calls the label l)

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import scipy

from ..._validation import Array

Step = Callable[..., Array]


def context_numpy(p: Array, radius: float) -> Array:
    """Eq. 7: N[i, j] is true where descriptor j lies within `radius` pixels of descriptor i."""
    return scipy.spatial.distance.cdist(p, p) <= radius


def count_pairs_numpy(classes: Sequence[Iterable[tuple[Array, Array]]], M: int) -> Array:
    """Eq. 8: how often word b occurs around word a, (classes, M, M), from the (l, N) of each class's images."""
    counts = np.zeros((len(classes), M, M), np.float32)
    for q, images in enumerate(classes):
        for l, N in images:
            for i, j in np.argwhere(N):
                counts[q, l[i], l[j]] += 1
    return counts


def scale_rows(counts: Array) -> Array:
    """The paper "regularizes" the counts to [0, 1]. We divide each row by its largest."""
    return counts / np.maximum(counts.max(axis=-1, keepdims=True), 1)


def entropy_weights(S: Array, temperature: float) -> Array:
    """Eq. 14-15: a weight for each column of the summed templates S, low for a word that is seen beside every word."""
    distributions = S / np.maximum(S.sum(axis=0), np.finfo(S.dtype).tiny)
    entropy = scipy.special.entr(distributions).sum(axis=0)  # scipy.special.entr(p) is -p log p
    return np.exp(-entropy / temperature)


def templates_numpy(
    counts: Array, temperature: float | None = None, *, scale: Step = scale_rows, weigh: Step = entropy_weights
) -> tuple[Array, Array]:
    """Eq. 8 and 13-15: the templates R, and the weight that each column was given. With no temperature, that is 1."""
    R = scale(counts)
    S = R.sum(axis=0)  # Eq. 13
    weights = np.ones(len(S), R.dtype) if temperature is None else weigh(S, temperature)
    return R * weights, weights


def closeness_numpy(strength: Array, sigma_c: float) -> Array:
    """Eq. 10: g, from the strength of a pair of words. It is 1 for words that were never seen together."""
    return np.exp(np.minimum(strength / sigma_c, 20))  # a larger g would change nothing, and might overflow


def match_numpy(R: Array, l: Array, N: Array) -> Array:
    """Eq. 12, (n, classes): the sum of the strengths between each descriptor's word and its neighbours' words."""
    return np.array([R[:, l[i], l[N[i]]].sum(axis=1) for i in range(len(l))])


def scale_match(match: Array) -> Array:
    """The paper divides the match by a maximum to get w. We take each descriptor's maximum over the classes."""
    largest = match.max(axis=1, keepdims=True)
    return match / np.where(largest > 0, largest, 1)


def penalty_numpy(d: Array, g: Array, lam: float, alpha: float, beta: float) -> Array:
    """The diagonal of Eq. 17. A word costs more if it is far from the descriptor, or is seldom seen in its context."""
    return lam * (alpha * d**2 + beta / g**2)


def code_numpy(covariance: Array, diagonal: Array, w: float) -> Array:
    """Eq. 16-17: the code c that solves Eq. 9, given (B - x)(B - x)^T and the penalty on each word.

    Put c = w a, with sum(a) = 1. Eq. 9 becomes w^2 a Phi a, which is least for a proportional to Phi^-1 1.
    """
    Phi = covariance + np.diag(diagonal)  # Eq. 17
    a = np.linalg.solve(Phi, np.ones(len(Phi)))
    return w * a / a.sum()  # Eq. 16, which the appendix derives


def calc_numpy(
    X: Array,
    N: Array,
    B: Array,
    R: Array,
    *,
    k: int,
    lam: float,
    alpha: float,
    beta: float,
    sigma: float,
    sigma_c: float,
    ridge: float = 0.0,
    scale: Step = scale_match,
    closeness: Step = closeness_numpy,
    penalty: Step = penalty_numpy,
) -> Array:
    """Algorithm 1: code each descriptor once per class, and keep each word's largest code. Returns (n, M).

    Each code solves Eq. 9 on the descriptor's k nearest words, with * and / taken entry by entry:

        minimise |w x - c B|^2 + lam (alpha |d * c|^2 + beta |c / g|^2)   subject to sum(c) = w

    The image's signature is then the maximum over the descriptors in each cell of a spatial pyramid.
    Without a penalty the solution may not be unique, so `ridge` adds that share of the covariance's trace, as in LLC.
    """
    distances = scipy.spatial.distance.cdist(X, B)
    l = distances.argmin(axis=1)
    w = scale(match_numpy(R, l, N))  # Eq. 12
    C = np.zeros((len(X), len(B)))
    for i, x in enumerate(X):
        near = np.argsort(distances[i], kind="stable")[:k]  # Sec. 4.2: only the k nearest words take part
        d = np.exp((distances[i, near] - distances[i, near].max()) / sigma)  # Eq. 4, scaled into (0, 1] as in LLC
        covariance = (B[near] - x) @ (B[near] - x).T
        covariance += (ridge * np.trace(covariance) + 1e-12) * np.eye(k)
        codes = []
        for q in range(len(R)):
            g = closeness(R[q, l[i], near], sigma_c)  # Eq. 10-11
            codes.append(code_numpy(covariance, penalty(d, g, lam, alpha, beta), w[i, q]))
        C[i, near] = np.max(codes, axis=0)
    return C
