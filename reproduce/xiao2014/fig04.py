"""Fig. 4: does w remove clutter? Each object lies beside clutter, and white is w = 1 for some class.

The bars are measured on Caltech-101: the middle of one test image of each object class, beside one of three test
images of its background class. The photographs only illustrate, with the same templates.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import decompext as dx

from ..harness import charts
from ..harness.items import Result, over_seeds
from ..harness.samples import photograph
from ..harness.studies import Tier
from . import examples, marks

BENCHMARK = examples.BENCHMARK
PHOTOGRAPHS = ("astronaut", "chelsea", "coffee")
PHOTOGRAPHED_CLUTTER = "gravel"
WEIGHTINGS = ("word", "class", "image")  # by "descriptor", every patch has w = 1 for some class
ILLUSTRATION = True
HAS_CHART = True
SIZE = (11, 7)


@over_seeds
def compute(tier: Tier, seed: int) -> Result:
    caltech = examples.fitted(tier, seed)
    tables = []
    pictures = {}
    calc = caltech.calc()
    labels = caltech.labels[caltech.test]
    is_clutter = labels == (labels[0] if tier == "smoke" else marks.CLUTTER)
    first_of_each = pd.Series(caltech.test[~is_clutter]).groupby(labels[~is_clutter]).first()
    things, clutter = (list(map(caltech.describe, each)) for each in (first_of_each, caltech.test[is_clutter]))
    readings: dict[str, dx.CALC] = {name: replace(calc, weighting=name) for name in WEIGHTINGS}  # type: ignore[arg-type]
    for name, reading in readings.items():
        columns = ["w_on_the_object", "w_on_the_clutter", "separation"]
        measured = pd.DataFrame(marks.w_marks(reading, things, clutter), columns=columns)
        tables.append(measured.assign(label=first_of_each.index, weighting=name))
    for name in PHOTOGRAPHS:
        pictures[name] = scene = np.hstack([photograph(name, tier), photograph(PHOTOGRAPHED_CLUTTER, tier)])
        described = caltech.descriptor.describe(scene)
        for weighting, reading in readings.items():
            title = f"{name}: w scaled by {weighting}" + (" (calc)" if weighting == calc.weighting else "")
            pictures[title] = marks.largest_w(reading, described).reshape(described.grid)
    return Result(pd.concat(tables, ignore_index=True), pictures)


def draw(figure: Figure, result: Result) -> None:
    grid = figure.subplots(4, 4, height_ratios=[1, 1, 1, 1.4])
    for axes, (title, pixels) in zip(grid[:3].flat, result.pictures.items(), strict=True):
        charts.show(axes, pixels, title)
    grid[3, 0].axis("off")
    grid[3, 0].text(
        0.5, 0.5, "Measured on Caltech-101;\nbars: 1 s.d. over its classes and the seeds", ha="center", va="center"
    )
    for axes, (name, rows) in zip(grid[3, 1:], result.table.groupby("weighting", sort=False), strict=True):
        w = rows[["w_on_the_object", "w_on_the_clutter"]]
        axes.bar(["object", "clutter"], w.mean(), yerr=w.std(), color=charts.COLOURS, capsize=3)
        axes.set(ylim=(0, 1), ylabel="mean w")
        axes.set_title(f"w scaled by {name}", fontsize=8)
