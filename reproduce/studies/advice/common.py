"""What the studies of this folder share."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

import decompext as dx
from decompext.data.splits import per_class_splits

from ...harness.lab import Lab
from ...harness.predictions import joined
from ...harness.studies import Method, Protocol, Study


def method(name: str) -> Method:
    """From a name such as "texture + scales"."""
    preset, _, augment = name.partition(" + ")
    return Method(preset, augment=augment or None)


def classifier(name: str, cache: Path) -> dx.ImageClassifier:
    return method(name).classifier("paper").set_params(cache=cache, verbose=True)


def over_two_seeds(benchmark: str, methods: Mapping[str, Method], protocol: Protocol, cache: Path) -> pd.DataFrame:
    """Scores as `evaluate --seeds 2` gives them."""
    study = Study("fang2014", benchmark, methods, curve=True, reduced=protocol)
    return joined([Lab("reduced", cache).run_seed(study, seed) for seed in (1, 2)]).scores()


def one_split(benchmark: str, train_per_class: int, test_per_class: int, seed: int = 1) -> list[pd.DataFrame]:
    table = dx.load_benchmark(benchmark)
    options = {"test_per_class": test_per_class, "trials": 1, "random_state": seed}
    (split,) = per_class_splits(table.label, train_per_class, never_test=table.development, **options)
    return [table.iloc[side] for side in split]
