"""The papers' measures, and an interval for the difference between two methods."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from .._validation import Array


def average_precision(truth: Array, scores: Array) -> float:
    """VOC 2007's measure: the mean, over recalls of 0, 0.1, ... 1, of the best precision at that recall or more.

    truth holds 1, 0, or NaN for a difficult example, which counts neither way. NaN if nothing is positive.
    """
    truth, scores = np.asarray(truth, float), np.asarray(scores, float)
    counted = np.isfinite(truth)
    found = np.cumsum(truth[counted][np.argsort(-scores[counted], kind="stable")])
    if not found.any():
        return np.nan
    precision = found / np.arange(1, len(found) + 1)
    # Whole numbers, because adding up tenths would miss a recall of exactly 0.3.
    return float(np.mean([precision[10 * found >= tenths * found[-1]].max() for tenths in range(11)]))


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float


def t_interval(values: Array, variance_factor: float) -> Difference:
    """The mean with its 95% interval, where the mean's variance is the values' variance times this factor.

    Values that are all equal, as one alone is, say nothing about their spread, and get no interval.
    """
    mean, freedom = float(np.mean(values)), len(values) - 1
    if np.ptp(values) < 1e-9 or not np.isfinite(variance_factor):
        return Difference(mean, np.nan, np.nan, np.nan)
    error = float(np.sqrt(np.var(values, ddof=1) * variance_factor))
    reach = error * stats.t.ppf(0.975, freedom)
    return Difference(mean, mean - reach, mean + reach, float(2 * stats.t.sf(abs(mean) / error, freedom)))


def corrected_difference(differences: Array, test_to_train: float) -> Difference:
    """The corrected resampled t-test (Nadeau and Bengio) on paired differences, one for each of J splits.

    Splits share images, so the variance of the mean is s^2 (1 / J + n_test / n_train), not s^2 / J.
    """
    return t_interval(differences, 1 / len(differences) + test_to_train)


def overlap_ratio(splits: Sequence[tuple[Array, Array]]) -> float:
    """What stands for n_test / n_train in that test, from how much these splits really have in common.

    The test takes two splits' results to have a correlation rho, the share of its test images that one has in common
    with the other, and the ratio is rho / (1 - rho). For random splits that is n_test / n_train. It is more if some
    images are never tested on, and less if each split uses only some of the images. Folds share no test image but do
    share training images, so rho is at least the share of all the images in use that one split tests.
    """
    times_tested = np.bincount(np.concatenate([test for _, test in splits]))
    n_used = len(np.unique(np.concatenate([side for split in splits for side in split])))
    shared = times_tested @ (times_tested - 1) / (times_tested.sum() * max(len(splits) - 1, 1))
    rho = max(shared, times_tested.sum() / len(splits) / n_used)
    return float(rho / (1 - rho)) if rho < 1 else np.inf
