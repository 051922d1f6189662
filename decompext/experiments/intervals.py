"""Intervals and verdicts for the gain of one method over another, with the seed as the unit.

A seed draws its own dictionaries and its own splits, and both methods are tested on those splits. Given the data set,
seeds are independent. So the plain t interval over the seeds' mean gains covers the gain on this data set, luck of the
dictionaries included. Other images of the same kinds would give a slightly different gain, and a second, wider
interval allows for that too.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from .._validation import Array
from ..learning.metrics import Difference, t_interval

NEGLIGIBLE = 0.5  # in points: a gain that is certainly smaller than this, either way, does not matter
MATCHING = 1.5  # in points: how far from a published figure ours may be, and still match it


class Gain(NamedTuple):
    """In points of accuracy, as a mean over the classes."""

    on_these_images: Difference
    on_new_images: Difference


def seed_interval(by_seed: Array) -> Difference:
    """Student's t interval for the mean of one figure from each seed."""
    return t_interval(by_seed, 1 / len(by_seed))


def paired_gain(differences: Array, seeds: Array, classes: Array) -> Gain:
    """Both intervals, from each test image's result.

    `differences` is (splits, images): 1 where only the method was right, -1 where only its baseline was, 0 where they
    did alike, and NaN where the split did not test the image. `seeds` gives each split's seed, and `classes` each
    image's class.
    """
    tested, points = np.isfinite(differences), 100 * np.nan_to_num(differences)
    members = [np.flatnonzero(classes == name) for name in np.unique(classes[tested.any(axis=0)])]
    sums, counts = (np.array([each[:, rows].sum(axis=1) for rows in members]) for each in (points, tested))
    by_split = (sums / np.maximum(counts, 1)).sum(axis=0) / (counts > 0).sum(axis=0)
    by_seed = np.array([by_split[seeds == seed].mean() for seed in np.unique(seeds)])
    on_these = seed_interval(by_seed)

    # Each class adds the variance of a mean over its images, as in any stratified sample.
    times = tested.sum(axis=0)
    by_image = [points[:, rows].sum(axis=0)[times[rows] > 0] / times[rows][times[rows] > 0] for rows in members]
    if len(by_seed) < 2 or min(map(len, by_image)) < 2:
        return Gain(on_these, Difference(on_these.mean, np.nan, np.nan, np.nan))
    variances = np.array([each.var(ddof=1) / len(each) / len(members) ** 2 for each in by_image])
    variances = np.r_[by_seed.var(ddof=1) / len(by_seed), variances]
    freedoms = np.array([len(by_seed), *map(len, by_image)]) - 1
    if (error := np.sqrt(variances.sum())) < 1e-9:
        return Gain(on_these, on_these)
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()  # Satterthwaite's approximation
    reach, p_value = error * stats.t.ppf(0.975, freedom), 2 * stats.t.sf(abs(on_these.mean) / error, freedom)
    return Gain(on_these, Difference(on_these.mean, on_these.mean - reach, on_these.mean + reach, float(p_value)))


def direction(low: float, high: float) -> Literal["negligible", "confirmed", "reversed", "undecided"]:
    """Whether there is a gain. One too small to matter is negligible, even if its sign is certain."""
    if low > -NEGLIGIBLE and high < NEGLIGIBLE:
        return "negligible"
    return "confirmed" if low > 0 else "reversed" if high < 0 else "undecided"


def size(low: float, high: float, published: float) -> Literal["matches", "larger", "smaller", "undecided"]:
    """How our figure compares with the published one. This is judged apart from the direction."""
    if low > published - MATCHING and high < published + MATCHING:
        return "matches"
    return "larger" if low > published else "smaller" if high < published else "undecided"


def holm(p_values: Sequence[float]) -> Array:
    """Holm's adjusted p-values. Rejecting those below 0.05 keeps the chance of any false rejection under 0.05."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
