"""Several methods on the same splits, and the differences between them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .._messages import collecting, notify, warn
from .._progress import showing_progress
from .._validation import Array
from .._workers import Workers, open_workers
from ..data.datasets import labels_of
from ..data.groups.grouping import Grouping, group_images, label_names
from ..images.inspection import InspectedImages, inspect_images, read_images, with_learned_range
from ..images.reading import DEFAULT_MAX_SIZE, ImageReader
from ..learning.labels import as_labels, as_targets, check_class_weight
from ..learning.svm import check_penalty
from ..pipeline.classifier import ImageClassifier
from ..pipeline.estimator import plan_extractor
from ..pipeline.model import record_training_images
from ..pipeline.prediction import differences
from .inputs import LabelledImages
from .outcome import Outcome
from .protocol import (
    SEEN_IN_TRAINING,
    Draw,
    Given,
    Recipe,
    Splitter,
    as_recipe,
    choose_splits,
    draw_splits,
    follows_the_papers,
    restricted,
)
from .provenance import describe_recipe
from .results import Evaluation, provenance_of
from .runner import run_splits
from .tabulating import tabulate

_FOREIGN_READER = ImageReader(DEFAULT_MAX_SIZE, learned=None)  # reads images only to find the copies among them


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


def _inspected(
    ours: Sequence[ImageClassifier], images: Sequence[Any], workers: Workers
) -> tuple[InspectedImages, dict[int, str]]:
    """The images as our first method reads them, and why any of them cannot be used by one of our methods."""
    for model in ours:
        check_penalty(model.C)
        check_class_weight(model.class_weight)
    inspected: dict[ImageReader, InspectedImages] = {}
    problems: dict[int, str] = {}
    # A reading that has the colours serves the grey methods too, so it comes first.
    for plan in sorted(map(plan_extractor, ours), key=lambda plan: not plan.sees_color):
        inspected[plan.reader] = inspect_images(inspected.get(plan.reader, images), plan, workers)
        problems = inspected[plan.reader].problems(plan.min_size) | problems
    if not inspected:
        return with_learned_range(read_images(images, _FOREIGN_READER, True, workers), workers), {}
    return next(iter(inspected.values())), dict(sorted(problems.items()))


def _notify_of_draws(recipe: Recipe, draws: list[Draw]) -> None:
    if left_out := max(draw.left_out for draw in draws):
        cause = "identical to a training image" if follows_the_papers(recipe) else SEEN_IN_TRAINING
        notify(f"Left out {left_out:,} of the test images, since each is {cause}", important=True)
    n_splits = len(draws[0].splits)
    if getattr(recipe, "count", n_splits) != n_splits:
        notify(f"Using {n_splits} folds")


@dataclass
class _Comparison:
    """The steps of `evaluate`. The images are read and grouped once, however many recipes for splits are tried."""

    methods: Any
    groups: Any = None
    seeds: int | None = None
    n_jobs: int | None = -1
    random_state: int = 0
    cache: str | os.PathLike[str] | bool | None = False
    scheduler: Any = None
    explain_mistakes: bool = False
    verbose: bool = False
    skip_bad: bool = False

    def __post_init__(self) -> None:
        self.running: dict[str, Any] = {"n_jobs": self.n_jobs, "cache": self.cache, "scheduler": self.scheduler}
        self.models = _as_models(self.methods, random_state=self.random_state, **self.running)
        self.ours = [model for model in self.models.values() if isinstance(model, ImageClassifier)]
        if self.ours:  # shared work runs with the workers and the cache of the first of our methods
            self.running = {name: getattr(self.ours[0], name) for name in self.running}

    def evaluations(self, images: Any, labels: Any, recipes: Sequence[Any]) -> list[Evaluation]:
        data = LabelledImages.of(images, as_labels(labels_of(images) if labels is None else labels), self.groups)
        recipes = [as_recipe(recipe, len(data.images)) for recipe in recipes]
        _refuse_early(recipes, data, self.random_state, self.seeds)
        with showing_progress(self.verbose), collecting() as notices:
            data, kept, grouping = self._read_and_group(data, recipes[0])
            drawn = [(recipe, self._draw(restricted(recipe, kept), data, grouping)) for recipe in recipes]
            results = [self._run(*each, data, grouping, each is drawn[-1]) for each in drawn]
        provenance_of(results[-1]).notices += notices
        return results

    def _read_and_group(self, data: LabelledImages, recipe: Recipe) -> tuple[LabelledImages, Array, Grouping]:
        """The usable images, their positions among all, and their groups."""
        with open_workers(self.running["n_jobs"], self.running["scheduler"] if self.ours else None) as workers:
            inspected, problems = _inspected(self.ours, data.images, workers)
            data, kept = data.usable(inspected, _among_those_used(problems, recipe), self.skip_bad)
            papers = follows_the_papers(recipe)
            names = label_names(data.labels)
            grouping = group_images(inspected.subset(kept), names, data.specimens, workers, near_copies=not papers)
        if not papers:
            notify(grouping.notice())
        return data, kept, grouping

    def _draw(self, recipe: Recipe, data: LabelledImages, grouping: Grouping) -> list[Draw]:
        with grouping.explaining_refusals():
            draws = draw_splits(recipe, data.labels, grouping.groups, self.random_state, self.seeds)
        _notify_of_draws(recipe, draws)
        if self.ours and len(draws[0].splits) == 1 and isinstance(data.images, InspectedImages):
            _warn_of_unlike_sides(data.images, *draws[0].splits[0])
        return draws

    def _run(
        self, recipe: Recipe, draws: list[Draw], data: LabelledImages, grouping: Grouping, last: bool
    ) -> Evaluation:
        protocol = describe_recipe(recipe, len(draws[0].splits)) | {
            "left_out": max(draw.left_out for draw in draws),
            "seed": int(self.random_state) if isinstance(self.random_state, Integral) else None,
            "seeds": self.seeds,
        }
        classes = as_targets(data.labels)[0]
        provenance = data.provenance(classes, None if follows_the_papers(recipe) else grouping, protocol)
        splits = [split for draw in draws for split in draw.splits]
        seed_of_trial = [number for number, draw in enumerate(draws, 1) for _ in draw.splits] if self.seeds else None
        outcomes = self._outcomes(draws, data, grouping)
        return tabulate(outcomes, splits, provenance, data.images, seed_of_trial, self.explain_mistakes and last)

    def _outcomes(
        self, draws: list[Draw], data: LabelledImages, grouping: Grouping
    ) -> Iterator[tuple[str, int, Outcome]]:
        trials = count(1)
        for draw in draws:
            splits = {next(trials): split for split in draw.splits}
            options = {"grouping": grouping, "seed": draw.seed, **self.running}
            yield from run_splits(self.models, data.images, data.labels, splits, draw.aside, **options)


def _refuse_early(recipes: Sequence[Recipe], data: LabelledImages, random_state: int, seeds: int | None) -> None:
    """Groups only make splits harder to draw, so what fails without them can be refused before any image is read."""
    for recipe in recipes:
        if not isinstance(recipe, Splitter):
            draw_splits(recipe, data.labels, None, random_state, seeds)


def _among_those_used(problems: dict[int, str], recipe: Recipe) -> dict[int, str]:
    if not isinstance(recipe, Given):
        return problems
    used = set(np.concatenate([side for split in recipe.splits for side in split]))
    return {row: problem for row, problem in problems.items() if row in used}


def _warn_of_unlike_sides(images: InspectedImages, train: Array, test: Array) -> None:
    """The sides of a given split may come from different sources, and so differ in range or size."""
    for difference in differences(images.subset(test), record_training_images(images.subset(train))):
        warn(difference)


def evaluate(
    methods: Any,
    images: Any,
    labels: Any = None,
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
    skip_bad: bool = False,
) -> Evaluation:
    """Train and test one method, or several on the same splits.

    Unless `seeds` is given, each split learns everything afresh from its training side. The images of one specimen,
    and the copies of one picture, are never on both sides of a split.

    Parameters
    ----------
    methods : str, estimator, list or dict
        A method is a preset's name or any scikit-learn classifier of images. Give one, a list, or a dict by name.
    images : sequence of paths or arrays, or pandas.DataFrame
        The images, or a table from `load_dataset`, which also gives their labels and groups.
    labels : array-like of shape (images,) or (images, classes)
        One label for each image or, for many labels, a matrix of 1, 0 and NaN (ignore).
    cv : int, splitter, list of (train, test), or a recipe from `choose_splits`
        A number of stratified folds, a scikit-learn splitter, or the positions of each split's images. In a given
        split, test images that belong with a training image are left out.
    groups : array-like of shape (images,) or int, optional
        The specimen that each image comes from. By default, folders inside the classes' folders are taken for
        specimens. A number chooses their level, counted from 1, and 0 says that there are no specimens.
        "identical" also says that there are no near copies, so that only identical images stay together.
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
    skip_bad : bool
        Whether to go on without the images that cannot be used. Positions in the result then count only the others.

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
    options = groups, seeds, n_jobs, random_state, cache, scheduler, explain_mistakes, verbose, skip_bad
    return _Comparison(methods, *options).evaluations(images, labels, [cv])[0]


