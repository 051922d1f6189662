"""Fig. 1: patches that look alike but lie in different contexts, and how far apart CALC puts their codes.

The last panel is measured on Caltech-101. It takes the ten patches of a test image that have the closest look-alikes in
another test image, of another class or of its own. The distance between two codes is a share of their mean length, and
the bars show one standard deviation over the seeds.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import decompext as dx
from decompext._progress import track
from decompext._validation import Array
from decompext.parts import dense

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import photograph
from ..harness.studies import Tier
from . import examples

BENCHMARK = examples.BENCHMARK
PHOTOGRAPHS = ("astronaut", "coffee")
N_PATCHES = 10
ILLUSTRATION = True
HAS_CHART = True
SIZE = (11, 5)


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


@examples.over_seeds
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
    table = pd.DataFrame(rows, columns=["label", "classes", "method", "distance"])
    return Result(table, illustration(caltech.descriptor, coders, tier))


def illustration(descriptor: dx.Descriptor, coders: dict[str, dx.CALC], tier: Tier) -> dict[str, Any]:
    """The two photographs' most alike patches, and their codes by each coder."""
    pixels = [photograph(name, tier) for name in PHOTOGRAPHS]
    images = descriptor.describe(pixels[0]), descriptor.describe(pixels[1])
    centres = [each.centers[places[0]] for each, places in zip(images, look_alikes(*images), strict=True)]
    codes = {name: [each[0] for each in paired_codes(calc, images)] for name, calc in coders.items()}
    return {"patches": list(zip(pixels, centres, strict=True)), "codes": codes}


def _draw_distances(axes: Axes, table: pd.DataFrame) -> None:
    by_seed = table.groupby(["classes", "method", "seed"], sort=False).distance.mean()
    distances = by_seed.groupby(["classes", "method"], sort=False)
    colours = {name: look["color"] for name, look in charts.looks_of(table).items()}
    distances.mean().unstack().plot.bar(ax=axes, yerr=distances.std().fillna(0).unstack(), color=colours, capsize=3)
    axes.set(title="look-alikes in Caltech-101", xlabel="their images' classes", ylabel="distance between codes")
    axes.set_ylim(0, 1.3 * distances.mean().max())
    axes.tick_params("x", labelrotation=0)
    axes.legend(axes.get_legend_handles_labels()[0], map(charts.real_name, colours), fontsize=8)


def draw(figure: Figure, result: Result) -> None:
    layout: Any = [["A", "code A", "distances"], ["B", "code B", "distances"]]
    grid = figure.subplot_mosaic(layout, width_ratios=[1, 2, 1.5])
    _draw_distances(grid["distances"], result.table)
    codes = result.pictures["codes"]
    words = np.flatnonzero(np.any(list(codes.values()), axis=(0, 1)))
    looks = charts.looks_of(result.table)
    grid["code B"].sharey(grid["code A"])
    for patch, (letter, (pixels, centre)) in enumerate(zip("AB", result.pictures["patches"], strict=True)):
        outline = Rectangle(centre[::-1] - 8, 16, 16, fill=False, edgecolor=charts.RED, linewidth=2)
        charts.show(grid[letter], pixels, f"patch {letter}").add_patch(outline)
        axes = grid[f"code {letter}"]
        for shift, (name, pair) in zip((-0.2, 0.2), codes.items(), strict=True):
            axes.bar(np.arange(len(words)) + shift, pair[patch][words], 0.4, color=looks[name]["color"])
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(title=f"the code of patch {letter}", xlabel="word", ylabel="code")
        axes.set_xticks(range(len(words)), words)
