"""Choose the network's channels of `pretrained`: python -m reproduce search network CACHE

All of it is inside the development set of 15-Scenes, of 50 images a class, of which a split trains on 30. Channels are
added to those of `fusion` one at a time. Needs the pretrained extra, and writes network.csv.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import decompext as dx
from decompext._validation import Array
from decompext.data.splits import per_class_splits
from decompext.experiments.outcome import mean_accuracy

from .development import Development, add_channels

RESULTS, LEAST_GAIN = Path(__file__).with_suffix(".csv"), 0.1
SIDES = (224, 280)  # of the network's input, in pixels


def _candidates(side: int) -> dict[str, dx.Channel]:
    patches = dx.Network(side=side)

    def fisher(n_atoms: int, n_components: int) -> dx.Fisher:
        return dx.Fisher(n_atoms=n_atoms, n_components=n_components, n_samples=20_000, levels=(1,))

    return {
        "the class token": dx.Channel("original", dx.Network(side=side, features="whole"), dx.Average()),
        "the mean patch": dx.Channel("original", patches, dx.Average()),
        "the mean patch, by region": dx.Channel("original", patches, dx.Average(levels=(1, 2))),
        "Fisher vectors, 16 Gaussians": dx.Channel("original", patches, fisher(16, 256)),
        "Fisher vectors, 64 Gaussians": dx.Channel("original", patches, fisher(64, 128)),
        "sparse codes": dx.Channel("original", patches, dx.Pooled(dx.SC(gamma=0.3, n_samples=30_000), levels=(1,))),
    }


def main(cache: str) -> None:
    development = Development("scene15", Path(cache))
    splits = per_class_splits(development.labels, 30, trials=12)
    fusion = [channel for channel in dx.get_preset("fusion") if channel.component != "color"]
    names, searches = [f"fusion {number}" for number in range(len(fusion))], {}

    def measure(grams: list[Array]) -> dict[str, float]:
        return {"accuracy": mean_accuracy(grams, development.targets, splits)}

    for side in SIDES:
        candidates = _candidates(side)
        grams = development.grams([*fusion, *candidates.values()], np.arange(0, len(development.paths), 5))
        searches[side] = add_channels(dict(zip([*names, *candidates], grams, strict=True)), measure, names, LEAST_GAIN)
    tries = pd.concat(searches, names=["side"])
    tries.to_csv(RESULTS)
    print(tries[tries.added])
