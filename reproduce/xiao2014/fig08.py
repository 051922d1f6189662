"""Fig. 8: CALC, LLC and CALC's matched control, against the number of k-means words."""

from matplotlib.figure import Figure

from decompext.data.benchmarks import BENCHMARKS

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import Method, Study
from .fig05 import RIVALS

WORDS = (256, 512, 1024, 2048, 4096)
METHODS = {f"{name} @ {n}": Method(name, {"n_atoms": n}) for n in WORDS for name in ("llc", "calc-control", "calc")}
STUDIES = {
    name: Study("xiao2014", name, METHODS, "words", tier="reduced", trials=2) for name in ("caltech101", "caltech256")
}
SIZE = (9, 6.2)


def draw(figure: Figure, result: Result) -> None:
    panels = {
        BENCHMARKS[part].title: charts.Panel(charts.swept(rows), RIVALS, "value", "words")
        for part, rows in result.table.groupby("part")
    }
    charts.paired_panels(figure, panels, log=True)
