"""Fig. 8: CALC, LLC and CALC's matched control, against the number of k-means words."""

from matplotlib.figure import Figure

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.studies import Method, Study
from .missing import note_missing_calc

WORDS = (256, 512, 1024, 2048, 4096)
METHODS = {f"{name} @ {n}": Method(name, {"n_atoms": n}) for n in WORDS for name in ("llc", "calc-control", "calc")}
STUDIES = {
    name: Study("xiao2014", name, METHODS, "words", tier="reduced", trials=2) for name in ("caltech101", "caltech256")
}
SIZE = (9.5, 4)


def draw(figure: Figure, result: Result) -> None:
    for axes, part in zip(figure.subplots(1, 2), STUDIES, strict=True):
        charts.sweep(axes, rows := result.table[result.table.part == part], part, "words", log=True)
        note_missing_calc(axes, rows)
