"""Real input that needs no download: the photographs that ship with scikit-image."""

from functools import cache
from pathlib import Path

import numpy as np
import skimage.data
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

import decompext as dx
from decompext._validation import Array
from decompext.descriptors.learned import centred
from decompext.images.reading import read_image
from decompext.parts import dense

_OTHERS = ("astronaut", "brick", "chelsea", "coffee", "grass", "gravel", "immunohistochemistry", "rocket")


@cache
def photograph() -> Array:
    """300x300, grey, in whole grey levels so that OpenCV sees the same image."""
    return np.round(255 * read_image(skimage.data.camera(), max_size=300).pixels) / np.float32(255)


def enlarged(height: int, width: int) -> Array:
    """A colour photograph at any size, with a sensor's noise in place of the detail that it lacks."""
    pixels = np.asarray(Image.fromarray(skimage.data.coffee()).resize((width, height), Image.Resampling.BICUBIC))
    noise = np.random.default_rng(0).integers(-3, 4, pixels.shape, np.int16)
    return np.clip(pixels + noise, 0, 255).astype(np.uint8)


def noisy_photograph() -> Array:
    """300x451, grey, with Gaussian noise."""
    clean = read_image(skimage.data.chelsea()).pixels
    return clean + 0.1 * np.random.default_rng(0).standard_normal(clean.shape, np.float32)


def volume(side: int = 128) -> Array:
    """Blobs of two sizes, with Gaussian noise. scikit-image ships no scan of this size."""
    large, small = (skimage.data.binary_blobs(side, width / side, 3, 0.3, rng=width) for width in (32, 10))
    noise = np.random.default_rng(0).standard_normal(large.shape, np.float32)
    return np.float32(0.4) * large + np.float32(0.2) * small + 0.1 * noise + 0.2


@cache
def other_photographs() -> list[Array]:
    return [read_image(getattr(skimage.data, name)(), max_size=300).pixels for name in _OTHERS]


@cache
def descriptors() -> Array:
    """The photograph's 5,184 SIFTs."""
    return dense(dx.dense_sift(photograph()).values)


@cache
def training_descriptors() -> Array:
    """105,000 SIFTs of the other photographs, in a random order."""
    rows = np.vstack([dx.dense_sift(image, step=2).values for image in other_photographs()])
    return np.random.default_rng(0).permutation(rows)[:105_000]


@cache
def training_patches() -> Array:
    """110,000 10x10 patches of the other photographs, less their means, in a random order."""
    rows, varied = centred(
        np.vstack([sliding_window_view(image, (10, 10))[::2, ::2].reshape(-1, 10, 10) for image in other_photographs()])
    )
    return np.random.default_rng(0).permutation(rows[varied])[:110_000]


@cache
def codebook() -> Array:
    return dx.LLC().fit(training_descriptors()[:30_000]).arrays["codebook"]


def write_crops(folder: Path, count: int, side: int = 64) -> Path:
    """`count` different crops, in a class for each photograph."""
    photographs = other_photographs()
    for number in range(count):
        (place := folder / f"class{number % 8}").mkdir(parents=True, exist_ok=True)
        top, left = number // 8 * 37 % 131, number // 8 * 53 % 229
        crop = photographs[number % 8][top : top + side, left : left + side]
        Image.fromarray((255 * crop).astype("uint8")).save(place / f"{number}.png", compress_level=0)
    return folder
