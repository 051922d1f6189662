"""Not in the paper: SIFT on the layers of TV-L1, of ROF and of a Gaussian blur.

Fang argues that TV-L1 separates texture better than ROF, but does not compare their accuracies. Each decomposition
has the scales that were most accurate on the benchmark's development set, so TV-L1's need not be the paper's.
"""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import SECOND_PROTOCOL, Method, Study, Tier, presets
from .layerings import KINDS, Layering, best_layerings

NAMES = {kind: f"arch4, {kind} at its best scales" for kind in KINDS}
SIZE = (13, 6.2)


def _study(benchmark: str, tier: Tier) -> Study:
    best = best_layerings(benchmark)
    layered = {NAMES[each.kind]: Method("arch4", decomposer=each) for each in best or map(Layering, KINDS)}
    awaits = "" if best else "python -m reproduce search scales CACHE"
    methods = presets("arch2") | layered
    return Study(
        "fang2014",
        benchmark,
        methods,
        "decompositions",
        first_seed=SECOND_PROTOCOL,
        tier=tier,
        curve=True,
        awaits=awaits,
    )


STUDIES = {
    "scene15": _study("scene15", "paper"),
    "kth-tips": _study("kth-tips", "paper"),
    "caltech101": _study("caltech101", "reduced"),
}


def draw(figure: Figure, result: Result) -> None:
    charts.by_benchmark(figure, result.table, [(name, "arch2") for name in NAMES.values()])
