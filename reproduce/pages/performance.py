"""The tables and the chart of docs/performance.md, from races.csv, jobs.csv and measures.csv."""

import pandas as pd

from decompext.plotting.style import BLUE, drawing

from .. import ROOT
from ..engine.charts import plain_numbers
from .blocks import markdown

RACES_CSV, JOBS_CSV, MEASURES_CSV = (
    ROOT / "reproduce" / "benchmarks" / f"{name}.csv" for name in ("races", "jobs", "measures")
)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def _times(ratio: float) -> str:
    return (
        "" if pd.isna(ratio) else f"{ratio:.0f}x" if ratio > 20 else f"{ratio:.2g}x" if ratio < 1 else f"{ratio:.1f}x"
    )


def race_table() -> str:
    cells = [
        ["Job", "Peer", "Answers", "Ours", "Theirs", "Faster by", "Spread", "Target", "Over its floor", "Over numpy"]
    ]
    for row in pd.read_csv(RACES_CSV).itertuples():
        if pd.isna(row.ratio):
            cells.append([row.job, row.peer, row.answers, *[""] * 4, _times(row.target), "", ""])
            continue
        target = _times(row.target) + " (missed)" * (row.ratio < row.target)
        timed = [
            duration(row.ours),
            duration(row.theirs),
            f"**{_times(row.ratio)}**",
            f"{_times(row.low)} to {_times(row.high)}",
        ]
        cells.append(
            [row.job, row.peer, row.answers, *timed, target, _times(row.ours / row.floor), _times(row.twin / row.ours)]
        )
    return markdown(cells, 3)


def job_table() -> str:
    cells = [["Job", "Answers", "Ours", "Release", "Faster by", "Spread", "Target", "Peak memory", "Release's"]]
    for row in pd.read_csv(JOBS_CSV).itertuples():
        if pd.isna(row.ratio):
            cells.append([row.job, row.answers, *[""] * 4, _times(row.target), "", ""])
            continue
        spread = f"{row.low:.2f}x to {row.high:.2f}x" if row.rounds > 1 else "one run"
        timed = [duration(row.ours), duration(row.theirs), f"**{row.ratio:.2f}x**", spread]
        target = _times(row.target) + " (missed)" * (row.ratio < row.target)
        cells.append([row.job, row.answers, *timed, target, f"{row.our_gb:.2f} GB", f"{row.their_gb:.2f} GB"])
    return markdown(cells, 2)


def measure_table() -> str:
    return markdown(
        [["What", "Measured", "Limit"], *pd.read_csv(MEASURES_CSV).fillna("").to_numpy()[:, 1:].tolist()], 3
    )


def draw_chart() -> None:
    rows = pd.read_csv(RACES_CSV).dropna(subset="ratio")
    with drawing(ROOT / "docs" / "performance.png", 8, 1 + 0.3 * len(rows)) as figure:
        axes = figure.add_subplot(xscale="log", xlabel="times as fast as the peer; bars: 10th to 90th percentile")
        names, spread = rows.job + " / " + rows.peer, [rows.ratio - rows.low, rows.high - rows.ratio]
        axes.errorbar(rows.ratio, names, xerr=spread, fmt="o", color=BLUE, capsize=3, label="measured")
        axes.plot(rows.target, names, "|", color="black", markersize=12, label="target")
        axes.axvline(1, color="grey", linewidth=0.8)
        plain_numbers(axes.xaxis)
        axes.invert_yaxis()
        axes.legend()
