"""K-SVD (Fang, Sec. IV-B), and the coder that uses it.

Alternate OMP with a sweep over the atoms. Each atom, with its coefficients, becomes the best rank-one
fit to what the other atoms leave of the samples that use it. One power iteration stands in for the SVD
(Rubinstein, Zibulevsky and Elad's form), so that residual is never formed and sparse samples stay sparse.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._jit import kernel, summing
from .._validation import Array, Engine, check_at_most, check_count, compiled
from ..parts import Arrays, Descriptors, Rows, dense
from .atoms import Atoms
from .dictionary import DictionaryCoder, LearnedAtoms, first_atoms, has_levelled
from .omp import omp_codes

_TWINS = 0.99  # atoms more alike than this waste one of them


def sweep_numpy(X: Array, codes: Array, atoms: Array) -> None:
    for j in range(len(atoms)):
        users = np.flatnonzero(codes[:, j])
        left_over = X[users] - codes[users] @ atoms + np.outer(codes[users, j], atoms[j])
        direction = codes[users, j] @ left_over
        if direction.any():
            atoms[j] = direction / np.linalg.norm(direction)
            codes[users, j] = left_over @ atoms[j]


def sweep(X: Rows, codes: sparse.csr_array, atoms: Array, *, engine: Engine = "numba") -> None:
    """Update every atom in place."""
    if not compiled(engine):
        return sweep_numpy(dense(X), codes.toarray(), atoms)
    X = sparse.csr_array(X)
    by_atom = np.argsort(codes.indices, kind="stable")
    owners = np.repeat(np.arange(X.shape[0]), np.diff(codes.indptr))
    atom_starts = np.searchsorted(codes.indices[by_atom], np.arange(len(atoms) + 1))
    _sweep(
        (X.indptr, X.indices, X.data),
        (codes.indptr, codes.indices, codes.data.copy()),
        (atom_starts, by_atom, owners),
        atoms,
    )


def ksvd(
    X: Rows,
    n_atoms: int,
    *,
    n_nonzero: int = 5,
    n_iter: int = 10,
    random_state: int | np.random.Generator = 0,
    callback: Callable[[int, Array], object] | None = None,
    engine: Engine = "numba",
) -> LearnedAtoms:
    """Atoms of unit length. The history is the mean squared error before each sweep."""
    check_at_most(n_atoms, "n_atoms", X.shape[0], "samples")
    rng = np.random.default_rng(random_state)
    atoms, squares = first_atoms(X, n_atoms, rng), (X * X).sum(axis=1)
    history: list[float] = []
    for step in range(n_iter):
        prepared = Atoms(atoms)
        codes = omp_codes(X, prepared, n_nonzero, engine=engine)
        gram = prepared.gram[:n_atoms, :n_atoms]
        del prepared
        if compiled(engine):
            errors = squares - _explained(codes.indptr, codes.indices, codes.data, gram)
        else:
            errors = np.square(dense(X) - codes @ atoms).sum(axis=1)
        history.append(float(errors.mean()))
        sweep(X, codes, atoms, engine=engine)
        if step < n_iter - 1:  # give wasted atoms to the samples that are fitted worst
            unused = np.bincount(codes.indices, minlength=n_atoms) == 0
            wasted = np.flatnonzero(unused | (np.abs(np.triu(gram, 1)) > _TWINS).any(axis=0))
            atoms[wasted] = first_atoms(X[np.argsort(-errors, kind="stable")[: 4 * len(wasted)]], len(wasted), rng)
        if callback is not None:
            callback(step + 1, atoms)
    return LearnedAtoms(atoms, n_iter, has_levelled(history, 1), tuple(history))


@dataclass(frozen=True, kw_only=True)
class OMP(DictionaryCoder):
    """Orthogonal matching pursuit, on a dictionary learned by K-SVD."""

    n_nonzero: int = 5
    n_iter: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        check_at_most(self.n_nonzero, "n_nonzero", self.n_atoms, "atoms")
        check_count(self.n_iter, "n_iter")

    def learn(self, samples: Rows, rng: np.random.Generator) -> Arrays:
        learned = ksvd(
            samples, self.n_atoms, n_nonzero=self.n_nonzero, n_iter=self.n_iter, random_state=rng, engine=self.engine
        )
        return {"dictionary": np.asfortranarray(learned.atoms)}  # the order that coding reads it in

    def code(self, descriptors: Descriptors) -> sparse.csr_array:
        return omp_codes(descriptors.values, self.atoms, self.n_nonzero, engine=self.engine)


@kernel
def _explained(starts: Array, used: Array, values: Array, gram: Array) -> Array:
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
def _sweep(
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
