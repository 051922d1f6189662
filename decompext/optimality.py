"""Checks for other people's ports. Each takes their arrays, and returns a number that is 0 for an exact answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._validation import Array, as_floats, as_image, check_at_most, check_number
from .coding.llc import llc
from .coding.sparse.lasso import optimality_violation
from .decomposition.posing import Model, pose
from .decomposition.tvl1 import rof, tvl1
from .learning.labels import as_targets
from .learning.mkl import class_vectors, constraint, learn_kernel_weights
from .parts import dense


def _shaped(values: Any, name: str, shape: tuple[int, ...]) -> Array:
    array = as_floats(dense(values), name, len(shape), dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def _coding_problem(X: ArrayLike, atoms: ArrayLike, name: str, codes: Any) -> tuple[Array, Array, Array]:
    samples = as_floats(X, "X", 2, dtype=np.float64)
    rows = as_floats(atoms, name, 2)
    rows = _shaped(rows, name, (len(rows), samples.shape[1]))
    return samples, rows, _shaped(codes, "codes", (len(samples), len(rows)))


def tvl1_gap(
    image: ArrayLike,
    structure: ArrayLike,
    lam: ArrayLike,
    *,
    dual: ArrayLike | None = None,
    model: Model = "tvl1",
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    coupled: bool = False,
) -> float:
    """How far a structure is from minimising the TV-L1 energy (Fang, Eq. 9), or ROF's.

    Parameters
    ----------
    image, structure : array_like of one shape
        The signal, image or volume f, which may be masked, and your u.
    lam : float or array_like
        The weight lambda of the texture.
    dual : array_like of shape ``(n_axes, *image.shape)``, optional
        Your xi, with the differences along the first axis first. Without it, a solve to 1e-6 gives one.
    model : {"tvl1", "rof"}
        The energy to judge by.
    spacing, channel_axis, coupled
        As for `tvl1`. Colours that are not coupled are judged alone, and the worst counts.

    Returns
    -------
    float
        At most this share of the structure's energy lies above the optimum.

    Examples
    --------
    >>> spike = np.zeros((3, 4)); spike[1, 1] = 1
    >>> round(tvl1_gap(spike, np.zeros((3, 4)), 0.5), 4), round(tvl1_gap(spike, spike, 0.5), 2)
    (0.0, 0.85)
    """
    options: dict[str, Any] = {"spacing": spacing, "channel_axis": channel_axis, "coupled": coupled}
    given = pose(image, lam, model, **options)
    f = given.as_given(given.planes).astype(np.float64)
    exact = f if given.masked is None else np.ma.masked_array(f, given.as_given(given.masked))
    posed = pose(exact, lam, model, **options)
    u = posed.as_planes(_shaped(as_image(structure, "structure", f.ndim), "structure", f.shape))
    if dual is None:
        dual = (rof if model == "rof" else tvl1)(exact, lam, tol=1e-6, **options).dual
    xi = posed.as_planes(_shaped(dual, "dual", (len(posed.spacing), *f.shape)))
    gap = 0.0
    for colours in posed.groups():
        problem = posed.problem(colours)
        if reached := problem.energy(u[colours]):
            gap = max(gap, 1 - problem.lower_bound(problem.prox_dual(xi[:, colours])) / reached)
    return gap


def lasso_violation(X: ArrayLike, dictionary: ArrayLike, codes: Any, *, gamma: float = 0.3) -> float:
    """How far codes are from minimising ``|x - a D|^2 + gamma |a|_1`` (Fang, Eq. 13).

    Parameters
    ----------
    X : array_like of shape (n, length)
        The samples, as rows.
    dictionary : array_like of shape (n_atoms, length)
        The atoms, as rows.
    codes : array_like or sparse matrix with n rows
        Your codes.
    gamma : float
        The weight of the penalty.

    Returns
    -------
    float
        The furthest that any entry of the gradient is from the optimality conditions.

    Examples
    --------
    >>> lasso_violation([[1.0]], [[1.0]], [[0.75]], gamma=0.5), lasso_violation([[1.0]], [[1.0]], [[0.5]], gamma=0.5)
    (0.0, 0.5)
    """
    check_number(gamma, "gamma")
    return optimality_violation(*_coding_problem(X, dictionary, "dictionary", codes), gamma)


def omp_violation(X: ArrayLike, dictionary: ArrayLike, codes: Any) -> float:
    """How far codes are from the least-squares fit on their own atoms, which OMP ends with (Fang, Sec. IV-B).

    Parameters
    ----------
    X : array_like of shape (n, length)
        The samples, as rows.
    dictionary : array_like of shape (n_atoms, length)
        The atoms, as rows.
    codes : array_like or sparse matrix with n rows
        Your codes.

    Returns
    -------
    float
        The largest correlation between a residual and an atom that its code uses.

    Examples
    --------
    >>> omp_violation([[3.0, 1.0]], np.eye(2), [[3.0, 0.0]]), omp_violation([[3.0, 1.0]], np.eye(2), [[2.5, 0.0]])
    (0.0, 0.5)
    """
    X, atoms, codes = _coding_problem(X, dictionary, "dictionary", codes)
    return float(np.abs((X - codes @ atoms) @ atoms.T)[codes != 0].max(initial=0))


def llc_violation(X: ArrayLike, codebook: ArrayLike, codes: Any, *, k: int = 5) -> float:
    """How far codes are from the approximate LLC codes (CALC, Eq. 4), which are unique but for ties among the words.

    Parameters
    ----------
    X : array_like of shape (n, length)
        The samples, as rows.
    codebook : array_like of shape (n_words, length)
        The words, as rows.
    codes : array_like or sparse matrix with n rows
        Your codes.
    k : int
        The number of nearest words that a code uses.

    Returns
    -------
    float
        The largest difference in any coefficient.

    Examples
    --------
    >>> round(llc_violation([[0.75]], [[0.0], [1.0]], [[0.5, 0.5]], k=2), 2)
    0.25
    """
    X, words, codes = _coding_problem(X, codebook, "codebook", codes)
    check_at_most(k, "k", len(words), "words")
    return float(np.abs(codes - llc(X, words, k=k, engine="numpy")).max())


def kernel_weights_gap(grams: Sequence[ArrayLike], y: ArrayLike, weights: ArrayLike) -> float:
    """How far kernel weights (Fang, Eq. 15) are from optimising Eq. 16.

    The weights are first given the best share of the identity, which Eq. 16 has and Eq. 15 leaves out.

    Parameters
    ----------
    grams : sequence of array_like of shape (n, n)
        Each channel's Gram matrix.
    y : array_like of shape (n,)
        The labels.
    weights : array_like of shape (len(grams),)
        Your thetas, at any scale.

    Returns
    -------
    float
        The share of their objective that lies above the optimum.

    Examples
    --------
    >>> useful, useless = np.outer([1, 1, -1, -1], [1, 1, -1, -1]), np.outer([1, -1, 1, -1], [1, -1, 1, -1])
    >>> [round(kernel_weights_gap([useful, useless], [0, 0, 1, 1], w), 2) for w in ([1, 0], [0, 1])]
    [0.0, 0.75]
    """
    from scipy.optimize import minimize_scalar

    best = learn_kernel_weights(grams, y, tol=1e-5)
    Z = class_vectors(as_targets(y, "y")[1])
    thetas = _shaped(weights, "weights", (len(grams),))
    if thetas.min() < 0 or not thetas.any():
        raise ValueError("weights must be at least 0, and not all 0")
    combined = np.tensordot(thetas, np.asarray(grams, np.float64), 1)
    trace = np.array([np.trace(combined) - combined.sum() / len(Z)])

    def objective(log_ridge: float) -> float:
        shares = np.array([np.exp(log_ridge), -np.expm1(log_ridge)])
        return float(-shares @ constraint([combined], trace, shares, Z))

    reached = minimize_scalar(objective, bounds=(np.log(1e-6), 0), method="bounded").fun
    return max(0.0, float(1 - best.objective / reached))
