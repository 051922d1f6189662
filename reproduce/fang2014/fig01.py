"""Fig. 1: patch A mixes the texture of grass with the contour of a coat. Decomposing parts them, at several scales."""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import decompositions
from ..harness.studies import Tier

IMAGE, PATCH, SCALE = "camera", (0.74, 0.2, 0.2), 3  # the patch's top, left and side, as shares of the image
ILLUSTRATION = True
SIZE = (11, 5.6)


def compute(tier: Tier) -> Result:
    return decompositions([IMAGE], tier)


def draw(figure: Figure, result: Result) -> None:
    image, layers = result.pictures[IMAGE]
    rows = figure.add_gridspec(2, height_ratios=[1.15, 2])
    above, below = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
    views = {"image": image, "structure": layers.structures[SCALE - 1], "texture": layers.textures[SCALE - 1]}
    seen = ("A: both", "B: the contour", "C: the material")
    for (whole, close), (name, layer), title in zip(
        above.subplots(1, 6).reshape(3, 2), views.items(), seen, strict=True
    ):
        charts.show(whole, layer, name, signed=name == "texture")
        charts.zoom(whole, close, layer, PATCH, title, signed=name == "texture")
    charts.layer_rows(below.subplots(2, 7), image, layers, "at six scales")
