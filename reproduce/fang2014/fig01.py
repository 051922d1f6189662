"""Fig. 1: one patch mixes cues that decomposition parts, and it parts them differently at each scale."""

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.photographs import decomposed, layer_table
from ..engine.studies import Tier

IMAGE, PATCH, SCALE = "astronaut", (0.12, 0.28, 0.22), 3  # the patch's top, left and side, as shares of the image
ILLUSTRATION, SIZE = True, (11, 5.2)


def compute(tier: Tier) -> Result:
    pictures = {IMAGE: decomposed(IMAGE, tier)}
    return Result(layer_table(pictures), pictures)


def draw(figure: Figure, result: Result) -> None:
    image, layers = result.pictures[IMAGE]
    top, left, side = (round(share * len(image)) for share in PATCH)
    grid = figure.subplots(3, 7)
    views = {"A: image": image, "B: structure": layers.structures[SCALE - 1], "C: texture": layers.textures[SCALE - 1]}
    for column, (name, layer) in enumerate(views.items()):
        whole = charts.show(grid[0, 2 * column], layer, name, signed=column == 2)
        whole.add_patch(Rectangle((left, top), side, side, fill=False, edgecolor=charts.COLOURS[1], linewidth=2))
        charts.show(
            grid[0, 2 * column + 1], layer[top : top + side, left : left + side], f"patch {name[0]}", signed=column == 2
        )
    grid[0, 6].axis("off")
    charts.layer_rows(grid[1:], image, layers, "at six scales")
