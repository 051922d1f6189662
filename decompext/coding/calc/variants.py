"""The places where CALC's prose can be read in more than one way, since our copy of the paper has lost its equations.

Each choice is a parameter of `CALC`. Its first value is the step in algorithm1.py, and coder.py has the defaults.
"""

from typing import Literal, NamedTuple

import numpy as np
import scipy

from ..._validation import Array, Engine
from ..codebook import kmeans
from ..sparse.dictionary import learn_dictionary
from .algorithm1 import closeness_numpy, entropy_weights, penalty_numpy, scale_match, scale_rows

# Sec. 3.1: how the words are learned.
Words = Literal["k-means", "sparse"]
# Eq. 7-8 and 12: which of the patches within the radius count as a patch's neighbours.
Neighbours = Literal["all", "other-patches", "other-words"]
# Eq. 8: what a count is divided by: its row's maximum, its row's sum, or the whole matrix's maximum.
Scaling = Literal["row-max", "row-sum", "matrix-max"]
# Eq. 10: how the strength of a pair of words becomes g.
Closeness = Literal["exponential", "linear", "relative"]
# Eq. 12: what the maximum that scales w runs over.
Weighting = Literal["descriptor", "image", "class", "word", "training", "one"]
# Eq. 14-15: whether a column is scaled to sum to 1 before its entropy is taken.
Entropy = Literal["normalised", "unnormalised"]


def first_words(X: Array, n_words: int, words: Words, rng: np.random.Generator, engine: Engine = "numba") -> Array:
    """The codebook before any Algorithm 2. The paper allows "k-means or SC"."""
    if words == "sparse":
        return learn_dictionary(X, n_words, random_state=rng, engine=engine).atoms
    return kmeans(X, n_words, rng)


def narrow_context(N: Array, labels: Array, neighbours: Neighbours) -> Array:
    """Eq. 7's N, without the pairs of descriptors that this variant does not count."""
    if neighbours == "other-patches":
        return N & ~np.eye(len(N), dtype=bool)
    return N & (labels[:, None] != labels) if neighbours == "other-words" else N


def scale_dense(counts: Array, scaling: Scaling) -> Array:
    """Eq. 8's counts, (classes, M, M), scaled to [0, 1]."""
    if scaling == "row-max":
        return scale_rows(counts)
    divisors = counts.sum(axis=2, keepdims=True) if scaling == "row-sum" else counts.max(axis=(1, 2), keepdims=True)
    return counts / np.maximum(divisors, 1)


def scale_sparse(pairs: Array, counts: Array, n_words: int, scaling: Scaling) -> Array:
    """The same for one class's non-zero counts. The pairs are in order, so each row of R is one run of them."""
    if scaling == "matrix-max" or not len(pairs):
        return counts / counts.max(initial=1)
    edges = np.unique(np.searchsorted(pairs, np.arange(n_words + 1, dtype=pairs.dtype) * n_words))
    divisors = (np.maximum if scaling == "row-max" else np.add).reduceat(counts, edges[:-1])
    return counts / np.maximum(divisors, 1).repeat(np.diff(edges))


def unnormalised_weights(T: Array, temperature: float) -> Array:
    """Eq. 14-15 if a word's "distribution" is its column as it stands, in the mean T of the classes' templates.

    A column with many large entries then has a large entropy. Normalising would hide how large they are.
    """
    H = scipy.special.entr(T).sum(axis=0)  # scipy.special.entr(p) is -p log p
    return (1 - H / (H.max() or 1)) ** (1 / float(temperature))


def column_weights(
    total: Array, temperature: float, stretch: bool, entropy: Entropy = "normalised", n_classes: int = 1
) -> Array:
    """Eq. 14-15, from the sum of the classes' templates. `stretch` makes the weights of words in use span [0, 1]."""
    if entropy == "unnormalised":
        weights = unnormalised_weights(total / n_classes, temperature)
    else:
        weights = entropy_weights(total, temperature)
    if stretch and len(in_use := weights[total.any(axis=0)]) and np.ptp(in_use) > 0:
        return np.minimum((weights - in_use.min()) / np.ptp(in_use), 1)
    return weights


