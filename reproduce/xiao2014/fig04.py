"""Fig. 4: does w remove clutter? In the maps, white is w = 1 for some class.

Each column scales w by another maximum, and `calc` scales it by class. The maps use templates from Caltech-101. The
bottom row is measured on that benchmark's test images whose object lies on plain white, with a photograph from
15-Scenes in place of the white. Each dot is one image for one seed. If w removed clutter, the dots would lie well below
the line.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import decompext as dx
from decompext._validation import Array
from decompext.coding.calc.variants import Weighting

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import photograph
from ..harness.studies import Tier
from . import examples, marks

BENCHMARK = examples.BENCHMARK
SECOND_BENCHMARK = "scene15"
PHOTOGRAPHS = ("astronaut", "camera")
# By "descriptor", every patch has w = 1 for some class.
WEIGHTINGS: tuple[Weighting, ...] = ("class", "image", "word")
ILLUSTRATION = True
HAS_CHART = True
SIZE = (10, 7.8)


def cluttered(caltech: examples.Fitted, tier: Tier, seed: int) -> list[marks.Scene]:
    """The test images that can be set in clutter. No toy image lies on white, so its left half stands for an object."""
    if tier == "smoke":
        pixels, background = caltech.pixels(caltech.test[0]), caltech.pixels(caltech.test[-1])
        inside = np.indices(pixels.shape)[1] < pixels.shape[1] / 2
        return [marks.in_clutter(pixels, inside, background, caltech.descriptor)]
    objects = caltech.test[caltech.labels[caltech.test] != examples.BACKGROUND]
    backgrounds = dx.load_benchmark(SECOND_BENCHMARK).path.sample(len(objects), random_state=seed)
    pairs = zip(map(caltech.pixels, objects), backgrounds, strict=True)
    return [scene for pair in pairs if (scene := marks.scene_of(*pair, caltech.descriptor))]


@examples.over_seeds
def compute(tier: Tier, seed: int) -> Result:
    caltech = examples.fitted(tier, seed)
    tables = []
    calc = caltech.calc()
    scenes = cluttered(caltech, tier, seed)
    for name in WEIGHTINGS:
        reading = replace(calc, weighting=name)
        columns = ["w_on_the_object", "w_on_the_clutter", "separation"]
        measured = pd.DataFrame(np.array([marks.w_marks(reading, scene) for scene in scenes]), columns=columns)
        tables.append(measured.assign(weighting=name))
    return Result(pd.concat(tables, ignore_index=True), illustration(caltech.descriptor, calc, tier))


def illustration(descriptor: dx.Descriptor, calc: dx.CALC, tier: Tier) -> dict[str, list[Array]]:
    """Each photograph, and then its map of w under each weighting."""
    pictures = {}
    for name in PHOTOGRAPHS:
        described = descriptor.describe(photograph(name, tier))
        maps = (marks.largest_w(replace(calc, weighting=weighting), described) for weighting in WEIGHTINGS)
        pictures[name] = [photograph(name, tier), *(w.reshape(described.grid) for w in maps)]
    return pictures


def draw(figure: Figure, result: Result) -> None:
    grid = figure.subplots(len(PHOTOGRAPHS) + 1, len(WEIGHTINGS) + 1)
    for row, pictures in zip(grid, result.pictures.values(), strict=False):
        for axes, pixels in zip(row, pictures, strict=True):
            charts.show(axes, pixels)
    grid[-1, 0].axis("off")
    for column, (name, rows) in zip(grid.T[1:], result.table.groupby("weighting", sort=False), strict=True):
        column[0].set_title(f"w scaled by {name}")
        column[-1].plot(rows.w_on_the_object, rows.w_on_the_clutter, ".", color=charts.BLUE, markersize=3, alpha=0.5)
        column[-1].axline((0, 0), slope=1, color="black", linewidth=0.8)
        column[-1].set(xlim=(0, 1), ylim=(0, 1), aspect=1, xlabel="mean w on the object")
    grid[-1, 1].set_ylabel("mean w on the clutter")
