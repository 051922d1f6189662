"""Dividing labelled images into training and test sides. A split is a pair of sorted index arrays."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._validation import Array, check_count
from .folders import first_few

Split = tuple[Array, Array]

SPLIT_NAMES = {"train": "train", "training": "train", "trainval": "train", "test": "test", "testing": "test"}

# Groups of unequal size, or that span classes, can make one draw fail where another succeeds.
_ATTEMPTS = 100


def per_class_splits(
    labels: ArrayLike,
    train_per_class: int,
    *,
    test_per_class: int | None = None,
    trials: int = 3,
    random_state: int = 0,
    groups: ArrayLike | None = None,
    never_test: ArrayLike | None = None,
) -> list[Split]:
    """The papers' protocol: train on so many images of each class, and test on the rest.

    `test_per_class` is an upper limit. Images marked in `never_test` may be trained on but are not tested
    on. A group that gives a training image gives no test image. Trial t does not depend on `trials`.
    """
    check_count(train_per_class, "train_per_class")
    check_count(trials, "trials")
    check_count(random_state, "random_state", 0)
    if test_per_class is not None:
        check_count(test_per_class, "test_per_class")
    classes, class_of = _encode_classes(labels)
    group_of = np.arange(len(class_of)) if groups is None else _encode_groups(groups, classes, class_of)
    testable = np.ones(len(class_of), bool)
    if never_test is not None:
        testable = ~_column(never_test, "never_test", len(class_of)).astype(bool)
    _check_class_sizes(classes, class_of, train_per_class + 1, f"to train on {train_per_class} and test on 1")
    if (untestable := _counts(class_of[testable], classes) == 0).any():
        raise ValueError(f"no image may be tested on in class {_names(classes[untestable])}")

    reserved = np.ones(len(classes), int)
    if never_test is not None and groups is None and test_per_class is not None:
        # Otherwise training would use up the few images of a small class that may be tested on.
        reserved = np.minimum(test_per_class, _counts(class_of, classes) - train_per_class)

    splits = []
    for trial in range(trials):
        rng = np.random.default_rng([random_state, trial])
        for _ in range(_ATTEMPTS):
            train = _draw_training_side(class_of, group_of, testable, train_per_class, reserved, rng)
            short = _counts(class_of[train], classes) < train_per_class
            if not short.any():
                break
        else:
            raise ValueError(
                f"class {_names(classes[short])} cannot give {train_per_class} training images "
                "and keep a whole group for testing; train on fewer"
            )
        test = np.flatnonzero(testable & ~np.isin(group_of, group_of[train]))
        if test_per_class is not None:
            test = _first_of_each_class(rng.permutation(test), class_of, test_per_class)
        splits.append((np.sort(train), np.sort(test)))
    return splits


def _draw_training_side(
    class_of: Array, group_of: Array, testable: Array, per_class: int, reserved: Array, rng: np.random.Generator
) -> Array:
    """Take groups in a random order, after setting aside `reserved[k]` images of class k to be tested on."""
    order = _shuffled_by_group(group_of, rng)
    order = order[testable[order]]
    set_aside = group_of[_first_of_each_class(order, class_of, reserved[class_of[order]])]
    # A fresh order: in the first one, the images that may not be tested on now come early.
    order = _shuffled_by_group(group_of, rng)
    return _first_of_each_class(order[~np.isin(group_of[order], set_aside)], class_of, per_class)


def _shuffled_by_group(group_of: Array, rng: np.random.Generator) -> Array:
    turn = rng.permutation(group_of.max() + 1)[group_of]
    return np.lexsort((rng.random(len(turn)), turn))


def fold_splits(
    labels: ArrayLike, folds: int, *, groups: ArrayLike | None = None, random_state: int = 0
) -> list[Split]:
    """Stratified folds that keep groups together. Every class is in every training side."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    check_count(folds, "folds", 2)
    check_count(random_state, "random_state", 0)
    classes, class_of = _encode_classes(labels)
    _check_class_sizes(classes, class_of, folds, f"for {folds} folds")
    if groups is None:
        return list(StratifiedKFold(folds, shuffle=True, random_state=random_state).split(class_of, class_of))

    group_of = _encode_groups(groups, classes, class_of)
    n_groups = group_of.max() + 1
    if n_groups < folds:
        raise ValueError(f"{folds} folds need at least {folds} groups, and there are {n_groups}")
    # Renumbering the groups shuffles them; the splitter's own shuffle loses the strata in some versions.
    shuffled = np.random.default_rng(random_state).permutation(n_groups)[group_of]
    splits = list(StratifiedGroupKFold(folds).split(class_of, class_of, shuffled))
    for train, test in splits:
        if (absent := _counts(class_of[train], classes) == 0).any():
            raise ValueError(
                f"all the groups of class {_names(classes[absent])} fall in one fold, which leaves none "
                "to train on; use another number of folds, or add groups"
            )
        if len(test) == 0:
            raise ValueError(f"the {n_groups} groups do not fill {folds} stratified folds; use fewer folds")
    return splits


