"""Fig. 7: CALC on Caltech-101 against beta, with alpha + beta = 1, and against the radius of the context.

The codebook comes from Algorithm 2. w = 1 at beta = 0 is the matched control. The radius is swept with
Eq. 12's w, so that it acts on both the templates and the weights.
"""

from matplotlib.figure import Figure

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.studies import Method, Study

READINGS = {"w = 1": "one", "w by descriptor": "descriptor", "w by image": "image"}
BETAS, RADII = (0.0, 0.3, 0.6, 0.9, 1.0), (4, 9, 17, 33)
BY_BETA = {
    f"{name} @ {beta}": Method(
        "calc", {"alpha": round(1 - beta, 2), "beta": beta, "weighting": reading, "refine": True}
    )
    for name, reading in READINGS.items()
    for beta in BETAS
}
BY_RADIUS = {f"calc @ {r}": Method("calc", {"radius": r, "weighting": "descriptor", "refine": True}) for r in RADII}
BY_RADIUS |= {f"calc-control @ {r}": BY_BETA["w = 1 @ 0.0"] for r in RADII}
STUDIES = {"beta": Study("xiao2014", "caltech101", BY_BETA), "radius": Study("xiao2014", "caltech101", BY_RADIUS)}
SIZE = (9.5, 4)


def draw(figure: Figure, result: Result) -> None:
    labels = {"beta": "β, the weight of context", "radius": "r (pixels)"}
    for axes, (part, xlabel) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        charts.sweep(axes, result.table[result.table.part == part], "", xlabel)
