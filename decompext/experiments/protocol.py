"""Every rule about which images a trial trains on, and which it tests on.

A *recipe* says what splits are wanted. `draw_splits` follows it in such a way that no group of images is on both sides
of a split, and that no class goes untested:

- Splits that are drawn at random are drawn from whole groups.
- A split that is given stays as it is, but its test images that belong with a training image are left out.
- The benchmarks keep the papers' protocol, so that our figures can be compared with published ones. It draws single
  images, and leaves out the test images that are identical to a training image.

With *seeds*, the whole draw is repeated. Each seed first sets a few images of each class aside. They train in all of
its splits and are never tested on, so dictionaries that are learned from them alone can serve all of those splits.
"""

import logging
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from .._messages import advice
from .._validation import Array, check_count
from ..data.benchmarks import BENCHMARKS
from ..data.splits import Split, fixed_split, fold_splits, many_label_folds, per_class_splits
from ..learning.labels import as_targets, is_multilabel

_ENOUGH_ASIDE = 150  # images in all; so many give more descriptors than a dictionary is learned from
_MOST_FOLDS = 5
SEEN_IN_TRAINING = "a training image, a copy of one, or from the same specimen as one"


@dataclass(frozen=True, eq=False)
class Folds:
    """Cross-validation. With no count, there are five folds, or as many as the smallest class can fill."""

    count: int | None = None
    never_test: Array | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class PerClass:
    """So many training images from each class. The first four fields are the arguments of `per_class_splits`."""

    train_per_class: int
    test_per_class: int | None = None
    trials: int = 3
    never_test: Array | None = field(default=None, repr=False)
    papers: bool = False  # whether to follow the papers' protocol, which knows no groups


@dataclass(frozen=True, eq=False)
class Splitter:
    """A scikit-learn splitter."""

    splitter: Any


@dataclass(frozen=True, eq=False)
class Given:
    splits: list[Split] = field(repr=False)


Recipe = Folds | PerClass | Splitter | Given


class Draw(NamedTuple):
    """The splits of one seed, or of a run without seeds."""

    seed: int
    aside: Array | None  # the images that shared dictionaries are learned from; None if each split learns its own
    splits: list[Split]
    left_out: int = 0  # how many test images were dropped, because they belong with a training image


def choose_splits(
    data: pd.DataFrame,
    *,
    train_per_class: int | None = None,
    test_per_class: int | None = None,
    trials: int | None = None,
    folds: int | None = None,
) -> Recipe:
    """Choose how to divide a data set, as ``decompext evaluate`` does.

    Unless the arguments say otherwise, it is the data's own split, or a benchmark's published protocol, or else up to
    five folds. A benchmark's development images are never tested on.

    Parameters
    ----------
    data : pandas.DataFrame
        A table from `load_dataset` or `load_benchmark`.
    train_per_class : int, optional
        Draw this many training images from each class, and test on the rest.
    test_per_class : int, optional
        Test on at most this many images of each class.
    trials : int, optional
        The number of such draws; 3 by default.
    folds : int, optional
        The number of stratified folds.

    Returns
    -------
    object
        A recipe to give to `evaluate` as its `cv`. The splits are drawn there, once the images' groups are known.

    Examples
    --------
    >>> import decompext as dx
    >>> dx.choose_splits(dx.load_dataset("demo"), folds=3)
    Folds(count=3)
    """
    benchmark = BENCHMARKS.get(data.attrs.get("benchmark", ""))
    never_test = data["development"].to_numpy(bool) if "development" in data else None
    if folds is not None and (train_per_class, test_per_class, trials) != (None, None, None):
        raise ValueError("a number of folds cannot go with a number of images per class, or of trials")
    if folds is None and train_per_class is None and benchmark:
        train_per_class = benchmark.train_per_class
        test_per_class = benchmark.test_per_class if test_per_class is None else test_per_class
    if train_per_class is None and (test_per_class, trials) != (None, None):
        raise ValueError(
            "a number of test images or of trials goes with one of training images"
            + advice(", such as", train_per_class=10)
        )
    if "split" in data:
        if folds is None and train_per_class is None:
            return Given(fixed_split(data["split"]))
        logging.getLogger("decompext").info("The data's own split is not used, since other splits were asked for")
    if train_per_class is None:
        return Folds(folds, never_test)
    return PerClass(train_per_class, test_per_class, 3 if trials is None else trials, never_test, bool(benchmark))


def as_recipe(cv: Any, n_images: int) -> Recipe:
    if isinstance(cv, Recipe):
        return cv
    if isinstance(cv, Integral):
        return Folds(int(cv))
    if hasattr(cv, "get_n_splits"):
        return Splitter(cv)
    return Given(_checked_pairs(cv, n_images))


def _checked_pairs(pairs: Any, n_images: int) -> list[Split]:
    everything = np.arange(n_images)
    try:
        splits = [(everything[np.asarray(train)], everything[np.asarray(test)]) for train, test in pairs]
    except (IndexError, TypeError) as error:
        raise ValueError("cv must be a number of folds, a splitter, or (train, test) pairs of indices") from error
    if not splits or not all(len(side) for split in splits for side in split):
        raise ValueError("cv must give at least one split, with images on both sides")
    return splits


