"""Not in the paper: Fisher vectors on the image and on its layers, with a Gaussian blur as a control.

Fang measures this on Caltech-256 and VOC 2007, which we could not get. Caltech-101 stands in for the first, with the
same numbers of training and test images per class, and 15-Scenes stands in for the second.
"""

from functools import partial

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import SECOND_PROTOCOL, Method, Study, presets
from .layerings import blur_hierarchy
from .protocol import PROTOCOLS

BLURRED = "fisher-decomposed, Gaussian blur"
METHODS = presets("fisher", "fisher-decomposed") | {BLURRED: Method("fisher-decomposed", decomposer=blur_hierarchy)}
_study = partial(Study, "fang2014", methods=METHODS, name="fisher", first_seed=SECOND_PROTOCOL, curve=True)
STUDIES = {
    "scene15": _study("scene15"),
    "caltech101": _study("caltech101", full=PROTOCOLS["caltech256"]._replace(pool=55)),
}
SIZE = (10, 6.2)


def draw(figure: Figure, result: Result) -> None:
    charts.by_benchmark(figure, result.table, [("fisher-decomposed", "fisher"), (BLURRED, "fisher")])
