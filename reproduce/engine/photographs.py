"""Freely licensed photographs that ship with scikit-image, for the items that need no benchmark."""

from functools import cache

import numpy as np
import pandas as pd
import skimage.data

import decompext as dx
from decompext._validation import Array
from decompext.decomposition.hierarchy import Decomposition
from decompext.images.reading import read_image

from .studies import Tier

# As scikit-image credits them.
CREDITS = {
    "astronaut": "NASA, public domain",
    "brick": "CC0Textures, CC0",
    "camera": "Lav Varshney, CC0",
    "chelsea": "Stefan van der Walt, CC0",
    "coffee": "Rachel Michetti, CC0",
    "coins": "Brooklyn Museum Collection, no known restrictions",
    "grass": "linolafett, CC0",
    "gravel": "CC0Textures, CC0",
    "immunohistochemistry": "Center for Microscopy And Molecular Imaging, no known restrictions",
    "rocket": "SpaceX, public domain",
}


@cache
def photograph(name: str, tier: Tier) -> Array:
    """Grey and square: 300 pixels a side, as in the papers."""
    pixels = getattr(skimage.data, name)()
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    return read_image(pixels[top : top + side, left : left + side], max_size=56 if tier == "smoke" else 300).pixels


@cache
def decomposed(name: str, tier: Tier, n_scales: int = 6) -> tuple[Array, Decomposition]:
    return photograph(name, tier), dx.decompose(photograph(name, tier), n_scales=n_scales)


def layer_table(pictures: dict[str, tuple[Array, Decomposition]]) -> pd.DataFrame:
    """How much of each image its textures hold."""
    rows = [
        (name, k, lam, np.linalg.norm(texture), texture.std())
        for name, (_, layers) in pictures.items()
        for k, (lam, texture) in enumerate(zip(layers.lambdas, layers.textures, strict=True), 1)
    ]
    return pd.DataFrame(rows, columns=["image", "k", "lam", "texture_norm", "texture_std"])


@cache
def demo_crops(tier: Tier) -> pd.DataFrame:
    """The demo set, with `pixels` and CALC's `descriptors`."""
    table = dx.load_dataset("demo")[:: 4 if tier == "smoke" else 1].reset_index(drop=True)
    table["pixels"] = pd.Series([dx.load_image(path, max_size=56 if tier == "smoke" else None) for path in table.path])
    table["descriptors"] = [dx.get_preset("calc")[0].descriptor.describe(pixels) for pixels in table.pixels]
    return table
