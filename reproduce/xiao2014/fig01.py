"""Fig. 1: patches that look alike but lie in different contexts, and how far apart CALC puts their codes.

The bars are measured on Caltech-101: for each test image, the ten patches that have the closest look-alikes in another
test image, of another class or of its own. The distance between two codes is a share of their mean length.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import decompext as dx
from decompext._progress import track
from decompext._validation import Array
from decompext.parts import dense

from ..harness import charts
from ..harness.items import Result, over_seeds
from ..harness.samples import photograph
from ..harness.studies import Tier
from . import examples

BENCHMARK = examples.BENCHMARK
PHOTOGRAPHS = ("astronaut", "coffee")
N_PATCHES = 10
ILLUSTRATION = True
HAS_CHART = True
SIZE = (14, 3.2)


def look_alikes(first: dx.Descriptors, second: dx.Descriptors) -> tuple[Array, Array]:
    """The most alike pairs of patches. A faint patch has a short descriptor, so blank areas are not chosen."""
    alike = dense(first.values) @ dense(second.values).T
    chosen = np.argsort(-alike.max(axis=1), kind="stable")[:N_PATCHES]
    return chosen, alike[chosen].argmax(axis=1)


def paired_codes(calc: dx.CALC, images: tuple[dx.Descriptors, dx.Descriptors]) -> list[Array]:
    return [calc.transform(each)[rows].toarray() for each, rows in zip(images, look_alikes(*images), strict=True)]


def distance(a: Array, b: Array) -> float:
    lengths = np.linalg.norm([a - b, a, b], axis=2)
    return float(np.mean(2 * lengths[0] / np.maximum(lengths[1] + lengths[2], 1e-30)))


@over_seeds
def compute(tier: Tier, seed: int) -> Result:
    caltech = examples.fitted(tier, seed)
    rng = np.random.default_rng(seed)
    rows = []
    coders = {"calc-control": caltech.calc(control=True), "calc": caltech.calc()}
    by_class = pd.Series(caltech.test).groupby(caltech.labels[caltech.test])
    for label, own in track(by_class, "Classes", len(by_class)):
        if len(own) < 2:
            continue
        first = caltech.describe(own.iloc[0])
        stranger = rng.choice(np.setdiff1d(caltech.test, own))
        for classes, other in (("different", stranger), ("the same", own.iloc[1])):
            images = first, caltech.describe(other)
            rows += [(label, classes, name, distance(*paired_codes(calc, images))) for name, calc in coders.items()]
    pixels = [photograph(name, tier) for name in PHOTOGRAPHS]
    images = caltech.descriptor.describe(pixels[0]), caltech.descriptor.describe(pixels[1])
    centres = [each.centers[places[0]] for each, places in zip(images, look_alikes(*images), strict=True)]
    codes = {name: [each[0] for each in paired_codes(calc, images)] for name, calc in coders.items()}
    table = pd.DataFrame(rows, columns=["label", "classes", "method", "distance"])
    return Result(table, {"patches": list(zip(pixels, centres, strict=True)), "codes": codes})


def draw(figure: Figure, result: Result) -> None:
    grid = figure.subplots(1, 5, width_ratios=[1, 1, 1.4, 1.4, 1.4])
    every_code = np.array(list(result.pictures["codes"].values()))
    for axes, letter, (pixels, centre) in zip(grid, "AB", result.pictures["patches"], strict=False):
        charts.show(axes, pixels, f"patch {letter}").add_patch(
            Rectangle(centre[::-1] - 8, 16, 16, fill=False, edgecolor=charts.COLOURS[1], linewidth=2)
        )
    for axes, (name, pair) in zip(grid[2:], result.pictures["codes"].items(), strict=False):
        words = np.flatnonzero(np.any(pair, axis=0))
        for shift, letter, code, colour in zip((-0.2, 0.2), "AB", pair, charts.COLOURS, strict=False):
            axes.bar(np.arange(len(words)) + shift, code[words], 0.4, label=letter, color=colour)
        axes.set(title=f"their codes by {name}", xlabel="word", ylabel="code", xticks=range(len(words)))
        axes.set_xticklabels(words, fontsize=7, rotation=90)
        axes.set_ylim(every_code.min() - 0.05, every_code.max() + 0.05)
        axes.legend()
    by_seed = result.table.groupby(["classes", "method", "seed"], sort=False).distance.mean()
    distances = by_seed.groupby(["classes", "method"], sort=False)
    bars = {"yerr": distances.std().fillna(0).unstack(), "color": charts.COLOURS[4:], "capsize": 3, "rot": 0}
    distances.mean().unstack().plot.bar(ax=grid[4], **bars)
    grid[4].set(title="look-alikes in Caltech-101", xlabel="their images' classes")
    grid[4].set(ylabel="distance between codes; bars: 1 s.d. over seeds", ylim=(0, 1.4 * distances.mean().max()))
    grid[4].legend(ncols=2, fontsize=8)
