"""Fig. 4: each level decomposes the texture that the level before it left."""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import decompositions
from ..harness.studies import Tier

IMAGE, LEVELS = "camera", 4
ILLUSTRATION = True
SIZE = (11, 4.4)


def compute(tier: Tier) -> Result:
    return decompositions([IMAGE], tier, LEVELS)


def draw(figure: Figure, result: Result) -> None:
    image, layers = result.pictures[IMAGE]
    grid = figure.subplots(2, LEVELS + 1, gridspec_kw={"wspace": 0.15})
    grid[0, 0].axis("off")
    charts.show(grid[1, 0], image, "f")
    for k, (before, texture) in enumerate(zip([image, *layers.textures], layers.textures, strict=False), 1):
        charts.show(grid[0, k], before - texture, f"u{k}, λ = {layers.lambdas[k - 1]:g}", signed=k > 1)
        charts.show(grid[1, k], texture, f"v{k}", signed=True)
        charts.arrow(grid[1, k - 1], grid[0, k])
        charts.arrow(grid[1, k - 1], grid[1, k])
