"""From LLC to CALC on Caltech-101, one change at a time, with each change's gain on the same splits.

All the rungs but Algorithm 2's share one set of 1,024 k-means words. LLC, CALC and its control, which decide the
headline claim, have three splits a seed. The other rungs have the first of those splits.
"""

import math
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from decompext.learning.metrics import corrected_difference

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.studies import Method, Study


class Rung(NamedTuple):
    change: str
    method: Method
    below: str | None  # the rung that it is compared with


RUNGS = {
    "llc": Rung("LLC, on 5 nearest words (llc)", Method("llc"), None),
    "10 words": Rung("+ 10 nearest words", Method("llc", {"k": 10}), "llc"),
    "locality": Rung("+ the locality penalty", Method("calc", {"beta": 0.0, "weighting": "one"}), "10 words"),
    "calc-control": Rung("+ a flat penalty: the ridge (calc-control)", Method("calc-control"), "locality"),
    "templates": Rung("+ the templates (Eq. 10-11)", Method("calc", {"weighting": "one"}), "calc-control"),
    "calc": Rung("+ w, by Eq. 12 (calc)", Method("calc"), "templates"),
    "calc, Algorithm 2": Rung("+ Algorithm 2's words", Method("calc", {"refine": True}), "calc"),
    "shuffled": Rung("calc, with shuffled templates", Method("calc", {"shuffled": True}), "calc"),
}
_MAIN = ("llc", "calc-control", "calc")
# Methods that share their words run one after another, so that their images are located only once.
_OTHERS = sorted(RUNGS.keys() - _MAIN, key=lambda name: ("refine" in RUNGS[name].method.changes, name))
HEADLINE = Study("xiao2014", "caltech101", {name: RUNGS[name].method for name in _MAIN}, "context", seeds=8)
_BETWEEN = {name: RUNGS[name].method for name in _OTHERS}
STUDIES = {
    "caltech101": HEADLINE,
    "rungs": Study("xiao2014", "caltech101", _BETWEEN, "rungs", seeds=8, trials=1, beside=HEADLINE),
}
SIZE = (11, 4)


def gains(table: pd.DataFrame) -> pd.DataFrame:
    """Each rung's accuracy, and its gain over the rung below with a 95% interval."""
    scores, ratio, rows = table.pivot(index="trial", columns="method", values="score"), table.n_test / table.n_train, []
    for name, (change, _, below) in RUNGS.items():
        gain = (
            corrected_difference((scores[name] - scores[below]).to_numpy(), ratio.mean())[:3]
            if below
            else [math.nan] * 3
        )
        rows.append((change, scores[name].mean(), scores[name].std(), *gain))
    return pd.DataFrame(rows, columns=["change", "accuracy", "std", "gain", "low", "high"])


def draw(figure: Figure, result: Result) -> None:
    rungs, (left, right) = gains(result.table), figure.subplots(1, 2, sharey=True)
    left.errorbar(rungs.accuracy, rungs.change, xerr=rungs["std"], fmt="o", color=charts.COLOURS[0], capsize=3)
    left.set(xlabel=charts.ACCURACY, title=f"{result.table.train_per_class.max()} training images a class")
    left.invert_yaxis()
    right.errorbar(rungs.gain, rungs.change, xerr=rungs.high - rungs.gain, fmt="s", color=charts.COLOURS[3], capsize=3)
    right.axvline(0, color="black", linewidth=0.8)
    right.set(xlabel="gain in points; bars: 95% interval", title="over the row above; the last, over calc")
    for axes in (left, right):
        axes.grid(alpha=0.3)