def fixed_split(split_column: ArrayLike) -> list[Split]:
    """The one split that a column of "train" and "test" states."""
    values = [str(value) for value in _column(split_column, "split")]
    sides = np.array([SPLIT_NAMES.get(value.strip().lower(), "") for value in values])
    for value, side in zip(values, sides, strict=True):
        if not side:
            raise ValueError(f"the split must be train or test, not {value!r}")
    for side in ("train", "test"):
        if side not in sides:
            raise ValueError(f"the split column marks no image as {side}")
    return [(np.flatnonzero(sides == "train"), np.flatnonzero(sides == "test"))]


def stratified_subset(labels: ArrayLike, size: int, random_state: int = 0) -> Array:
    """At most `size` sorted indices, in the classes' proportions, but two of each class if size allows."""
    check_count(size, "size")
    check_count(random_state, "random_state", 0)
    _, class_of = _encode(labels, "labels")
    order = np.random.default_rng(random_state).permutation(len(class_of))
    place = _place_in_class(class_of[order])
    share_of_class = (place + 0.5) / np.bincount(class_of)[class_of[order]]
    priority = np.where(place < 2, place - 2, share_of_class)
    return np.sort(order[np.argsort(priority, kind="stable")[:size]])


def _column(values: ArrayLike, name: str, length: int | None = None) -> Array:
    column = np.asarray(values, dtype=object)
    if column.ndim != 1 or column.size == 0:
        raise ValueError(f"{name} must hold one value for each image, not shape {column.shape}")
    if length is not None and len(column) != length:
        raise ValueError(f"{name} has {len(column)} values, but there are {length} labels")
    return column


def _encode(values: ArrayLike, name: str, length: int | None = None) -> tuple[Array, Array]:
    """The distinct values and each one's number, in order of appearance: renaming changes no split."""
    numbers, distinct = pd.factorize(_column(values, name, length))
    if numbers.min() < 0:
        raise ValueError(f"{name} has a missing value at position {numbers.argmin()}")
    return distinct, numbers


def _encode_classes(labels: ArrayLike) -> tuple[Array, Array]:
    classes, class_of = _encode(labels, "labels")
    if len(classes) == 1:
        raise ValueError(f"there is only one class, {_names(classes)}; at least two are needed")
    return classes, class_of


def _encode_groups(groups: ArrayLike, classes: Array, class_of: Array) -> Array:
    _, group_of = _encode(groups, "groups", len(class_of))
    alone = pd.Series(group_of).groupby(class_of).nunique().to_numpy() < 2
    if alone.any():
        raise ValueError(
            f"class {_names(classes[alone])} has a single group, which cannot be both trained and tested on"
        )
    return group_of


def _check_class_sizes(classes: Array, class_of: Array, needed: int, purpose: str) -> None:
    sizes = _counts(class_of, classes)
    small = [f"{str(classes[k])!r} has {sizes[k]}" for k in np.argsort(sizes) if sizes[k] < needed]
    if small:
        raise ValueError(f"each class needs {needed} images {purpose}, but {first_few(small, 5)}")


def _counts(class_of: Array, classes: Array) -> Array:
    return np.bincount(class_of, minlength=len(classes))


def _names(classes: Array) -> str:
    return first_few([repr(str(name)) for name in classes], 5)


def _place_in_class(class_of: Array) -> Array:
    return pd.Series(class_of).groupby(class_of).cumcount().to_numpy()


def _first_of_each_class(indices: Array, class_of: Array, count: int | Array) -> Array:
    return indices[_place_in_class(class_of[indices]) < count]
