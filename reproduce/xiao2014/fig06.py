"""Fig. 6: the ten Caltech-101 classes on which LLC does worst.

Choosing classes by LLC's own errors flatters any other method, so the matched control matters most here.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from decompext._validation import Array

from ..harness import charts
from ..harness.items import Result
from ..harness.predictions import Predictions, paired
from .ladder import HEADLINE
from .readings import KMEANS, KMEANS_CONTROL

STUDIES = {"caltech101": replace(HEADLINE, by_class=True)}
RIVALS = (("calc", "llc"), ("calc", "calc-control"), (KMEANS, "llc"), (KMEANS, KMEANS_CONTROL))
SIZE = (12, 6)
_TOGETHER = "all ten together"


def hardest_classes(predictions: Predictions) -> Array:
    """Their positions, the hardest first."""
    scores = [predictions.class_scores("llc", key) for key in predictions.answers["llc"]]
    return np.argsort(np.mean(scores, axis=0), kind="stable")[:10]


def draw(figure: Figure, result: Result) -> None:
    table = result.table
    left, right = figure.subplots(1, 2, sharey=True)
    hardest = table[table.method == "llc"].groupby("label").score.mean().nsmallest(10).index
    rows = table[table.label.isin(hardest)]
    rows = pd.concat([rows, rows.assign(label=_TOGETHER)])
    places = np.arange(len(hardest) + 1)
    names = [*hardest, _TOGETHER]
    looks = charts.looks_of(rows)
    for name, own in rows.groupby("method", sort=False):
        look = looks[name] | {"linestyle": "", "label": charts.real_name(name)}
        left.plot(own.groupby("label").score.mean()[names], places, **look)
    for shift, (better, worse) in zip((-0.27, -0.09, 0.09, 0.27), RIVALS, strict=True):
        gains = paired(table[table.label.isin(hardest)], better, worse)
        found = charts.means_and_reaches(pd.concat([gains, gains.assign(label=_TOGETHER)]), "label").loc[names]
        label = f"{charts.real_name(better)} over {'LLC' if worse == 'llc' else 'its control'}"
        look = looks[better] | {"linestyle": "", "label": label, "markerfacecolor": None if worse == "llc" else "white"}
        right.errorbar(found.y, places + shift, xerr=found.yerr, markersize=5, **look)
    right.axvline(0, color="black", linewidth=0.8)
    left.set(xlabel=charts.ACCURACY, yticks=places, yticklabels=[name.replace("_", " ") for name in names])
    right.set(xlabel=charts.GAIN)
    left.invert_yaxis()
    for axes in (left, right):
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
