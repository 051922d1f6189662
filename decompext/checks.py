"""Checks for other people's ports. Each takes their arrays, and returns a number that is 0 for an exact answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._validation import Array, as_floats, as_image, check_at_most, check_number
from .coding.lasso import optimality_violation
from .coding.llc import llc
from .decomposition.operators import energy, lower_bound, prox_dual
from .decomposition.tvl1 import tvl1
from .learning.labels import as_targets
from .learning.mkl import class_vectors, constraint, learn_kernel_weights
from .parts import dense


def _shaped(values: Any, name: str, shape: tuple[int, ...]) -> Array:
    array = as_floats(dense(values), name, len(shape), dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def _coding_problem(X: ArrayLike, atoms: ArrayLike, name: str, codes: Any) -> tuple[Array, Array, Array]:
    samples, rows = as_floats(X, "X", 2, dtype=np.float64), as_floats(atoms, name, 2)
    return (
        samples,
        _shaped(rows, name, (len(rows), samples.shape[1])),
        _shaped(codes, "codes", (len(samples), len(rows))),
    )


def tvl1_gap(image: ArrayLike, structure: ArrayLike, lam: float, *, dual: ArrayLike | None = None) -> float:
    """At most what share of the structure's energy (Fang, Eq. 9) lies above the optimum.

    `dual` is your xi, (2, H, W), with the differences down the rows first. Without it a solve to 1e-6 gives one.

    >>> spike = np.zeros((3, 4)); spike[1, 1] = 1
    >>> round(tvl1_gap(spike, np.zeros((3, 4)), 0.5), 4), round(tvl1_gap(spike, spike, 0.5), 2)
    (0.0, 0.85)
    """
    f = as_image(image).astype(np.float64)
    check_number(lam, "lam")
    reached = energy(_shaped(as_image(structure, "structure"), "structure", f.shape), f, lam)
    xi = tvl1(f, lam, tol=1e-6).dual if dual is None else prox_dual(_shaped(dual, "dual", (2, *f.shape)))
    return max(0.0, 1 - lower_bound(xi, f, lam) / reached) if reached else 0.0


def lasso_violation(X: ArrayLike, dictionary: ArrayLike, codes: Any, *, gamma: float = 0.3) -> float:
    """The furthest that the gradient of Fang's Eq. 13 is from the optimality conditions.

    >>> lasso_violation([[1.0]], [[1.0]], [[0.75]], gamma=0.5), lasso_violation([[1.0]], [[1.0]], [[0.5]], gamma=0.5)
    (0.0, 0.5)
    """
    check_number(gamma, "gamma")
    return optimality_violation(*_coding_problem(X, dictionary, "dictionary", codes), gamma)


def omp_violation(X: ArrayLike, dictionary: ArrayLike, codes: Any) -> float:
    """The largest correlation between a residual and an atom that its code uses."""
    X, atoms, codes = _coding_problem(X, dictionary, "dictionary", codes)
    return float(np.abs((X - codes @ atoms) @ atoms.T)[codes != 0].max(initial=0))


def llc_violation(X: ArrayLike, codebook: ArrayLike, codes: Any, *, k: int = 5) -> float:
    """The largest difference from the approximate LLC code, which is unique but for ties among the words."""
    X, words, codes = _coding_problem(X, codebook, "codebook", codes)
    check_at_most(k, "k", len(words), "words")
    return float(np.abs(codes - llc(X, words, k=k, engine="numpy")).max())


def kernel_weights_gap(grams: Sequence[ArrayLike], y: ArrayLike, weights: ArrayLike) -> float:
    """What share of the objective of Fang's Eq. 16 lies above the optimum, for these weights of Eq. 15.

    They are given the best share of the identity, which Eq. 15 leaves out.
    """
    from scipy.optimize import minimize_scalar

    best, Z = learn_kernel_weights(grams, y, tol=1e-5), class_vectors(as_targets(y, "y")[1])
    kernels, thetas = [np.asarray(gram, np.float64) for gram in grams], _shaped(weights, "weights", (len(grams),))
    if thetas.min() < 0 or not thetas.any():
        raise ValueError("weights must be at least 0, and not all 0")
    combined = np.tensordot(thetas, kernels, 1)
    trace = np.array([np.trace(combined) - combined.sum() / len(Z)])

    def objective(log_ridge: float) -> float:
        shares = np.array([np.exp(log_ridge), -np.expm1(log_ridge)])
        return float(-shares @ constraint([combined], trace, shares, Z))

    reached = minimize_scalar(objective, bounds=(np.log(1e-6), 0), method="bounded").fun
    return max(0.0, float(1 - best.objective / reached))
