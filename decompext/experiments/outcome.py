"""One split: train on its rows of stored Gram matrices, and score its test images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._parallel import pinned
from .._validation import Array
from ..data.splits import Split
from ..learning.metrics import average_precision
from ..pipeline.training import TrainingSettings, train_machine


class Outcome(NamedTuple):
    """What one method made of one split's test images."""

    test: Array  # their positions
    scores: Array  # (test images, classes)
    shares: Array  # each channel's share of the combined Gram matrix
    channels: tuple[str, ...] = ()  # their names, where they are known

    @property
    def predicted(self) -> Array:
        """The number of each test image's best class."""
        return self.scores.argmax(axis=1)

    def class_scores(self, targets: Array, multilabel: bool = False) -> Array:
        """Each class's accuracy in percent or, for many labels, its average precision. `targets` has all the images."""
        truth = targets[self.test]
        if multilabel:
            return 100 * np.array([average_precision(*pair) for pair in zip(truth.T, self.scores.T, strict=True)])
        return 100 * truth.T @ (self.predicted == truth.argmax(axis=1)) / truth.sum(axis=0)


@dataclass(frozen=True)
class StoredGrams:
    """`training.Grams`, cut out of matrices among all the images."""

    grams: Sequence[Array]
    train: Array

    @property
    def n_channels(self) -> int:
        return len(self.grams)

    def separate(self, rows: Array) -> list[Array]:
        chosen = self.train[rows]
        return [gram[chosen].take(chosen, axis=1) for gram in self.grams]

    def combined(self, scales: Array, rows: Array | None = None) -> Array:
        """The weighted sum between these images, by default the training ones, and the training images."""
        rows = self.train if rows is None else rows
        total = np.zeros((len(rows), len(self.train)))
        for scale, gram in zip(scales, self.grams, strict=True):
            if scale:
                total += scale * gram[rows].take(self.train, axis=1)
        return total


def train_and_score(
    grams: Sequence[Array],
    targets: Array,
    split: Split,
    settings: TrainingSettings | None = None,
    n_jobs: int | None = -1,
) -> Outcome:
    """`grams` holds each channel's Gram matrix, and `targets` the labels, for all the images."""
    train, test = split
    stored = StoredGrams(grams, train)
    with pinned():
        machine = train_machine(stored, targets[train], settings or TrainingSettings(), n_jobs)
        scores = stored.combined(machine.scales, test) @ machine.coefficients.T + machine.intercepts
    return Outcome(test, scores, machine.shares)


def mean_accuracy(grams: Sequence[Array], targets: Array, splits: Sequence[Split], n_jobs: int | None = -1) -> float:
    """The accuracy in percent, as a mean over classes and splits. Searches for settings choose by it."""
    outcomes = (train_and_score(grams, targets, split, n_jobs=n_jobs) for split in splits)
    return float(np.mean([outcome.class_scores(targets) for outcome in outcomes]))
