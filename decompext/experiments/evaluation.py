"""Several methods on the same splits, and the differences between them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..data.copies import groups_with_identical
from ..data.suspects import file_digest
from ..learning.labels import as_targets, check_lengths, is_multilabel
from ..learning.svm import check_class_weight, check_penalty
from ..pipeline.base import plan_extractor, showing_progress
from ..pipeline.checking import CheckedImages, as_image_list, check_images, is_path, reading_warnings, take_images
from ..pipeline.classifier import ImageClassifier
from ..pipeline.workers import open_workers
from .results import Evaluation
from .seeds import Draw
from .splitting import as_splits, check_trained_on, draw_seeds, is_drawn, leak_warnings, unlike_sides, without_copies
from .study import Study, describe_method, describe_protocol, longer_sides
from .tabulating import tabulate
from .trials import fresh_trials, seeded_trials


def _images_for_each(models: Mapping[str, Any], images: Sequence[Any]) -> dict[str, Sequence[Any]]:
    """Check every method's parameters and images before the first is trained. Methods that read alike share a check."""
    checked: dict[Any, Sequence[Any]] = {}
    prepared: dict[str, Sequence[Any]] = {name: list(images) for name in models}
    ours = {name: model for name, model in models.items() if isinstance(model, ImageClassifier)}
    plans = {name: plan_extractor(model) for name, model in ours.items()}
    for model in ours.values():
        check_penalty(model.C)
        check_class_weight(model.class_weight)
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


def _as_models(methods: Any, **settings: Any) -> dict[str, Any]:
    """Each method as an estimator, by its name. `settings` are for those that are given as presets."""

    def name_of(method: Any) -> Any:
        preset = getattr(method, "preset", method)
        return preset if isinstance(preset, str) else type(method).__name__

    if not isinstance(methods, Mapping):
        listed = [methods] if isinstance(methods, str) or hasattr(methods, "fit") else list(methods)
        methods = {name_of(method): method for method in listed}
        if len(methods) < len({method if isinstance(method, str) else id(method) for method in listed}):
            raise ValueError("two of the methods would have the same name: give a dict of names and methods")
    if not methods:
        raise ValueError("methods is empty")
    return {name: m if hasattr(m, "fit") else ImageClassifier(m, **settings) for name, m in methods.items()}


def _warn(doubts: list[str]) -> list[str]:
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)
    return doubts


def evaluate(
    methods: Any,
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
    explain_mistakes: bool = False,
    verbose: bool = False,
) -> Evaluation:
    """Train and test one method, or several on the same splits.

    Unless `seeds` is given, each split learns everything afresh from its training side.

    Parameters
    ----------
    methods : str, estimator, list or dict
        A method is a preset's name or any scikit-learn classifier of images. Give one, a list, or a dict by name.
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
    explain_mistakes : bool
        Whether to map the evidence behind each method's most confident mistakes, for the report. It cannot be done
        with `seeds`.
    verbose : bool
        Whether to show progress, on standard error.

    Returns
    -------
    Evaluation
        Each method's scores and predictions. Its `summary` compares the methods, and its `save` writes a report.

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
    models = _as_models(methods, n_jobs=n_jobs, random_state=random_state, cache=cache, scheduler=scheduler)
    draws = {} if seeds is None else draw_seeds(cv, labels, groups, random_state, seeds)
    splits = [split for draw in draws.values() for split in draw.splits] or as_splits(cv, labels, groups, random_state)
    paths = np.array([os.fspath(image) if is_path(image) else "" for image in images], object)
    check_trained_on(splits, classes, targets)
    doubts = [] if groups is None else _warn(leak_warnings(splits, groups, list(groups), "Groups are"))

    used = np.unique(np.concatenate([side for split in splits for side in split]))
    with showing_progress(verbose):
        prepared = _images_for_each(models, take_images(images, used))
    contents = np.arange(len(images)).astype(object)
    contents[used] = _contents(list(prepared.values()))
    if draws and is_drawn(cv):
        splits = [without_copies(split, contents) for split in splits]
    elif isinstance(cv, Integral) and (together := groups_with_identical(contents, groups)) is not None:
        with suppress(ValueError):  # too few distinct images for such folds, which the warning below then shows
            splits = check_trained_on(as_splits(cv, labels, together, random_state), classes, targets)
    names = [path or f"images[{i}]" for i, path in enumerate(paths)]
    doubts += _warn(leak_warnings(splits, contents, names, "Identical images are"))

    # Only the images in use were read, so the trials count positions among those.
    within = [(used.searchsorted(train), used.searchsorted(test)) for train, test in splits]
    data = models, prepared, labels.iloc[used], None if groups is None else groups[used]
    first = next((each for each in prepared.values() if isinstance(each, CheckedImages)), ())
    doubts += _warn(unlike_sides(first, *within[0])) if len(splits) == 1 else []
    doubts += reading_warnings(first) if isinstance(first, CheckedImages) else []  # checking has warned of these
    settings = {name: describe_method(model, images[used[0]]) for name, model in models.items()}
    seed = int(random_state) if isinstance(random_state, Integral) else None
    protocol = describe_protocol(cv) | {"seed": seed, "seeds": seeds}
    study = Study(classes.tolist(), labels, paths, groups, settings, protocol, longer_sides(first), warnings=doubts)
    if seeds is None:
        trials, seed_of_trial = fresh_trials(*data, within, explain_mistakes), None
    else:
        remaining = iter(within)
        draws = {
            state: Draw(used.searchsorted(draw.aside), list(islice(remaining, len(draw.splits))))
            for state, draw in draws.items()
        }
        seed_of_trial = [number for number, draw in enumerate(draws.values(), 1) for _ in draw.splits]
        trials = seeded_trials(*data, draws)
    with showing_progress(verbose):
        return tabulate(trials, splits, study, images, seed_of_trial)
