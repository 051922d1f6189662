"""Not in the paper: CALC's leading readings on Caltech-101, each beside its own control.

They are the finalists of the search, with `calc` first, and the reading of the first protocol. Each has 1,024 words and
its own validated settings. There are 30 training images per class, and up to 15 test images.
"""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.predictions import mean_interval, paired
from ..harness.studies import Method, presets
from .protocol import study
from .readings import UNMARKED, finalists

READINGS = finalists() | {"the first protocol's reading, with no mark": UNMARKED}
_PAIR = ("calc-control", "calc")
METHODS = presets("llc") | {
    f"{preset}, {name}": Method(preset, settings) for name, settings in READINGS.items() for preset in _PAIR
}
STUDIES = {"caltech101": study("caltech101", METHODS, "choices", tier="reduced")}
SIZE = (11, 4.4)


def draw(figure: Figure, result: Result) -> None:
    table = result.table
    left, right = figure.subplots(1, 2, sharey=True)
    looks = charts.accuracies_by_choice(left, table, _PAIR[::-1], READINGS)
    left.axvline(table.score[table.method == "llc"].mean(), label="LLC", **looks["llc"] | {"marker": ""})
    gains = {name: mean_interval(paired(table, f"calc, {name}", f"calc-control, {name}")) for name in READINGS}
    charts.intervals(right, gains, **looks["calc"])
    right.axvline(0, color="black", linewidth=0.8)
    right.set(xlabel=f"{charts.GAIN} over the control")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
