"""Kernel weights by a semi-infinite linear program (Fang, Eq. 15-19; Eq. 19 corrected).

With G_0 = I, the other G_l centred, b_l = trace(G_l) and M = sum theta_l G_l, Eq. 16 minimises

    J = sum_j z_j^T M^-1 z_j    over theta >= 0 with theta . b = 1,

and its eta is -J. For fixed theta the worst a_j solves M a_j = 2 z_j. Eq. 19 as printed gives theta_0
times that, a constraint so weak that column generation stalls. We work in the shares m_l = b_l theta_l.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.optimize import linprog

from .._validation import Array, as_floats, check_count, check_number
from .labels import as_targets

_LEAST_RIDGE = 1e-6  # with full-rank kernels m_0 would go to zero


@dataclass(frozen=True, eq=False)
class KernelWeights:
    weights: Array  # Eq. 15's theta, which a kernel with a small trace inflates
    shares: Array  # each kernel's part of the combined trace: what to show people
    scales: Array  # the weights, scaled so that the combined kernel has the kernels' median trace
    ridge: float  # m_0, before it was dropped
    objective: float
    n_iter: int
    converged: bool
    history: tuple[tuple[float, float], ...]  # the least J so far, and the lower bound on it


def centred(gram: Array) -> Array:
    """P G P, with P = I - 1 1^T / n."""
    means = gram.mean(axis=0, dtype=np.float64)
    return gram - means - (means - means.mean())[:, None]


def class_vectors(targets: Array) -> Array:
    """Eq. 18, a column for each class: sqrt(n / n_j) - sqrt(n_j / n) for members, else -sqrt(n_j / n).

    An image may belong to many classes, or none. One that a class ignores (NaN) gets 0 there and is left
    out of that class's n, so that every column still sums to zero.
    """
    n, n_j = np.isfinite(targets).sum(axis=0), np.nansum(targets, axis=0)
    return np.nan_to_num(targets * np.sqrt(n / n_j) - np.sqrt(n_j / n))


def worst_case(M: Array, Z: Array, theta_0: float) -> Array:
    """Eq. 19, corrected: M a_j = 2 z_j, which theta_0 does not enter."""
    # M is nearly singular along the ones vector. z is orthogonal to it, so lifting it changes no a_j.
    return cho_solve(cho_factor(M + np.trace(M) / len(M) ** 2, overwrite_a=True), 2 * Z)


def constraint(grams: Sequence[Array], traces: Array, shares: Array, Z: Array) -> Array:
    """Eq. 17 over b_l, for l = 0..L, at the worst a for these shares. shares @ constraint is -J."""
    n = len(Z)
    M = np.zeros((n, n))
    for gram, theta in zip(grams, shares[1:] / traces, strict=True):
        M += np.multiply(gram, theta, dtype=np.float64)
    M = centred(M)
    M[np.diag_indices(n)] += shares[0] / n
    A = worst_case(M, Z, shares[0] / n)
    A -= A.mean(axis=0)  # so that a^T G a needs no centred copy of G
    outer = A @ A.T
    quadratic = np.array([np.trace(outer), *(np.einsum("ij,ij", gram, outer) for gram in grams)])
    return quadratic / np.r_[n, traces] / 4 - np.vdot(A, Z)


def best_shares(constraints: Array, least_ridge: float) -> tuple[Array, float]:
    """Eq. 16 under the constraints found so far: the shares, and eta."""
    count, size = constraints.shape
    unit = np.abs(constraints[0]).max()
    solved = linprog(
        np.r_[np.zeros(size), -1],
        A_ub=np.c_[-constraints / unit, np.ones(count)],
        b_ub=np.zeros(count),
        A_eq=[np.r_[np.ones(size), 0]],
        b_eq=[1],
        bounds=[(least_ridge, 1), *[(0, 1)] * (size - 1), (None, None)],
        method="highs",
    )
    if not solved.success:
        raise ValueError(f"the kernel weights' linear program failed: {solved.message}")
    return np.maximum(solved.x[:-1], 0), solved.x[-1] * unit


def _generate_columns(
    grams: Sequence[Array], traces: Array, Z: Array, tol: float, max_iter: int, callback: Any
) -> tuple[Array, list[tuple[float, float]]]:
    least_ridge, size = _LEAST_RIDGE, len(grams) + 1
    shares = best = np.full(size, 1 / size)
    least, constraints, history = np.inf, [], []
    for _ in range(max_iter):
        try:
            constraints.append(constraint(grams, traces, shares, Z))
        except LinAlgError:  # rounding left a low-rank kernel a little indefinite
            if shares[0] > 1e-2:
                raise ValueError("grams must be positive semi-definite") from None
            least_ridge = 4 * shares[0]
            shares = np.r_[least_ridge, shares[1:] * (1 - least_ridge) / shares[1:].sum()]
            continue
        if (objective := -shares @ constraints[-1]) < least:
            least, best = objective, shares
        proposal, eta = best_shares(np.array(constraints), least_ridge)
        history.append((float(least), -eta))
        if callback is not None:
            callback(len(history), best)
        if least + eta <= tol * least:
            break
        # The LP jumps between corners where M is nearly singular; half-way there, constraints bite harder.
        shares = (best + proposal) / 2
    return best, history


def learn_kernel_weights(
    grams: Sequence[ArrayLike] | Array,
    y: ArrayLike,
    *,
    tol: float = 5e-4,
    max_iter: int = 500,
    callback: Callable[[int, Array], object] | None = None,
) -> KernelWeights:
    """Weights for raw Gram matrices (L, n, n), which it centres itself.

    y holds n labels, or is (n, classes) of 1, 0 and NaN (ignored). A kernel that is constant gets zero.
    """
    check_number(tol, "tol")
    check_count(max_iter, "max_iter")
    Z = class_vectors(as_targets(y, "y")[1])
    n, kernels = len(Z), [as_floats(gram, "each of grams", 2) for gram in grams]
    if not kernels or any(gram.shape != (n, n) for gram in kernels):
        raise ValueError(f"grams must hold one or more {n} x {n} matrices, since y has {n} labels")
    if any(np.abs(gram - gram.T).max() > 1e-4 * np.abs(gram).max() for gram in kernels):
        raise ValueError("grams must be symmetric")
    raw = np.array([np.trace(gram, dtype=np.float64) for gram in kernels])
    traces = raw - [gram.sum(dtype=np.float64) / n for gram in kernels]
    rounding = np.array([100 * np.finfo(gram.dtype).eps for gram in kernels]) * np.abs(raw)
    if (traces < -rounding).any():
        raise ValueError("grams must be positive semi-definite")
    live, no_kernel = np.flatnonzero(traces > rounding), float(n * np.vdot(Z, Z))
    if len(live) == 0:
        warnings.warn("every kernel is constant: nothing tells these images apart", stacklevel=2)
        even = np.full(len(kernels), 1 / len(kernels))
        return KernelWeights(even, even, even, 1.0, no_kernel, 0, True, ())

    best, history = _generate_columns([kernels[i] for i in live], traces[live], Z, tol, max_iter, callback)
    objective, bound = history[-1]
    converged = objective - bound <= tol * objective
    if not converged:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(f"the kernel weights had not converged at max_iter={max_iter}", ConvergenceWarning, stacklevel=2)
    shares, thetas = np.zeros(len(kernels)), np.zeros(len(kernels))
    shares[live] = best[1:] / best[1:].sum()
    if converged and objective >= (1 - tol) * no_kernel:
        warnings.warn("no kernel fits the labels better than none at all; using the mean kernel", stacklevel=2)
        shares[live] = 1 / len(live)
    thetas[live] = shares[live] / traces[live]
    scales = thetas * np.median(traces[live])
    return KernelWeights(
        thetas / thetas.sum(),
        shares,
        scales,
        float(best[0]),
        objective,
        len(history),
        converged,
        tuple(history),
    )
