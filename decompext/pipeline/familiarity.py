"""A model's record of its training images' range and size, and the warnings when new images are unlike them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.folders import first_few
from ..data.levels import NOTABLE_SHARE, range_in_use, range_to_state
from .checking import CheckedImages, ImageInfo

_SIZE_FACTOR = 1.5
_NOISE = 0.06  # a sensor's noise spans less than this share of the range


class TrainingImages(NamedTuple):
    """Values are as the descriptors saw them, with black at 0 and white at 1.

    An image's contrast is the distance from the 1st percentile of its values to the 99th.
    """

    darkest: float
    brightest: float
    low_contrast: float  # the 5th percentile of the images' contrasts
    median_contrast: float
    smallest: int  # the longer side, in pixels, before any shrinking
    largest: int
    blank: bool | None = None  # whether some image shows nothing but noise; None if the model does not say
    least_variation: float | None = None  # the 1st percentile of the images' `Levels.variation`


def record_training_images(images: CheckedImages) -> TrainingImages:
    lows, highs = np.array([info.levels.scaled for info in images.infos]).T
    low_contrast, median_contrast = map(float, np.quantile(highs - lows, [0.05, 0.5]))
    sides = [info.stored_side for info in images.infos]
    variations = [info.levels.variation for info in images.infos]
    least = float(np.quantile(variations, 0.01, method="lower"))  # a stray blank image is no class
    blank = least <= min(_NOISE, max(variations) / 4)  # in a set that is all faint, faint is not blank
    return TrainingImages(
        float(lows.min()),
        float(highs.max()),
        low_contrast,
        median_contrast,
        min(sides),
        max(sides),
        blank,
        least,
    )


def differences(images: CheckedImages, seen: TrainingImages) -> list[str]:
    """Warnings for the ways in which a notable share of the images differ from those that the model has seen."""
    return range_differences(images, seen) + size_differences(images, seen)


def range_differences(images: CheckedImages, seen: TrainingImages) -> list[str]:
    warnings = []
    unlike = [info for info in images.infos if _has_other_range(info, seen)]
    if len(unlike) > NOTABLE_SHARE * len(images):
        lows, highs = np.array([info.levels.scaled for info in unlike]).T
        stated = range_to_state(*range_in_use([info.levels for info in unlike]), unlike[0].levels.kind)
        warnings.append(
            f"{_which(unlike, images)} another range than the training images, so the results may be wrong: with "
            f"black at 0 and white at 1, the values are typically {np.median(lows):.3g} to {np.median(highs):.3g}, "
            f"and training's were {seen.darkest:.3g} to {seen.brightest:.3g}. If they are stored on another scale, "
            f"state it, as with `set_params(value_range={stated})`"
        )
    return warnings


def size_differences(images: CheckedImages, seen: TrainingImages) -> list[str]:
    warnings, max_size = [], images.reader.max_size or np.inf
    # Images beyond max_size are all shrunk to it, so among those a difference in size does not reach the model.
    too_small = min(seen.smallest, max_size) / _SIZE_FACTOR
    too_large = seen.largest * _SIZE_FACTOR if seen.largest < max_size else np.inf
    unlike = [info for info in images.infos if not too_small <= info.stored_side <= too_large]
    if len(unlike) > NOTABLE_SHARE * len(images):
        sides = [info.stored_side for info in unlike]
        warnings.append(
            f"{_which(unlike, images)} another size than the training images: {_between(min(sides), max(sides))} "
            f"pixels on the longer side, against {_between(seen.smallest, seen.largest)}. The model knows details "
            "only at the scale that it saw, so resize or crop the images to match"
            + f", or classify large ones piece by piece, as with `predict_tiles(tile={seen.largest})`"
            * (max(sides) > too_large)
        )
    return warnings


def _has_other_range(info: ImageInfo, seen: TrainingImages) -> bool:
    low, high = info.levels.scaled
    margin = (seen.brightest - seen.darkest) / 2
    is_faint = 0 < high - low < min(seen.low_contrast / 2, seen.median_contrast / 4)
    # Images that a stated range clips have their own warning.
    return info.levels.clipped <= 0.5 and (is_faint or low < seen.darkest - margin or high > seen.brightest + margin)


def _which(some: Sequence[ImageInfo], images: CheckedImages) -> str:
    if len(some) == 1:
        return f"{some[0].name} has"
    return f"{len(some):,} of {len(images):,} images ({first_few([info.name for info in some], 2)}) have"


def _between(low: int, high: int) -> str:
    return f"{low} to {high}" if low < high else str(low)
