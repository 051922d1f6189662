"""From LLC to CALC on Caltech-101, one change at a time, with each change's gain on the same splits.

Every rung has 1,024 words. LLC, CALC and its control, which decide the headline claim, have three splits per seed. The
other rungs have the first of those splits, so a gain, which uses only the splits that both rungs have, may differ from
the difference of their accuracies. The last two rows are our best reading with k-means words, and its control.
"""

from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from decompext.learning.metrics import Difference

from ..harness import charts
from ..harness.items import Result
from ..harness.predictions import mean_interval, paired
from ..harness.studies import Method
from .protocol import study
from .readings import KMEANS, KMEANS_CONTROL, ON_KMEANS, compared


class Rung(NamedTuple):
    change: str
    method: Method
    below: str | None  # the rung that it is compared with


RUNGS = {
    "llc": Rung("LLC, on 5 nearest words (llc)", Method("llc"), None),
    "10 words": Rung("+ 10 nearest words", Method("llc", {"k": 10}), "llc"),
    # The penalty has two terms, and either can stand in for the other. So one rung adds both, and neither is credited.
    "penalty": Rung("+ a penalty: locality and a ridge", Method("calc-control", {"words": "k-means"}), "10 words"),
    "calc-control": Rung("+ words from sparse coding (calc-control)", Method("calc-control"), "penalty"),
    "templates": Rung("+ the templates (Eq. 10-11)", Method("calc", {"weighting": "one"}), "calc-control"),
    "calc": Rung("+ w, by Eq. 12 (calc)", Method("calc"), "templates"),
    "calc, Algorithm 2": Rung("+ Algorithm 2's words", Method("calc", {"refine": True}), "calc"),
    "shuffled": Rung("calc, with shuffled templates", Method("calc", {"shuffled": True}), "calc"),
    "locality": Rung("calc-control, with no ridge", Method("calc", {"beta": 0.0, "weighting": "one"}), "calc-control"),
    KMEANS_CONTROL: Rung("the k-means reading's control, over LLC", Method("calc-control", ON_KMEANS), "llc"),
    KMEANS: Rung("+ its templates and w (the k-means reading)", compared()[KMEANS], KMEANS_CONTROL),
}
HEADLINE = study("caltech101", compared() | {KMEANS_CONTROL: RUNGS[KMEANS_CONTROL].method}, "context", seeds=8)
# Methods that share their words run one after another, so that their images are located only once.
_OTHERS = sorted(RUNGS.keys() - HEADLINE.methods, key=lambda name: ("refine" in RUNGS[name].method.changes, name))
_BETWEEN = {name: RUNGS[name].method for name in _OTHERS}
STUDIES = {"caltech101": HEADLINE, "rungs": study("caltech101", _BETWEEN, "rungs", seeds=8, trials=1, beside=HEADLINE)}
SIZE = (11, 4.6)


def gains(table: pd.DataFrame) -> dict[str, tuple[Difference, Difference]]:
    """By each rung that was run: its accuracy, and its gain over the rung below on the splits that both have.

    Where rungs in between were not run, the gain is that of all their changes together, and the name lists them.
    """
    were_run = set(table.method)
    found = {}
    for name, (change, _, below) in RUNGS.items():
        while below and below not in were_run:
            change = f"{RUNGS[below].change} {change}"
            below = RUNGS[below].below
        if name in were_run:
            found[change] = mean_interval(table[table.method == name]), mean_interval(paired(table, name, below or ""))
    return found


def draw(figure: Figure, result: Result) -> None:
    rungs = gains(result.table)
    left, right = figure.subplots(1, 2, sharey=True)
    charts.intervals(left, {name: accuracy for name, (accuracy, _) in rungs.items()})
    charts.intervals(right, {name: gain for name, (_, gain) in rungs.items()})
    left.set(xlabel=f"{charts.ACCURACY}, with {result.table.train_per_class.max()} training images per class")
    left.invert_yaxis()
    right.axvline(0, color="black", linewidth=0.8)
    right.set(xlabel=f"{charts.GAIN} over the rung that it changes")
