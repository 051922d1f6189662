"""What an evaluation measured, and the comparison of its methods."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.splits import Split
from ..learning.metrics import corrected_difference, overlap_ratio
from .intervals import direction, paired_gain


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` measured. Scores are in percent, and trials count from 1.

    Attributes
    ----------
    metric : str
        "accuracy", or "average_precision" where an image may have many labels.
    class_scores : pandas.DataFrame
        Each class's score: method, trial, label and the metric.
    predictions : pandas.DataFrame
        A row for each test image: method, trial, image (its position, from 0), path and label, then predicted and
        margin (the lead over the second best class). With many labels, a row for each class, with truth and score.
    kernel_weights : pandas.DataFrame
        Each channel's share of the combined Gram matrix: method, trial, channel and share.
    splits : list of (ndarray, ndarray)
        The positions of each trial's training and test images.
    seeds : list of int, or None
        If `evaluate` was given `seeds`, the number of each trial's seed, from 1.
    """

    metric: str
    class_scores: pd.DataFrame
    predictions: pd.DataFrame
    kernel_weights: pd.DataFrame
    splits: list[Split]
    seeds: list[int] | None = None

    @property
    def scores(self) -> pd.DataFrame:
        """The mean over the classes, for each method and trial."""
        return self.class_scores.groupby(["method", "trial"], sort=False, as_index=False)[self.metric].mean()

    def summary(self, baseline: str | None = None) -> pd.DataFrame:
        """Compare each method with a baseline, on the same splits.

        Parameters
        ----------
        baseline : str, optional
            The method to compare with; by default the first.

        Returns
        -------
        pandas.DataFrame
            For each method, the mean and std of its score over the trials, and its difference from the baseline.
            low and high bound a 95% interval by the corrected resampled t-test, which also gives p_value. They are
            NaN unless the difference varies from trial to trial.

            With seeds, std, the interval and p_value are taken over the seeds' means. The interval is then for these
            very images, and low_on_new_images and high_on_new_images bound a wider one for others like them.
            direction judges the first: confirmed, reversed, negligible (within half a point of 0) or undecided.
        """
        if self.seeds is None:
            return compare(self.scores, self.metric, overlap_ratio(self.splits), baseline)
        scores = self.scores.assign(trial=np.array(self.seeds)[self.scores["trial"] - 1])
        by_seed = scores.groupby(["method", "trial"], sort=False, as_index=False).mean()
        summary = compare(by_seed, self.metric, 0, baseline)  # seeds are independent, so the plain t-test is right

        rows = self.predictions.assign(right=self.predictions["label"] == self.predictions["predicted"])
        right = rows.pivot(index=["method", "trial"], columns="image", values="right").astype(float)
        classes = pd.factorize(rows.groupby("image")["label"].first())[0]
        for name in summary.index.drop(baseline := summary.attrs["baseline"]):
            gain = paired_gain((right.loc[name] - right.loc[baseline]).to_numpy(), np.array(self.seeds), classes)
            summary.loc[name, ["low_on_new_images", "high_on_new_images"]] = gain.on_new_images[1:3]
            summary.loc[name, "direction"] = direction(gain.on_these_images.low, gain.on_these_images.high)
        return summary


def compare(scores: pd.DataFrame, metric: str, test_to_train: float, baseline: str | None) -> pd.DataFrame:
    table = scores.pivot(index="trial", columns="method", values=metric)[scores["method"].unique()]
    baseline = table.columns[0] if baseline is None else baseline
    if baseline not in table:
        raise ValueError(f"baseline must be one of {', '.join(map(str, table))}; not {baseline!r}")
    gaps = [corrected_difference(table[name] - table[baseline], test_to_train) for name in table]
    summary = pd.DataFrame(gaps, index=table.columns).rename(columns={"mean": "difference"})
    summary.loc[baseline, ["low", "high", "p_value"]] = np.nan
    summary = pd.concat([table.agg(["mean", "std"]).T, summary], axis=1)
    summary.attrs["baseline"] = baseline
    return summary
