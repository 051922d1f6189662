"""Candidates' Gram matrices on the two development sets, and how they are scored."""

import numpy as np
from scipy.special import expit

import decompext as dx
from decompext._validation import Array
from decompext.learning.mkl import centred

from ..development import Development

BENCHMARKS = ("scene15", "caltech101")
RIDGE, SOFTNESS = 0.05, 0.03


def standardised(gram: Array) -> Array:
    """Centred, with a mean diagonal of 1."""
    return ((gram := centred(gram)) / gram.diagonal().mean()).astype(np.float32)


def candidate_grams(development: Development, candidates: dict[str, dx.Channel]) -> dict[str, Array]:
    """Each candidate's standardised Gram matrix. A grey set has none for the colour channels."""
    if development.benchmark == "scene15":
        candidates = {name: channel for name, channel in candidates.items() if channel.component != "color"}
    n_images = len(development.paths)
    grams = development.grams(list(candidates.values()), learn_from=np.arange(0, n_images, n_images // 150))
    return {name: standardised(gram) for name, gram in zip(candidates, grams, strict=True)}


def left_out(gram: Array, targets: Array) -> tuple[float, float]:
    """Kernel ridge regression's accuracy with one image left out, which uses every image and costs one inversion.

    The second figure counts a near miss or a near hit as about a half, and so is less noisy.
    """
    # The constant stands for an intercept. Without it, centring would give the left-out label away.
    inverse = np.linalg.inv(gram + 1 + RIDGE * np.eye(len(gram)))
    scores = targets - inverse @ targets / inverse.diagonal()[:, None]
    margins = scores[targets == 1] - np.where(targets == 1, -np.inf, scores).max(axis=1)
    return round(100 * float(np.mean(margins > 0)), 2), round(100 * float(np.mean(expit(margins / SOFTNESS))), 2)
