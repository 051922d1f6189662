"""A trained model: its channels, its weights, and what it remembers of its training images."""

from typing import NamedTuple

import numpy as np

from .. import __version__
from .._validation import Array
from ..data.groups.roster import Roster
from ..images.inspection import InspectedImages
from .extraction import Extractor
from .unknown import Novelty


class Head(NamedTuple):
    """scores = weights @ (the signatures, end to end) + intercepts."""

    weights: Array  # (classes, total length); the kernel weights are folded in
    intercepts: Array
    shares: Array
    calibration: Array  # (2, classes), or (0, classes) with no probabilities

    def scores(self, signatures: list[Array]) -> Array:
        signature = np.concatenate(signatures)
        if len(signature) != self.weights.shape[1]:
            raise ValueError(f"the signatures hold {len(signature)} numbers, but the model has {self.weights.shape[1]}")
        return self.weights @ signature + self.intercepts


_NOISE = 0.06  # a sensor's noise spans less than this share of the range


class TrainingImages(NamedTuple):
    """Values are as the descriptors saw them, with black at 0 and white at 1.

    An image's contrast is the distance from the 1st percentile of its values to the 99th.
    """

    darkest: float
    brightest: float
    low_contrast: float  # the 5th percentile of the images' contrasts
    median_contrast: float
    smallest: int  # the longer side, in pixels, before any shrinking
    largest: int
    blank: bool | None = None  # whether some image shows nothing but noise; None if the model does not say
    least_variation: float | None = None  # the 1st percentile of the images' `Levels.variation`


def record_training_images(images: InspectedImages) -> TrainingImages:
    lows, highs = np.array([info.levels.scaled for info in images.infos]).T
    low_contrast, median_contrast = map(float, np.quantile(highs - lows, [0.05, 0.5]))
    sides = [info.stored_side for info in images.infos]
    variations = [info.levels.variation for info in images.infos]
    least = float(np.quantile(variations, 0.01, method="lower"))  # a stray blank image is no class
    blank = least <= min(_NOISE, max(variations) / 4)  # in a set that is all faint, faint is not blank
    return TrainingImages(
        float(lows.min()),
        float(highs.max()),
        low_contrast,
        median_contrast,
        min(sides),
        max(sides),
        blank,
        least,
    )


class TrainingRecord(NamedTuple):
    """How a model was trained. No score depends on it."""

    preset: str | None  # None for the user's own channels
    class_weight: str | None
    n_images: int
    n_groups: int | None
    counts: list[int]  # the images of each class


class Model(NamedTuple):
    extractor: Extractor
    head: Head
    classes: Array
    multilabel: bool
    C: float
    seed: int
    seen: TrainingImages | None = None  # a file need not have this record, nor the next
    training: TrainingRecord | None = None
    written_by: str = __version__
    novelty: Novelty | None = None  # lacking if training had no folds, or in an older file
    roster: Roster | None = None  # lacking in an older file
