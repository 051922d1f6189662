"""From what `evaluate` is given as `cv` to splits, and the warnings that those splits deserve."""

from collections.abc import Sequence
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold

from .._validation import Array, check_count
from ..data.folders import first_few
from ..data.splits import Split, fold_splits
from ..learning.labels import is_multilabel
from ..pipeline.checking import CheckedImages
from ..pipeline.familiarity import differences, record_training_images
from .seeds import Draw, PerClass, draw_seed


def as_splits(cv: Any, labels: Any, groups: Any, random_state: int) -> list[Split]:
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


def check_trained_on(splits: list[Split], classes: Array, targets: Array) -> list[Split]:
    for train, test in splits:
        if len(unseen := classes[(targets[test] == 1).any(axis=0) & ~(targets[train] == 1).any(axis=0)]):
            raise ValueError(f"class {str(unseen[0])!r} is tested on but has no training image")
    return splits


def leak_warnings(splits: list[Split], keys: Array, names: Sequence[Any], what: str) -> list[str]:
    leaked = {str(names[i]) for train, test in splits for i in test[pd.Series(keys[test]).isin(keys[train])]}
    return [f"{what} on both sides of a split: {first_few(sorted(leaked))}"] if leaked else []


def unlike_sides(images: Sequence[Any], train: Array, test: Array) -> list[str]:
    """The sides of a given split may come from different sources, and so differ in range or size."""
    if not isinstance(images, CheckedImages):
        return []
    return differences(images.subset(test), record_training_images(images.subset(train)))


def draw_seeds(cv: Any, labels: Any, groups: Any, random_state: int, count: int) -> dict[int, Draw]:
    """By each seed's own random state. Splits that are given stay as they are, and only the dictionaries vary."""
    check_count(count, "seeds", 2)
    check_count(random_state, "random_state", 0)
    if is_multilabel(labels):
        raise ValueError("seeds need one label for each image")
    states = [int(state) for state in np.random.SeedSequence(random_state).generate_state(count)]
    if is_drawn(cv):
        return {state: draw_seed(labels.to_numpy(), cv, groups, state) for state in states}
    splits = as_splits(cv, labels, groups, random_state)
    aside = reduce(np.intersect1d, (train for train, _ in splits))
    if labels.iloc[aside].nunique() < labels.nunique():
        raise ValueError(
            "with seeds, fixed splits must all train on some of the same images of each class: "
            "give a number of folds, or a splitter that shuffles"
        )
    return dict.fromkeys(states, Draw(aside, splits))


def is_drawn(cv: Any) -> bool:
    """Whether the splits are random. A splitter that does not shuffle, as for time series, gives fixed ones."""
    return isinstance(cv, Integral | PerClass) or bool(getattr(cv, "shuffle", hasattr(cv, "random_state")))


def without_copies(split: Split, contents: Array) -> Split:
    """The split, less the test images that are identical to a training image, unless that would leave none."""
    train, test = split
    fresh = test[~pd.Series(contents[test]).isin(contents[train])]
    return train, fresh if len(fresh) else test
