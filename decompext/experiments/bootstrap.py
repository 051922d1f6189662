"""95% intervals for a classifier's measures, by resampling the units that are independent: specimens, or images.

A resample gives each unit a random weight, which all of its predictions share, in every trial. This is the Bayesian
bootstrap. Unlike drawing units with replacement, it never loses a small class.

Resampling cannot show a mistake that the sample lacks, so ten right out of ten would get the interval [1, 1]. Each
resample therefore gains one imaginary unit, which is once wholly wrong and once wholly right. For a proportion of
independent images, the result is the mid-p Clopper-Pearson interval.
"""

import numpy as np
from scipy import sparse

from .._validation import Array

_MOST_COUNTS = 500_000  # scores times resamples that are held at once


def count_resamples(n_units: int) -> int:
    """Many units give a narrow interval, whose ends need fewer resamples to be placed as finely."""
    return 2000 if n_units <= 5000 else 500


def draw_weights(n_units: int) -> Array:
    """(units, resamples). The seed is fixed, so that the same predictions always give the same intervals."""
    return np.random.default_rng(0).standard_exponential((n_units, count_resamples(n_units)), np.float32)


def weighted_counts(bins: Array, n_bins: int, units: Array, weights: Array) -> Array:
    """(bins, resamples): the weight in each bin. `bins` and `units` have an entry for each prediction."""
    counts = sparse.csr_array((np.ones(len(bins), np.float32), (bins, units)), shape=(n_bins, len(weights)))
    return (counts @ weights).astype(np.float64)


def resampled_auc(truth: Array, scores: Array, units: Array, weights: Array) -> Array:
    """In each resample, the chance that a member of the class outscores a non-member. A tie counts half."""
    levels, level = np.unique(scores[truth], return_inverse=True)
    # A non-member's bin is 2 j if it lies just below level j, and 2 j + 1 if it ties with that level.
    bins = levels.searchsorted(scores[~truth], "left") + levels.searchsorted(scores[~truth], "right")
    found = []
    for some in np.array_split(weights, 1 + len(levels) * weights.shape[1] // _MOST_COUNTS, axis=1):
        members = weighted_counts(level, len(levels), units[truth], some)
        others = weighted_counts(bins, 2 * len(levels) + 1, units[~truth], some)
        beaten = (others.cumsum(axis=0) - others / 2)[1::2]
        found.append((members * beaten).sum(axis=0) / (members.sum(axis=0) * others.sum(axis=0)))
    return np.concatenate(found)


def effective_count(units: Array) -> float:
    """How many units these predictions are worth: their number, or fewer if some give most of the predictions."""
    sizes = np.bincount(units).astype(float)
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if len(units) else 0.0


def widened(value: float, resampled: Array, n_units: float) -> Array:
    """Resamples of n units have only (n - 1) / (n + 1) of the true variance, and this restores it.

    For one class, the imaginary unit more than makes up for that. In a mean over many small classes it would not.
    """
    return value + (resampled - value) * np.sqrt((n_units + 1) / max(n_units - 1, 1))


def interval(value: float, resampled: Array, n_units: float) -> tuple[float, float]:
    """The interval of a measure that lies between 0 and 1, and rests on so many units."""
    # One more random weight takes a share of the total that follows Beta(1, n). These are its evenly spaced quantiles.
    share = 1 - ((np.arange(len(resampled)) + 0.5) / len(resampled)) ** (1 / n_units)
    low, high = np.quantile([(1 - share) * resampled, (1 - share) * resampled + share], [0.025, 0.975])
    return float(np.clip(low, 0, value)), float(np.clip(high, value, 1))
