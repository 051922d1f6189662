"""Which stored values are black and white.

Descriptors treat faint edges as noise, and a network expects values from 0 to 1. So images that fill little of their
type's range, or overflow it, would lose accuracy. Training therefore learns the range that its images really use. It is
one range for all the images that are stored alike, so that their differences of brightness survive.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._messages import advice
from .._validation import Array
from .raster import Raster

ValueRange = tuple[float, float]

_LEAST_FILLED = 0.3  # the share of a range that ordinary images fill, all together
_OVERSHOOT = 0.25  # how far ordinary floats stray beyond black and white, as after sharpening
_SENSOR_RANGES = [(0.0, 2.0**bits - 1) for bits in (8, 10, 12, 14, 16)]
# Any collection has a few odd images. A fault is reported once more than this share of the images has it.
NOTABLE_SHARE = 0.1


class Levels(NamedTuple):
    """The values of one image, in the units in which they are stored."""

    low: float = 0.0  # the 1st percentile, so that a few dead pixels do not count
    high: float = 0.0  # the 99th percentile, so that a few hot pixels do not count
    black: float = 0.0
    white: float = 1.0
    stated: bool = False  # black and white were stated or learned, and do not come from the file's type
    clipped: float = 0.0  # the share of the values that lie outside such a range
    kind: str = ""  # the stored type, such as "uint16"
    n_values: int = 0  # how many distinct values were seen; 1 only if the image is blank
    band_spread: float = 0.0  # like high - low, but within one band, so that it is 0 for an even colour
    own_range: ValueRange = (0.0, 1.0)  # black and white by the file's type
    extremes: ValueRange = (0.0, 0.0)  # like low and high, but with any dark or bright spot wider than a pixel
    quartiles: ValueRange = (0.0, 0.0)  # the middle half of the values

    @property
    def storage(self) -> str:
        """Images with the same storage share a learned range."""
        return "float" if self.kind.startswith("float") else f"{self.kind} up to {self.own_range[1]:.0f}"

    @property
    def variation(self) -> float:
        """How much the image varies from place to place, as a share of the range from black to white."""
        return self.band_spread / (self.white - self.black)

    def as_read(self, value: float) -> float:
        """A stored value, with black at 0 and white at 1."""
        return (value - self.black) / (self.white - self.black)

    @property
    def scaled(self) -> ValueRange:
        """The two percentiles as the descriptors see them, with black at 0 and white at 1."""
        low, high = self.as_read(self.low), self.as_read(self.high)
        return (min(max(low, 0), 1), min(max(high, 0), 1)) if self.stated else (low, high)


class LearnedRange(NamedTuple):
    storage: str
    black: float
    white: float
    is_unusual: bool  # whether it differs from the range of the images' type


def measure_levels(raster: Raster, value_range: ValueRange | None) -> Levels:
    """Pixels with no data do not count, unless there are no others."""
    stored = raster.samples.dtype
    grid = raster.sampled()
    missing = grid.missing()
    measured = grid.samples[~missing] if 0 < missing.mean() < 1 else grid.samples
    # A stable sort of bytes counts them, which is several times faster than comparing them.
    values = np.sort(measured, axis=None, kind="stable" if stored.itemsize == 1 else None)
    own_range = 0.0, 1.0
    if raster.white is not None:
        own_range = 0.0, float(raster.white)
    elif stored.kind in "iu" and stored.itemsize < 8:
        own_range = float(np.iinfo(stored).min), float(np.iinfo(stored).max)
    black, white = own_range if value_range is None or stored.kind == "b" else value_range
    stated = value_range is not None
    tail = len(values) // 100
    clipped = float(np.mean((values < black) | (values > white))) if stated else 0.0
    n_values = 1 + int(np.count_nonzero(values[1:] != values[:-1]))
    # The sampled grid can miss a small mark, and a picture of one colour can be drawn by its opacity alone.
    if n_values == 1 and any(each is not None and each.min() < each.max() for each in (raster.samples, raster.alpha)):
        n_values = 2
    if stored.kind in "iu" and stored.itemsize > 1:
        # A dead column or a scale bar lies at the type's very limits, which says nothing about the picture's range.
        inside = values[(values > own_range[0]) & (values < own_range[1])]
        if len(inside) > 0.9 * len(values):
            values, tail = inside, len(inside) // 100
    low, high = float(values[tail]), float(values[-1 - tail])
    spread = high - low if measured.shape[-1] == 1 else _largest_spread(measured.reshape(-1, 3))
    quartiles = float(values[len(values) // 4]), float(values[3 * len(values) // 4])
    darkest, brightest = _extremes(grid.samples, missing, low, high)
    extremes = max(darkest, float(values[0])), min(brightest, float(values[-1]))
    return Levels(
        low, high, black, white, stated, clipped, stored.name, n_values, spread, own_range, extremes, quartiles
    )


def _extremes(samples: Array, missing: Array, low: float, high: float) -> ValueRange:
    """The darkest and the brightest value that a whole 2 x 2 block reaches. A dead or hot pixel stands alone."""
    if missing.any() or min(samples.shape[:2]) < 2:
        return low, high
    corners = samples[:-1, :-1], samples[:-1, 1:], samples[1:, :-1], samples[1:, 1:]
    return min(low, float(reduce(np.maximum, corners).min())), max(high, float(reduce(np.minimum, corners).max()))


def _largest_spread(colors: Array) -> float:
    bands = np.sort(colors.T, kind="stable" if colors.itemsize == 1 else None)
    tail = len(colors) // 100
    return max(float(band[-1 - tail]) - float(band[tail]) for band in bands)


def range_in_use(levels: Sequence[Levels]) -> ValueRange:
    """The range that holds these images' values, apart from small spots and even frames far from all the rest."""
    low = np.quantile([each.low for each in levels], NOTABLE_SHARE / 2, method="higher")
    high = np.quantile([each.high for each in levels], 1 - NOTABLE_SHARE / 2, method="lower")
    # However rare an image's brightness, its main part must keep its contrast.
    bodies = [each.quartiles for each in levels if each.quartiles[0] < each.quartiles[1]]
    low, high = min([low, *(body[0] for body in bodies)]), max([high, *(body[1] for body in bodies)])
    reach = 2 * (high - low) if high > low else np.inf  # small marks on an even ground are all that there is to see
    # An image that lies wholly beyond that reach, such as a saturated frame, does not stretch the range.
    near = [each for each in levels if each.low <= high + reach and each.high >= low - reach]
    darkest, brightest = min(each.extremes[0] for each in near), max(each.extremes[1] for each in near)
    return float(max(darkest, low - reach)), float(min(brightest, high + reach))


