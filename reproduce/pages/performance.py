"""The tables of docs/performance.md, from races.csv and measures.csv."""

import pandas as pd

from .. import ROOT
from .blocks import markdown

RACES_CSV, MEASURES_CSV = (ROOT / "reproduce" / "races" / f"{name}.csv" for name in ("races", "measures"))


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


def measure_table() -> str:
    return markdown(
        [["What", "Measured", "Limit"], *pd.read_csv(MEASURES_CSV).fillna("").to_numpy()[:, 1:].tolist()], 3
    )
