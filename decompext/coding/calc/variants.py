"""The places where CALC's prose can be read in more than one way.

Our copy of the paper has lost its equations. Each choice below is a parameter of `CALC`, the first value being
the default, and each function serves the plain version (calc_plain.py) and the fast one alike.
docs/context.md compares the readings.
"""

from typing import Literal

import numpy as np
from scipy.special import entr

from ..._validation import Array

# Eq. 7-8 and 12: which of the patches within the radius count as a patch's neighbours.
Neighbours = Literal["all", "other-patches", "other-words"]
# Eq. 8: what a count is divided by: its row's maximum, its row's sum, or the whole matrix's maximum.
Scaling = Literal["row-max", "row-sum", "matrix-max"]
# Eq. 10: how the strength of a pair of words becomes g.
Closeness = Literal["exponential", "linear", "relative"]
# Eq. 12: what the maximum that scales w runs over.
Weighting = Literal["descriptor", "image", "class", "word", "training", "one"]

WEIGHTINGS = ("descriptor", "image", "class", "word", "training", "one")

# Beyond exp(20), a word's context penalty is already negligible, and the "relative" reading would overflow.
_LARGEST_EXPONENT = 20


def closeness_of(strength: Array, sigma_c: float, closeness: Closeness) -> Array:
    """Eq. 10: g, from the strength R^q[l, j]. It is 1 for words that were never seen together.

    "linear" makes 1 / g a literal inverse distance, sigma_c / (R + sigma_c). "relative" starts as "exponential",
    and whoever knows the k candidate words then divides by their largest g, as Eq. 4 does for d.
    """
    scaled = strength / float(sigma_c)
    return 1 + scaled if closeness == "linear" else np.exp(np.minimum(scaled, _LARGEST_EXPONENT))


def penalty(d: Array, g: Array, lam: float, alpha: float, beta: float, mixed: bool) -> Array:
    """Eq. 17: the diagonal that is added to (B - x)(B - x)^T. `mixed` adds the two distances before squaring."""
    lam, alpha, beta = float(lam), float(alpha), float(beta)  # Python's floats leave float32 arrays in float32
    return lam * (alpha * d + beta / g) ** 2 if mixed else lam * (alpha * d**2 + beta / g**2)


def match_weights(match: Array, weighting: Weighting, words: Array | None = None, largest: float = 1.0) -> Array:
    """Eq. 12: w, (n, classes), which is each descriptor's match with each class, divided by a maximum.

    The maximum runs over that descriptor's classes ("descriptor"), that class's descriptors ("class"), both
    ("image"), or all classes and the descriptors that share its entry of `words` ("word"). "training" divides by
    `largest`, the best match of any training descriptor, and "one" is the paper's variant with w = 1.
    """
    if weighting == "one":
        return np.ones_like(match)
    if weighting == "training":
        return np.minimum(match / (float(largest) or 1.0), 1)
    if weighting == "word":
        assert words is not None
        best_of_word = np.zeros(words.max() + 1, match.dtype)
        np.maximum.at(best_of_word, words, match.max(axis=1))
        maximum = best_of_word[words, None]
    else:
        maximum = match.max(axis={"descriptor": 1, "class": 0, "image": None}[weighting], keepdims=True)
    return match / np.where(maximum > 0, maximum, 1)


def entropy_weights(total: Array, temperature: float, stretch: bool = False) -> Array:
    """Eq. 14-15: a weight for each column of the summed templates, low for a word that is seen beside every word.

    `stretch` rescales the weights of the words in use to span [0, 1].
    """
    sums = total.sum(axis=0)
    entropy = entr(total / np.maximum(sums, np.finfo(total.dtype).tiny)).sum(axis=0)  # entr(p) is -p log p
    weights = np.exp(-entropy / temperature)
    in_use = weights[sums > 0]
    if stretch and in_use.size and np.ptp(in_use) > 0:
        weights = np.minimum((weights - in_use.min()) / np.ptp(in_use), 1)
    return weights
