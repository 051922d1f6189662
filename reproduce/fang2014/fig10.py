"""Fig. 10: the distance between structure k and the image, for ten photographs."""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import CREDITS, decompositions
from ..harness.studies import Tier

N_SCALES = 8
SIZE = (6.5, 4)


def compute(tier: Tier) -> Result:
    return Result(decompositions(CREDITS, tier, N_SCALES).table)


def draw(figure: Figure, result: Result) -> None:
    axes = figure.add_subplot(xlabel="k", ylabel="‖structure k - image‖₂, for an image in [0, 1]")
    for (name, rows), style in zip(result.table.groupby("image"), charts.styles(), strict=False):
        axes.plot(rows.k, rows.texture_norm, label=name, markersize=4, **style)
    axes.legend(fontsize=8)
    axes.grid(alpha=0.3)
