"""Several methods on the same splits, and the differences between them."""

import logging
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold
from sklearn.utils.validation import has_fit_parameter

from .._validation import Array
from ..data.folders import first_few
from ..data.splits import Split, fold_splits
from ..learning.labels import as_targets, check_lengths, is_multilabel
from ..learning.metrics import average_precision, class_accuracies, corrected_difference
from .classifier import ImageClassifier
from .survey import as_image_list, is_path, looking_once, survey
from .workers import open_workers


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores are in percent, and are means over classes. Trials count from 1; `image` is a position from 0."""

    metric: str  # "accuracy", or "average_precision" for many labels
    class_scores: pd.DataFrame  # method, trial, label, <metric>
    predictions: pd.DataFrame  # method, trial, image, path, label, and predicted, margin or truth, score
    kernel_weights: pd.DataFrame  # method, trial, channel, share
    splits: list[Split]

    @property
    def scores(self) -> pd.DataFrame:
        """method, trial, <metric>."""
        return self.class_scores.groupby(["method", "trial"], sort=False, as_index=False)[self.metric].mean()

    def summary(self, baseline: str | None = None) -> pd.DataFrame:
        """For each method: mean and std over trials, and its difference from the baseline (the first method).

        low and high bound a 95% interval by the corrected resampled t-test, which needs two trials.
        """
        ratio = np.mean([len(test) / len(train) for train, test in self.splits])
        return compare(self.scores, self.metric, float(ratio), baseline)


def compare(scores: pd.DataFrame, metric: str, test_to_train: float, baseline: str | None) -> pd.DataFrame:
    table = scores.pivot(index="trial", columns="method", values=metric)[scores["method"].unique()]
    baseline = table.columns[0] if baseline is None else baseline
    if baseline not in table:
        raise ValueError(f"baseline must be one of {', '.join(map(str, table))}; not {baseline!r}")
    differences = [corrected_difference(table[name] - table[baseline], test_to_train) for name in table]
    summary = pd.DataFrame(differences, index=table.columns).rename(columns={"mean": "difference"})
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


def _report_leaks(splits: list[Split], keys: Array, names: Sequence[Any], what: str) -> None:
    leaked = {str(names[i]) for train, test in splits for i in test[pd.Series(keys[test]).isin(keys[train])]}
    if leaked:
        warnings.warn(f"{what} on both sides of a split: {first_few(sorted(leaked))}", stacklevel=3)


def _predict(model: Any, images: list[Any]) -> tuple[Array, Array]:
    """Each image's label, and its lead over the runner-up where the method has scores."""
    if not isinstance(model, ImageClassifier):
        return np.asarray(model.predict(images)), np.full(len(images), np.nan)
    scores = np.array(list(model._scores(images)))
    return model.classes_[scores.argmax(axis=1)], np.diff(np.sort(scores)[:, -2:])[:, 0]


@looking_once()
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
    """Train and test each method afresh on each split.

    methods: names, each with a preset or any scikit-learn classifier of images.
    cv: a number of stratified folds that keep groups together, a splitter, or (train, test) pairs.
    n_jobs, random_state, cache, scheduler: for the methods given as presets; random_state also draws the folds.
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
    for train, test in splits:
        if len(unseen := classes[(targets[test] == 1).any(axis=0) & ~(targets[train] == 1).any(axis=0)]):
            raise ValueError(f"class {str(unseen[0])!r} is tested on but has no training image")
    if groups is not None:
        _report_leaks(splits, groups, list(groups), "Groups are")

    # Every method's parameters and images are checked before the first is trained.
    used = np.unique(np.concatenate([side for split in splits for side in split]))
    ours = [(model, model._plan()) for model in models.values() if isinstance(model, ImageClassifier)]
    demands = {(plan.max_size, max(c.descriptor.min_size for c in plan.channels)): (m, plan) for m, plan in ours}
    contents = np.arange(len(images)).astype(object)
    for model, plan in demands.values():
        with open_workers(model.n_jobs, model.scheduler) as workers:
            contents[used] = [sighting.digest for sighting in survey([images[i] for i in used], plan, workers)]
    _report_leaks(splits, contents, [path or f"images[{i}]" for i, path in enumerate(paths)], "Identical images are")

    metric = "average_precision" if multilabel else "accuracy"
    class_scores, predictions, weights = [], [], []
    for trial, (train, test) in enumerate(splits, 1):
        for name, template in models.items():
            model, run = clone(template), {"method": name, "trial": trial}
            grouping = {"groups": groups[train]} if groups is not None and has_fit_parameter(model, "groups") else {}
            model.fit([images[i] for i in train], labels.iloc[train], **grouping)
            tested, rows = [images[i] for i in test], run | {"image": test, "path": paths[test]}
            if multilabel:
                columns = list(zip(classes, targets[test].T, model.decision_function(tested).T, strict=True))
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
