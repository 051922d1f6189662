"""Fig. 6: SIFT at every pixel, coloured by its three principal components, on the image and on its layers."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

import decompext as dx

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.photographs import decomposed
from ..engine.studies import Tier

IMAGE, SCALE, PATCH_SIZES = "astronaut", 3, (12, 24)
ILLUSTRATION, SIZE = True, (7, 7)


def compute(tier: Tier) -> Result:
    image, layers = decomposed(IMAGE, tier)
    views = {"image": image, "structure": layers.structures[SCALE - 1], "texture": layers.textures[SCALE - 1]}
    pictures, rows = dict(views), []
    for size in PATCH_SIZES:
        described = {name: dx.dense_sift(layer, patch_size=size, step=1) for name, layer in views.items()}
        pca = PCA(3, random_state=0).fit(described["image"].values[::7])
        for name, each in described.items():
            colours = pca.transform(each.values) / (4 * np.sqrt(pca.explained_variance_))
            pictures[f"SIFT {size} of the {name}"] = 0.5 + colours.reshape(*each.grid, 3)
            field = np.reshape(each.values, (*each.grid, 128))
            rows.append((name, size, np.linalg.norm(field[:, 4:] - field[:, :-4], axis=2).mean()))
    return Result(pd.DataFrame(rows, columns=["layer", "patch_size", "change_over_4_pixels"]), pictures)


def draw(figure: Figure, result: Result) -> None:
    for axes, (title, pixels) in zip(figure.subplots(3, 3).flat, result.pictures.items(), strict=True):
        charts.show(axes, pixels, title, signed=title == "texture")
