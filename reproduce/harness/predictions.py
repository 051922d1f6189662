"""What each method answered for each test image. Every score, interval and verdict is computed from this.

One seed of a study is one .npz file, which `numpy.load` opens, beside a .json that says how it was made.
Images are in the order of `load_benchmark`.

- `classes` (classes,), `methods` (methods,), and `splits` (splits, 3): each split's seed, training size and number.
- `labels` (images,): each image's class, as a position in `classes`.
- `sides` (splits, images): 1 for a training image, 2 for a test image, and 0 for neither.
- `mistakes` (methods, splits, images): 0 unless a test image was misclassified, and then 1 + the class that it got.

Where an image has many labels, `targets` (images, classes) and `scores` (methods, splits, images, classes) take the
places of `labels` and `mistakes`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decompext._validation import Array
from decompext.data.splits import Split
from decompext.experiments import statistics
from decompext.experiments.outcome import Outcome
from decompext.learning.metrics import Difference
from decompext.reporting.tables import write_text
from decompext.store.atomic import atomic_file

from .studies import TIERS, Study, Tier

_TRAIN, _TEST = 1, 2
NO_INTERVAL = Difference(np.nan, np.nan, np.nan, np.nan)


class Key(NamedTuple):
    """Which split."""

    seed: int
    size: int  # training images per class
    trial: int


@dataclass(frozen=True, eq=False)
class Predictions:
    classes: Array
    targets: Array  # (images, classes) of 1, 0 and NaN
    splits: Mapping[Key, Split]
    # By method and split: each test image's class or, where an image has many labels, its score for each class.
    answers: Mapping[str, Mapping[Key, Array]]

    @cached_property
    def labels(self) -> Array:
        return self.targets.argmax(axis=1)

    @property
    def multilabel(self) -> bool:
        return any(answer.ndim == 2 for own in self.answers.values() for answer in own.values())

    def class_scores(self, method: str, key: Key) -> Array:
        """Each class's accuracy in percent or, for many labels, its average precision."""
        test = self.splits[key][1]
        answer = self.answers[method][key]
        if answer.ndim == 2:
            return Outcome.of_scores(test, answer).class_scores(self.targets, multilabel=True)
        truth = self.labels[test]
        n_classes = len(self.classes)
        return 100 * np.bincount(truth, answer == truth, n_classes) / np.bincount(truth, minlength=n_classes)

    def scores(self, by_class: bool = False) -> pd.DataFrame:
        """A row for each method and split, with the mean over the classes or with a row for each class."""
        rows = []
        for method, own in self.answers.items():
            for key in own:
                row = (method, key.size, key.seed, key.trial, *map(len, self.splits[key]))
                scores = self.class_scores(method, key)
                named = zip(self.classes, scores, strict=True) if by_class else [("", scores.mean())]
                rows += [(*row, *each) for each in named]
        columns = ["method", "train_per_class", "seed", "trial", "n_train", "n_test", "label", "score"]
        return pd.DataFrame(rows, columns=columns).drop(columns=[] if by_class else "label")

    def shared_splits(self, *methods: str) -> list[Key]:
        """The splits on which all of these methods were tested."""
        return [key for key in self.splits if all(key in self.answers.get(method, ()) for method in methods)]

    def gain(self, better: str, worse: str, keys: list[Key], classes: Array | None = None) -> statistics.Gain:
        """On these splits, with both intervals. `classes`, if given, are the positions of the only ones that count."""
        if self.multilabel:  # average precision is no mean over images, so there is no interval for new images
            return statistics.Gain(self.by_seeds(keys, {better: 1, worse: -1}), NO_INTERVAL)
        differences = np.full((len(keys), len(self.labels)), np.nan)
        for row, key in zip(differences, keys, strict=True):
            test = self.splits[key][1]
            first, second = (self.answers[method][key] == self.labels[test] for method in (better, worse))
            row[test] = first.astype(int) - second
        if classes is not None:
            differences[:, ~np.isin(self.labels, classes)] = np.nan
        return statistics.paired_gain(differences, np.array([key.seed for key in keys]), self.labels)

    def by_seeds(self, keys: list[Key], signs: Mapping[str, int]) -> Difference:
        """The interval over seeds for a signed sum of methods' scores: one method's own, or two methods' difference."""
        sums = [sum(sign * self.class_scores(method, key).mean() for method, sign in signs.items()) for key in keys]
        return statistics.seed_interval(pd.Series(sums).groupby([key.seed for key in keys]).mean().to_numpy())

    def save(self, path: Path) -> None:
        sides = np.zeros((len(self.splits), len(self.targets)), np.uint8)
        for row, (train, test) in zip(sides, self.splits.values(), strict=True):
            row[train], row[test] = _TRAIN, _TEST
        shape = (len(self.answers), *sides.shape)
        answers: Array = np.zeros((*shape, len(self.classes)), "f") if self.multilabel else np.zeros(shape, np.uint16)
        for of_method, own in zip(answers, self.answers.values(), strict=True):
            for row, (key, (_, test)) in zip(of_method, self.splits.items(), strict=True):
                row[test] = own[key] if self.multilabel else np.where(own[key] == self.labels[test], 0, own[key] + 1)
        arrays: dict[str, Any] = {"classes": self.classes, "methods": list(self.answers), "splits": list(self.splits)}
        if self.multilabel:
            arrays |= {"sides": sides, "targets": self.targets, "scores": answers}
        else:
            arrays |= {"sides": sides, "labels": self.labels.astype(np.uint16), "mistakes": answers}
        with atomic_file(path) as file:
            np.savez_compressed(file, **arrays)


