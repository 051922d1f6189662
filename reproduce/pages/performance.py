"""The tables of docs/performance.md, from races.csv and measures.csv."""

import pandas as pd

from .. import ROOT
from ..harness.outputs import markdown
from .blocks import fill

RACES_CSV, MEASURES_CSV = (ROOT / "reproduce" / "races" / f"{name}.csv" for name in ("races", "measures"))


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def _times(ratio: float) -> str:
    if ratio < 1:
        return f"{ratio:.2g}x"
    return f"{ratio:.0f}x" if ratio > 20 else f"{ratio:.1f}x"


def race_table() -> str:
    cells = [["Job", "Peer", "Answers", "Our time", "Speed over the peer's"]]
    for row in pd.read_csv(RACES_CSV).itertuples():
        speed = f"**{_times(row.ratio)}** ({_times(row.low)} to {_times(row.high)})"
        timed = ["", ""] if pd.isna(row.ratio) else [duration(row.ours), speed]
        cells.append([row.job, row.peer, row.answers, *timed])
    return markdown(cells, 3)


def measure_table() -> str:
    rows = pd.read_csv(MEASURES_CSV)[["what", "measured"]]
    return markdown([["What", "Measured"], *rows.to_numpy().tolist()], 2)


def write_tables() -> None:
    fill(ROOT / "docs" / "performance.md", "races", race_table())
    fill(ROOT / "docs" / "performance.md", "measures", measure_table())
