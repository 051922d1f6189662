"""A k-means codebook, and each descriptor's nearest words in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._jit import kernel
from .._parallel import pinned
from .._validation import Array, Engine, check_at_most, compiled
from ..parts import Arrays, Coder, Rows, dense
from .atoms import Atoms

_LANES = 64


def kmeans(X: Array, n_words: int, rng: np.random.Generator, *, engine: Engine = "numba") -> Array:
    """Up to 20 of Lloyd's rounds from random samples; k-means++ would cost as much as the rounds."""
    from sklearn.cluster import KMeans

    check_at_most(n_words, "n_atoms", len(X), "samples")
    clusters = KMeans(n_words, init="random", n_init=1, max_iter=20, random_state=int(rng.integers(2**31)))
    with pinned(openmp=True):
        return np.asarray(clusters.fit(X).cluster_centers_)


def nearest_words_numpy(X: Array, words: Array, k: int) -> Array:
    return np.array([np.argsort(np.square(words - x).sum(axis=1), kind="stable")[:k] for x in X]).reshape(-1, k)


def nearest_words(X: Rows, codebook: Atoms, k: int, *, engine: Engine = "numba") -> Array:
    """(n, k) indices, nearest first. Ties go to the lowest index."""
    check_at_most(k, "k", codebook.count, "words")
    if not compiled(engine):
        return nearest_words_numpy(dense(X), codebook.rows, k).astype(np.int32)
    half_squares = np.full(codebook.padded, np.inf, codebook.rows.dtype)
    half_squares[: codebook.count] = codebook.squares / 2
    nearest = np.empty((X.shape[0], k), np.int32)
    for rows, correlations in codebook.correlations(X):
        _select(correlations, half_squares, nearest[rows])
    return nearest


def highest(scores: Array, k: int) -> Array:
    """The columns of each row's k highest scores, best first."""
    padded = np.pad(scores, ((0, 0), (0, -scores.shape[1] % _LANES)), constant_values=-np.inf)
    chosen = np.empty((len(scores), k), np.int32)
    _select(padded, np.zeros(padded.shape[1], padded.dtype), chosen)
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
        return {"codebook": kmeans(dense(samples), self.n_atoms, rng, engine=self.engine)}


@kernel
def _select(correlations: Array, half_squares: Array, nearest: Array) -> None:
    """The k least of |b|^2 / 2 - x.b in each row.

    One vectorised pass finds the least in each of 64 interleaved lanes. The k-th least of those bounds
    the answer, so only about k lanes need a second look.
    """
    (n, width), k = correlations.shape, nearest.shape[1]
    lanes, best = np.empty(_LANES, correlations.dtype), np.empty(k + 1, correlations.dtype)
    open_lanes, close = np.empty(_LANES + 1, np.uint32), np.empty(width + 1, np.uint32)
    chosen = np.empty(k + 1, np.uint32)
    for i in range(n):
        row = correlations[i]
        lanes[:] = np.inf
        # Two at a time, or the compiler makes the minimum a masked store, which some processors are slow at.
        for first in range(0, width, 2 * _LANES):
            second = min(first + _LANES, width - _LANES)
            a, p, b, q = half_squares[first:], row[first:], half_squares[second:], row[second:]
            for lane in range(len(lanes)):
                lanes[lane] = min(lanes[lane], a[lane] - p[lane], b[lane] - q[lane])
        n_open, n_close, bound = 0, 0, correlations.dtype.type(np.inf if k > _LANES else -np.inf)
        for lane in range(len(lanes)):
            rank, least = np.int32(0), lanes[lane]
            for other in range(len(lanes)):
                rank = np.int32(rank + (lanes[other] < least))
            open_lanes[np.uint64(n_open)] = lane
            n_open += rank < k
        for e in range(n_open):
            bound = max(bound, lanes[open_lanes[e]])
        for e in range(n_open):
            for step in range(width // _LANES):
                close[np.uint64(n_close)] = member = np.uint32(step * _LANES + open_lanes[e])
                n_close += half_squares[member] - row[member] <= bound
        for place in range(k):
            best[place], chosen[place] = np.inf, 0
        for e in range(n_close):
            place, score = min(e, k), half_squares[close[e]] - row[close[e]]
            while place > 0 and (score, close[e]) < (best[place - 1], chosen[place - 1]):
                best[place], chosen[place] = best[place - 1], chosen[place - 1]
                place -= 1
            best[place], chosen[place] = score, close[e]
        for place in range(k):
            nearest[i, place] = chosen[place]
