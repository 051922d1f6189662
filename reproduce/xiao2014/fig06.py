"""Fig. 6: the ten Caltech-101 classes on which LLC does worst.

Choosing classes by LLC's own errors flatters any other method, so the matched control matters most here.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from decompext._validation import Array

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.predictions import Predictions
from .ladder import HEADLINE
from .missing import note_missing_calc

STUDIES = {"caltech101": replace(HEADLINE, by_class=True)}
SIZE = (10, 4)


def hardest_classes(predictions: Predictions) -> Array:
    """Their positions, the hardest first."""
    scores = [predictions.class_scores("llc", key) for key in predictions.answers["llc"]]
    return np.argsort(np.mean(scores, axis=0), kind="stable")[:10]


def hardest(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.label.isin(table[table.method == "llc"].groupby("label").score.mean().nsmallest(10).index)]


def draw(figure: Figure, result: Result) -> None:
    axes = figure.add_subplot(xlabel="class", ylabel=charts.ACCURACY)
    for number, (name, rows) in enumerate(hardest(result.table).groupby("method", sort=False)):
        scores = rows.groupby("label").score
        x = np.arange(len(scores)) + 0.27 * (number - 1)
        axes.bar(x, scores.mean(), 0.27, yerr=scores.std(), label=name, color=charts.COLOURS[number], capsize=2)
    axes.set_xticks(range(len(scores)), scores.mean().index, rotation=30, ha="right")
    axes.set_ylim(bottom=0)
    axes.legend()
    note_missing_calc(axes, result.table)
