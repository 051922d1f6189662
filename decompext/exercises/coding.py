"""The exercises on coders and dictionaries: lessons 5, 10 and 11."""

from functools import partial

import numpy as np
from scipy.special import softmax

from .._validation import Array
from ..coding.assignment import soft_assign_numpy
from ..coding.llc import affine_solve_numpy
from ..coding.sparse.dictionary import update_atoms_numpy
from ..coding.sparse.ksvd import sweep_numpy
from ..coding.sparse.lasso import lasso
from ..coding.sparse.omp import omp_numpy
from .marking import Case, Exercise


def _unit_rows(rng: np.random.Generator, count: int, length: int) -> Array:
    rows = rng.standard_normal((count, length))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _coded_samples(rng: np.random.Generator) -> Case:
    """X, sparse codes and atoms. One atom's best place lies inside the unit ball, and another's outside it."""
    atoms, codes = _unit_rows(rng, 4, 6), rng.standard_normal((15, 4)) * (rng.random((15, 4)) < 0.6)
    return codes @ (atoms * [[0.5], [1.6], [0.8], [1.2]]) + 0.2 * rng.standard_normal((15, 6)), codes, atoms


def _llc(x: Array, words: Array, penalties: Array) -> Array:
    return affine_solve_numpy((words - x) @ (words - x).T, penalties)


def _lasso(x: Array, atoms: Array, gamma: float) -> Array:
    return lasso(x[None], atoms, gamma=gamma, engine="numpy").toarray()[0]


def _shrink(values: Array, amount: float) -> Array:
    return np.sign(values) * np.maximum(np.abs(values) - amount, 0)


def _lasso_without_own_part(x: Array, atoms: Array, gamma: float) -> Array:
    code = np.zeros(len(atoms))
    for j in list(range(len(atoms))) * 100:
        code[j] = _shrink(atoms[j] @ (x - code @ atoms), gamma / 2)
    return code


def _similarities(rng: np.random.Generator) -> Array:
    upper = np.triu(rng.random((6, 6)), 1)
    return upper + upper.T


def _laplacian(similarity: Array) -> Array:
    return np.diag(similarity.sum(axis=1)) - similarity


def _centroids(X: Array, words: Array, *, divide: bool = True, keep: bool = True) -> Array:
    members = np.eye(len(words))[np.square(X[:, None] - words).sum(axis=2).argmin(axis=1)]
    counts = members.sum(axis=0)[:, None]
    return np.where(counts > 0, members.T @ X / (np.maximum(counts, 1) if divide else 1), words * keep)


def _updated_atoms(X: Array, codes: Array, atoms: Array) -> Array:
    updated = atoms.copy()
    update_atoms_numpy(updated, np.zeros((len(atoms), len(atoms))), np.zeros_like(atoms), X, codes)
    return updated


def _wrongly_updated_atoms(X: Array, codes: Array, atoms: Array, *, mistake: str) -> Array:
    A, B, updated = codes.T @ codes, codes.T @ X, atoms.copy()
    for j in range(len(atoms)):
        moved = atoms[j] + (B[j] - A[j] @ (atoms if mistake == "stale" else updated)) / A[j, j]
        length = float(np.linalg.norm(moved))
        updated[j] = moved / {"free": 1, "stretched": length}.get(mistake, max(1, length))
    return updated


def _wrong_omp(x: Array, atoms: Array, n_nonzero: int, *, mistake: str) -> Array:
    code, picked = np.zeros(len(atoms)), []
    for step in range(n_nonzero):
        correlations = atoms @ (x - code @ atoms)
        best = (correlations if mistake == "signed" else np.abs(correlations)).argmax()
        picked.append(np.argsort(-np.abs(atoms @ x))[step] if mistake == "blind" else best)
        if mistake == "no refit":
            code[best] += correlations[best]
        else:
            code[picked] = np.linalg.lstsq(atoms[picked].T, x, rcond=None)[0]
    return code


def _ksvd_atom(X: Array, codes: Array, atoms: Array, j: int) -> tuple[Array, Array]:
    codes, atoms = np.roll(codes, -j, axis=1), np.roll(atoms, -j, axis=0)  # a sweep starts with the first atom
    sweep_numpy(X, codes, atoms)
    return atoms[0], codes[:, 0]


def _wrong_ksvd_atom(X: Array, codes: Array, atoms: Array, j: int, *, mistake: str) -> tuple[Array, Array]:
    left_over = X - codes @ atoms + (mistake != "own part") * np.outer(codes[:, j], atoms[j])
    atom = codes[:, j] @ left_over
    atom /= 1 if mistake == "length" else np.linalg.norm(atom)
    return atom, left_over @ atom * ((codes[:, j] != 0) | (mistake == "everyone"))


