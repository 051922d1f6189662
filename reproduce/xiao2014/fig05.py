"""Fig. 5: CALC, LLC and CALC's matched control, against the number of training images.

The paper uses k-means words here, so our best reading with those is shown too.
"""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from .protocol import study
from .readings import KMEANS, compared

STUDIES = {name: study(name, compared(), "sizes", trials=1, curve=True) for name in ("caltech101", "caltech256")}
RIVALS = (("calc", "llc"), ("calc", "calc-control"), (KMEANS, "llc"))
SIZE = (9, 6.2)


def draw(figure: Figure, result: Result) -> None:
    charts.by_benchmark(figure, result.table, RIVALS)
