"""The loops of `update_atoms` in dictionary.py, compiled. `update_atoms_numpy` there is their twin.

Layout
------
Atom j moves by (B[j] - A[j] @ atoms) / A[j, j], and the numerator is its *pull*. One matrix product gives the pulls of
a whole block of atoms. Moving an atom changes the pulls of the later ones, so these are corrected as it moves.
"""

import numpy as np

from ..._jit import kernel
from ..._validation import Array


@kernel
def add_batch(A: Array, B: Array, X: Array, starts: Array, used: Array, values: Array) -> None:
    """A += codes.T @ codes and B += codes.T @ X, for codes given as CSR's three arrays."""
    for i in range(len(X)):
        x = X[i]
        for entry in range(starts[i], starts[i + 1]):
            value = values[entry]
            sums = B[used[entry]]
            for f in range(len(x)):
                sums[f] += value * x[f]
            for other in range(starts[i], starts[i + 1]):
                A[used[entry], used[other]] += value * values[other]


@kernel
def move_atoms(atoms: Array, A: Array, pulls: Array) -> None:
    """One block of atoms in turn. `pulls` is B - A @ atoms, and is kept up to date for the atoms to come."""
    change = np.empty(atoms.shape[1], atoms.dtype)
    for j in range(len(atoms)):
        if A[j, j] <= 1e-10:
            continue
        squares = atoms.dtype.type(0)
        for f in range(len(change)):
            pulls[j, f] += A[j, j] * atoms[j, f]
            squares += pulls[j, f] * pulls[j, f]
        length = max(A[j, j], np.sqrt(squares))
        for f in range(len(change)):
            moved = pulls[j, f] / length
            change[f] = moved - atoms[j, f]
            atoms[j, f] = moved
        for later in range(j + 1, len(atoms)):
            weight = A[later, j]
            if weight != 0:  # it is zero for two atoms that no sample has used together
                for f in range(len(change)):
                    pulls[later, f] -= weight * change[f]
