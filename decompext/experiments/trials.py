"""Running each method on each split: afresh, or on the engine with dictionaries that a seed's splits share."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._validation import Array
from ..data.splits import Split
from ..learning.labels import as_targets, is_multilabel
from ..pipeline.checking import take_images
from ..pipeline.classifier import ImageClassifier
from ..pipeline.explanation import Explanation, explain
from ..pipeline.prediction import NewImagesWarning
from .engine import run_experiment
from .seeds import Draw


class Trial(NamedTuple):
    """One method's answers for one split's test images."""

    method: str
    split: int  # its position among the splits
    classes: Array  # those that the method was trained on, in the order of the scores
    scores: Array | None  # (test images, classes); None if another library's classifier gives none
    predicted: Array | None  # None if an image may have many labels
    shares: Mapping[str, float]  # by channel
    explain: Callable[..., Explanation] | None = None  # takes an image, a class and perhaps its rival


def _takes_groups(model: Any) -> bool:
    """A search such as GridSearchCV takes groups for its inner folds, although its `fit` does not name them."""
    return has_fit_parameter(model, "groups") or (hasattr(model, "cv") and has_fit_parameter(model, "params"))


def _foreign_scores(model: Any, images: Sequence[Any], classes: Array) -> Array | None:
    """Another library's scores or probabilities, if it gives one for each class."""
    method = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
    if method is None or not np.array_equal(getattr(model, "classes_", ()), classes):
        return None
    scores = _for_both_classes(np.asarray(method(images)))
    return scores if scores.shape == (len(images), len(classes)) else None


def _for_both_classes(scores: Array) -> Array:
    """Of two classes, scikit-learn gives only the score of the second."""
    return np.c_[-scores, scores] if scores.ndim == 1 else scores


def fresh_trials(
    models: Mapping[str, Any],
    images: Mapping[str, Sequence[Any]],
    labels: Any,
    groups: Any,
    splits: Sequence[Split],
    explaining: bool = False,
) -> Iterator[Trial]:
    """Each split learns everything from its own training side. `images` holds them as each method reads them."""
    for number, (train, test) in enumerate(splits):
        for name, template in models.items():
            model, tested = clone(template), take_images(images[name], test)
            grouping = {"groups": groups[train]} if groups is not None and _takes_groups(model) else {}
            model.fit(take_images(images[name], train), labels.iloc[train], **grouping)
            classes, shares = as_targets(labels.iloc[train])[0], dict(getattr(model, "kernel_weights_", {}))
            # The images were judged once, all together, so each trial need not warn of them again.
            with warnings.catch_warnings(action="ignore", category=NewImagesWarning):
                if is_multilabel(labels):
                    scores, predicted = model.decision_function(tested), None
                elif isinstance(model, ImageClassifier):
                    scores = _for_both_classes(model.decision_function(tested))
                    predicted = classes[scores.argmax(axis=1)]
                else:
                    scores, predicted = _foreign_scores(model, tested, classes), np.asarray(model.predict(tested))
            can_explain = explaining and isinstance(model, ImageClassifier)
            explainer = partial(explain, model._running_model()) if can_explain else None
            yield Trial(name, number, classes, scores, predicted, shares, explainer)


def seeded_trials(
    models: Mapping[str, Any], images: Mapping[str, Sequence[Any]], labels: Any, groups: Any, draws: Mapping[int, Draw]
) -> Iterator[Trial]:
    """Each seed learns its dictionaries once, from its set-aside images. Other libraries' classifiers start afresh."""
    (classes, targets), done = as_targets(labels), 0
    ours = {name: model for name, model in models.items() if isinstance(model, ImageClassifier)}
    for seed, (aside, splits) in draws.items():
        others = {name: _seeded(model, seed) for name, model in models.items() if name not in ours}
        trials = list(fresh_trials(others, images, labels, groups, splits))
        if ours:
            # One experiment has one set of workers and one cache. They are the first method's.
            first, numbered = next(iter(ours.values())), dict(enumerate(splits))
            options = {"seed": seed, "cache": first.cache, "n_jobs": first.n_jobs, "scheduler": first.scheduler}
            for name, number, found in run_experiment(
                ours, images[next(iter(ours))], targets, numbered, aside, **options
            ):
                shares = dict(zip(found.channels, found.shares, strict=True))
                trials.append(Trial(name, number, classes, found.scores, classes[found.predicted], shares))
        for trial in sorted(trials, key=lambda trial: (trial.split, list(models).index(trial.method))):
            yield trial._replace(split=done + trial.split)
        done += len(splits)


def _seeded(model: Any, seed: int) -> Any:
    """A copy in which every random_state, its steps' too, is this seed."""
    return clone(model).set_params(**{name: seed for name in model.get_params() if name.endswith("random_state")})
