"""The table of docs/comparing.md."""

import pandas as pd

from ..studies.coverage import GAINS, RESULTS
from .blocks import markdown


def coverage_table() -> str:
    cells = [["Interval", "Half-width (points)", "Covers the gain on these images", "on new images"]]
    cells[0] += [f"Power at +{gain}" for gain in GAINS[1:]]
    for design, rows in pd.read_csv(RESULTS).groupby("design", sort=False):
        shares = [rows.covers_these.mean(), rows.covers_new.mean(), *rows.above_zero[rows.gain > 0]]
        cells.append([str(design), f"{rows.half_width.mean():.2f}", *(f"{share:.0%}" for share in shares)])
    return markdown(cells)
