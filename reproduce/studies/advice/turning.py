"""Models of upright KTH-TIPS images, tested on turned ones and at half the magnification.

There is one split, of 20 training and 15 test images a class. Every picture is cut down to the middle square that
stays filled at any angle, except that half the magnification is the whole test image, shrunk.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import rotate

import decompext as dx
from decompext._validation import Array

from .common import classifier, one_split

ANGLES, HALF = (0, 90, 20, 45), "half"
TESTS = {"": (*ANGLES, HALF), " + rotations": ANGLES, " + scales": (0, HALF)}


def seen(path: str, change: int | str) -> Array:
    image = dx.load_image(path)
    if change == HALF:
        return dx.load_image(path, max_size=max(image.shape) // 2)
    side, turned = int(min(image.shape) / 2**0.5), np.clip(rotate(image, change, reshape=change == 90), 0, 1)
    top, left = ((length - side) // 2 for length in turned.shape)
    return turned[top : top + side, left : left + side]


def measure(cache: Path) -> pd.DataFrame:
    (train, test), rows = one_split("kth-tips", 20, 15), []
    for preset in ("fusion", "texture"):
        for augment, changes in TESTS.items():
            model = classifier(preset + augment, cache).fit([seen(path, 0) for path in train.path], train.label)
            for change in changes:
                score = model.score([seen(path, change) for path in test.path], test.label)  # type: ignore[arg-type]
                rows.append((preset + augment, change, 100 * score))
    return pd.DataFrame(rows, columns=["method", "change", "score"])
