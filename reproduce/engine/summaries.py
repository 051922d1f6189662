"""Means and paired gains with their 95% intervals, from a table of scores. The unit is the seed, as in the verdicts."""

import pandas as pd

from decompext.experiments.statistics import seed_interval
from decompext.learning.metrics import Difference

from .predictions import NO_INTERVAL


def seed_means(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby("seed").score.mean()


def mean_interval(rows: pd.DataFrame) -> Difference:
    return seed_interval(seed_means(rows).to_numpy()) if len(rows) else NO_INTERVAL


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
