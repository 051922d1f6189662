"""Fig. 7: CALC on Caltech-101 against beta, with alpha + beta = 1, and against the radius of the context.

The first panel is `calc`, which keeps one set of words so that only the coder changes. The paper learns the words by
Algorithm 2, so they change with beta, and the second panel does that with our k-means reading. With w = 1 and beta = 0,
CALC is penalised LLC. The reduced tier trains on 6 images per class and tests on 10 or a few less.
"""

from matplotlib.figure import Figure

import decompext as dx

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import Method, Protocol
from .protocol import study
from .readings import KMEANS, KMEANS_CONTROL, ON_KMEANS, Settings, compared

# The paper's best beta is lost, so each reading's curve is expected to turn at the beta that the search chose for it.
PEAKS = {"calc": dx.CALC().beta, KMEANS: ON_KMEANS["beta"]}
RADII = (4, 9, 17, 33)
REDUCED = Protocol(sizes=(6,), test_per_class=None, trials=4, pool=16)
_FEWER_SAMPLES = {"n_samples": 30_000}  # for the words, of which Algorithm 2 learns a set for every point


def by_beta(method: str, control: str, reading: Settings) -> dict[str, Method]:
    lines: dict[str, Settings] = {method: {}, control: {"control": True}, "w = 1": {"weighting": "one"}}
    return {
        f"{line} @ {beta}": Method("calc", reading | _FEWER_SAMPLES | own | {"alpha": round(1 - beta, 2), "beta": beta})
        for line, own in lines.items()
        for beta in sorted({0.0, PEAKS[method], 0.25, 0.5, 1.0})
    }


# The radius reaches the control only through its mean penalty.
_BY_RADIUS = {
    f"{name} @ {r}": compared(radius=r, **_FEWER_SAMPLES)[name]
    for name in ("calc", "calc-control", KMEANS)
    for r in RADII
}
_BETA = "β, the weight of context"
# Each part's methods, title, axis, and the method whose gains are drawn.
_PANELS = {
    "beta-calc": (by_beta("calc", "calc-control", {}), "fixed words", _BETA, "calc"),
    "beta": (by_beta(KMEANS, KMEANS_CONTROL, ON_KMEANS | {"refine": True}), "Algorithm 2's words", _BETA, KMEANS),
    "radius": (_BY_RADIUS, "fixed words", "r (pixels)", "calc"),
}
STUDIES = {
    part: study("caltech101", panel[0], part, tier="reduced", reduced=REDUCED) for part, panel in _PANELS.items()
}
SIZE = (13, 6.2)


def draw(figure: Figure, result: Result) -> None:
    panels = {}
    for letter, (part, (_, words, xlabel, method)) in zip("abc", _PANELS.items(), strict=True):
        rows = charts.swept(result.table[result.table.part == part])
        pairs = [(method, rival) for rival in rows.method.unique() if rival not in PEAKS]
        title = f"({letter}) {words}, {rows.train_per_class.max()} training images per class"
        panels[title] = charts.Panel(rows, pairs, "value", xlabel)
    charts.paired_panels(figure, panels)