def restricted(recipe: Recipe, kept: Array) -> Recipe:
    """The recipe for only these images, numbered afresh."""
    if isinstance(recipe, Given):
        pairs = [[kept.searchsorted(side[np.isin(side, kept)]) for side in split] for split in recipe.splits]
        return Given(_checked_pairs(pairs, len(kept)))
    if isinstance(recipe, Splitter) or recipe.never_test is None:
        return recipe
    return replace(recipe, never_test=recipe.never_test[kept])


def follows_the_papers(recipe: Recipe) -> bool:
    return isinstance(recipe, PerClass) and recipe.papers


def _is_random(recipe: Recipe) -> bool:
    """A splitter that does not shuffle, as for time series, gives fixed splits."""
    if isinstance(recipe, Splitter):
        return bool(getattr(recipe.splitter, "shuffle", hasattr(recipe.splitter, "random_state")))
    return not isinstance(recipe, Given)


def draw_splits(
    recipe: Recipe, labels: pd.Series | pd.DataFrame, groups: Array | None, random_state: int, seeds: int | None
) -> list[Draw]:
    """One draw for each seed, or a single draw if `seeds` is None."""
    drawn_from = None if follows_the_papers(recipe) else groups
    if seeds is None:
        draws = [Draw(random_state, None, _splits(recipe, labels, drawn_from, random_state))]
    else:
        draws = _seeded_draws(recipe, labels, drawn_from, random_state, seeds)
    classes, targets = as_targets(labels)
    for draw in draws:
        _check_trained_on(draw.splits, classes, targets)
        tested = (targets[np.concatenate([test for _, test in draw.splits])] == 1).any(axis=0)
        if _is_random(recipe) and not tested.all():
            raise ValueError(f"no split tests class {str(classes[tested.argmin()])!r}: use stratified splits")
    return draws if groups is None else [_without_leaks(draw, groups, classes, targets) for draw in draws]


def _splits(recipe: Recipe, labels: Any, groups: Array | None, seed: int) -> list[Split]:
    if isinstance(recipe, Given):
        return recipe.splits
    if isinstance(recipe, Splitter):
        return _from_splitter(recipe, labels, groups)
    if isinstance(recipe, Folds):
        return _folds(recipe, labels, groups, seed)
    if is_multilabel(labels):
        raise ValueError("a number of training images per class needs one label for each image")
    return per_class_splits(
        labels,
        recipe.train_per_class,
        test_per_class=recipe.test_per_class,
        trials=recipe.trials,
        random_state=seed,
        groups=groups,
        never_test=recipe.never_test,
    )


def _folds(recipe: Folds, labels: Any, groups: Array | None, seed: int) -> list[Split]:
    units = np.arange(len(labels)) if groups is None else groups
    if recipe.count is not None:
        check_count(recipe.count, "folds", 2)
        count = recipe.count if groups is None else min(recipe.count, len(set(groups)))
    elif is_multilabel(labels):
        count = min(_MOST_FOLDS, len(set(units)))
    else:
        count = min(_MOST_FOLDS, pd.Series(units).groupby(np.asarray(labels)).nunique().min())
    if is_multilabel(labels):
        splits = many_label_folds(*as_targets(labels), max(count, 2), groups, seed)
    else:
        splits = fold_splits(labels, max(count, 2), groups=groups, random_state=seed)
    if recipe.never_test is None:
        return splits
    return _checked_pairs([(train, test[~recipe.never_test[test]]) for train, test in splits], len(labels))


def _from_splitter(recipe: Splitter, labels: Any, groups: Array | None) -> list[Split]:
    def ask(rows: Array) -> list[Split]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            own_groups = None if groups is None else groups[rows]
            return _checked_pairs(recipe.splitter.split(rows, np.asarray(labels)[rows], own_groups), len(rows))

    splits = ask(np.arange(len(labels)))
    if (
        groups is None
        or not _divides_any_images(recipe)
        or all(len(untainted(each, groups)) == len(each[1]) for each in splits)
    ):
        return splits
    # This splitter knows nothing of groups. So it divides one image of each, and the others follow that one.
    _, first, number = np.unique(groups, return_index=True, return_inverse=True)
    return [
        (np.flatnonzero(np.isin(number, train)), np.flatnonzero(np.isin(number, test))) for train, test in ask(first)
    ]


def _divides_any_images(recipe: Splitter) -> bool:
    """Whether the splitter can divide any number of images, and so does not give positions that were fixed before."""
    from_library = type(recipe.splitter).__module__.startswith("sklearn.")
    return _is_random(recipe) or (from_library and not isinstance(recipe.splitter, PredefinedSplit))


def untainted(split: Split, groups: Array) -> Array:
    """The split's test images, less those whose group also gives a training image."""
    train, test = split
    return test[~pd.Series(groups[test]).isin(groups[train]).to_numpy()]


