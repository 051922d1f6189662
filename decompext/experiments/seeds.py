"""What one seed draws: the images that its dictionaries are learned from, and its splits.

A few images of each class are set aside. They train in every one of the seed's splits and are never tested on, so
dictionaries that are learned from them alone can serve all of those splits.
"""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._validation import Array
from ..data.splits import Split, fold_splits, per_class_splits

_ENOUGH_ASIDE = 150  # images in all; so many give more descriptors than a dictionary is learned from


class Draw(NamedTuple):
    aside: Array
    splits: list[Split]


@dataclass(frozen=True, eq=False)
class PerClass:
    """The papers' protocol, which each seed draws afresh. The arguments are those of `per_class_splits`."""

    train_per_class: int
    test_per_class: int | None = None
    trials: int = 3
    never_test: Array | None = None


def _set_aside(labels: Array, groups: Array, per_class: int, testable: Array, rng: np.random.Generator) -> Array:
    """So many images of each class, from as few groups as will give them. Those that cannot be tested on go first."""
    turn = rng.permutation(groups.max() + 1)[groups]
    order = np.lexsort((rng.random(len(labels)), turn, testable))
    return np.sort(order[pd.Series(order).groupby(labels[order]).cumcount() < per_class])


def aside_per_class(n_classes: int, affordable: int) -> int:
    """How many images of each class a seed sets aside, if it can spare `affordable` of them."""
    return max(1, min(affordable, math.ceil(_ENOUGH_ASIDE / n_classes)))


def draw_seed(labels: Array, cv: Any, groups: Array | None, seed: int, n_aside: int | None = None) -> Draw:
    """`cv` is a number of folds, a `PerClass` or a scikit-learn splitter. It divides the images that are not set aside.

    A group that gives a set-aside image is never tested on. Draws with the same seed and `n_aside` set the same
    images aside, so that several training sizes can share their dictionaries.
    """
    rng, sizes = np.random.default_rng([seed, 1]), pd.Series(labels).value_counts()
    units = np.arange(len(labels)) if groups is None else pd.factorize(groups)[0]
    testable, affordable = np.ones(len(labels), bool), sizes.min() // 5
    if isinstance(cv, PerClass):
        if cv.train_per_class < 2:
            raise ValueError("seeds set a training image of each class aside, so train on at least 2 a class")
        testable = testable if cv.never_test is None else ~np.asarray(cv.never_test, bool)
        affordable = cv.train_per_class // 2
    n_aside = n_aside or aside_per_class(len(sizes), affordable)
    aside = _set_aside(labels, units, n_aside, testable, rng)
    barred = np.isin(units, units[aside])

    # The rest are shuffled, so that even a splitter with a fixed random_state gives each seed its own splits.
    rest = rng.permutation(np.flatnonzero(~barred))
    if lost := sorted(set(labels) - set(labels[rest])):
        raise ValueError(f"class {str(lost[0])!r} has nothing left to test on, once seeds have set some of it aside")
    rest_groups, always = None if groups is None else groups[rest], np.flatnonzero(barred)
    try:
        if isinstance(cv, PerClass):
            always, never_test = aside, None if cv.never_test is None else ~testable[rest]
            pairs = per_class_splits(
                labels[rest],
                cv.train_per_class - n_aside,
                test_per_class=cv.test_per_class,
                trials=cv.trials,
                random_state=seed,
                groups=rest_groups,
                never_test=never_test,
            )
        elif isinstance(cv, Integral):
            pairs = fold_splits(labels[rest], int(cv), groups=rest_groups, random_state=seed)
        else:
            pairs = list(cv.split(rest, labels[rest], rest_groups))
    except ValueError as error:
        whole = "" if groups is None else ", with the rest of their groups"
        raise ValueError(f"once seeds have set aside {n_aside} of each class's images{whole}, {error}") from error
    return Draw(aside, [(np.union1d(always, rest[train]), np.sort(rest[test])) for train, test in pairs])
