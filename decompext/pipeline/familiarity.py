"""A model's record of its training images' range and size, and what follows when new images are unlike them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.folders import first_few
from ..data.levels import NOTABLE_SHARE, best_range, rounded
from .checking import CheckedImages, ImageInfo

_SIZE_FACTOR = 1.5
_FAR = 4  # values this many times the training images' range away from it must be on another scale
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


def on_another_scale(images: CheckedImages, seen: TrainingImages | None) -> dict[int, str]:
    """The images whose values the model cannot make sense of, by their position. Their scores would mean nothing."""
    if seen is None or images.vetted or images.reader.value_range is not None:
        return {}
    storages = {each.storage for each in images.reader.learned or ()}
    reach, problems = _FAR * max(seen.brightest - seen.darkest, 1), {}
    for row, info in enumerate(images.infos):
        levels = info.levels
        low, high = levels.as_read(levels.low), levels.as_read(levels.high)
        # A faint image may be just that, unless it is also of a type that training never saw.
        new_type = bool(storages) and levels.storage not in storages and levels.kind != "uint8"
        if low < seen.darkest - reach or high > seen.brightest + reach or (new_type and _is_faint(info, seen)):
            problems[row] = (
                f"{info.name}: its values, from {levels.low:g} to {levels.high:g}, are on another scale than the "
                f"training images'. State its black and white, as with `set_params(value_range={_suggested([info])})`"
            )
    return problems


def range_differences(images: CheckedImages, seen: TrainingImages) -> list[str]:
    unlike = [info for info in images.infos if _has_other_range(info, seen)]
    if images.reader.value_range is not None:  # images that a stated range clips have their own warning
        unlike = [info for info in unlike if info.levels.clipped <= 0.5]
    if len(unlike) <= NOTABLE_SHARE * len(images):
        return []
    lows, highs = np.array([info.levels.scaled for info in unlike]).T
    return [
        f"{_which(unlike, images)} another range than the training images: with black at 0 and white at 1, the values "
        f"are typically {np.median(lows):.3g} to {np.median(highs):.3g}, and training's were {seen.darkest:.3g} to "
        f"{seen.brightest:.3g}. They are taken to be that much fainter, darker or brighter. If they are only stored on "
        f"another scale, state it, as with `set_params(value_range={_suggested(unlike)})`"
    ]


def _suggested(infos: Sequence[ImageInfo]) -> tuple[float, float]:
    return rounded(best_range([info.levels for info in infos]))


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


def _is_faint(info: ImageInfo, seen: TrainingImages) -> bool:
    low, high = info.levels.scaled
    return 0 < high - low < min(seen.low_contrast / 2, seen.median_contrast / 4)


def _has_other_range(info: ImageInfo, seen: TrainingImages) -> bool:
    low, high = info.levels.scaled
    margin = (seen.brightest - seen.darkest) / 2
    return (
        info.levels.clipped > 0.5
        or _is_faint(info, seen)
        or low < seen.darkest - margin
        or high > seen.brightest + margin
    )


def _which(some: Sequence[ImageInfo], images: CheckedImages) -> str:
    if len(some) == 1:
        return f"{some[0].name} has"
    return f"{len(some):,} of {len(images):,} images ({first_few([info.name for info in some], 2)}) have"


def _between(low: int, high: int) -> str:
    return f"{low} to {high}" if low < high else str(low)
