"""The lasso (Fang, Eq. 13, for a fixed dictionary; CALC's "SC").

    minimise |x - a D|^2 + gamma |a|_1

With g = (x - a D) D^T, a is optimal when g_j = sign(a_j) gamma / 2 wherever a_j is not zero, and
|g_j| <= gamma / 2 elsewhere. The active-set method keeps the first condition true and admits the atom
that breaks the second the most, dropping any whose coefficient reaches zero on the way. An atom in
the span of the active ones just swaps with one of them, so duplicates do no harm.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._jit import aligned_zeros, inline, kernel
from .._validation import Array, Engine, as_samples_and_atoms, check_number, compiled
from ..parts import Rows, dense
from .atoms import Atoms, as_codes, canonical

_DEPENDENT = 1e-12  # an atom with no more than this share outside the active span lies in it
_ADMISSIONS_PER_ATOM = 20  # only rounding could make the method cycle


def lasso_objective(X: Array, dictionary: Array, codes: Rows, gamma: float) -> float:
    """Eq. 13's cost, as a mean over the samples."""
    return float((np.square(X - codes @ dictionary).sum(dtype=np.float64) + gamma * abs(codes).sum()) / len(X))


def optimality_violation(X: Array, dictionary: Array, codes: Array, gamma: float) -> float:
    """The furthest that any entry of the gradient is from the optimality conditions."""
    pull = 2 * (X - codes @ dictionary) @ dictionary.T
    return float(np.where(codes != 0, np.abs(pull - gamma * np.sign(codes)), np.abs(pull) - gamma).max(initial=0))


def lasso_numpy(correlation: Array, gram: Array, half_gamma: float, slack: float) -> Array:
    """One code, from x D^T and D D^T."""
    code = np.zeros(len(gram))
    for _ in range(_ADMISSIONS_PER_ATOM * len(gram)):
        g = np.where(code == 0, correlation - code @ gram, 0)
        new = np.argmax(np.abs(g))
        excess, sign = abs(g[new]) - half_gamma, np.sign(g[new])
        if excess <= slack:
            break
        while True:
            active = np.setdiff1d(np.flatnonzero(code), new)
            within = np.linalg.solve(gram[np.ix_(active, active)], gram[active, new])
            outside = gram[new, new] - gram[new, active] @ within
            full = excess / outside if outside > _DEPENDENT * gram[new, new] else np.inf
            with np.errstate(divide="ignore"):
                to_zero = np.where(sign * within * code[active] > 0, np.abs(code[active] / within), np.inf)
            step = min(full, to_zero.min(initial=np.inf))
            code[active] -= step * sign * within
            code[new] += step * sign
            if step == full:
                break
            code[active[to_zero.argmin()]] = 0
            excess -= step * outside
    return code


def lasso(X: ArrayLike, dictionary: ArrayLike, *, gamma: float = 0.3, engine: Engine = "numba") -> sparse.csr_array:
    """The codes (n, atoms) that minimise |x - a D|^2 + gamma |a|_1, with the atoms (rows) as given.

    There is no factor of one half: SPAMS and scikit-learn solve the same problem at gamma / 2.
    """
    X, dictionary = as_samples_and_atoms(X, dictionary, "dictionary")
    check_number(gamma, "gamma")
    return canonical(lasso_codes(X, Atoms(dictionary), gamma, engine=engine))


def lasso_codes(
    X: Rows,
    atoms: Atoms,
    gamma: float,
    *,
    ridge: Array | None = None,
    pull: sparse.csr_array | None = None,
    engine: Engine = "numba",
) -> sparse.csr_array:
    """The lasso on checked input. Row i's cost may also have ridge[i] |a|^2 - 2 pull[i] . a."""
    real, n = atoms.rows.dtype, X.shape[0]
    slack = (4.5e-4 if real == np.float32 else 1e-8) * min(1, gamma / 0.3)
    capacity = atoms.count if ridge is not None else min(atoms.count, atoms.length)
    ridges = np.zeros(n) if ridge is None else np.asarray(ridge, np.float64)
    g = aligned_zeros((atoms.padded,), real)
    bits = g.view(f"i{real.itemsize}")
    values, indices, counts = [np.empty(0, real)], [np.empty(0, np.int32)], np.zeros(n, np.int32)
    unfinished = 0
    for rows, correlations in atoms.correlations(X if compiled(engine) else dense(X)):
        if pull is not None:
            correlations[:, : atoms.count] += pull[rows].toarray()
        if compiled(engine):
            chunk = _lasso(
                correlations,
                atoms.gram,
                ridges[rows],
                gamma / 2,
                slack,
                capacity,
                g,
                bits,
                counts[rows],
            )
            unfinished += chunk[2]
        else:
            codes = sparse.csr_array(
                [
                    lasso_numpy(correlation, atoms.gram + extra * np.eye(atoms.padded), gamma / 2, slack)
                    for correlation, extra in zip(correlations, ridges[rows], strict=True)
                ],
                dtype=real,
            )
            chunk, counts[rows] = (codes.data, codes.indices, 0), np.diff(codes.indptr)
        values.append(chunk[0].copy())
        indices.append(chunk[1].copy())
    if unfinished:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(f"rounding kept {unfinished} lasso codes from converging", ConvergenceWarning, stacklevel=3)
    return as_codes(np.concatenate(values), np.concatenate(indices), atoms.count, counts)


