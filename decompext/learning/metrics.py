"""The papers' measures, and an interval for the difference between two methods."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from .._validation import Array


def class_accuracies(labels: Array, predicted: Array) -> pd.Series:
    """The share of each class's images that were labelled right. The papers report its mean."""
    return pd.Series(np.asarray(labels) == np.asarray(predicted)).groupby(np.asarray(labels)).mean()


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


def corrected_difference(differences: Array, test_to_train: float, confidence: float = 0.95) -> Difference:
    """The corrected resampled t-test (Nadeau and Bengio) on paired differences, one for each split.

    Splits share images, so the variance of the mean is s^2 (1 / J + n_test / n_train), not s^2 / J.
    Differences that are all equal, as one alone is, say nothing about their spread, and get no interval.
    """
    mean, count = float(np.mean(differences)), len(differences)
    if np.ptp(differences) < 1e-9:
        return Difference(mean, np.nan, np.nan, np.nan)
    error = float(np.sqrt(np.var(differences, ddof=1) * (1 / count + test_to_train)))
    reach = error * stats.t.ppf((1 + confidence) / 2, count - 1)
    return Difference(mean, mean - reach, mean + reach, float(2 * stats.t.sf(abs(mean) / error, count - 1)))