def learning_curve(
    methods: Any,
    images: Any,
    labels: Any = None,
    *,
    train_per_class: Sequence[int],
    test_per_class: int | None = None,
    trials: int | None = None,
    **options: Any,
) -> Evaluation:
    """Evaluate with several numbers of training images, to see whether labelling more would help.

    Parameters
    ----------
    methods, images, labels
        As in `evaluate`.
    train_per_class : sequence of int
        The numbers of training images to draw from each class.
    test_per_class : int, optional
        Test on at most this many images of each class.
    trials : int, optional
        The number of draws for each number of training images; 3 by default.
    **options
        Those of `evaluate`, apart from `cv`.

    Returns
    -------
    Evaluation
        That of the largest number. Its `curve` holds every point, and its report draws them.

    Examples
    --------
    >>> import decompext as dx
    >>> data = dx.load_dataset("demo").query("label in ['brick', 'grass']")
    >>> result = dx.learning_curve(dx.ImageClassifier("llc", n_atoms=16), data, train_per_class=[2, 4], trials=1)
    >>> result.curve.train_per_class.tolist()
    [2, 4]
    """
    if not np.iterable(train_per_class) or not (sizes := sorted(set(train_per_class))):
        raise ValueError("train_per_class must list the numbers of training images, such as [5, 10, 20]")
    table = images if isinstance(images, pd.DataFrame) else pd.DataFrame()
    recipes = [
        choose_splits(table, train_per_class=size, test_per_class=test_per_class, trials=trials) for size in sizes
    ]
    results = _Comparison(methods, **options).evaluations(images, labels, recipes)
    provenance_of(results[-1]).curve = dict(zip(map(int, sizes), results, strict=True))
    return results[-1]
