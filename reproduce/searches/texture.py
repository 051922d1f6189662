"""Choose the channels of `texture`: python -m reproduce search texture CACHE

All of it is inside KTH-TIPS's development set of 27 images per class, with `augment="scales"` and the classifier's own
training. Channels are added one at a time, by the mean accuracy of three tasks. Writes texture.csv.
"""

from pathlib import Path

import numpy as np

import decompext as dx
from decompext._validation import Array
from decompext.data.splits import per_class_splits
from decompext.experiments.outcome import mean_accuracy

from .development import Development, add_channels

RESULTS = Path(__file__).with_suffix(".csv")
LEAST_GAIN = 0.3


def _bag(descriptor: dx.Descriptor, n_atoms: int, n_components: int, component: str = "original") -> dx.Channel:
    fisher = dx.Fisher(n_atoms=n_atoms, n_components=n_components, n_samples=30_000, levels=(1,))
    return dx.Channel(component, descriptor, fisher)


_PIXELS = dx.Pixels(patch_size=5, step=2, floor=0.003)
_SIFT = dx.SIFT(patch_size=8, step=3, floor=0.3, root=True)
CANDIDATES = {
    "pixels5": _bag(_PIXELS, 64, 24),
    "pixels5, mirrored": _bag(dx.Mirrored(_PIXELS), 64, 24),
    "pixels8": _bag(dx.Pixels(patch_size=8, step=3, floor=0.003), 64, 48),
    "sift8": _bag(_SIFT, 64, 64),
    "sift8, mirrored": _bag(dx.Mirrored(_SIFT), 64, 64),
    "lbp12": _bag(dx.LBP(step=4), 32, 56),
    "lbp12, mirrored": _bag(dx.Mirrored(dx.LBP(step=4)), 32, 56),
    "brightness4": _bag(dx.Brightness(step=3), 32, 15),
    "brightness8": _bag(dx.Brightness(patch_size=8), 32, 16),
    "brightness8, 8 Gaussians": _bag(dx.Brightness(patch_size=8), 8, 16),
    "brightness12": _bag(dx.Brightness(patch_size=12), 32, 16),
    "texture1 pixels5": _bag(_PIXELS, 64, 24, "texture1"),
    "texture3 pixels5": _bag(_PIXELS, 64, 24, "texture3"),
    "texture3 lbp12": _bag(dx.LBP(step=4), 32, 56, "texture3"),
    "structure3 sift8": _bag(_SIFT, 64, 64, "structure3"),
    "structure3 brightness8": _bag(dx.Brightness(patch_size=8), 32, 16, "structure3"),
}


def main(cache: str) -> None:
    development = Development("kth-tips", Path(cache))
    scale = development.table.scale.to_numpy()
    tasks = {
        "5 a class": per_class_splits(development.labels, 5, trials=20),
        "20 a class": per_class_splits(development.labels, 20, trials=6),
        "one scale": [(np.flatnonzero(scale == each), np.flatnonzero(scale != each)) for each in (4, 5, 6)],
    }

    def measure(grams: list[Array]) -> dict[str, float]:
        return {name: mean_accuracy(grams, development.targets, splits, n_jobs=1) for name, splits in tasks.items()}

    grams = development.grams(list(CANDIDATES.values()), np.arange(0, len(scale), 5), augment="scales")
    tries = add_channels(dict(zip(CANDIDATES, grams, strict=True)), measure, [], LEAST_GAIN)
    tries.to_csv(RESULTS)
    print(tries[tries.added])
