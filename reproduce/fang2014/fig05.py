"""Fig. 5: three photographs, decomposed by Algorithm 1. Textures are stretched to be visible."""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import decomposed, layer_table
from ..harness.studies import Tier

IMAGES = ("chelsea", "coffee", "rocket")
ILLUSTRATION, SIZE = True, (9.5, 8.8)


def compute(tier: Tier) -> Result:
    pictures = {name: decomposed(name, tier) for name in IMAGES}
    return Result(layer_table(pictures), pictures)


def draw(figure: Figure, result: Result) -> None:
    charts.gallery(figure, result.pictures)