EXERCISES = {
    "soft_assign": Exercise(
        lambda x, words, beta: soft_assign_numpy(x[None], words, len(words), beta)[0],
        lambda rng: [(rng.random(3), rng.random((5, 3)), 4.0)],
        {
            "Scale the code so that it sums to 1.": (
                lambda x, words, beta: np.exp(-beta * np.square(words - x).sum(axis=1))
            ),
            "The exponent takes the squared distance.": (
                lambda x, words, beta: softmax(-beta * np.linalg.norm(words - x, axis=1))
            ),
            "The furthest word gets the most. The exponent needs a minus sign.": (
                lambda x, words, beta: softmax(beta * np.square(words - x).sum(axis=1))
            ),
        },
    ),
    "llc_code": Exercise(
        _llc,
        lambda rng: [(rng.random(6), rng.random((4, 6)), 0.3 * rng.random(4))],
        {
            "Divide by the sum, so that the code meets its constraint.": (
                lambda x, words, penalties: np.linalg.inv((words - x) @ (words - x).T + np.diag(penalties)).sum(axis=1)
            ),
            "Subtract x from each word before you multiply.": lambda x, words, penalties: _llc(0 * x, words, penalties),
            "The penalties are missing, or were added to whole rows. Put them on the diagonal with np.diag.": (
                lambda x, words, penalties: _llc(x, words, 0 * penalties)
            ),
            "The penalties are squared already.": lambda x, words, penalties: _llc(x, words, penalties**2),
        },
    ),
    "lasso_code": Exercise(
        _lasso,
        lambda rng: [(x, _unit_rows(rng, 6, 8), 0.3) for x in _unit_rows(rng, 2, 8)],
        {
            "Shrink by gamma / 2. Eq. 13 has no factor of one half, so the square's derivative brings a 2.": (
                lambda x, atoms, gamma: _lasso(x, atoms, 2 * gamma)
            ),
            "You correlated each atom with x itself. Use what the other atoms leave of x.": (
                lambda x, atoms, gamma: _shrink(atoms @ x, gamma / 2)
            ),
            "The residual must leave out atom j's own part, so add code[j] to the correlation.": (
                _lasso_without_own_part
            ),
        },
        tolerance=1e-4,
    ),
    "laplacian": Exercise(
        _laplacian,
        lambda rng: [(_similarities(rng),)],
        {
            "The diagonal is missing. It holds each row's sum.": np.negative,
            "The sums go on the diagonal only. Use np.diag.": lambda similarity: similarity.sum(axis=1) - similarity,
        },
    ),
    "kmeans_step": Exercise(
        _centroids,
        lambda rng: [(rng.random((12, 2)), np.vstack([rng.random((3, 2)), [9, 9]]))],
        {
            "You added each word's samples up. Take their mean.": partial(_centroids, divide=False),
            "A word with no samples went to zero. Leave it where it is.": partial(_centroids, keep=False),
            "A word with no samples became NaN, the mean of nothing. Leave it where it is.": (
                lambda X, words: np.where(_centroids(X, words, keep=False) == 0, np.nan, _centroids(X, words))
            ),
        },
    ),
    "update_atoms": Exercise(
        _updated_atoms,
        lambda rng: [_coded_samples(rng)],
        {
            "An atom longer than 1 must be scaled back.": partial(_wrongly_updated_atoms, mistake="free"),
            "An atom shorter than 1 is allowed, and stays as it is.": partial(
                _wrongly_updated_atoms, mistake="stretched"
            ),
            "You moved all the atoms at once, which can overshoot. Each must see those that moved before it.": partial(
                _wrongly_updated_atoms, mistake="stale"
            ),
        },
    ),
    "omp_code": Exercise(
        lambda x, atoms, n_nonzero: omp_numpy(x, atoms, n_nonzero, 0),
        lambda rng: [(x, _unit_rows(rng, 10, 6), 3) for x in _unit_rows(rng, 4, 6)],
        {
            "A negative correlation is as useful as a positive one. Pick by absolute value.": partial(
                _wrong_omp, mistake="signed"
            ),
            "That is plain matching pursuit. After each pick, refit all the picked atoms to x.": partial(
                _wrong_omp, mistake="no refit"
            ),
            "You picked the atoms most like x itself. Each pick looks at the residual.": partial(
                _wrong_omp, mistake="blind"
            ),
        },
    ),
    "ksvd_atom": Exercise(
        _ksvd_atom,
        lambda rng: [(*_coded_samples(rng), 2)],
        {
            "E is what the other atoms leave, so add atom j's own part back.": partial(
                _wrong_ksvd_atom, mistake="own part"
            ),
            "Samples that did not use the atom must keep their 0, or the codes stop being sparse.": partial(
                _wrong_ksvd_atom, mistake="everyone"
            ),
            "Scale the atom to unit length before you find its coefficients.": partial(
                _wrong_ksvd_atom, mistake="length"
            ),
        },
    ),
}
