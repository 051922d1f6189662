"""A k-means codebook, and each descriptor's nearest words in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._validation import Array, Engine, check_at_most, compiled
from ..parts import Arrays, Coder, Rows, dense
from ._nearest_kernel import LANES, select_nearest
from .atoms import Atoms, as_codes

_ROUNDS = 15
_RELAXATION = 1.8  # 15 rounds that move this many times as far as Lloyd's fit better than 20 of his


def kmeans(X: Array, n_words: int, rng: np.random.Generator) -> Array:
    """Lloyd's algorithm: give each sample to its nearest word, move each word to its samples' mean, and repeat.

    The words start as random samples, since k-means++ would cost as much as all the rounds. Nearly all the work is
    one matrix product, so both engines run this code.
    """
    check_at_most(n_words, "n_atoms", len(X), "samples")
    words = X[rng.permutation(len(X))[:n_words]]
    squares = np.einsum("ij,ij->i", X, X)
    for _ in range(_ROUNDS):
        nearest, closeness = _assign(X, Atoms(words))
        counts = np.bincount(nearest, minlength=n_words)
        members = as_codes(np.ones((len(X), 1), X.dtype), nearest, n_words)
        means = members.T @ X / np.maximum(counts, 1).astype(X.dtype)[:, None]
        # Any move of under twice the way to the mean still lowers the error of these samples.
        words = words + _RELAXATION * (means - words)
        if len(empty := np.flatnonzero(counts == 0)):  # they start again at the samples that are fitted worst
            words[empty] = means[empty] = X[np.argsort(2 * closeness - squares, kind="stable")[: len(empty)]]
    return means


def _assign(X: Array, codebook: Atoms) -> tuple[Array, Array]:
    """Each row's nearest word b, and x.b - |b|^2 / 2, which is largest for that word."""
    nearest, closeness = np.empty(len(X), np.int32), np.empty(len(X), X.dtype)
    half_squares = _half_squares(codebook)
    for rows, scores in codebook.correlations(X):
        scores -= half_squares
        nearest[rows] = scores.argmax(axis=1)
        closeness[rows] = scores[np.arange(len(scores)), nearest[rows]]
    return nearest, closeness


def _half_squares(codebook: Atoms) -> Array:
    """|b|^2 / 2 for each word, and infinity for the padding."""
    return np.pad(codebook.squares / 2, (0, codebook.padded - codebook.count), constant_values=np.inf)


def nearest_words_numpy(X: Array, words: Array, k: int) -> Array:
    return np.array([np.argsort(np.square(words - x).sum(axis=1), kind="stable")[:k] for x in X]).reshape(-1, k)


def nearest_words(X: Rows, codebook: Atoms, k: int, *, engine: Engine = "numba") -> Array:
    """(n, k) indices, nearest first. Ties go to the lowest index."""
    check_at_most(k, "k", codebook.count, "words")
    if not compiled(engine):
        return nearest_words_numpy(dense(X), codebook.rows, k).astype(np.int32)
    half_squares = _half_squares(codebook)
    nearest = np.empty((X.shape[0], k), np.int32)
    for rows, correlations in codebook.correlations(X):
        select_nearest(correlations, half_squares, nearest[rows])
    return nearest


def highest(scores: Array, k: int) -> Array:
    """The columns of each row's k highest scores, best first."""
    padded = np.pad(scores, ((0, 0), (0, -scores.shape[1] % LANES)), constant_values=-np.inf)
    chosen = np.empty((len(scores), k), np.int32)
    select_nearest(padded, np.zeros(padded.shape[1], padded.dtype), chosen)
    return chosen


@dataclass(frozen=True, kw_only=True)
class CodebookCoder(Coder):
    """A coder whose learned array is a k-means codebook."""

    @cached_property
    def codebook(self) -> Atoms:
        return Atoms(self.array("codebook"))

    def check(self, n_features: int | None) -> None:
        self.expect("codebook", self.n_atoms, n_features)

    def learn(self, samples: Rows, rng: np.random.Generator) -> Arrays:
        return {"codebook": kmeans(dense(samples), self.n_atoms, rng)}
