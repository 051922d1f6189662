"""Do the intervals cover what they claim to, and how often do they find a gain? python -m reproduce coverage

Each simulated benchmark is shaped like 15-Scenes. A method gets an image right when a sum of normal terms is above
zero: its own skill, how easy the image is, how well the image suits this method, the luck of the seed's dictionaries,
and the luck of the split. The true gains, on the benchmark's own images and on all images, then follow from the normal
distribution. Writes coverage.csv.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from decompext._validation import Array
from decompext.experiments.statistics import paired_gain
from decompext.learning.metrics import Difference, corrected_difference

RESULTS = Path(__file__).with_suffix(".csv")
CLASS_SIZES = np.linspace(160, 360, 15).astype(int)  # the images that may be tested on
N_TRAINED, N_SPLITS, BASELINE, GAINS = 60, 3, 85.0, (0.0, 0.9, 2.2)  # of those, N_TRAINED per class train in each split
# The terms' standard deviations. The dictionaries' luck moves accuracy by about 0.3 points.
EASE, SUITABILITY, DICTIONARIES, SPLIT = 0.93, 0.2, 0.013, 0.3
_CLASSES = np.repeat(np.arange(len(CLASS_SIZES)), CLASS_SIZES)


def _mean_over_classes(values: Array) -> Array:
    return np.mean([np.nanmean(values[..., each == _CLASSES], axis=-1) for each in range(len(CLASS_SIZES))], axis=0)


def one_benchmark(gain: float, rng: np.random.Generator) -> Iterator[tuple[str, Difference, float]]:
    """For each design: its name, its interval, and the true gain on this benchmark's images."""
    n_images = len(_CLASSES)
    n_seeds = 8
    luck = np.hypot(DICTIONARIES, SPLIT)
    skills = norm.ppf(np.array([BASELINE, BASELINE + gain]) / 100) * np.linalg.norm([EASE, SUITABILITY, luck])
    standing = skills[:, None] + rng.normal(0, EASE, n_images) + rng.normal(0, SUITABILITY, (2, n_images))
    truth = 100 * float(np.diff(_mean_over_classes(norm.cdf(standing / luck)))[0])

    seeds = np.repeat(np.arange(n_seeds), N_SPLITS)
    dictionaries = rng.normal(0, DICTIONARIES, (n_seeds, 2, 1))[seeds]
    right = standing + dictionaries + rng.normal(0, SPLIT, (len(seeds), 2, n_images)) > 0
    differences = right[:, 1].astype(float) - right[:, 0]
    for each in range(len(CLASS_SIZES)):
        rows = rng.permuted(np.tile(np.flatnonzero(each == _CLASSES), (len(seeds), 1)), axis=1)
        np.put_along_axis(differences, rows[:, :N_TRAINED], np.nan, axis=1)

    test_to_train = (n_images - len(CLASS_SIZES) * N_TRAINED) / (len(CLASS_SIZES) * N_TRAINED)
    one_seed = 100 * _mean_over_classes(differences[:N_SPLITS])
    yield "Corrected t, 1 seed", corrected_difference(one_seed, test_to_train), truth
    for count in (4, 8):
        found = paired_gain(differences[seeds < count], seeds[seeds < count], _CLASSES)
        yield f"On these images, {count} seeds", found.on_these_images, truth
        yield f"On new images, {count} seeds", found.on_new_images, truth


def simulate(n_benchmarks: int, gains: tuple[float, ...] = GAINS) -> pd.DataFrame:
    """For each design and true gain: the mean half-width, and the shares that cover each truth or lie above 0."""
    rng = np.random.default_rng(0)
    rows = [
        (design, gain, (high - low) / 2, low <= truth <= high, low <= gain <= high, low > 0)
        for gain in gains
        for _ in range(n_benchmarks)
        for design, (_, low, high, _), truth in one_benchmark(gain, rng)
    ]
    table = pd.DataFrame(rows, columns=["design", "gain", "half_width", "covers_these", "covers_new", "above_zero"])
    return table.groupby(["design", "gain"], sort=False).mean().reset_index()


def main() -> None:
    table = simulate(500)
    table.to_csv(RESULTS, index=False, float_format="%.3f")
    print(table.round(3).to_string(index=False))
