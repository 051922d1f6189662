"""Batch orthogonal matching pursuit (Fang, Sec. IV-B).

Pick the atom most correlated with the residual, refit on all picked so far, and repeat.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._jit import aligned_zeros, kernel
from .._validation import Array, Engine, as_samples_and_atoms, check_at_most, compiled
from ..parts import Rows, dense
from .atoms import Atoms, as_codes, canonical


def omp_numpy(x: Array, atoms: Array, n_nonzero: int, rounding: float) -> Array:
    code, picked = np.zeros(len(atoms), atoms.dtype), []
    negligible = rounding * np.abs(atoms @ x).max()
    for _ in range(n_nonzero):
        correlation = np.abs(atoms @ (x - code @ atoms))
        if correlation.max() <= negligible:
            break
        picked.append(correlation.argmax())
        code[picked] = np.linalg.lstsq(atoms[picked].T, x, rcond=None)[0]
    return code


def omp(X: ArrayLike, dictionary: ArrayLike, *, n_nonzero: int = 5, engine: Engine = "numba") -> sparse.csr_array:
    """Codes (n, atoms) with at most n_nonzero entries each. An atom's length does not affect its choice."""
    X, dictionary = as_samples_and_atoms(X, dictionary, "dictionary")
    lengths = np.linalg.norm(dictionary, axis=1)
    lengths[lengths == 0] = 1
    codes = omp_codes(X, Atoms(dictionary / lengths[:, None]), n_nonzero, engine=engine)
    codes.data /= lengths[codes.indices]
    return canonical(codes)


def omp_codes(X: Rows, atoms: Atoms, n_nonzero: int, *, engine: Engine = "numba") -> sparse.csr_array:
    """OMP on checked input, with atoms of unit length."""
    check_at_most(n_nonzero, "n_nonzero", atoms.count, "atoms")
    real, n = atoms.rows.dtype, X.shape[0]
    rounding = 32 * float(np.finfo(real).eps)
    if not compiled(engine):
        codes = [omp_numpy(x, atoms.rows, n_nonzero, rounding) for x in dense(X)]
        return sparse.csr_array(np.reshape(codes, (n, atoms.count)))
    values, picked = np.zeros((n, n_nonzero), real), np.zeros((n, n_nonzero), np.int32)
    basis, magnitudes = aligned_zeros((n_nonzero, atoms.padded), real), aligned_zeros((atoms.padded,), real)
    bits = magnitudes.view(f"i{real.itemsize}")
    for rows, correlations in atoms.correlations(X):
        _omp(correlations, atoms.gram, rounding, basis, magnitudes, bits, values[rows], picked[rows])
    codes = as_codes(values, picked, atoms.count)
    codes.eliminate_zeros()
    return codes


@kernel
def _omp(
    correlations: Array,
    gram: Array,
    rounding: float,
    basis: Array,
    magnitudes: Array,
    bits: Array,
    values: Array,
    picked: Array,
) -> None:
    """Gram-Schmidt on the picked atoms, seen only through their correlations with all atoms.

    basis[t] correlates the t-th orthonormal direction with every atom, so the residual's correlations
    follow by one subtraction, and the code by back-substitution.
    """
    real, n_nonzero = gram.dtype.type, values.shape[1]
    per_length = np.empty(n_nonzero, gram.dtype)
    for i in range(len(correlations)):
        residual, code, chosen = correlations[i], values[i], picked[i]
        for j in range(len(residual)):
            magnitudes[j] = abs(residual[j])
        size, negligible = 0, 0.0
        while True:
            top, new = bits[0], np.int32(len(bits))  # positive floats sort as their bits do
            for j in range(len(bits)):
                top = max(top, bits[j])
            for j in range(len(bits)):
                new = min(new, np.int32(j) if bits[j] == top else np.int32(len(bits)))
            if size == 0:
                negligible = rounding * magnitudes[new]
            outside = gram[new, new]
            for t in range(size):
                outside -= basis[t, new] * basis[t, new]
            if magnitudes[new] <= negligible or outside <= rounding:
                break
            scale = per_length[size] = real(1) / np.sqrt(outside)
            along = code[size] = residual[new] * scale
            chosen[size] = new
            size += 1
            if size == n_nonzero:
                break
            direction, overlaps = basis[size - 1], gram[new]
            for j in range(len(direction)):
                direction[j] = overlaps[j] * scale
            for t in range(size - 1):
                earlier, weight = basis[t], basis[t, new] * scale
                for j in range(len(direction)):
                    direction[j] -= weight * earlier[j]
            for j in range(len(direction)):
                residual[j] -= along * direction[j]
                magnitudes[j] = abs(residual[j])
        for t in range(size - 1, -1, -1):
            for later in range(t + 1, size):
                code[t] -= basis[t, chosen[later]] * code[later]
            code[t] *= per_length[t]
