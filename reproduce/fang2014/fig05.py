"""Fig. 5: three photographs, decomposed by Algorithm 1. Textures are stretched to be visible."""

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import decompositions
from ..harness.studies import Tier

IMAGES = ("chelsea", "coffee", "rocket")
ILLUSTRATION = True
SIZE = (9.5, 8.8)


def compute(tier: Tier) -> Result:
    return decompositions(IMAGES, tier)


draw = charts.gallery
