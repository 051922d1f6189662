"""Several methods on the same splits, and the differences between them."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold
from sklearn.utils.validation import has_fit_parameter

from .._validation import Array
from ..data.copies import groups_with_identical
from ..data.folders import first_few
from ..data.splits import Split, fold_splits
from ..data.suspects import file_digest
from ..learning.labels import as_targets, check_lengths, is_multilabel
from ..learning.metrics import average_precision, class_accuracies, corrected_difference
from ..learning.svm import check_penalty
from ..pipeline.base import plan_extractor
from ..pipeline.checking import CheckedImages, as_image_list, check_images, is_path, take_images
from ..pipeline.classifier import ImageClassifier
from ..pipeline.familiarity import differences, record_training_images
from ..pipeline.prediction import NewImagesWarning
from ..pipeline.workers import open_workers


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` measured. Scores are in percent, and trials count from 1.

    Attributes
    ----------
    metric : str
        "accuracy", or "average_precision" where an image may have many labels.
    class_scores : pandas.DataFrame
        Each class's score: method, trial, label and the metric.
    predictions : pandas.DataFrame
        A row for each test image: method, trial, image (its position, from 0), path and label, then predicted and
        margin (the lead over the second best class). With many labels, a row for each class, with truth and score.
    kernel_weights : pandas.DataFrame
        Each channel's share of the combined Gram matrix: method, trial, channel and share.
    splits : list of (ndarray, ndarray)
        The positions of each trial's training and test images.
    """

    metric: str
    class_scores: pd.DataFrame
    predictions: pd.DataFrame
    kernel_weights: pd.DataFrame
    splits: list[Split]

    @property
    def scores(self) -> pd.DataFrame:
        """The mean over the classes, for each method and trial."""
        return self.class_scores.groupby(["method", "trial"], sort=False, as_index=False)[self.metric].mean()

    def summary(self, baseline: str | None = None) -> pd.DataFrame:
        """Compare each method with a baseline, on the same splits.

        Parameters
        ----------
        baseline : str, optional
            The method to compare with; by default the first.

        Returns
        -------
        pandas.DataFrame
            For each method, the mean and std of its score over the trials, and its difference from the baseline.
            low and high bound a 95% interval by the corrected resampled t-test, which also gives p_value. They are
            NaN unless the difference varies from trial to trial.
        """
        ratio = np.mean([len(test) / len(train) for train, test in self.splits])
        return compare(self.scores, self.metric, float(ratio), baseline)


def compare(scores: pd.DataFrame, metric: str, test_to_train: float, baseline: str | None) -> pd.DataFrame:
    table = scores.pivot(index="trial", columns="method", values=metric)[scores["method"].unique()]
    baseline = table.columns[0] if baseline is None else baseline
    if baseline not in table:
        raise ValueError(f"baseline must be one of {', '.join(map(str, table))}; not {baseline!r}")
    gaps = [corrected_difference(table[name] - table[baseline], test_to_train) for name in table]
    summary = pd.DataFrame(gaps, index=table.columns).rename(columns={"mean": "difference"})
    summary.loc[baseline, ["low", "high", "p_value"]] = np.nan
    summary = pd.concat([table.agg(["mean", "std"]).T, summary], axis=1)
    summary.attrs["baseline"] = baseline
    return summary


def _as_splits(cv: Any, labels: Any, groups: Any, random_state: int) -> list[Split]:
    if isinstance(cv, Integral):
        if not is_multilabel(labels):
            return fold_splits(labels, int(cv), groups=groups, random_state=random_state)
        cv = (KFold if groups is None else GroupKFold)(cv, shuffle=True, random_state=random_state)
    pairs = cv.split(np.zeros(len(labels)), labels, groups) if hasattr(cv, "get_n_splits") else cv
    everything = np.arange(len(labels))
    try:
        splits = [(everything[np.asarray(train)], everything[np.asarray(test)]) for train, test in pairs]
    except (IndexError, TypeError) as error:
        raise ValueError("cv must be a number of folds, a splitter, or (train, test) pairs of indices") from error
    if not splits or not all(len(side) for split in splits for side in split):
        raise ValueError("cv must give at least one split, with images on both sides")
    return splits


