"""The sweep of ksvd.py, compiled. Read `sweep_numpy` there first.

Layout
------
The codes are given as CSR's three arrays: where each row starts, its columns and its values. An atom's *users* are
the samples whose codes have it, and `index` lists them: where each atom's entries start, the entries atom by atom, and
the sample that owns each entry.

For dense samples, the residuals X - codes @ atoms are kept up to date, with their rows padded to a multiple of 16.

Sparse samples come as CSR's arrays too, and their residuals, which would be dense, are never formed. With c the users'
coefficients for atom j, the new direction is c @ X[users] less the other atoms, each weighted by `shared`, which is
c @ codes[users]. Only the atoms that some user also uses have a weight, and these are atom j's *partners*.
"""

import numpy as np

from ..._jit import kernel, summing
from ..._simd import full, load, store, total
from ..._validation import Array

LANES = 16


@kernel
def explained(starts: Array, used: Array, values: Array, gram: Array) -> Array:
    """|a D|^2 for each code. OMP's residual is orthogonal to a D, so the error is |x|^2 less this."""
    squares = np.zeros(len(starts) - 1)
    for i in range(len(squares)):
        for a in range(starts[i], starts[i + 1]):
            for b in range(starts[i], starts[i + 1]):
                squares[i] += values[a] * values[b] * gram[used[a], used[b]]
    return squares


@summing
def _dot(first: Array, second: Array) -> float:
    product = first.dtype.type(0)
    for f in range(len(first)):
        product += first[f] * second[f]
    return product


@kernel
def sweep_sparse(
    X: tuple[Array, Array, Array], codes: tuple[Array, Array, Array], index: tuple[Array, ...], atoms: Array
) -> None:
    """`sweep_numpy` on sparse rows."""
    sample_starts, features, samples = X
    code_starts, used, values = codes
    atom_starts, by_atom, owners = index
    direction, shared = np.empty(atoms.shape[1], atoms.dtype), np.empty(len(atoms), atoms.dtype)
    for j in range(len(atoms)):
        entries = by_atom[atom_starts[j] : atom_starts[j + 1]]
        direction[:], shared[:] = 0, 0
        for entry in entries:
            i = owners[entry]
            for e in range(sample_starts[i], sample_starts[i + 1]):
                direction[features[e]] += values[entry] * samples[e]
            for e in range(code_starts[i], code_starts[i + 1]):
                shared[used[e]] += values[entry] * values[e]
        shared[j] = 0
        partners = np.flatnonzero(shared)
        for k in partners:
            weight, partner = shared[k], atoms[k]
            for f in range(len(direction)):
                direction[f] -= weight * partner[f]
        length = np.sqrt(_dot(direction, direction))
        if length == 0:
            continue
        atom = atoms[j]
        for f in range(len(atom)):
            atom[f] = direction[f] / length
        for k in partners:  # from here on, `shared` holds each partner's overlap with the new atom
            shared[k] = _dot(atom, atoms[k])
        for entry in entries:
            i = owners[entry]
            product = 0.0
            for e in range(sample_starts[i], sample_starts[i + 1]):
                product += samples[e] * atom[features[e]]
            for e in range(code_starts[i], code_starts[i + 1]):
                product -= values[e] * shared[used[e]]
            values[entry] = product


@kernel
def sweep_dense(residuals: Array, codes: tuple[Array, Array, Array], index: tuple[Array, ...], atoms: Array) -> None:
    """`sweep_numpy` on dense rows. `residuals` starts as the samples; it and `atoms` are padded alike."""
    code_starts, used, values = codes
    atom_starts, by_atom, owners = index
    width = atoms.shape[1]
    old = np.empty(atoms.shape[1], atoms.dtype)
    for i in range(len(residuals)):
        for e in range(code_starts[i], code_starts[i + 1]):
            for f in range(0, width, LANES):
                store(residuals, (i, f), load(residuals, (i, f), LANES) - values[e] * load(atoms, (used[e], f), LANES))
    direction = np.empty(width, atoms.dtype)
    for j in range(len(atoms)):
        entries = by_atom[atom_starts[j] : atom_starts[j + 1]]
        direction[:] = 0
        for f in range(width):
            old[f] = atoms[j, f]
        for entry in entries:  # give each user's residual its part of the old atom back
            i, c = owners[entry], values[entry]
            for f in range(0, width, LANES):
                left_over = load(residuals, (i, f), LANES) + c * load(old, f, LANES)
                store(residuals, (i, f), left_over)
                store(direction, f, load(direction, f, LANES) + c * left_over)
        length = np.sqrt(_dot(direction, direction))
        for f in range(width):
            atoms[j, f] = direction[f] / length if length > 0 else old[f]
        for entry in entries:
            i = owners[entry]
            products = full(atoms.dtype.type(0), LANES)
            for f in range(0, width, LANES):
                products += load(residuals, (i, f), LANES) * load(atoms, (j, f), LANES)
            c = total(products) if length > 0 else values[entry]
            for f in range(0, width, LANES):
                store(residuals, (i, f), load(residuals, (i, f), LANES) - c * load(atoms, (j, f), LANES))
