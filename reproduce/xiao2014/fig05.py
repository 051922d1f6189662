"""Fig. 5: CALC, LLC and CALC's matched control, against the number of training images."""

from matplotlib.figure import Figure

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.studies import Study, presets
from .missing import note_missing_calc

BENCHMARKS = ("caltech101", "caltech256")
METHODS = presets("llc", "calc-control", "calc")
STUDIES = {name: Study("xiao2014", name, METHODS, "sizes", trials=1, curve=True) for name in BENCHMARKS}
SIZE = (9.5, 4)


def draw(figure: Figure, result: Result) -> None:
    for axes, part in zip(figure.subplots(1, 2), STUDIES, strict=True):
        charts.curves(axes, rows := result.table[result.table.part == part], part)
        note_missing_calc(axes, rows)
