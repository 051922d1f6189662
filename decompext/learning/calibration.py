"""Probabilities from SVM scores, fitted to scores of images that the SVMs had not seen.

One label an image: a softmax with one temperature, so the likeliest class is always the predicted one.
Many labels: a sigmoid for each class. Both aim at Platt's smoothed targets, (n + 1) / (n + 2) for a
class of n, so that scores which separate the classes perfectly still leave some doubt.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from .._validation import Array


def fit_calibration(scores: Array, targets: Array, multilabel: bool) -> Array:
    """(2, classes): a slope and an offset for each class's score."""
    if multilabel:
        return np.array([_sigmoid(*pair) for pair in zip(scores.T, targets.T, strict=True)]).T
    n_classes = targets.shape[1]
    doubt = 1 / (targets @ targets.sum(axis=0) + 2)[:, None]
    smoothed = np.where(targets == 1, 1 - doubt, doubt / (n_classes - 1))

    def loss(log_slope: float) -> float:
        return float(-(smoothed * log_softmax(np.exp(log_slope) * scores, axis=1)).sum())

    slope = np.exp(minimize_scalar(loss, bounds=(-7, 7), method="bounded").x)
    return np.array([np.full(n_classes, slope), np.zeros(n_classes)])


def _sigmoid(scores: Array, members: Array) -> tuple[float, float]:
    scores, members = scores[np.isfinite(members)], members[np.isfinite(members)]
    n_members = members.sum()
    smoothed = np.where(members, (n_members + 1) / (n_members + 2), 1 / (len(members) - n_members + 2))
    fitted = LogisticRegression(C=1e6).fit(
        np.tile(scores, 2)[:, None],
        np.repeat([1, 0], len(scores)),
        sample_weight=np.r_[smoothed, 1 - smoothed],
    )
    return fitted.coef_[0, 0], fitted.intercept_[0]


def probabilities(scores: Array, calibration: Array, multilabel: bool) -> Array:
    logits = scores * calibration[0] + calibration[1]
    return expit(logits) if multilabel else softmax(logits, axis=-1)
