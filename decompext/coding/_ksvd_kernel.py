"""The sweep of ksvd.py on sparse rows, compiled. Read `sweep_numpy` there first.

Layout
------
The samples and the codes are each given as CSR's three arrays: where each row starts, its columns and its values.

What the other atoms leave of atom j's users is never formed. With c the users' coefficients for atom j, the new
direction is c @ X[users] less the other atoms, each weighted by `shared` = c @ codes[users]. Only the atoms that some
user also uses have a weight, and these are atom j's *partners*.
"""

import numpy as np

from .._jit import kernel, summing
from .._validation import Array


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
    total = first.dtype.type(0)
    for f in range(len(first)):
        total += first[f] * second[f]
    return total


@kernel
def sweep_atoms(
    X: tuple[Array, Array, Array], codes: tuple[Array, Array, Array], index: tuple[Array, ...], atoms: Array
) -> None:
    """`sweep_numpy` on sparse rows. `index` lists, atom by atom, the code entries that use it."""
    (sample_starts, features, samples), (code_starts, used, values) = X, codes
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
            i, total = owners[entry], 0.0
            for e in range(sample_starts[i], sample_starts[i + 1]):
                total += samples[e] * atom[features[e]]
            for e in range(code_starts[i], code_starts[i + 1]):
                total -= values[e] * shared[used[e]]
            values[entry] = total
