"""Choose the network's channels of `pretrained`: python -m reproduce search network CACHE

All of it is inside the development set of 15-Scenes, of 50 images per class, of which a split trains on 30. Channels
are added to those of `fusion` one at a time. Scenes alone would not choose the class token, so the main candidates are
also tried on objects: half of Caltech-101's classes, with 6 development images each, of which a split trains on 3.
Needs the pretrained extra, and writes network.csv and network_objects.csv.
"""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import decompext as dx
from decompext._validation import Array
from decompext.data.splits import per_class_splits
from decompext.experiments.outcome import mean_accuracy

from .development import Development, add_channels

RESULTS = Path(__file__).with_suffix(".csv")
LEAST_GAIN = 0.1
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


def on_objects(cache: Path) -> pd.Series:
    development = Development("caltech101", cache, _few_of_every_other_class)
    candidates = _candidates(SIDES[-1])
    splits = per_class_splits(development.labels, 3, trials=8)
    names = ("the class token", "the mean patch", "sparse codes")
    channels = [replace(candidates[name], component="color") for name in names]
    grams = dict(zip(names, development.grams(channels, np.arange(0, len(development.paths), 3)), strict=True))
    tries = {" and ".join(own): own for count in (1, 2) for own in combinations(names, count)}
    return pd.Series(
        {name: mean_accuracy([grams[each] for each in own], development.targets, splits) for name, own in tries.items()}
    )


def _few_of_every_other_class(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.label.isin(table.label.unique()[::2])].groupby("label").head(6)


def main(cache: str) -> None:
    objects = on_objects(Path(cache)).round(2).rename("accuracy").rename_axis("channels")
    objects.to_csv(RESULTS.with_stem("network_objects"))
    development = Development("scene15", Path(cache))
    splits = per_class_splits(development.labels, 30, trials=12)
    fusion = [channel for channel in dx.get_preset("fusion") if channel.component != "color"]
    names = [f"fusion {number}" for number in range(len(fusion))]
    searches = {}

    def measure(grams: list[Array]) -> dict[str, float]:
        return {"accuracy": mean_accuracy(grams, development.targets, splits)}

    for side in SIDES:
        candidates = _candidates(side)
        grams = development.grams([*fusion, *candidates.values()], np.arange(0, len(development.paths), 5))
        searches[side] = add_channels(dict(zip([*names, *candidates], grams, strict=True)), measure, names, LEAST_GAIN)
    tries = pd.concat(searches, names=["side"])
    tries.to_csv(RESULTS)
    print(tries[tries.added])
