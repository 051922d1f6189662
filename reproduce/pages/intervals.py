"""The tables of coverage in docs/report.md."""

import pandas as pd

from decompext.experiments.class_metrics import METRICS

from ..harness.outputs import markdown
from ..studies import measures
from ..studies.coverage import GAINS, RESULTS


def coverage_table() -> str:
    cells = [["Interval", "Half-width (points)", "Covers the gain on these images", "on new images"]]
    cells[0] += [f"Power at +{gain}" for gain in GAINS[1:]]
    for design, rows in pd.read_csv(RESULTS).groupby("design", sort=False):
        shares = [rows.covers_these.mean(), rows.covers_new.mean(), *rows.above_zero[rows.gain > 0]]
        cells.append([str(design), f"{rows.half_width.mean():.2f}", *(f"{share:.0%}" for share in shares)])
    return markdown(cells)


def measures_table() -> str:
    results = pd.read_csv(measures.RESULTS)
    cells = [["Data", "Splits", "A class's measures", "Their means, and overall accuracy", "The control"]]
    for (data, splits), rows in results.groupby(["data", "splits"], sort=False):
        covers = rows.groupby(["resampling", "measure"]).covers.mean()
        ours, of_a_class = covers["report"], covers["report"].index.isin(METRICS)
        parts = ours[of_a_class], ours[~of_a_class], covers["control"]
        cells.append([str(data), str(splits), *(f"{100 * part.min():.0f} to {part.max():.0%}" for part in parts)])
    return markdown(cells, 2)
