"""Several methods on the same splits, and the differences between them."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold

from .._validation import Array, check_count
from ..data.copies import groups_with_identical
from ..data.folders import first_few
from ..data.splits import Split, fold_splits
from ..data.suspects import file_digest
from ..learning.labels import as_targets, check_lengths, is_multilabel
from ..learning.metrics import average_precision, class_accuracies
from ..learning.svm import check_penalty
from ..pipeline.base import plan_extractor
from ..pipeline.checking import CheckedImages, as_image_list, check_images, is_path, take_images
from ..pipeline.classifier import ImageClassifier
from ..pipeline.familiarity import differences, record_training_images
from ..pipeline.workers import open_workers
from .results import Evaluation
from .seeds import Draw, PerClass, draw_seed
from .trials import Trial, fresh_trials, seeded_trials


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


def _report_unlike_sides(images: Sequence[Any], train: Array, test: Array) -> None:
    """The sides of a given split may come from different sources, and so differ in range or size."""
    if isinstance(images, CheckedImages):
        for warning in differences(images.subset(test), record_training_images(images.subset(train))):
            warnings.warn(warning, stacklevel=3)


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


def _draw_seeds(cv: Any, labels: Any, groups: Any, random_state: int, count: int) -> dict[int, Draw]:
    """By each seed's own random state. Splits that are given stay as they are, and only the dictionaries vary."""
    check_count(count, "seeds", 2)
    check_count(random_state, "random_state", 0)
    if is_multilabel(labels):
        raise ValueError("seeds need one label for each image")
    states = [int(state) for state in np.random.SeedSequence(random_state).generate_state(count)]
    if _is_drawn(cv):
        return {state: draw_seed(labels.to_numpy(), cv, groups, state) for state in states}
    splits = _as_splits(cv, labels, groups, random_state)
    aside = reduce(np.intersect1d, (train for train, _ in splits))
    if labels.iloc[aside].nunique() < labels.nunique():
        raise ValueError("with seeds, the given splits must all train on some of the same images of each class")
    return dict.fromkeys(states, Draw(aside, splits))


def _is_drawn(cv: Any) -> bool:
    return isinstance(cv, Integral | PerClass) or hasattr(cv, "get_n_splits")


def _without_copies(split: Split, contents: Array) -> Split:
    """The split, less the test images that are identical to a training image, unless that would leave none."""
    train, test = split
    fresh = test[~pd.Series(contents[test]).isin(contents[train])]
    return train, fresh if len(fresh) else test


def _tabulate(
    trials: Iterable[Trial], splits: list[Split], labels: Any, paths: Array, seeds: list[int] | None
) -> Evaluation:
    metric = "average_precision" if is_multilabel(labels) else "accuracy"
    class_scores, predictions, weights = [], [], []
    for name, number, classes, scores, predicted, shares in trials:
        run, test = {"method": name, "trial": number + 1}, splits[number][1]
        rows, truth = run | {"image": test, "path": paths[test]}, labels.iloc[test].to_numpy()
        if predicted is None:
            columns = list(zip(classes, truth.T, np.asarray(scores).T, strict=True))
            predictions += [pd.DataFrame(rows | {"label": c, "truth": t, "score": s}) for c, t, s in columns]
            by_class = pd.Series({c: average_precision(t, s) for c, t, s in columns})
        else:
            margin = np.nan if scores is None else np.diff(np.sort(scores)[:, -2:])[:, 0]
            predictions.append(pd.DataFrame(rows | {"label": truth, "predicted": predicted, "margin": margin}))
            by_class = class_accuracies(truth, predicted)
        class_scores.append(pd.DataFrame(run | {"label": by_class.index, metric: 100 * by_class.to_numpy()}))
        weights += [(name, number + 1, *pair) for pair in shares.items()]
        logging.getLogger("decompext").info("%s, trial %d: %.2f%%", name, number + 1, 100 * by_class.mean())
    return Evaluation(
        metric,
        pd.concat(class_scores, ignore_index=True),
        pd.concat(predictions, ignore_index=True),
        pd.DataFrame(weights, columns=["method", "trial", "channel", "share"]),
        splits,
        seeds,
    )


def evaluate(
    methods: Mapping[str, Any] | Sequence[str],
    images: Any,
    labels: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    seeds: int | None = None,
    n_jobs: int | None = -1,
    random_state: int = 0,
    cache: str | os.PathLike[str] | bool | None = False,
    scheduler: Any = None,
) -> Evaluation:
    """Train and test several methods on the same splits.

    Unless `seeds` is given, each split learns everything afresh from its training side.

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
    seeds : int, optional
        Repeat the comparison this many times, each with its own dictionaries and splits, for a far narrower interval;
        4 to 8 are usual. A seed sets a few images of each class aside, learns its dictionaries from them alone, and
        trains on them in all of its splits.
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
    draws = {} if seeds is None else _draw_seeds(cv, labels, groups, random_state, seeds)
    splits = [split for draw in draws.values() for split in draw.splits] or _as_splits(cv, labels, groups, random_state)
    paths = np.array([os.fspath(image) if is_path(image) else "" for image in images], object)
    _check_trained_on(splits, classes, targets)
    if groups is not None:
        _report_leaks(splits, groups, list(groups), "Groups are")

    used = np.unique(np.concatenate([side for split in splits for side in split]))
    prepared = _images_for_each(models, take_images(images, used))
    contents = np.arange(len(images)).astype(object)
    contents[used] = _contents(list(prepared.values()))
    if draws and _is_drawn(cv):
        splits = [_without_copies(split, contents) for split in splits]
    elif isinstance(cv, Integral) and (together := groups_with_identical(contents, groups)) is not None:
        with suppress(ValueError):  # too few distinct images for such folds, which the warning below then shows
            splits = _check_trained_on(_as_splits(cv, labels, together, random_state), classes, targets)
    _report_leaks(splits, contents, [path or f"images[{i}]" for i, path in enumerate(paths)], "Identical images are")

    # Only the images in use were read, so the trials count positions among those.
    within = [(used.searchsorted(train), used.searchsorted(test)) for train, test in splits]
    data = models, prepared, labels.iloc[used], None if groups is None else groups[used]
    if len(splits) == 1:
        _report_unlike_sides(next(iter(prepared.values())), *within[0])
    if seeds is None:
        return _tabulate(fresh_trials(*data, within), splits, labels, paths, None)
    remaining = iter(within)
    draws = {
        state: Draw(used.searchsorted(draw.aside), list(islice(remaining, len(draw.splits))))
        for state, draw in draws.items()
    }
    seed_of_trial = [number for number, draw in enumerate(draws.values(), 1) for _ in draw.splits]
    return _tabulate(seeded_trials(*data, draws), splits, labels, paths, seed_of_trial)
