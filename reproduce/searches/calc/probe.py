"""CALC's marks under a few readings, and why w scaled by the image can cost ten points: `search calc-probe`.

It uses every third class of the development set, and one codebook of each kind. Each half of the images trains once
and is tested on once. A row changes the first protocol's reading, and its gain is over the same coder with w = 1.
Nothing is chosen by this. Writes probe.csv.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import decompext as dx
from decompext._validation import Array
from decompext.experiments.statistics import seed_interval
from decompext.parts import parameters
from decompext.reporting.tables import write_csv

from ...xiao2014.readings import UNMARKED, Settings
from .trials import Trials, development_images

RESULTS = Path(__file__).with_suffix(".csv")
_REWEIGHTINGS: dict[str, Settings] = {
    "stretched": {},
    "not stretched": {"stretch": False},
    "no reweighting": {"stretch": False, "temperature": None},
    "unnormalised": {"stretch": False, "entropy": "unnormalised"},
}
# With beta = 0 the templates reach the codes only through w.
_ONLY_W = {"weighting": "image", "beta": 0.0}
CHANGES: dict[str, Settings] = {
    "the first protocol's reading": {},
    "w by the image": {"weighting": "image"},
    **{
        f"{scaling}, {name}": _ONLY_W | {"scaling": scaling} | reweighting
        for scaling in ("row-sum", "row-max")
        for name, reweighting in _REWEIGHTINGS.items()
    },
    "row-max, unnormalised, sparse words": _ONLY_W
    | {"scaling": "row-max", "words": "sparse"}
    | _REWEIGHTINGS["unnormalised"],
}


def main() -> None:
    calc = parameters(dx.CALC(**UNMARKED))
    images = development_images(every=3)
    trials = {words: Trials(images, words, 0, calc["n_atoms"]) for words in ("k-means", "sparse")}

    def correct(settings: Settings) -> Array:
        own = trials[settings["words"]]
        return np.concatenate([own.correct(own.fit(settings, split), split) for split in ("all a", "all b")])

    @cache
    def correct_without_w(words: str, beta: float) -> Array:
        return correct(calc | {"words": words, "beta": beta, "weighting": "one"})

    rows: list[dict[str, Any]] = []
    for name, changes in CHANGES.items():
        settings = calc | changes
        own = trials[settings["words"]]
        found = 100.0 * correct(settings)
        gain = seed_interval(found - 100 * correct_without_w(settings["words"], settings["beta"]))
        row = {"reading": name, **own.marks(settings), "median_w": own.median_w(own.fit(settings, "all a"), "all a")}
        rows.append(row | {"accuracy": found.mean(), "gain": gain.mean, "low": gain.low, "high": gain.high})
    write_csv(RESULTS, pd.DataFrame(rows), digits=3)
