"""How a claim is judged. docs/replication.md states these rules in words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from decompext.learning.metrics import corrected_difference

HOLDS, DIRECTION, FAILS, INCONCLUSIVE, NOT_RUN = (
    "holds",
    "holds in direction only",
    "does not hold",
    "inconclusive",
    "not run",
)
SMALLEST_GAIN = 0.5  # what a gain that comes with no figure is taken to claim, in points
NEAR = 2.0  # how far below a published accuracy an interval may reach and still confirm it


class Finding(NamedTuple):
    ours: str = ""
    verdict: str = NOT_RUN


def gain_verdict(low: float, high: float, claimed: float) -> str:
    if low > 0:
        return HOLDS if high >= claimed else DIRECTION
    return FAILS if high < claimed else INCONCLUSIVE


def level_verdict(low: float, high: float, claimed: float) -> str:
    if high < claimed:
        return FAILS
    return HOLDS if low >= claimed - NEAR else INCONCLUSIVE


def _by_trial(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(["trial", "method"]).score.mean().unstack()


def _interval(values: pd.Series, rows: pd.DataFrame, sign: str = "") -> tuple[str, float, float]:
    mean, low, high, _ = corrected_difference(values.to_numpy(), (rows.n_test / rows.n_train).mean())
    return (
        f"{mean:{sign}.2f}" + (" (one trial)" if np.isnan(low) else f" [{low:{sign}.2f}, {high:{sign}.2f}]"),
        low,
        high,
    )


@dataclass(frozen=True)
class Gain:
    """One method over another on the same splits: at one training size, by default the largest, or over all."""

    better: str
    worse: str
    published: float | None = None
    size: int | None = None
    every_size: bool = False
    allowance: float = 0  # for a claim only to be about as good: how far behind it may be

    def __call__(self, rows: pd.DataFrame) -> Finding:
        if not self.every_size:
            rows = rows[rows.train_per_class == (self.size or rows.train_per_class.max())]
        scores = _by_trial(rows).reindex(columns=[self.better, self.worse]).dropna()
        if scores.empty:
            return Finding()
        text, low, high = _interval(scores[self.better] - scores[self.worse], rows, "+")
        sizes = " to ".join(map(str, sorted({rows.train_per_class.min(), rows.train_per_class.max()})))
        verdict = gain_verdict(low + self.allowance, high + self.allowance, self.published or SMALLEST_GAIN)
        return Finding(text + f" at {sizes} a class" * (sizes != "0"), verdict)


@dataclass(frozen=True)
class Level:
    """An accuracy, which is judged only at the published training size."""

    method: str
    published: float
    size: int

    def __call__(self, rows: pd.DataFrame) -> Finding:
        rows = rows[(rows.method == self.method) & (rows.train_per_class == self.size)]
        if rows.empty:
            return Finding()
        text, low, high = _interval(_by_trial(rows)[self.method], rows)
        return Finding(text, level_verdict(low, high, self.published))


@dataclass(frozen=True)
class Fact:
    """A claim that one number decides."""

    measure: Callable[[pd.DataFrame], float]
    words: str  # with a place for the number
    holds: Callable[[float], bool]
    published: float | None = None

    def __call__(self, rows: pd.DataFrame) -> Finding:
        value = self.measure(rows)
        return Finding(self.words.format(value), HOLDS if self.holds(value) else FAILS)


class Claim(NamedTuple):
    """A sentence of a paper, and the part of an item whose results test it."""

    text: str
    test: Callable[[pd.DataFrame], Finding]
    item: str
    part: str


def claims_on(item: str, part: str, tests: dict[str, Callable[[pd.DataFrame], Finding]]) -> list[Claim]:
    return [Claim(text, test, item, part) for text, test in tests.items()]


def ratio_of_means(key: str, column: str, top: str, bottom: str) -> Callable[[pd.DataFrame], float]:
    """A measure for a `Fact`: the column's mean where `key` is `top`, over its mean where `key` is `bottom`."""
    return lambda rows: (means := rows.groupby(key)[column].mean())[top] / means[bottom]