def closeness_of(strength: Array, sigma_c: float, closeness: Closeness) -> Array:
    """Eq. 10's g. "linear" makes 1 / g a literal inverse distance, sigma_c / (R + sigma_c).

    "relative" starts as "exponential", and `Penalty` then divides by the k words' largest g, as Eq. 4 does for d.
    """
    sigma_c = float(sigma_c)  # Python's floats leave float32 arrays in float32
    return 1 + strength / sigma_c if closeness == "linear" else closeness_numpy(strength, sigma_c)


def match_weights(match: Array, weighting: Weighting, labels: Array | None = None, largest: float = 1.0) -> Array:
    """Eq. 12: w, (n, classes), which is each descriptor's match with each class, divided by a maximum.

    The maximum runs over that descriptor's classes ("descriptor"), that class's descriptors ("class"), both
    ("image"), or all classes and the descriptors that share its label ("word"). "training" divides by `largest`,
    the best match of any training descriptor, and "one" is the paper's variant with w = 1.
    """
    if weighting == "descriptor":
        return scale_match(match)
    if weighting == "one":
        return np.ones_like(match)
    if weighting == "training":
        return np.minimum(match / (float(largest) or 1.0), 1)
    if weighting == "word":
        assert labels is not None
        best_of_word = np.zeros(labels.max() + 1, match.dtype)
        np.maximum.at(best_of_word, labels, match.max(axis=1))
        maximum = best_of_word[labels, None]
    else:
        maximum = match.max(axis=0 if weighting == "class" else None, keepdims=True)
    return match / np.where(maximum > 0, maximum, 1)


class Penalty(NamedTuple):
    """The settings of Eq. 17's diagonal."""

    lam: float
    alpha: float
    beta: float
    mixed: bool = False  # add the two distances before squaring
    relative: bool = False  # divide g by its largest value among the k words

    def diagonal(self, d: Array, g: Array) -> Array:
        """The penalty on each of the k words, which lie along the last axis. A lone g is taken as it is given."""
        lam, alpha, beta = float(self.lam), float(self.alpha), float(self.beta)
        if self.relative and g.ndim:
            g = g / g.max(axis=-1, keepdims=True)
        return lam * (alpha * d + beta / g) ** 2 if self.mixed else penalty_numpy(d, g, lam, alpha, beta)


class OwnTemplate(NamedTuple):
    """For `leave_out`: the template of a training image's class q, without that image's own counts."""

    q: int
    pairs: Array  # a * M + b for each strength R[q, a, b], in rising order
    strengths: Array
    match: Array  # (n,): the image's match with this template

    def look_up(self, wanted: Array) -> Array:
        """The strength of each wanted pair, which is 0 for a pair that the class does not hold."""
        places = np.searchsorted(self.pairs, wanted)
        held = np.append(self.pairs, np.int32(-1))[places] == wanted
        return np.append(self.strengths, np.float32(0))[places] * held


def without_image(
    q: int, pairs: Array, counts: Array, labels: Array, around: Array, weights: Array, scaling: Scaling
) -> OwnTemplate:
    """Take an image out of its class's `pairs` and `counts`. The columns keep the `weights` of all the classes."""
    n_words = len(weights)
    centre, slot = np.nonzero(around >= 0)
    own_pairs, which, own_counts = np.unique(
        labels[centre] * n_words + around[centre, slot], return_inverse=True, return_counts=True
    )
    places = np.searchsorted(pairs, own_pairs)
    remaining = counts.copy()
    remaining[places] -= own_counts
    strengths = scale_sparse(pairs, remaining, n_words, scaling) * weights[pairs % n_words]
    return OwnTemplate(q, pairs, strengths, np.bincount(centre, strengths[places][which], len(labels)))
