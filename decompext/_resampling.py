"""Changing the size of (height, width, planes) float32 pixels."""

import numpy as np
from PIL import Image

from ._validation import Array


def resized(planes: Array, height: int, width: int) -> Array:
    """Antialiased bicubic resampling, with its overshoot cut off at black and white."""
    if planes.shape[:2] == (height, width):
        return planes
    resized = np.dstack(
        [
            np.asarray(Image.fromarray(plane).resize((width, height), Image.Resampling.BICUBIC))
            for plane in np.moveaxis(planes, 2, 0)
        ]
    )
    # Floats may lie outside [0, 1], and then keep their own extremes.
    return np.clip(resized, min(planes.min(), 0), max(planes.max(), 1))