def _check_trained_on(splits: list[Split], classes: Array, targets: Array) -> list[Split]:
    for train, test in splits:
        if len(unseen := classes[(targets[test] == 1).any(axis=0) & ~(targets[train] == 1).any(axis=0)]):
            raise ValueError(f"class {str(unseen[0])!r} is tested on but has no training image")
    return splits


def _report_leaks(splits: list[Split], keys: Array, names: Sequence[Any], what: str) -> None:
    leaked = {str(names[i]) for train, test in splits for i in test[pd.Series(keys[test]).isin(keys[train])]}
    if leaked:
        warnings.warn(f"{what} on both sides of a split: {first_few(sorted(leaked))}", stacklevel=3)


def _scores(model: Any, images: Sequence[Any]) -> Array:
    """The images were judged once, all together, so each trial need not warn of them again."""
    with warnings.catch_warnings(action="ignore", category=NewImagesWarning):
        return model.decision_function(images)


def _report_unlike_sides(images: Sequence[Any], train: Array, test: Array) -> None:
    """The sides of a given split may come from different sources, and so differ in range or size."""
    if isinstance(images, CheckedImages):
        for warning in differences(images.subset(test), record_training_images(images.subset(train))):
            warnings.warn(warning, stacklevel=3)


def _predict(model: Any, images: Sequence[Any]) -> tuple[Array, Array]:
    """Each image's label, and its lead over the runner-up where the method has scores."""
    if not isinstance(model, ImageClassifier):
        return np.asarray(model.predict(images)), np.full(len(images), np.nan)
    scores = _scores(model, images)
    scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
    return model.classes_[scores.argmax(axis=1)], np.diff(np.sort(scores)[:, -2:])[:, 0]


def _images_for_each(models: Mapping[str, Any], images: Sequence[Any]) -> dict[str, Sequence[Any]]:
    """Check every method's parameters and images before the first is trained. Methods that read alike share a check."""
    checked: dict[Any, Sequence[Any]] = {}
    prepared: dict[str, Sequence[Any]] = {name: list(images) for name in models}
    ours = {name: model for name, model in models.items() if isinstance(model, ImageClassifier)}
    plans = {name: plan_extractor(model) for name, model in ours.items()}
    for model in ours.values():
        check_penalty(model.C)
    # A check that has read the colours serves the grey methods too, so it comes first.
    for name, plan in sorted(plans.items(), key=lambda named: not named[1].sees_color):
        with open_workers(ours[name].n_jobs, ours[name].scheduler) as workers:
            prepared[name] = checked[plan.reader] = check_images(checked.get(plan.reader, images), plan, workers)
    return prepared


def _contents(prepared: Sequence[Sequence[Any]]) -> list[Any]:
    """A key for each image that identical images share: of its pixels if they were read here, else of its file."""
    if checks := [images for images in prepared if isinstance(images, CheckedImages)]:
        return max(checks, key=lambda images: images.color).digests
    return [(is_path(image) and file_digest(image)) or f"image {row}" for row, image in enumerate(prepared[0])]


def _takes_groups(model: Any) -> bool:
    """A search such as GridSearchCV takes groups for its inner folds, although its `fit` does not name them."""
    return has_fit_parameter(model, "groups") or (hasattr(model, "cv") and has_fit_parameter(model, "params"))