def by_storage(levels: Sequence[Levels]) -> dict[str, list[Levels]]:
    groups = defaultdict(list)
    for each in levels:
        groups[each.storage].append(each)
    return dict(groups)


def _holds(candidate: ValueRange, low: float, high: float, overshoot: float) -> bool:
    margin = overshoot * (candidate[1] - candidate[0])
    return candidate[0] - margin <= low and high <= candidate[1] + margin


def best_range(levels: Sequence[Levels]) -> ValueRange:
    """For images that are stored alike: their type's range or a sensor's, if they fill it; otherwise a close fit."""
    low, high = range_in_use(levels)
    own = levels[0].own_range
    if low == high or _is_ordinary(levels, _LEAST_FILLED):
        return own
    for candidate in _SENSOR_RANGES:
        if _holds(candidate, low, high, 0) and high - low >= candidate[1] / 2:
            return candidate
    margin = (high - low) / 10  # for new images that are a little darker or brighter
    return low - margin, high + margin


def _is_ordinary(levels: Sequence[Levels], share: float) -> bool:
    """Whether the images lie in their type's range, and fill this share of it."""
    low, high = range_in_use(levels)
    own = levels[0].own_range
    if levels[0].kind == "uint8":  # bytes are nearly always meant as they are, so even one bright spot counts
        low, high = min(each.extremes[0] for each in levels), max(each.extremes[1] for each in levels)
    return _holds(own, low, high, _OVERSHOOT) and high - low >= share * (own[1] - own[0])


def learn_ranges(levels: Sequence[Levels]) -> tuple[LearnedRange, ...]:
    learned = []
    for storage, alike in sorted(by_storage(levels).items()):
        chosen = best_range(alike)
        learned.append(LearnedRange(storage, *chosen, chosen != alike[0].own_range))
    return tuple(learned)


def range_for(levels: Levels, learned: Sequence[LearnedRange]) -> ValueRange | None:
    """The range by which a model reads this image, or None for that of the image's type.

    If no training image was stored in this way, the image may still hold the same numbers, as after a conversion from
    bytes to floats. It then gets the narrowest range that holds it.
    """
    ranges = {each.storage: (each.black, each.white) for each in learned}
    chosen = ranges.get(levels.storage, levels.own_range)
    if levels.storage not in ranges and levels.kind not in ("uint8", "bool"):
        holding = [each for each in (chosen, *ranges.values()) if _holds(each, levels.low, levels.high, _OVERSHOOT)]
        chosen = min(holding, key=lambda each: each[1] - each[0], default=chosen)
    elif levels.storage == "float" and chosen in _SENSOR_RANGES and _is_ordinary([levels], 0.1):
        return None  # floats up to 1, among floats that still count a sensor's steps
    return None if chosen == levels.own_range else chosen


def rounded(value_range: ValueRange) -> ValueRange:
    """With few digits, for a message."""
    digits = 3 - math.floor(math.log10(value_range[1] - value_range[0]))
    if digits <= 1:
        return round(value_range[0]), round(value_range[1])
    return round(value_range[0], digits), round(value_range[1], digits)


def clipping_warnings(levels: Sequence[Levels]) -> list[str]:
    """For images that are read by a range which the user stated."""
    return [
        f"the stated range of {own[0].black:g} to {own[0].white:g} clips most pixels"
        + advice(". Leave it out, or state one that holds them, such as", value_range=rounded(best_range(own)))
        for own in by_storage(levels).values()
        if np.mean([each.clipped > 0.5 for each in own]) > NOTABLE_SHARE
    ]
