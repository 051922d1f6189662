"""The exercises on descriptors and on pooling: lessons 4, 8, 12 and 15."""

from functools import partial

import numpy as np
from scipy.special import softmax

from .._validation import Array
from ..descriptors.lbp import patterns
from ..descriptors.sift import cell_weights
from ..pooling import power_normalise
from ..properties.describing import orientation_maps
from ..properties.fisher import posteriors
from ..properties.pooling import cell_numbers, max_pool
from ..properties.specification import Case
from .marking import Exercise


def _wrong_maps(down: Array, right: Array, *, power: int = 9, least: float = 0) -> Array:
    centres = np.arange(8)[:, None, None] * np.pi / 4
    return np.hypot(down, right) * np.maximum(np.cos(np.arctan2(down, right) - centres), least) ** power


def _misordered_sums(maps: Array, weights: Array, *, order: str) -> Array:
    return np.einsum(f"tij,yi,xj->{order}", maps, weights, weights)


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def _pattern(block: Array, *, dead_zone: float = 0) -> int:
    return int(patterns(block, dead_zone)[1, 1])


def _pooling_case(rng: np.random.Generator) -> list[Case]:
    return [(rng.standard_normal((9, 5)), rng.choice([0, 1, 3], 9), 4)]  # cell 2 stays empty


_POOLING_MISTAKES = {
    "A strongly negative code is a strong response too. Take the absolute value first.": (
        lambda codes, cells, n_cells: max_pool(np.maximum(codes, 0), cells, n_cells)
    ),
    "You added the responses up. Max pooling keeps only the largest.": (
        lambda codes, cells, n_cells: np.eye(n_cells)[cells].T @ np.abs(codes)
    ),
}


def _mixture_case(rng: np.random.Generator) -> list[Case]:
    mixture = np.array([0.5, 0.2, 0.3]), rng.standard_normal((3, 2)), 0.3 + rng.random((3, 2))
    return [(rng.standard_normal((7, 2)), *mixture)]


def _wrong_posteriors(
    X: Array, weights: Array, means: Array, variances: Array, *, axis: int = 1, volume: int = 1
) -> Array:
    squares = ((X[:, None] - means) ** 2 / variances + volume * np.log(variances)).sum(axis=2)
    return softmax(np.log(weights) - squares / 2, axis=axis)


def _unshifted_posteriors(X: Array, weights: Array, means: Array, variances: Array) -> Array:
    q = weights * (np.exp(-((X[:, None] - means) ** 2) / variances / 2) / np.sqrt(variances)).prod(axis=2)
    return q / q.sum(axis=1, keepdims=True)


def _wrong_fisher(X: Array, weights: Array, means: Array, variances: Array, *, mistake: str) -> tuple[Array, Array]:
    q = posteriors(X, weights, means, variances)[..., None]
    t = (X[:, None] - means) / (variances if mistake == "variance" else np.sqrt(variances))
    u, v = (q * t).mean(axis=0), (q * (t**2 - (mistake != "one"))).mean(axis=0)
    return u / np.sqrt(weights[:, None]), v / np.sqrt((1 if mistake == "two" else 2) * weights[:, None])