def evaluate(
    methods: Mapping[str, Any] | Sequence[str],
    images: Any,
    labels: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = -1,
    random_state: int = 0,
    cache: str | os.PathLike[str] | bool | None = False,
    scheduler: Any = None,
) -> Evaluation:
    """Train and test several methods on the same splits. Each split learns everything afresh from its training side.

    Parameters
    ----------
    methods : list of str, or dict
        Presets' names; or names, each with a preset or any scikit-learn classifier of images.
    images : sequence of paths or arrays
        The images.
    labels : array-like of shape (images,) or (images, classes)
        One label for each image or, for many labels, a matrix of 1, 0 and NaN (ignore).
    cv : int, splitter or list of (train, test)
        A number of stratified folds, a scikit-learn splitter, or the positions of each split's images. Folds that
        are asked for by number keep identical images on one side.
    groups : array-like of shape (images,), optional
        The specimen that each image comes from. Folds keep a group on one side.
    n_jobs, cache, scheduler
        As in `ImageClassifier`, for the methods that are given as presets.
    random_state : int
        Draws the folds, and seeds the methods that are given as presets.

    Returns
    -------
    Evaluation
        Each method's scores and predictions. Its `summary` compares the methods.

    Examples
    --------
    >>> import decompext as dx
    >>> data = dx.load_dataset("demo").query("label in ['brick', 'grass']")
    >>> methods = {name: dx.ImageClassifier(name, n_atoms=16) for name in ("vq", "llc")}
    >>> summary = dx.evaluate(methods, data.path, data.label, cv=2).summary()
    >>> bool(summary.loc["llc", "mean"] > 90)
    True
    """
    images, (classes, targets), multilabel = as_image_list(images), as_targets(labels), is_multilabel(labels)
    check_lengths(len(images), labels=targets, groups=groups)
    labels = pd.DataFrame(targets, columns=classes) if multilabel else pd.Series(classes[targets.argmax(axis=1)])
    groups = None if groups is None else np.asarray(groups)
    if not isinstance(methods, Mapping):
        methods = {name: name for name in ([methods] if isinstance(methods, str) else methods)}
    if not methods:
        raise ValueError("methods is empty")
    settings: dict[str, Any] = {
        "n_jobs": n_jobs,
        "random_state": random_state,
        "cache": cache,
        "scheduler": scheduler,
    }
    models = {name: m if hasattr(m, "fit") else ImageClassifier(m, **settings) for name, m in methods.items()}
    splits = _as_splits(cv, labels, groups, random_state)
    paths = np.array([os.fspath(image) if is_path(image) else "" for image in images], object)
    _check_trained_on(splits, classes, targets)
    if groups is not None:
        _report_leaks(splits, groups, list(groups), "Groups are")

    used = np.unique(np.concatenate([side for split in splits for side in split]))
    prepared = _images_for_each(models, take_images(images, used))
    contents = np.arange(len(images)).astype(object)
    contents[used] = _contents(list(prepared.values()))
    if isinstance(cv, Integral) and (together := groups_with_identical(contents, groups)) is not None:
        with suppress(ValueError):  # too few distinct images for such folds, which the warning below then shows
            splits = _check_trained_on(_as_splits(cv, labels, together, random_state), classes, targets)
    _report_leaks(splits, contents, [path or f"images[{i}]" for i, path in enumerate(paths)], "Identical images are")

    if len(splits) == 1:
        _report_unlike_sides(next(iter(prepared.values())), *(np.searchsorted(used, side) for side in splits[0]))

    metric = "average_precision" if multilabel else "accuracy"
    class_scores, predictions, weights = [], [], []
    for trial, (train, test) in enumerate(splits, 1):
        for name, template in models.items():
            model, run = clone(template), {"method": name, "trial": trial}
            grouping = {"groups": groups[train]} if groups is not None and _takes_groups(model) else {}
            trained, tested = (take_images(prepared[name], np.searchsorted(used, side)) for side in (train, test))
            model.fit(trained, labels.iloc[train], **grouping)
            rows = run | {"image": test, "path": paths[test]}
            if multilabel:
                columns = list(zip(classes, targets[test].T, _scores(model, tested).T, strict=True))
                predictions += [pd.DataFrame(rows | {"label": c, "truth": t, "score": s}) for c, t, s in columns]
                by_class = pd.Series({c: average_precision(t, s) for c, t, s in columns})
            else:
                truth, (predicted, margin) = labels.iloc[test].to_numpy(), _predict(model, tested)
                predictions.append(pd.DataFrame(rows | {"label": truth, "predicted": predicted, "margin": margin}))
                by_class = class_accuracies(truth, predicted)
            class_scores.append(pd.DataFrame(run | {"label": by_class.index, metric: 100 * by_class.to_numpy()}))
            weights += [(name, trial, *pair) for pair in getattr(model, "kernel_weights_", {}).items()]
            logging.getLogger("decompext").info("%s, trial %d: %.2f%%", name, trial, 100 * by_class.mean())
    return Evaluation(
        metric,
        pd.concat(class_scores, ignore_index=True),
        pd.concat(predictions, ignore_index=True),
        pd.DataFrame(weights, columns=["method", "trial", "channel", "share"]),
        splits,
    )
