"""The tables of docs/context.md."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..harness import outputs
from ..harness.charts import score_cell
from ..harness.items import Item
from ..harness.outputs import markdown
from ..harness.predictions import interval_text, mean_interval, paired
from ..xiao2014 import ladder, marks, readings
from ..xiao2014.readings import KMEANS_CONTROL
from ..xiao2014.table2 import REFINED, THREE_SIZES

_SEARCHES = Path(__file__).parents[1] / "searches" / "calc"
_MARKS = ("light column", "its weight", "w on the object")
_SIZES = "LLC with three sizes of SIFT, over the k-means reading with Algorithm 2 and one size"
_RIDGE = "the ridge alone, over locality alone"
# Each comparison's item, part and two methods.
_UNPLANNED = {
    f"Fig. 7, the k-means reading's control: {_RIDGE}": (
        "fig07",
        "beta",
        f"{KMEANS_CONTROL} @ 1.0",
        f"{KMEANS_CONTROL} @ 0.0",
    ),
    f"Fig. 7, `calc-control`: {_RIDGE}": ("fig07", "beta-calc", "calc-control @ 1.0", "calc-control @ 0.0"),
    f"Table 2, Caltech-101: {_SIZES}": ("table2", "caltech101", THREE_SIZES, REFINED),
    f"Table 2, 15-Scenes: {_SIZES}": ("table2", "scene15", THREE_SIZES, REFINED),
    "Table 2, 15-Scenes: `calc-control`, over LLC": ("table2", "scene15", "calc-control", "llc"),
}


def _figure(name: str) -> pd.DataFrame:
    return outputs.read_table(Item(f"xiao2014/{name}"), outputs.FIGURES)


def _mark_cells(row: Any) -> list[str]:
    """A mark that is shown is in bold."""
    measured = zip((row.lightness, row.weight_of_lightest, row.separation), marks.shown(row), strict=True)
    return [f"**{value:.3g}**" if shown else f"{value:.3g}" for value, shown in measured]


def marks_table() -> str:
    """From the search's first round."""
    rows = pd.read_csv(_SEARCHES / "marks.csv")
    best = {"lightness": "max", "weight_of_lightest": "min", "separation": "max"}
    readings = rows.groupby("settings", sort=False).agg(dict.fromkeys(best, "mean") | {"seed": "size"})
    kinds = [readings.index.str.extract(f"{name}=([^,]+)", expand=False) for name in ("words", "scaling", "entropy")]
    cells = [["words", "scaling", "entropy", *_MARKS, "seeds"]]
    for row in readings.groupby(kinds).agg(best | {"seed": "min"}).itertuples():
        cells.append([*(f"`{name}`" for name in row.Index), *_mark_cells(row), str(row.seed)])
    return markdown(cells, 3)


def probe_table() -> str:
    cells = [["reading", *_MARKS, "median w", "accuracy (%)", "gain over w = 1"]]
    for row in pd.read_csv(_SEARCHES / "probe.csv").itertuples():
        gain = f"{row.gain:+.1f} [{row.low:+.1f}, {row.high:+.1f}]"
        cells.append([row.reading, *_mark_cells(row), f"{row.median_w:.2f}", f"{row.accuracy:.1f}", gain])
    return markdown(cells)


def finalists_table() -> str:
    cells = [["reading", *_MARKS, "beta", "change in a code", "accuracy (%)", "its control (%)"]]
    for row in readings.best_rows().itertuples():
        numbers = f"{row.beta:g}", f"{row.change:.2f}", f"{row.accuracy:.1f}", f"{row.control:.1f}"
        cells.append([str(row.Index), *_mark_cells(row), *numbers])
    return markdown(cells)


def beta_table() -> str:
    """The accuracies of `calc` and of the k-means reading, and of their controls, in the search's last round."""
    ranking = readings.ranking()
    leaders = readings.best_rows().drop_duplicates("words").index
    cells = [["beta", *(f"{beta:g}" for beta in sorted(set(ranking.beta)))]]
    for name, reading in zip(("`calc`", "the k-means reading"), leaders, strict=True):
        rows = ranking.loc[reading].sort_values("beta")
        cells.append([name, *map("{:.1f}".format, rows.accuracy)])
        cells.append(["its control", *map("{:.1f}".format, rows.control)])
    return markdown(cells)


def ladder_table() -> str:
    item = Item("xiao2014/ladder")
    cells = [["method", "accuracy (%)", "gain"]]
    for change, (accuracy, gain) in ladder.gains(_figure("ladder")).items():
        cells.append([change, interval_text(accuracy, ""), interval_text(gain)])
    return "\n\n".join([markdown(cells), *outputs.notes(item, outputs.read_records(item, outputs.FIGURES))])


def unplanned_table() -> str:
    cells = [["comparison", "gain"]]
    for text, (figure, part, better, worse) in _UNPLANNED.items():
        rows = _figure(figure)
        cells.append([text, interval_text(mean_interval(paired(rows[rows.part == part], better, worse)))])
    return markdown(cells)


def planted_table() -> str:
    scores = _figure("planted").groupby("method", sort=False)
    return markdown([["preset", "accuracy (%)"], *([f"`{name}`", score_cell(rows)] for name, rows in scores)])


def blocks() -> dict[str, str]:
    of_searches = {"marks": marks_table(), "probe": probe_table(), "finalists": finalists_table(), "beta": beta_table()}
    return {"ladder": ladder_table(), "unplanned": unplanned_table(), "planted": planted_table()} | of_searches
