"""The comparisons that Fang repeats on each benchmark."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from decompext._validation import Array

from ..engine import charts
from ..engine.studies import Method, Study, presets
from .protocol import PUBLISHED


def blur_hierarchy(image: Array) -> tuple[Array, Array]:
    """Six layers made by blurring. TV-L1 removes discs of radius below 2 / lam; a sigma of 1 / lam does about that."""
    structures = np.array([gaussian_filter(image, 10 / 2**k) for k in range(6)])
    return structures, image - structures


blur_hierarchy.cache_key = "1"  # type: ignore[attr-defined]

HAND_CRAFTED = presets("arch1", "arch2", "arch3", "arch4", "arch5")
LEARNED = presets("arch1-learned", "arch3-learned", "arch5-learned")
# Not in the paper: is the gain from decomposing, or from having twelve dictionaries?
CONTROLS = presets("arch2", "arch4") | {
    "arch2, 12 dictionaries": Method("arch2", copies=6),
    "arch4, Gaussian blur": Method("arch4", decomposer=blur_hierarchy),
}


def studies(benchmark: str, *, curve: bool) -> dict[str, Study]:
    return {
        "hand-crafted": Study("fang2014", benchmark, HAND_CRAFTED, curve),
        "learned": Study("fang2014", benchmark, LEARNED, curve),
    }


def three_panels(figure: Figure, table: pd.DataFrame) -> None:
    """Above, the accuracies. Below, what decomposing gains over the same descriptors on the plain image."""
    panels = {
        "(a) SIFT": ("arch1", "arch2", "arch4"),
        "(b) SIFT and LBP": ("arch1", "arch3", "arch5"),
        "(c) learned features": tuple(LEARNED),
    }
    ran = {title: methods for title, methods in panels.items() if table.method.isin(methods[1:]).any()}
    grid = figure.subplots(2, len(ran), sharex="col", sharey="row", squeeze=False, height_ratios=[3, 2])
    for (above, below), (title, (_, whole, decomposed)) in zip(grid.T, ran.items(), strict=True):
        rows = table[table.method.isin(panels[title])]
        charts.curves(above, rows, title)
        charts.paired_gains(below, rows, [decomposed], whole)
        above.label_outer()
        below.label_outer()


def comparison(table: pd.DataFrame, listed: Mapping[str, Study]) -> list[list[str]]:
    """Ours beside the published figures that survive."""
    cells = [["method", "training images a class", "ours (%)", "tier", "published (%)"]]
    for part, study in listed.items():
        for name in study.methods:
            rows = table[(table.part == part) & (table.method == name)]
            for size in sorted(set(rows.train_per_class)) or study.protocol("paper").sizes:
                own, published = rows[rows.train_per_class == size], PUBLISHED.get((study.benchmark, name, size), "")
                label = f"control: {name}" if part == "controls" else charts.real_name(name)
                cells.append([label, str(size), charts.score_cell(own), "".join(set(own.tier)), str(published)])
    others = [(name, size, figure) for (where, name, size), figure in PUBLISHED.items() if where == study.benchmark]
    return cells + [
        [name, str(size), "", "", str(figure)] for name, size, figure in others if name.startswith(("Fang", "ScSPM"))
    ]
