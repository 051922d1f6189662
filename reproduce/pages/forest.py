"""The forest plot: each gain that we measured at the `paper` tier, beside the one that was published."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from decompext.data.benchmarks import BENCHMARKS
from decompext.experiments.statistics import NEGLIGIBLE
from decompext.plotting.style import drawing

from ..harness import charts
from ..harness.papers import Paper

_LOOKS = {
    "confirmed": (charts.BLUE, "o"),
    "negligible": (charts.GREY, "s"),
    "reversed": (charts.BLACK, "v"),
    "undecided": (charts.ORANGE, "^"),
}
_ROW = 0.29  # inches


def _label(claim: str) -> str:
    """The claim without its benchmark and training size, which are shown apart, and without the presets' names."""
    where, _, text = claim.partition(": ")
    text = re.sub(r" \(arch\d\)| at \d+$", "", text)
    if "learned features" in where:
        text = f"with learned features, {text}"
    if published_on := where.partition("standing in for ")[2]:
        text += f" (published on {published_on})"
    return f"Control: {text}" if where.startswith("Control") else text[0].upper() + text[1:]


def _laid_out(gains: pd.DataFrame) -> pd.DataFrame:
    """A row for each benchmark's heading, followed by its claims."""
    parts = []
    for data, rows in gains.groupby("data", sort=False):
        is_ours = rows.claim.str.startswith("Not in the paper").any()
        heading = BENCHMARKS[data].title + (" (not in the paper)" if is_ours else "")
        parts += [pd.DataFrame({"heading": [heading]}), rows]
    return pd.concat(parts, ignore_index=True)


def _draw_texts(axes: Axes, rows: pd.DataFrame, title: str) -> None:
    """The claims, and the training images per class at which each was judged."""
    axes.axis("off")
    axes.set_title(title, loc="left", fontweight="bold", fontsize=10)
    axes.set_title("training images\nper class", loc="right", fontsize=9)
    for place, row in enumerate(rows.itertuples()):
        if pd.notna(row.heading):
            axes.text(0, place, row.heading, va="center", fontstyle="italic")
            continue
        axes.text(0.02, place, _label(row.claim), va="center", fontweight="bold" if row.headline else "normal")
        axes.text(1, place, row.where.partition(" per class")[0], va="center", ha="right")


def _draw_gains(axes: Axes, rows: pd.DataFrame) -> None:
    axes.axvspan(-NEGLIGIBLE, NEGLIGIBLE, color="#e8e8e8", label="too small to matter")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.plot(rows.published, rows.index, "D", color="black", markerfacecolor="none", label="published")
    for direction, own in rows.groupby("direction"):
        colour, marker = _LOOKS[direction]
        look: Any = {"color": colour, "fmt": marker, "markersize": 5, "label": f"ours: {direction}"}
        axes.errorbar(own.estimate, own.index, xerr=own.high - own.estimate, capsize=2, **look)
    axes.set(ylim=(len(rows) - 0.4, -0.6), yticks=np.flatnonzero(rows.heading.isna()))
    axes.tick_params(left=False)
    axes.grid(alpha=0.3)


def draw_forest(claims: pd.DataFrame, out: Path) -> None:
    gains = claims[(claims.direction != "") & (claims.tier == "paper")]
    if gains.empty:
        return
    papers = {Paper(paper).name: _laid_out(rows) for paper, rows in gains.groupby("paper")}
    heights = [len(rows) for rows in papers.values()]
    with drawing(out / "forest.png", 10, 0.8 + 0.4 * len(papers) + _ROW * sum(heights)) as figure:
        shares: Any = {"sharex": "col", "sharey": "row", "height_ratios": heights, "width_ratios": [1.15, 1]}
        grid = figure.subplots(len(papers), 2, squeeze=False, **shares)
        for (texts, axes), (name, rows) in zip(grid, papers.items(), strict=True):
            _draw_texts(texts, rows, name)
            _draw_gains(axes, rows)
        grid[-1, 1].set_xlabel("gain (points of accuracy), with a 95% interval")
        named = {
            name: mark for axes in grid[:, 1] for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(named.values(), named.keys(), loc="outside lower center", ncols=6, frameon=False)
        charts.also_as_pdf(figure, out / "forest.pdf")
