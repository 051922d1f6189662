"""Fig. 8: CALC, LLC and CALC's matched control, against the number of words.

The paper uses k-means words here, so our best reading with those is shown too. No setting is adjusted to the size.
"""

from matplotlib.figure import Figure

from decompext.data.benchmarks import BENCHMARKS

from ..harness import charts
from ..harness.items import Result
from .fig05 import RIVALS
from .protocol import study
from .readings import compared

WORDS = (256, 512, 1024, 2048, 4096)
METHODS = {f"{name} @ {n}": method for n in WORDS for name, method in compared(n_atoms=n).items()}
STUDIES = {name: study(name, METHODS, "words", tier="reduced", trials=2) for name in ("caltech101", "caltech256")}
SIZE = (9, 6.2)


def draw(figure: Figure, result: Result) -> None:
    panels = {
        BENCHMARKS[part].title: charts.Panel(charts.swept(rows), RIVALS, "value", "words")
        for part, rows in result.table.groupby("part")
    }
    charts.paired_panels(figure, panels, log=True)
