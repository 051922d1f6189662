"""The forest plot: each gain that we measured at the `paper` tier, beside the one that was published."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

from decompext.plotting.style import drawing

from ..harness import charts
from ..harness.papers import Paper

_LOOKS = {
    "confirmed": (charts.COLOURS[0], "o"),
    "negligible": ("#555555", "s"),
    "reversed": (charts.COLOURS[3], "v"),
    "undecided": (charts.COLOURS[1], "X"),
}


def draw_forest(claims: pd.DataFrame, out: Path) -> None:
    gains = claims[(claims.direction != "") & (claims.tier == "paper")]
    if gains.empty:
        return
    papers = gains.groupby("paper")
    with drawing(out / "forest.png", 10.5, 1.1 + 0.3 * len(papers) + 0.3 * len(gains)) as figure:
        grid = figure.subplots(len(papers), sharex=True, squeeze=False, height_ratios=papers.size() + 0.4)[:, 0]
        for axes, (paper, rows) in zip(grid, papers, strict=True):
            rows = rows.assign(place=np.arange(len(rows)))
            axes.axvspan(-0.5, 0.5, color="#e8e8e8", label="too small to matter")
            axes.axvline(0, color="black", linewidth=0.8)
            axes.plot(rows.published, rows.place, "D", color="black", markerfacecolor="none", label="published")
            for direction, own in rows.groupby("direction"):
                colour, marker = _LOOKS[direction]
                look = {"color": colour, "fmt": marker, "markersize": 5, "label": f"ours: {direction}"}
                axes.errorbar(own.estimate, own.place, xerr=own.high - own.estimate, capsize=2, **look)
            axes.set_yticks(rows.place, [textwrap.fill(text, 76) for text in rows.claim], fontsize=8, linespacing=0.9)
            for label, headline in zip(axes.get_yticklabels(), rows.headline, strict=True):
                label.set_fontweight("bold" if headline else "normal")
            axes.set(ylim=(len(rows) - 0.3, -0.7), title=Paper(paper).name)
            axes.grid(alpha=0.3)
        grid[-1].set_xlabel("gain in points of accuracy, with a 95% interval over the seeds")
        named = {name: mark for axes in grid for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)}
        figure.legend(named.values(), named.keys(), loc="outside lower right", ncols=6, frameon=False, fontsize=8)
        charts.also_as_pdf(figure, out / "forest.pdf")