EXERCISES = [
    Exercise(
        "orientation_maps",
        lambda rng: [tuple(rng.standard_normal((2, 4, 6)))],
        {
            "A direction that points away from the gradient gets 0, not a negative share.": partial(
                _wrong_maps, least=-1
            ),
            "Raise the cosine to the ninth power, or each gradient spreads over too many directions.": partial(
                _wrong_maps, power=1
            ),
            "np.arctan2 takes the vertical part first: arctan2(down, right).": (
                lambda down, right: orientation_maps(right, down)
            ),
            "Multiply by the gradient's length, so that a strong edge counts for more.": (
                lambda down, right: orientation_maps(down, right) / np.hypot(down, right)
            ),
        },
    ),
    Exercise(
        "cell_sums",
        lambda rng: [(rng.random((8, 12, 12)), cell_weights(12))],
        {
            "The sums are right, but the direction must be the last axis.": partial(_misordered_sums, order="tyx"),
            "The cells' rows and columns are swapped. y goes with the maps' rows.": partial(
                _misordered_sums, order="xyt"
            ),
        },
    ),
    Exercise(
        "normalise_sift",
        lambda rng: [(5 * rng.random(128) ** 12,)],
        {
            "The clamp is missing, so one strong edge still dominates.": _unit,
            "Clamping shortens the vector. Scale it to unit length once more.": lambda h: np.minimum(_unit(h), 0.2),
            "You clamped the raw sums. The limit of 0.2 is meant for a vector of unit length.": (
                lambda h: _unit(np.minimum(h, 0.2))
            ),
        },
    ),
    Exercise(
        "lbp_pattern",
        lambda rng: [(rng.integers(4, size=(3, 3)) / 4,) for _ in range(12)],
        {
            "A neighbour that equals the centre is not brighter. Use > in place of >=.": partial(
                _pattern, dead_zone=-1e-9
            ),
            "You went clockwise. Row 0 is the top row, so the neighbour after east is block[0, 2].": (
                lambda block: _pattern(block[::-1])
            ),
            "A bit is 1 where the neighbour is brighter than the centre, not darker.": lambda block: _pattern(-block),
            "The bits are in reverse. The first neighbour is worth 1, and the last 128.": (
                lambda block: int(f"{_pattern(block):08b}"[::-1], 2)
            ),
        },
    ),
    Exercise(
        "cell_numbers",
        lambda rng: [(rng.random((12, 2)), side) for side in (1, 2, 4)],
        {
            "You counted column by column. A step down adds `side` to the number, and a step across adds 1.": (
                lambda places, side: cell_numbers(places[:, ::-1], side)
            ),
            "Round down, not to the nearest whole number.": lambda places, side: np.round(places * side) @ [side, 1],
        },
    ),
    Exercise("max_pool", _pooling_case, _POOLING_MISTAKES),
    Exercise("pooling_kernel", _pooling_case, _POOLING_MISTAKES, compiled=True),
    Exercise(
        "power_normalise",
        lambda rng: [(rng.standard_normal(9),)],
        {
            "The signs are lost. Multiply the square root by np.sign.": lambda values: power_normalise(np.abs(values)),
            "Take the square root first, and scale to unit length last.": (
                lambda values: np.sign(values) * np.sqrt(np.abs(_unit(values)))
            ),
            "The square root is missing.": _unit,
        },
    ),
    Exercise(
        "fold",
        lambda rng: [(rng.standard_normal(4), rng.random((4, 6)), 0.3)],
        {
            "The channel's weight theta is missing.": lambda coefficients, signatures, theta: coefficients @ signatures,
            "theta multiplies the Gram matrix once, and only one of its two signatures is folded in: use all of it.": (
                lambda coefficients, signatures, theta: theta**0.5 * coefficients @ signatures
            ),
        },
    ),
    Exercise(
        "posteriors",
        _mixture_case,
        {
            "Each descriptor's posteriors sum to 1, so normalise over the Gaussians, along axis 1.": partial(
                _wrong_posteriors, axis=0
            ),
            "A wider Gaussian has a lower peak. The sum of log(variances) is missing.": partial(
                _wrong_posteriors, volume=0
            ),
            "The mixture's weights are missing.": lambda X, weights, *rest: posteriors(X, weights**0, *rest),
            "Far from every Gaussian, all the densities round to 0. Subtract each row's largest logarithm first.": (
                _unshifted_posteriors
            ),
        },
    ),
    Exercise(
        "fisher_gradients",
        _mixture_case,
        {
            "t divides by the standard deviation, which is the square root of the variance.": partial(
                _wrong_fisher, mistake="variance"
            ),
            "v sums t**2 - 1. The 1 comes from the Gaussian's log(sigma).": partial(_wrong_fisher, mistake="one"),
            "v is divided by sqrt(2 * weights), since t**2 - 1 has a variance of 2.": partial(
                _wrong_fisher, mistake="two"
            ),
        },
    ),
]
