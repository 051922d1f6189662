"""A benchmark's development set. Every search for settings stays inside one."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import rotate

import decompext as dx
from decompext._validation import Array
from decompext.data.splits import Split, fold_splits
from decompext.experiments.outcome import mean_accuracy
from decompext.experiments.runner import open_runner
from decompext.learning.labels import as_targets
from decompext.pipeline.architecture.channels import with_changes


def some_classes(table: pd.DataFrame, every: int) -> pd.DataFrame:
    """The rows of every so many of the classes, in the order of their names."""
    return table[table.label.isin(sorted(set(table.label))[::every])]


class Development:
    def __init__(self, benchmark: str, cache: Path | None = None, part: Callable[[Any], Any] | None = None) -> None:
        """`part` takes the set's table, and gives the rows to keep."""
        table = dx.load_benchmark(benchmark).query("development")
        table = part(table) if part else table
        self.benchmark = benchmark
        self.cache = cache
        self.paths = list(table.path)
        self.labels = table.label
        self.table = table
        self.targets = as_targets(table.label)[1]

    def grams(self, channels: Sequence[dx.Channel], learn_from: Array | None = None, **options: Any) -> list[Array]:
        """Each channel's Gram matrix. Dictionaries are learned from these images, or else from all of them.

        `options` are those of `ImageClassifier`.
        """
        learn_from = np.arange(len(self.paths)) if learn_from is None else learn_from
        with open_runner(self.paths, self.labels, learn_from, cache=self.cache) as runner:
            return runner.gram_matrices([runner.learn(dx.ImageClassifier(channels, **options))])[0]

    def accuracy(self, gram: Array, splits: Sequence[Split] | None = None) -> float:
        """In percent, by default over four folds."""
        return round(mean_accuracy([gram], self.targets, splits or fold_splits(self.labels, 4)), 2)


def add_channels(
    grams: Mapping[str, Array], measure: Callable[[list[Array]], dict[str, float]], start: list[str], least_gain: float
) -> pd.DataFrame:
    """Add the channel that most raises the mean of the measures, for as long as it gains enough. A row is one try."""
    chosen = list(start)
    rows: list[pd.DataFrame] = []
    best = float(np.mean(list(measure([grams[name] for name in chosen]).values()))) if chosen else 0.0
    while others := [name for name in grams if name not in chosen]:
        tried = pd.DataFrame([measure([grams[each] for each in (*chosen, name)]) for name in others], others)
        means = tried.mean(axis=1)
        added = means.idxmax() if means.max() >= best + least_gain else None
        rows.append(tried.assign(mean=means, round=len(rows) + 1, added=tried.index == added))
        if added is None:
            break
        chosen = [*chosen, added]
        best = means.max()
    return pd.concat(rows).rename_axis("channel").round(2)


def turned_square(image: Array, angle: float) -> Array:
    """The image turned by this many degrees, and cut down to the middle square that stays filled at any angle."""
    side = int(min(image.shape) / 2**0.5)
    turned = np.clip(rotate(image, angle, reshape=angle == 90), 0, 1)
    top, left = ((length - side) // 2 for length in turned.shape)
    return turned[top : top + side, left : left + side]


def quickly_learned(channels: Sequence[dx.Channel]) -> list[dx.Channel]:
    """The channels, with dictionaries learned from fewer samples so that a search can try more of them."""
    return with_changes(channels, {"n_samples": 30_000})
