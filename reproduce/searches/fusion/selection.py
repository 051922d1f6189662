"""Choose the channels: python -m reproduce search fusion-selection CACHE

Each candidate's Gram matrix on each development set is computed once and kept in CACHE. The candidates are added
to the mean kernel one at a time, best first, while that adds LEAST_GAIN to the soft accuracy, averaged over the sets.
After the third round only the better half stays in. Channels that no longer earn as much are then taken out again.
Writes selection.csv.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import decompext as dx
from decompext._parallel import thread_map
from decompext._validation import Array
from decompext.learning.mkl import centred

from ..development import Development
from .candidates import CANDIDATES

BENCHMARKS = ("scene15", "caltech101")
RIDGE, SOFTNESS = 0.05, 0.03


def standardised(gram: Array) -> Array:
    """Centred, with a mean diagonal of 1."""
    return ((gram := centred(gram)) / gram.diagonal().mean()).astype(np.float32)


def candidate_grams(development: Development, candidates: dict[str, dx.Channel]) -> dict[str, Array]:
    """Each candidate's standardised Gram matrix. A grey set has none for the colour channels."""
    if development.benchmark == "scene15":
        candidates = {name: channel for name, channel in candidates.items() if channel.component != "color"}
    n_images = len(development.paths)
    grams = development.grams(list(candidates.values()), learn_from=np.arange(0, n_images, n_images // 150))
    return {name: standardised(gram) for name, gram in zip(candidates, grams, strict=True)}


def left_out(gram: Array, targets: Array) -> tuple[float, float]:
    """Kernel ridge regression's accuracy with one image left out, which uses every image and costs one inversion.

    The second figure counts a near miss or a near hit as about a half, and so is less noisy.
    """
    # The constant stands for an intercept. Without it, centring would give the left-out label away.
    inverse = np.linalg.inv(gram + 1 + RIDGE * np.eye(len(gram)))
    scores = targets - inverse @ targets / inverse.diagonal()[:, None]
    margins = scores[targets == 1] - np.where(targets == 1, -np.inf, scores).max(axis=1)
    return round(100 * float(np.mean(margins > 0)), 2), round(100 * float(np.mean(expit(margins / SOFTNESS))), 2)


RESULTS = Path(__file__).with_suffix(".csv")
LEAST_GAIN = 0.1


class Search:
    def __init__(self, cache: Path) -> None:
        self.sets = [(each := Development(name, cache), candidate_grams(each, CANDIDATES)) for name in BENCHMARKS]
        self.rounds: list[pd.DataFrame] = []

    def scores(self, names: list[str]) -> dict[str, float]:
        row: dict[str, float] = {}
        for development, grams in self.sets:
            own = [grams[name] for name in names if name in grams]
            scores = left_out(np.mean(own, axis=0), development.targets) if own else (np.nan, np.nan)
            row |= dict(zip([development.benchmark, f"{development.benchmark}_soft"], scores, strict=True))
        return row

    def ranked(self, step: str, trials: dict[str, list[str]]) -> pd.Series:
        table = pd.DataFrame(thread_map(self.scores, trials.values(), -1), index=pd.Index(trials, name="channel"))
        self.rounds.append(table.assign(round=len(self.rounds) + 1, step=step))
        pd.concat(self.rounds).to_csv(RESULTS)
        return table.filter(like="soft").mean(axis=1, skipna=False).sort_values(ascending=False)


def main(cache: str) -> None:
    search = Search(Path(cache))
    remaining = list(CANDIDATES)
    best = 0.0
    chosen: list[str] = []
    while (ranked := search.ranked("add", {name: [*chosen, name] for name in remaining})).iloc[0] >= best + LEAST_GAIN:
        chosen.append(ranked.index[0])
        best = ranked.iloc[0]
        remaining = list(ranked.index[1 : len(ranked) // 2 if len(chosen) == 3 else None])
    while True:
        ranked = search.ranked("drop", {name: [other for other in chosen if other != name] for name in chosen})
        if ranked.iloc[0] <= best - LEAST_GAIN:
            break
        chosen.remove(ranked.index[0])
        best = ranked.iloc[0]
    print(*chosen, search.scores(chosen))
