"""The inputs that need no download: small problems in float64, and the photographs that ship with scikit-image."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd
import skimage.data

import decompext as dx
from decompext._validation import Array
from decompext.decomposition.hierarchy import Decomposition
from decompext.images.reading import read_image
from decompext.parts import dense
from decompext.pooling import power_normalise

from .items import Result
from .studies import Tier


def small_image() -> Array:
    return skimage.data.camera()[120:216:4, 180:308:4] / 255


def coding_problem() -> tuple[Array, Array]:
    """12 samples and 20 atoms."""
    rows = power_normalise(np.random.default_rng(0).random((32, 8)) ** 3 * np.linspace(0.5, 2, 8), 1)
    return rows[:12], rows[12:]


def kernel_problem() -> tuple[list[Array], Array]:
    """Three Gram matrices of unequal rank and scale, of which the last is noise."""
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(3), (9, 5, 7))
    grams = []
    for rank, signal, scale in ((4, 1.0, 1), (30, 0.7, 10), (12, 0.0, 100)):
        X = rng.standard_normal((len(y), rank)) + signal * rng.standard_normal((3, rank))[y]
        grams.append(scale * X @ X.T)
    return grams, y


def labelled_patches() -> list[tuple[dx.Descriptors, str]]:
    photographs = {name: getattr(skimage.data, name)() / 255 for name in ("brick", "grass", "camera")}
    return [(dx.dense_sift(image[100:164, 200:280], step=8), name) for name, image in photographs.items()]


def calc_problem() -> tuple[dx.CALC, dx.Descriptors]:
    labelled = labelled_patches()
    samples = np.vstack([dense(each.values) for each, _ in labelled])
    calc = dx.CALC(n_atoms=12, k=4, lam=0.3, sigma=1.0, temperature=None, weighting="image", words="k-means")
    return calc.fit(samples, labelled), labelled[-1][0]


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
    """Grey and square: 300 pixels per side, as in the papers."""
    pixels = getattr(skimage.data, name)()
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    return read_image(pixels[top : top + side, left : left + side], max_size=56 if tier == "smoke" else 300).pixels


@cache
def decomposed(name: str, tier: Tier, n_scales: int = 6) -> tuple[Array, Decomposition]:
    return photograph(name, tier), dx.decompose(photograph(name, tier), n_scales=n_scales)


def decompositions(names: Iterable[str], tier: Tier, n_scales: int = 6) -> Result:
    """The photographs with their layers, and a table of how much of each its textures hold."""
    pictures = {name: decomposed(name, tier, n_scales) for name in names}
    rows = [
        (name, k, lam, np.linalg.norm(texture), texture.std())
        for name, (_, layers) in pictures.items()
        for k, (lam, texture) in enumerate(zip(layers.lambdas, layers.textures, strict=True), 1)
    ]
    return Result(pd.DataFrame(rows, columns=["image", "k", "lam", "texture_norm", "texture_std"]), pictures)


@cache
def demo_crops(tier: Tier) -> pd.DataFrame:
    """The demo set, with `pixels` and CALC's `descriptors`."""
    table = dx.load_dataset("demo")[:: 4 if tier == "smoke" else 1].reset_index(drop=True)
    table["pixels"] = pd.Series([dx.load_image(path, max_size=56 if tier == "smoke" else None) for path in table.path])
    table["descriptors"] = [dx.get_preset("calc")[0].descriptor.describe(pixels) for pixels in table.pixels]
    return table
