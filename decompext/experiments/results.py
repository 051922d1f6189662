"""What an evaluation measured, and the comparison of its methods."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.splits import Split
from ..learning.metrics import corrected_difference, overlap_ratio
from ..store.atomic import PathLike, check_writable
from .intervals import direction, paired_gain
from .measures import measure
from .study import Study


@dataclass(frozen=True, eq=False, repr=False)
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
        margin (the lead over the second best class), group and seed if there are any, and ``score_<class>`` for each
        class. With many labels, a row for each image and class, with truth and score.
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
    _study: Study | None = None

    def __repr__(self) -> str:
        means = self.scores.groupby("method", sort=False)[self.metric].mean()
        figures = ", ".join(f"{name} {mean:.2f}%" for name, mean in means.items())
        trials = f"{len(self.splits)} trial{'s' * (len(self.splits) > 1)}"
        return f"<Evaluation of {trials}, mean {self.metric.replace('_', ' ')}: {figures}>"

    def _classes(self) -> list[Any]:
        return self._study.classes if self._study else sorted(set(self.predictions["label"]))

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

    def metrics(self) -> pd.DataFrame:
        """The measures that papers report, for each class against the rest, with all the trials pooled.

        Returns
        -------
        pandas.DataFrame
            method, class, metric, value, low, high and note. The metrics are sensitivity, specificity, precision, f1
            and auc, as fractions. The class "mean" has their means over the classes, and overall_accuracy. low and
            high bound a 95% interval, from resampling the groups or else the images. What is undefined is NaN, and
            note says why.
        """
        methods = self.predictions.groupby("method", sort=False)
        tables = {name: measure(rows, self._classes()) for name, rows in methods}
        return pd.concat(tables, names=["method", None]).reset_index(level=0).reset_index(drop=True)

    def plot(self) -> Any:
        """Draw each method's confusion matrix, and its ROC and precision-recall curves.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and its ``savefig`` writes it.
        """
        from ..plotting.results import overview

        return overview(self.predictions, self._classes())

    def save(self, folder: PathLike, *, baseline: str | None = None) -> Path:
        """Write the report, with its tables and charts, as ``decompext evaluate --out`` does.

        Parameters
        ----------
        folder : path
            The folder to write in. It is made if need be.
        baseline : str, optional
            The method to compare with; by default the first.

        Returns
        -------
        pathlib.Path
            The report, ``report.html``.
        """
        from ..reporting.files import write_report

        check_writable(folder, folder=True)
        return write_report(Path(folder), self, study_of(self), self.summary(baseline))


def study_of(result: Evaluation) -> Study:
    if result._study is None:
        raise ValueError("a report needs an Evaluation that `evaluate` returned, which knows its data and settings")
    return result._study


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
