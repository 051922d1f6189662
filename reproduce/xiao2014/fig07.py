"""Fig. 7: CALC on Caltech-101 against beta, with alpha + beta = 1, and against the radius of the context.

The paper learns the words by Algorithm 2, so they change with beta. The first panel keeps one set of k-means words,
so that only the coder changes, and has the control at each beta. With w = 1 and beta = 0, CALC is penalised LLC.
The reduced tier trains on 6 images per class and tests on 10 or a few less.
"""

from typing import Any

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import Method, Protocol, Study

BETAS = (0.0, 0.25, 0.5, 1.0)
RADII = (4, 9, 17, 33)
LINES: dict[str, dict[str, Any]] = {"calc": {}, "calc-control": {"control": True}, "w = 1": {"weighting": "one"}}
REDUCED = Protocol(sizes=(6,), test_per_class=None, trials=4, pool=16)
_FEWER_SAMPLES = {"n_samples": 30_000}  # for the words, of which Algorithm 2 learns a set for every point


def by_beta(lines: list[str], **changes: Any) -> dict[str, Method]:
    return {
        f"{line} @ {beta}": Method("calc", {"alpha": round(1 - beta, 2), "beta": beta} | LINES[line] | changes)
        for line in lines
        for beta in BETAS
    }


# The radius reaches the control only through its mean penalty.
_BY_RADIUS = {
    f"{name} @ {r}": Method(name, {"radius": r} | _FEWER_SAMPLES) for name in ("calc", "calc-control") for r in RADII
}
_PANELS = {
    "beta-kmeans": (by_beta(list(LINES), **_FEWER_SAMPLES), "k-means words", "β, the weight of context"),
    "beta": (
        by_beta(["calc", "w = 1"], refine=True, **_FEWER_SAMPLES),
        "Algorithm 2's words",
        "β, the weight of context",
    ),
    "radius": (_BY_RADIUS, "k-means words", "r (pixels)"),
}
STUDIES = {
    part: Study("xiao2014", "caltech101", panel[0], part, tier="reduced", reduced=REDUCED)
    for part, panel in _PANELS.items()
}
SIZE = (13, 6.2)


def draw(figure: Figure, result: Result) -> None:
    panels = {}
    for letter, (part, (_, words, xlabel)) in zip("abc", _PANELS.items(), strict=True):
        rows = charts.swept(result.table[result.table.part == part])
        pairs = [("calc", rival) for rival in rows.method.unique() if rival != "calc"]
        title = f"({letter}) {words}, {rows.train_per_class.max()} training images per class"
        panels[title] = charts.Panel(rows, pairs, "value", xlabel)
    charts.paired_panels(figure, panels)