@inline
def _worst_atom(
    correlation: Array,
    gram: Array,
    active: Array,
    code: Array,
    size: int,
    g: Array,
    bits: Array,
) -> int:
    """Fill in g, and return the inactive atom with the largest |g|. `bits` is g, seen as integers."""
    real = g.dtype.type
    if size == 0:
        for j in range(len(g)):
            g[j] = correlation[j]
    for i in range(0, size, 4):  # `code` is zero past `size`
        a, b, c, d = real(code[i]), real(code[i + 1]), real(code[i + 2]), real(code[i + 3])
        p, q = gram[active[i]], gram[active[min(i + 1, size - 1)]]
        r, s = gram[active[min(i + 2, size - 1)]], gram[active[min(i + 3, size - 1)]]
        if i == 0:
            for j in range(len(g)):
                g[j] = correlation[j] - (a * p[j] + b * q[j] + c * r[j] + d * s[j])
        else:
            for j in range(len(g)):
                g[j] -= a * p[j] + b * q[j] + c * r[j] + d * s[j]
    for i in range(size):
        g[active[i]] = 0
    # Without their sign, floats sort as their bits do, and only a maximum over integers vectorises.
    integer, unsigned = bits.dtype.type, np.iinfo(bits.dtype).max
    largest, first = integer(0), np.int32(len(bits))
    for j in range(len(bits)):
        largest = max(largest, integer(bits[j] & unsigned))
    for j in range(len(bits)):
        first = min(first, np.int32(j) if integer(bits[j] & unsigned) == largest else np.int32(len(bits)))
    return int(first)


@inline
def _drop(i: int, active: Array, code: Array, inverse: Array, size: int) -> None:
    """Remove active atom i from the inverse Gram matrix, and move the last into its place."""
    last = size - 1
    for a in range(size):
        if a != i:
            factor = inverse[a, i] / inverse[i, i]
            for b in range(size):
                inverse[a, b] -= factor * inverse[i, b]
    for a in range(size):
        inverse[a, i] = inverse[a, last]
    for a in range(size):
        inverse[i, a] = inverse[last, a]
    active[i], code[i] = active[last], code[last]
    code[last] = 0


@kernel
def _lasso(
    correlations: Array,
    gram: Array,
    ridges: Array,
    half_gamma: float,
    slack: float,
    capacity: int,
    g: Array,
    bits: Array,
    counts: Array,
) -> tuple[Array, Array, int]:
    """`lasso_numpy` for each row, with the inverse of the active Gram matrix kept up to date in float64."""
    values = np.empty(len(correlations) * capacity, gram.dtype)
    indices = np.empty(len(values), np.int32)
    active, code = np.zeros(capacity, np.uint32), np.zeros(capacity + 4)
    inverse, overlap, within = np.empty((capacity + 1, capacity + 1)), np.empty(capacity), np.empty(capacity)
    rounding = 2 * np.finfo(gram.dtype).eps
    stored = unfinished = 0
    for row in range(len(correlations)):
        size, enough, finished = 0, slack, False
        for admission in range(_ADMISSIONS_PER_ATOM * len(gram)):
            new = _worst_atom(correlations[row], gram, active, code, size, g, bits)
            excess, sign, coefficient = abs(g[new]) - half_gamma, 1.0 if g[new] > 0 else -1.0, 0.0
            if admission == 0:
                enough = max(slack, rounding * abs(g[new]))
            if excess <= enough:
                finished = True
                break
            while True:
                for a in range(size):
                    overlap[a] = gram[new, active[a]]
                outside = square = float(gram[new, new]) + ridges[row]
                for a in range(size):
                    total = 0.0
                    for b in range(size):
                        total += inverse[a, b] * overlap[b]
                    within[a] = total
                    outside -= total * overlap[a]
                step = excess / outside if outside > _DEPENDENT * square and size < capacity else np.inf
                leaving = -1
                for a in range(size):
                    rate = sign * within[a] * code[a]  # positive if this coefficient is heading for zero
                    if code[a] * code[a] < step * rate:
                        step, leaving = code[a] * code[a] / rate, a
                if step == np.inf:
                    break
                for a in range(size):
                    code[a] -= step * sign * within[a]
                coefficient += step * sign
                if leaving < 0:
                    break
                excess -= step * outside
                _drop(leaving, active, code, inverse, size)
                size -= 1
            if step == np.inf:
                break
            for a in range(size):
                factor = within[a] / outside
                for b in range(size):
                    inverse[a, b] += factor * within[b]
                inverse[a, size] = inverse[size, a] = -factor
            inverse[size, size] = 1 / outside
            active[size], code[size] = new, coefficient
            size += 1
        for a in range(size):
            values[stored + a], indices[stored + a] = code[a], active[a]
            code[a] = 0
        stored += size
        counts[row] = size
        unfinished += not finished
    return values[:stored], indices[:stored], unfinished
