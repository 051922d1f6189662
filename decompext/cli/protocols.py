"""From `evaluate`'s options to its splits."""

import logging
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def _per_class(table: "pd.DataFrame", train: int | None, test: int | None, folds: int | None) -> tuple[Any, Any]:
    """How many images a class to train and to test on. A benchmark's protocol supplies what was not asked for."""
    from ..data.benchmarks import BENCHMARKS

    if not (train or folds) and (benchmark := BENCHMARKS.get(table.attrs.get("benchmark", ""))):
        return benchmark.train_per_class, test or benchmark.test_per_class
    return train, test


def describe_splits(
    table: "pd.DataFrame", train: int | None, test: int | None, folds: int | None, n_splits: int
) -> dict[str, Any]:
    """What `choose_splits` chose, for the record. `n_splits` is the number that one seed has."""
    train, test = _per_class(table, train, test, folds)
    if train:
        return {"kind": "per_class", "train_per_class": train, "test_per_class": test}
    return {"kind": "given"} if "split" in table and not folds else {"kind": "folds", "folds": n_splits}


def choose_splits(
    table: "pd.DataFrame",
    train: int | None,
    test: int | None,
    trials: int | None,
    folds: int | None,
    seed: int,
    by_seeds: bool = False,
) -> Any:
    """As asked; otherwise the data's own split, a benchmark's protocol, or up to five folds.

    With `by_seeds` it gives the recipe in place of the splits, since each seed draws its own.
    """
    from ..data.splits import fixed_split, fold_splits, per_class_splits
    from ..experiments.seeds import PerClass

    log, groups = logging.getLogger("decompext"), table.get("group")
    if folds and (train or test or trials):
        raise ValueError("--folds cannot go with --train-per-class, --test-per-class or --trials")
    train, test = _per_class(table, train, test, folds)
    if not train and (test or trials):
        raise ValueError("--test-per-class and --trials go with --train-per-class")
    if "split" in table:
        if not (train or folds):
            return fixed_split(table["split"])
        log.warning(
            "The data's own split is set aside, since %s was given",
            "--folds" if folds else "--train-per-class",
        )
    if "label" not in table:
        if train:
            raise ValueError("--train-per-class needs one label for each image")
        return folds or 5
    if train and by_seeds:
        return PerClass(train, test, trials or 3, table["development"].to_numpy() if "development" in table else None)
    if train:
        return per_class_splits(
            table["label"],
            train,
            test_per_class=test,
            trials=trials or 3,
            random_state=seed,
            groups=groups,
            never_test=table.get("development"),
        )
    if "development" in table and table["development"].any():
        log.warning("Folds also test on the development images, on which the presets' settings were chosen")
    if not folds:
        sizes = table["label"].value_counts() if groups is None else groups.groupby(table["label"]).nunique()
        folds = int(max(2, min(5, sizes.min() - by_seeds)))
    return folds if by_seeds else fold_splits(table["label"], folds, groups=groups, random_state=seed)


def splits_without_leaks(table: "pd.DataFrame", contents: list[str], *protocol: Any) -> Any:
    """`choose_splits`, but drawn splits keep identical images on one side. `contents` has a key for each image."""
    import numpy as np

    from ..data.copies import groups_with_identical

    splits, (train, _, _, folds, _) = choose_splits(table, *protocol), protocol
    if "label" not in table or ("split" in table and not (train or folds)):
        return splits  # a given split stands, and `evaluate` itself draws the folds for many labels
    if (together := groups_with_identical(contents, table.get("group"))) is None:
        return splits
    if "benchmark" in table.attrs and not folds:
        # The published protocol's training draws stay as they are, and copies of their images are not tested on.
        keys = np.array(contents)
        return [(trained, tested[~np.isin(keys[tested], keys[trained])]) for trained, tested in splits]
    try:
        return choose_splits(table.assign(group=together), *protocol)
    except ValueError:  # too few distinct images for such splits; `evaluate` then warns of those on both sides
        return splits
