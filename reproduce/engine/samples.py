"""Small lopsided problems, in float64."""

import numpy as np
import skimage.data

import decompext as dx
from decompext._validation import Array
from decompext.parts import dense
from decompext.pooling import power_normalise


def small_image() -> Array:
    return skimage.data.camera()[120:216:4, 180:308:4] / 255


def coding_problem() -> tuple[Array, Array]:
    """12 samples and 20 atoms."""
    rows = power_normalise(np.random.default_rng(0).random((32, 8)) ** 3 * np.linspace(0.5, 2, 8), 1)
    return rows[:12], rows[12:]


def kernel_problem() -> tuple[list[Array], Array]:
    """Three Gram matrices of unequal rank and scale, of which the last is noise."""
    rng, y, grams = np.random.default_rng(0), np.repeat(np.arange(3), (9, 5, 7)), []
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
    return dx.CALC(n_atoms=12, k=4, weighting="image").fit(samples, labelled), labelled[-1][0]
