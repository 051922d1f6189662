"""Fig. 5: CALC, LLC and CALC's matched control, against the number of training images."""

from matplotlib.figure import Figure

from decompext.data.benchmarks import BENCHMARKS

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import Study, presets

PARTS = ("caltech101", "caltech256")
METHODS = presets("llc", "calc-control", "calc")
STUDIES = {name: Study("xiao2014", name, METHODS, "sizes", trials=1, curve=True) for name in PARTS}
RIVALS = (("calc", "llc"), ("calc", "calc-control"))
SIZE = (9, 6.2)


def draw(figure: Figure, result: Result) -> None:
    parts = result.table.groupby("part")
    charts.paired_panels(figure, {BENCHMARKS[part].title: charts.Panel(rows, RIVALS) for part, rows in parts})
