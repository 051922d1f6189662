"""Fisher vectors and their mixture of Gaussians (Fang, Sec. V-F)."""

import math

import numpy as np
from scipy.special import logsumexp, softmax

from .._validation import Array
from ..coding.fisher.mixture import mixture_sums_numpy
from ..coding.fisher.vector import fisher_sums_numpy
from .coding import falls_exponentially
from .drawing import Draw
from .specification import Case, Specification, close


def _log_joint(X: Array, weights: Array, means: Array, variances: Array) -> Array:
    """log(weight times density), (..., N, K), for means and variances of shape (..., K, D)."""
    means, variances = means[..., None, :, :], variances[..., None, :, :]
    densities = -np.square(X[:, None] - means) / (2 * variances) - np.log(2 * np.pi * variances) / 2
    return np.log(weights) + densities.sum(axis=-1)


def _is_a_slope(found: Array, X: Array, weights: Array, means: Array, variances: Array, *, widen: bool) -> bool:
    """By central differences of the mean log-likelihood, in steps of a millionth of a standard deviation."""
    sigmas = np.sqrt(variances)
    steps = 1e-6 * sigmas * np.eye(means.size).reshape(-1, *means.shape) * np.reshape([1, -1], (2, 1, 1, 1))
    moved = (means, (sigmas + steps) ** 2) if widen else (means + steps, variances)
    above, below = logsumexp(_log_joint(X, weights, *moved), axis=-1).mean(axis=-1)
    slopes = (above - below).reshape(means.shape) / 2e-6
    return close(found, slopes / np.sqrt((2 if widen else 1) * weights[:, None]), 1)


def posteriors(X: Array, weights: Array, means: Array, variances: Array) -> Array:
    squares = ((X[:, None] - means) ** 2 / variances + np.log(variances)).sum(axis=2)
    return softmax(np.log(weights) - squares / 2, axis=1)


def _fisher(X: Array, weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    u, v = fisher_sums_numpy(X, weights, means, variances) / np.sqrt([weights, 2 * weights])[..., None] / len(X)
    return u, v


def _counts_and_likelihood(X: Array, weights: Array, means: Array, variances: Array) -> tuple[Array, float]:
    _, counts, likelihood = mixture_sums_numpy(X, weights, means, variances)
    return counts, likelihood - X.size * math.log(2 * math.pi) / 2


def _mixture_inputs(draw: Draw) -> Case:
    (count, length), scale = draw.shape(), draw.scale()
    weights = 0.25 + draw.fractions(count)
    means, variances = draw.rows(count, length), 0.25 + draw.fractions(count, length)
    return scale * draw.rows(draw.count(), length), weights / weights.sum(), scale * means, scale**2 * variances


def _outlying_inputs(draw: Draw) -> Case:
    """Sometimes the descriptors are so far from every Gaussian that all the densities round to zero."""
    X, *mixture = _mixture_inputs(draw)
    return X * draw.choice(1, 1, 1, 64), *mixture


_MIXTURE = "X (N, D), weights (K,), means (K, D), variances (K, D)"

SPECIFICATIONS = {
    "posteriors": Specification(
        _MIXTURE,
        "q (N, K)",
        (posteriors,),
        _outlying_inputs,
        {
            "Each descriptor's posteriors sum to 1.": lambda q, *_: close(q.sum(axis=1), 1),
            "They are in proportion to each Gaussian's weight times its density.": (
                lambda q, *given: falls_exponentially(q, -_log_joint(*given))
            ),
        },
    ),
    "mixture_likelihood": Specification(
        _MIXTURE,
        "each Gaussian's share of the descriptors (K,), and their log-likelihood",
        (_counts_and_likelihood,),
        _mixture_inputs,
        {
            "Each share is the sum of that Gaussian's posteriors.": lambda counts, likelihood, *given: close(
                counts, softmax(_log_joint(*given), axis=1).sum(axis=0)
            ),
            "The log-likelihood is the sum of the logarithms of the mixture's density.": (
                lambda counts, likelihood, *given: close(likelihood, logsumexp(_log_joint(*given), axis=1).sum(), 1)
            ),
        },
        n_inputs=40,
    ),
    "fisher_gradients": Specification(
        _MIXTURE,
        "u and v, each (K, D)",
        (_fisher,),
        _mixture_inputs,
        {
            "u is the slope of the mean log-likelihood in each mean, times sigma / sqrt(weight).": (
                lambda u, v, *given: _is_a_slope(u, *given, widen=False)
            ),
            "v is its slope in each sigma, times sigma / sqrt(2 weight).": (
                lambda u, v, *given: _is_a_slope(v, *given, widen=True)
            ),
        },
        n_inputs=60,
    ),
}
