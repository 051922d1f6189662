"""Learning the dictionary of Fang's Eq. 13, and the coder that uses it.

    minimise mean |x - a D|^2 + gamma |a|_1  over D and the codes, with every atom's norm at most 1

The paper names no solver. This is the online method of Mairal et al.: code a batch, add it to the
running sums A = sum a^T a and B = sum a^T x, and minimise over each atom in turn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._jit import kernel
from .._validation import Array, Engine, check_at_most, check_number, compiled
from ..parts import Arrays, Coder, Descriptors, Rows, dense
from .atoms import Atoms
from .lasso import lasso_codes, lasso_objective

_BATCH, _BLOCK = 1024, 64
_MEMORY = 8  # step t weighs a batch from step s by (s / t)^8, since early codes were made with poor atoms


@dataclass(frozen=True, eq=False)
class LearnedAtoms:
    atoms: Array
    n_iter: int
    converged: bool  # whether the objective had stopped falling
    history: tuple[float, ...]  # the objective at each step


def has_levelled(history: list[float], window: int) -> bool:
    """Whether the last `window` values are, on average, within 1% of the `window` before."""
    if len(history) < 2 * window:
        return False
    return bool(np.mean(history[-window:]) >= 0.99 * np.mean(history[-2 * window : -window]))


def first_atoms(X: Rows, n_atoms: int, rng: np.random.Generator) -> Array:
    """Random samples at unit length, and noise where too few samples are non-zero."""
    usable = np.flatnonzero((X * X).sum(axis=1) > 1e-12)
    atoms = dense(X[rng.permutation(usable)[:n_atoms]])
    atoms = np.vstack([atoms, rng.standard_normal((n_atoms - len(atoms), X.shape[1])).astype(X.dtype)])
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    return atoms


def update_atoms_numpy(atoms: Array, A: Array, B: Array, X: Array, codes: Array) -> None:
    """Add a batch to A and B, then move each atom to its best place in the unit ball."""
    A += codes.T @ codes
    B += codes.T @ X
    for j in np.flatnonzero(np.diag(A) > 1e-10):
        moved = atoms[j] + (B[j] - A[j] @ atoms) / A[j, j]
        atoms[j] = moved / max(1, np.linalg.norm(moved))


def update_atoms(atoms: Array, A: Array, B: Array, X: Array, codes: sparse.csr_array) -> None:
    """The same, a block of atoms at a time, so that most of the work is a matrix product."""
    _add_batch(A, B, X, codes.indptr, codes.indices, codes.data)
    for first in range(0, len(atoms), _BLOCK):
        block = slice(first, first + _BLOCK)
        _move_atoms(atoms[block], A[block, block].copy(), B[block] - A[block] @ atoms)


def learn_dictionary(
    X: Array,
    n_atoms: int,
    *,
    gamma: float = 0.3,
    n_iter: int | None = None,
    random_state: int | np.random.Generator = 0,
    callback: Callable[[int, Array], object] | None = None,
    engine: Engine = "numba",
) -> LearnedAtoms:
    """Runs `n_iter` batches: by default two passes over X, and at least 30."""
    check_at_most(n_atoms, "n_atoms", len(X), "samples")
    rng = np.random.default_rng(random_state)
    atoms = first_atoms(X, n_atoms, rng)
    A, B = np.zeros((n_atoms, n_atoms), X.dtype), np.zeros_like(atoms)
    order, size = rng.permutation(len(X)), min(_BATCH, len(X))
    history: list[float] = []
    for step in range(n_iter or max(30, 2 * len(X) // size)):
        batch = X[order.take(range(step * size, (step + 1) * size), mode="wrap")]
        codes = lasso_codes(batch, Atoms(atoms), gamma, engine=engine)
        history.append(lasso_objective(batch, atoms, codes, gamma))
        for sums in (A, B):
            sums *= (step / (step + 1)) ** _MEMORY
        if compiled(engine):
            update_atoms(atoms, A, B, batch, codes)
        else:
            update_atoms_numpy(atoms, A, B, batch, codes.toarray())
        if step % 10 == 9:  # give atoms that nothing uses another start
            idle = np.flatnonzero(np.diag(A) < 1e-4)
            atoms[idle], A[idle], A[:, idle], B[idle] = first_atoms(batch, len(idle), rng), 0, 0, 0
        if callback is not None:
            callback(step + 1, atoms)
    return LearnedAtoms(atoms, len(history), has_levelled(history, 10), tuple(history))


@dataclass(frozen=True, kw_only=True)
class DictionaryCoder(Coder):
    """A coder whose learned array is a dictionary."""

    @cached_property
    def atoms(self) -> Atoms:
        return Atoms(self.array("dictionary"))

    def check(self, n_features: int | None) -> None:
        self.expect("dictionary", self.n_atoms, n_features)


@dataclass(frozen=True, kw_only=True)
class SC(DictionaryCoder):
    """Sparse coding: the lasso, on a dictionary learned for it."""

    gamma: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self.gamma, "gamma")

    def learn(self, samples: Rows, rng: np.random.Generator) -> Arrays:
        learned = learn_dictionary(dense(samples), self.n_atoms, gamma=self.gamma, random_state=rng, engine=self.engine)
        return {"dictionary": learned.atoms}

    def code(self, descriptors: Descriptors) -> sparse.csr_array:
        return lasso_codes(descriptors.values, self.atoms, self.gamma, engine=self.engine)


@kernel
def _add_batch(A: Array, B: Array, X: Array, starts: Array, used: Array, values: Array) -> None:
    for i in range(len(X)):
        x = X[i]
        for entry in range(starts[i], starts[i + 1]):
            value, sums = values[entry], B[used[entry]]
            for f in range(len(x)):
                sums[f] += value * x[f]
            for other in range(starts[i], starts[i + 1]):
                A[used[entry], used[other]] += value * values[other]


@kernel
def _move_atoms(atoms: Array, A: Array, pulls: Array) -> None:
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
            change[f], atoms[j, f] = moved - atoms[j, f], moved
        for later in range(j + 1, len(atoms)):
            for f in range(len(change)):
                pulls[later, f] -= A[later, j] * change[f]
