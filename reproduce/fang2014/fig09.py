"""Fig. 9: past k = 6 the structure is the image, and the texture is empty. Textures are stretched to be visible."""

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import decompositions
from ..harness.studies import Tier

IMAGES = ("coins", "camera")
N_SCALES = 8
ILLUSTRATION = True
SIZE = (12, 5.9)


def compute(tier: Tier) -> Result:
    return decompositions(IMAGES, tier, N_SCALES)


draw = charts.gallery