def _without_leaks(draw: Draw, groups: Array, classes: Array, targets: Array) -> Draw:
    splits = [(split[0], untainted(split, groups)) for split in draw.splits]
    check_something_is_left([test for _, test in draw.splits], [test for _, test in splits], classes, targets)
    dropped = [np.setdiff1d(before[1], after[1]) for before, after in zip(draw.splits, splits, strict=True)]
    return draw._replace(
        splits=[each for each in splits if len(each[1])], left_out=len(np.unique(np.concatenate(dropped)))
    )


def check_something_is_left(before: Sequence[Array], after: Sequence[Array], classes: Array, targets: Array) -> None:
    """Refuse test sides that were emptied, or lost a whole class, when the images seen in training were left out."""
    if not any(map(len, after)):
        raise ValueError(f"nothing is left to test on, since every test image is {SEEN_IN_TRAINING}")
    had, has = ((targets[np.concatenate(tests)] == 1).any(axis=0) for tests in (before, after))
    if len(lost := classes[had & ~has]):
        raise ValueError(
            f"class {str(lost[0])!r} cannot be tested, since each of its test images is {SEEN_IN_TRAINING}"
        )


def _check_trained_on(splits: list[Split], classes: Array, targets: Array) -> None:
    for train, test in splits:
        if len(unseen := classes[(targets[test] == 1).any(axis=0) & ~(targets[train] == 1).any(axis=0)]):
            raise ValueError(f"class {str(unseen[0])!r} is tested on but has no training image")


def _seeded_draws(recipe: Recipe, labels: Any, groups: Array | None, random_state: int, count: int) -> list[Draw]:
    check_count(count, "seeds", 2)
    check_count(random_state, "random_state", 0)
    if is_multilabel(labels):
        raise ValueError("seeds need one label for each image")
    states = [int(state) for state in np.random.SeedSequence(random_state).generate_state(count)]
    if _is_random(recipe):
        return [draw_seed(recipe, labels.to_numpy(), groups, state) for state in states]
    # Fixed splits stay as they are, and only the dictionaries vary.
    splits = _splits(recipe, labels, groups, random_state)
    aside = reduce(np.intersect1d, (train for train, _ in splits))
    if labels.iloc[aside].nunique() < labels.nunique():
        raise ValueError(
            "with seeds, fixed splits must all train on some of the same images of each class: "
            "give a number of folds, or a splitter that shuffles"
        )
    return [Draw(state, aside, splits) for state in states]


def aside_per_class(n_classes: int, affordable: int) -> int:
    """How many images of each class a seed sets aside, if it can spare `affordable` of them."""
    return max(1, min(affordable, math.ceil(_ENOUGH_ASIDE / n_classes)))


def draw_seed(recipe: Recipe, labels: Array, groups: Array | None, seed: int, n_aside: int | None = None) -> Draw:
    """Set images aside, and divide the others by the recipe. A group that gives a set-aside image is never tested on.

    Draws with the same seed and `n_aside` set the same images aside, so several training sizes can share dictionaries.
    """
    rng = np.random.default_rng([seed, 1])
    units = np.arange(len(labels)) if groups is None else pd.factorize(groups)[0]
    never_test = getattr(recipe, "never_test", None)
    testable = np.ones(len(labels), bool) if never_test is None else ~never_test
    n_aside = n_aside or _affordable_aside(recipe, labels)
    aside = _set_aside(labels, units, n_aside, testable, rng)
    barred = np.isin(units, units[aside])

    # The rest are shuffled, so that even a splitter with a fixed random_state gives each seed its own splits.
    rest = rng.permutation(np.flatnonzero(~barred))
    if lost := sorted(set(labels) - set(labels[rest])):
        raise ValueError(f"class {str(lost[0])!r} has nothing left to test on, once seeds have set some of it aside")
    always = np.flatnonzero(barred)
    for_rest = restricted(recipe, rest)
    if isinstance(for_rest, PerClass):
        always = aside
        for_rest = replace(for_rest, train_per_class=for_rest.train_per_class - n_aside)
    try:
        pairs = _splits(for_rest, labels[rest], None if groups is None else groups[rest], seed)
    except ValueError as error:
        whole = "" if groups is None else ", with the rest of their groups"
        raise ValueError(f"once seeds have set aside {n_aside} of each class's images{whole}, {error}") from error
    return Draw(seed, aside, [(np.union1d(always, rest[train]), np.sort(rest[test])) for train, test in pairs])


def _affordable_aside(recipe: Recipe, labels: Array) -> int:
    sizes = pd.Series(labels).value_counts()
    if not isinstance(recipe, PerClass):
        return aside_per_class(len(sizes), sizes.min() // 5)
    if recipe.train_per_class < 2:
        raise ValueError("seeds set a training image of each class aside, so train on at least 2 per class")
    return aside_per_class(len(sizes), recipe.train_per_class // 2)


def _set_aside(labels: Array, groups: Array, per_class: int, testable: Array, rng: np.random.Generator) -> Array:
    """So many images of each class, from as few groups as will give them. Those that cannot be tested on go first."""
    turn = rng.permutation(groups.max() + 1)[groups]
    order = np.lexsort((rng.random(len(labels)), turn, testable))
    return np.sort(order[pd.Series(order).groupby(labels[order]).cumcount() < per_class])
