"""Fig. 4: does w remove clutter? A crop is set into a background that no class has; white is w = 1."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import decompext as dx
from decompext.coding.codebook import nearest_words

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.photographs import demo_crops, photograph
from ..engine.studies import Tier
from .examples import demo_calc

CLASSES, CLUTTER = ("astronaut", "cat", "coffee"), "coins"
ILLUSTRATION, SIZE = True, (8.5, 6.6)


def compute(tier: Tier) -> Result:
    crops, calc, pictures, rows = demo_crops(tier).query("split == 'test'"), demo_calc(tier), {}, []
    for name in CLASSES:
        crop = crops[crops.label == name].pixels.iloc[0]
        side, edge = len(crop), len(crop) // 2
        scene = np.tile(photograph(CLUTTER, tier), (2, 2))[: 2 * side, : 2 * side]
        scene[edge : edge + side, edge : edge + side] = crop
        described = dx.get_preset("calc")[0].descriptor.describe(scene)
        inside = (np.abs(described.centers - side) < edge).all(axis=1)
        nearest, pictures[name] = nearest_words(described.values, calc.codebook, 1)[:, 0], scene
        for reading in ("image", "class", "descriptor"):
            w = replace(calc, weighting=reading).weights(described, nearest).max(axis=1)
            pictures[f"{name}: w, scaled by {reading}"] = w.reshape(described.grid)
            rows.append((name, reading, w[inside].mean(), w[~inside].mean()))
    return Result(pd.DataFrame(rows, columns=["label", "weighting", "w_on_the_object", "w_on_the_clutter"]), pictures)


def draw(figure: Figure, result: Result) -> None:
    for axes, (title, pixels) in zip(figure.subplots(3, 4).flat, result.pictures.items(), strict=True):
        charts.show(axes, pixels, title)
