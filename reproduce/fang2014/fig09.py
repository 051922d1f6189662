"""Fig. 9: past k = 6 the structure is the image, and the texture is empty. Textures are stretched to be visible."""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import decomposed, layer_table
from ..harness.studies import Tier

IMAGES, N_SCALES = ("coins", "camera"), 8
ILLUSTRATION, SIZE = True, (12, 5.9)


def compute(tier: Tier) -> Result:
    pictures = {name: decomposed(name, tier, N_SCALES) for name in IMAGES}
    return Result(layer_table(pictures), pictures)


def draw(figure: Figure, result: Result) -> None:
    charts.gallery(figure, result.pictures)
