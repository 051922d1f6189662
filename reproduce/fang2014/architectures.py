"""The comparisons that Fang repeats on each benchmark."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import Method, Protocol, Study, presets
from .layerings import blur_hierarchy
from .protocol import PUBLISHED

HAND_CRAFTED = presets("arch1", "arch2", "arch3", "arch4", "arch5")
LEARNED = presets("arch1-learned", "arch3-learned", "arch5-learned")
# Not in the paper: is the gain from decomposing, or from having twelve dictionaries? And must it be TV-L1?
MANY_DICTIONARIES, BLUR = "arch2, 12 dictionaries", "arch4, Gaussian blur"
CONTROLS = {MANY_DICTIONARIES: Method("arch2", repeats=6), BLUR: Method("arch4", decomposer=blur_hierarchy)}
LEARNED_BLUR = "arch5-learned, Gaussian blur"
# An image costs four times as much with learned features, so their reduced tier has fewer images than is usual.
_FEWER_IMAGES = {"scene15": Protocol((20, 40), None, 10, 60), "caltech101": Protocol((5, 10), None, 10, 16)}


def studies(benchmark: str, seeds: int = 4) -> dict[str, Study]:
    """A benchmark's figure and its table show the same two studies."""
    study = partial(Study, "fang2014", benchmark, curve=True)
    return {
        "hand-crafted": study(HAND_CRAFTED, "hand-crafted", seeds),
        "learned": study(LEARNED, "learned", tier="reduced", reduced=_FEWER_IMAGES.get(benchmark)),
    }


def panel(table: pd.DataFrame, methods: Sequence[str], *pairs: tuple[str, str]) -> charts.Panel:
    return charts.Panel(table[table.method.isin(methods)], pairs)


def three_panels(figure: Figure, result: Result) -> None:
    """The gains are those of decomposing, over the same descriptors on the plain image."""
    table = result.table
    panels = {
        "(a) SIFT": panel(table, ("arch1", "arch2", "arch4"), ("arch4", "arch2")),
        "(b) SIFT and LBP": panel(table, ("arch1", "arch3", "arch5"), ("arch5", "arch3")),
        "(c) learned features": panel(table, tuple(LEARNED), ("arch5-learned", "arch3-learned")),
    }
    charts.paired_panels(figure, panels)


def comparison(table: pd.DataFrame, listed: Mapping[str, Study], n_sizes: int = 1) -> list[list[str]]:
    """Ours at the largest training sizes, beside the published figures that survive."""
    cells = [["method", "training images per class", "ours (%)", "published (%)"]]
    for part, study in listed.items():
        for name in study.methods:
            rows = table[(table.part == part) & (table.method == name)]
            for size in sorted(set(rows.train_per_class))[-n_sizes:]:
                own = rows[rows.train_per_class == size]
                published = PUBLISHED.get((study.benchmark, name, size), "")
                label = ("Control: " if name in (*CONTROLS, LEARNED_BLUR) else "") + charts.real_name(name)
                cells.append([label, str(size), charts.score_cell(own), str(published)])
    others = [(name, size, figure) for (where, name, size), figure in PUBLISHED.items() if where == study.benchmark]
    return cells + [
        [name, str(size), "", str(figure)] for name, size, figure in others if name.startswith(("Fang", "ScSPM"))
    ]
