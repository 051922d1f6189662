"""What one method made of one split's test images, and how that follows from Gram matrices or from a fitted model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._parallel import pinned
from .._validation import Array
from ..data.splits import Split
from ..learning.metrics import average_precision
from ..pipeline.classifier import ImageClassifier
from ..pipeline.explanation import Explanation, explain
from ..pipeline.training import TrainingSettings, train_machine
from .provenance import Settings, describe_fitted


@dataclass(frozen=True, eq=False)
class Outcome:
    test: Array  # the test images' positions
    scores: Array  # (test images, classes); NaN where the method gives no score for a class
    predicted: Array  # each image's class, by its number. It has no meaning where an image may have many labels
    shares: Mapping[Any, float] = field(default_factory=dict)  # of the combined Gram matrix, by channel
    settings: Settings = field(default_factory=dict)  # of the fitted method
    explain: Callable[..., Explanation] | None = None  # takes an image, a class and perhaps its rival

    @classmethod
    def of_scores(cls, test: Array, scores: Array, **details: Any) -> "Outcome":
        return cls(test, scores, np.nanargmax(scores, axis=1), **details)

    def class_scores(self, targets: Array, multilabel: bool = False) -> Array:
        """Each class's accuracy or average precision, in percent; NaN if untested. `targets` has all the images."""
        truth = targets[self.test]
        if multilabel:
            return 100 * np.array([average_precision(*pair) for pair in zip(truth.T, self.scores.T, strict=True)])
        with np.errstate(invalid="ignore"):
            return 100 * truth.T @ (self.predicted == truth.argmax(axis=1)) / truth.sum(axis=0)


def outcome_of_model(fitted: Any, images: Sequence[Any], test: Array, classes: Array, multilabel: bool) -> Outcome:
    """`fitted` is one of our classifiers or another library's, and `images` are the test images alone."""
    settings = describe_fitted(fitted)
    if isinstance(fitted, ImageClassifier):
        scores = pd.DataFrame(_for_both_classes(fitted.decision_function(images)), columns=fitted.classes_)
        details: dict[str, Any] = {"shares": dict(fitted.kernel_weights_), "settings": settings}
        details["explain"] = partial(explain, fitted._running_model())
        return Outcome.of_scores(test, scores.reindex(columns=classes).to_numpy(float), **details)
    if multilabel:
        return Outcome.of_scores(test, np.asarray(fitted.decision_function(images)), settings=settings)
    predicted = pd.Index(classes).get_indexer(np.asarray(fitted.predict(images)))
    if predicted.min() < 0:
        raise ValueError(f"{type(fitted).__name__} predicted a label that is none of the classes")
    return Outcome(test, _foreign_scores(fitted, images, classes), predicted, settings=settings)


def _foreign_scores(fitted: Any, images: Sequence[Any], classes: Array) -> Array:
    """Another library's scores or probabilities, if it gives one for each class that it knows."""
    method = getattr(fitted, "decision_function", None) or getattr(fitted, "predict_proba", None)
    known = getattr(fitted, "classes_", ())
    if method is not None and (scores := _for_both_classes(np.asarray(method(images)))).shape[1:] == (len(known),):
        return pd.DataFrame(scores, columns=known).reindex(columns=classes).to_numpy(float)
    return np.full((len(images), len(classes)), np.nan)


def _for_both_classes(scores: Array) -> Array:
    """Of two classes, scikit-learn gives only the score of the second."""
    return np.c_[-scores, scores] if scores.ndim == 1 else scores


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
    return Outcome.of_scores(test, scores, shares=dict(enumerate(machine.shares)))


def mean_accuracy(grams: Sequence[Array], targets: Array, splits: Sequence[Split], n_jobs: int | None = -1) -> float:
    """The accuracy in percent, as a mean over classes and splits. Searches for settings choose by it."""
    outcomes = (train_and_score(grams, targets, split, n_jobs=n_jobs) for split in splits)
    return float(np.mean([outcome.class_scores(targets) for outcome in outcomes]))