def load_predictions(path: Path) -> Predictions:
    with np.load(path) as file:
        stored = dict(file)
    splits = {
        Key(*key): (np.flatnonzero(row == _TRAIN), np.flatnonzero(row == _TEST))
        for key, row in zip(stored["splits"].tolist(), stored["sides"], strict=True)
    }
    if "scores" in stored:
        targets, answers = stored["targets"], stored["scores"]
    else:
        targets = np.eye(len(stored["classes"]), dtype=np.float32)[stored["labels"]]
        answers = np.where(stored["mistakes"] == 0, stored["labels"], stored["mistakes"] - 1)
    by_method = {
        method: {key: row[test] for row, (key, (_, test)) in zip(own, splits.items(), strict=True)}
        for method, own in zip(stored["methods"].tolist(), answers, strict=True)
    }
    return Predictions(stored["classes"], targets, splits, by_method)


def joined(pieces: Sequence[Predictions]) -> Predictions:
    """Several seeds or studies as one. A split that two of them name alike must be the same split."""
    first = pieces[0]
    splits: dict[Key, Split] = {}
    answers: dict[str, dict[Key, Array]] = {}
    for piece in pieces:
        same = all(all(map(np.array_equal, splits.setdefault(key, own), own)) for key, own in piece.splits.items())
        if not (same and np.array_equal(piece.targets, first.targets, equal_nan=True)):
            raise ValueError(
                "these predictions were made on other images or splits than the committed ones, so they cannot be "
                "paired. A copy of the benchmark whose folders or files have other names would cause this"
            )
        for method, own in piece.answers.items():
            answers.setdefault(method, {}).update(own)
    return Predictions(first.classes, first.targets, splits, answers)


class Pieces(NamedTuple):
    """A study's finished seeds on disk, at the highest tier that has any. Each seed is one piece."""

    tier: Tier
    records: dict[int, dict[str, Any]]  # by seed
    predictions: Predictions


def _path(study: Study, out: Path, tier: Tier, seed: int) -> Path:
    return out / study.id / f"{tier}-seed{seed}.npz"


def write_piece(study: Study, out: Path, predictions: Predictions, record: dict[str, Any]) -> None:
    path = _path(study, out, record["tier"], record["seed"])
    write_text(path.with_suffix(".json"), json.dumps(record, indent=1) + "\n")
    predictions.save(path)


def read_pieces(study: Study, out: Path, only: Sequence[int] = ()) -> Pieces | None:
    """Only the protocol's own seeds are read, so no verdict can be changed by running more."""
    for tier in reversed(TIERS):
        seeds = [seed for seed in study.seeds_at(tier) if not only or seed in only]
        paths = {seed: path for seed in seeds if (path := _path(study, out, tier, seed)).exists()}
        if paths:
            records = {seed: json.loads(path.with_suffix(".json").read_bytes()) for seed, path in paths.items()}
            return Pieces(tier, records, joined([load_predictions(path) for path in paths.values()]))
    return None


def with_neighbour(study: Study, out: Path) -> Pieces | None:
    """The study's pieces, with the methods of the study that it stands beside, if that was run at the same tier."""
    own = read_pieces(study, out)
    other = study.beside and read_pieces(study.beside, out)
    if not (own and other and own.tier == other.tier):
        return own
    return own._replace(predictions=joined([other.predictions, own.predictions]))


def seed_means(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby("seed").score.mean()


def mean_interval(rows: pd.DataFrame) -> Difference:
    """The mean score with its 95% interval. The unit is the seed, as in the verdicts."""
    return statistics.seed_interval(seed_means(rows).to_numpy()) if len(rows) else NO_INTERVAL


def paired(rows: pd.DataFrame, better: str, worse: str) -> pd.DataFrame:
    """The rows of `better` on the splits that `worse` has too, with their difference as the score."""
    same = [name for name in ("train_per_class", "seed", "trial", "label", "value") if name in rows]
    same = [name for name in same if rows[name].notna().any()]
    both = rows[rows.method == better].merge(rows.loc[rows.method == worse, [*same, "score"]], on=same)
    return both.assign(score=both.score_x - both.score_y)


def interval_text(found: Difference, sign: str = "+") -> str:
    if pd.isna(found.mean):
        return ""
    ends = "" if pd.isna(found.low) else f" [{found.low:{sign}.2f}, {found.high:{sign}.2f}]"
    return f"{found.mean:{sign}.2f}{ends}"
