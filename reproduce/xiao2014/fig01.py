"""Fig. 1: patches of different classes with nearly equal descriptors, and how far apart each coder puts them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from decompext.pooling import power_normalise

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.photographs import demo_crops
from ..engine.studies import Tier
from .examples import demo_calc

CLASSES, N_PAIRS = ("astronaut", "coffee"), 100
ILLUSTRATION, SIZE = True, (12, 3)


def compute(tier: Tier) -> Result:
    crops, calc = demo_crops(tier).query("split == 'test'"), demo_calc(tier)
    sides = [crops[crops.label == name] for name in CLASSES]
    coders = {"calc-control": replace(calc, alpha=1.0, beta=0.0, weighting="one"), "calc": calc}
    first, second = (np.vstack([each.values for each in side.descriptors]) for side in sides)
    alike = first @ second.T
    a = np.argsort(-alike.max(axis=1), kind="stable")[:N_PAIRS]
    pairs, codes, rows = (a, alike[a].argmax(axis=1)), {}, []
    for name, coder in coders.items():
        both = [
            np.vstack([coder.transform(each).toarray() for each in side.descriptors])[i]
            for side, i in zip(sides, pairs, strict=True)
        ]
        codes[name] = [each[0] for each in both]
        cosines = (power_normalise(both[0], 1) * power_normalise(both[1], 1)).sum(axis=1)
        rows.append((name, alike[pairs].mean(), cosines.mean()))
    places = [divmod(i[0], len(side.descriptors.iloc[0].centers)) for side, i in zip(sides, pairs, strict=True)]
    shown = [
        (side.pixels.iloc[n], side.descriptors.iloc[n].centers[i]) for side, (n, i) in zip(sides, places, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["method", "cosine_of_descriptors", "cosine_of_codes"])
    return Result(table, {"patches": shown, "codes": codes})


def draw(figure: Figure, result: Result) -> None:
    grid = figure.subplots(1, 4, width_ratios=[1, 1, 1.5, 1.5])
    for axes, letter, (pixels, centre) in zip(grid, "AB", result.pictures["patches"], strict=False):
        charts.show(axes, pixels, f"patch {letter}").add_patch(
            Rectangle(centre[::-1] - 8, 16, 16, fill=False, edgecolor=charts.COLOURS[1], linewidth=2)
        )
    for axes, (name, pair) in zip(grid[2:], result.pictures["codes"].items(), strict=True):
        words = np.flatnonzero(np.any(pair, axis=0))
        for shift, letter, code, colour in zip((-0.2, 0.2), "AB", pair, charts.COLOURS, strict=False):
            axes.bar(np.arange(len(words)) + shift, code[words], 0.4, label=letter, color=colour)
        axes.set(title=name, xlabel="word", ylabel="code", xticks=range(len(words)), xticklabels=words)
        axes.tick_params("x", labelsize=7)
        axes.legend()
