"""How much of the range from black to white the images use, and advice where that would harm the results.

Descriptors treat very faint edges as noise, so images that fill little of their range lose accuracy.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._validation import Array
from .raster import Raster

ValueRange = tuple[float, float]

# 12-bit data in a 16-bit file fill just under this share of its range.
_NARROW = 1 / 16
# Any collection has a few odd images. A fault is reported once more than this share of the images has it.
NOTABLE_SHARE = 0.1


class Levels(NamedTuple):
    """The values of one image, in the units in which they are stored."""

    low: float = 0.0  # the 1st percentile, so that a few dead pixels do not count
    high: float = 0.0  # the 99th percentile, so that a few hot pixels do not count
    black: float = 0.0
    white: float = 1.0
    stated: bool = False  # black and white come from the user's value_range, and not from the file's type
    clipped: float = 0.0  # the share of the values that lie outside a stated range
    kind: str = ""  # the stored type, such as "uint16"
    n_values: int = 0  # how many distinct values were seen; 1 only if the image is blank
    band_spread: float = 0.0  # like high - low, but within one band, so that it is 0 for an even colour

    @property
    def variation(self) -> float:
        """How much the image varies from place to place, as a share of the range from black to white."""
        return self.band_spread / (self.white - self.black)

    @property
    def scaled(self) -> ValueRange:
        """The two percentiles as the descriptors see them, with black at 0 and white at 1."""
        low, high = ((end - self.black) / (self.white - self.black) for end in (self.low, self.high))
        return (min(max(low, 0), 1), min(max(high, 0), 1)) if self.stated else (low, high)


def measure_levels(raster: Raster, value_range: ValueRange | None) -> Levels:
    """Pixels with no data do not count, unless there are no others."""
    stored, grid = raster.samples.dtype, raster.sampled()
    missing = grid.missing()
    measured = grid.samples[~missing] if 0 < missing.mean() < 1 else grid.samples
    # A stable sort of bytes counts them, which is several times faster than comparing them.
    values = np.sort(measured, axis=None, kind="stable" if stored.itemsize == 1 else None)
    black, white = 0.0, 1.0
    if value_range is not None and stored.kind != "b":
        black, white = value_range
    elif raster.white is not None:
        white = raster.white
    elif stored.kind in "iu" and stored.itemsize < 8:
        black, white = np.iinfo(stored).min, np.iinfo(stored).max
    stated, tail = value_range is not None, len(values) // 100
    clipped = float(np.mean((values < black) | (values > white))) if stated else 0.0
    n_values = 1 + int(np.count_nonzero(values[1:] != values[:-1]))
    # The sampled grid can miss a small mark, and a picture of one colour can be drawn by its opacity alone.
    if n_values == 1 and any(each is not None and each.min() < each.max() for each in (raster.samples, raster.alpha)):
        n_values = 2
    low, high = float(values[tail]), float(values[-1 - tail])
    spread = high - low if measured.shape[-1] == 1 else _largest_spread(measured.reshape(-1, 3))
    return Levels(low, high, black, white, stated, clipped, stored.name, n_values, spread)


def _largest_spread(colors: Array) -> float:
    bands, tail = np.sort(colors.T, kind="stable" if colors.itemsize == 1 else None), len(colors) // 100
    return max(float(band[-1 - tail]) - float(band[tail]) for band in bands)


def range_in_use(levels: Sequence[Levels]) -> ValueRange:
    """The range that holds the values of nearly all of these images."""
    low = np.quantile([each.low for each in levels], NOTABLE_SHARE / 2, method="lower")
    high = np.quantile([each.high for each in levels], 1 - NOTABLE_SHARE / 2, method="higher")
    return float(low), float(high)


def by_type(levels: Sequence[Levels]) -> list[list[Levels]]:
    """The images, grouped by the type and range in which they are stored."""
    groups = defaultdict(list)
    for each in levels:
        groups[each.kind, each.black, each.white].append(each)
    return list(groups.values())


def range_advice(levels: Sequence[Levels], *, fitted: bool = False) -> list[str]:
    """Warnings that the images fill little of their range, or that a stated range clips most of their pixels.

    `fitted` says that the images go to a model that is trained already, whose range is changed in another way.
    """
    advice = []
    for group in by_type(levels):
        (low, high), first = range_in_use(group), group[0]
        values = f"the values lie between {low:g} and {high:g}"
        remedy = f"value_range={range_to_state(low, high, first.kind)}"
        remedy = f"`set_params({remedy})`" if fitted else f"`{remedy}`"
        if np.mean([each.clipped > 0.5 for each in group]) > NOTABLE_SHARE:
            advice.append(
                f"the stated range of {first.black:g} to {first.white:g} clips most pixels, as {values}. "
                f"State a range that holds them, such as {remedy}"
            )
        elif not first.stated and 0 < high - low < _NARROW * (first.white - first.black):
            advice.append(
                f"little of the range is used: {values}, but {first.kind} is read with black at {first.black:g} "
                f"and white at {first.white:g}. State the range, as with {remedy}"
            )
    return advice


def range_to_state(low: float, high: float, kind: str) -> tuple[float, float]:
    """A range of round numbers that holds low and high."""
    whole = not kind.startswith("float")
    if whole and 0 <= low < high / 4:  # counts from a sensor with fewer bits than the file
        return 0, 2 ** int(high).bit_length() - 1
    width = (high - low) or abs(high) or 1
    digits = 1 - math.floor(math.log10(width))
    start, end = (round(value, digits) for value in (low - width / 10, high + width / 10))
    return (math.floor(start), math.ceil(end)) if whole else (start, end)
