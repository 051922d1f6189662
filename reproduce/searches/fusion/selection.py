"""Choose the channels: python -m reproduce search fusion-selection CACHE

Each candidate's Gram matrix on each development set is computed once and kept in CACHE. The candidates are added
to the mean kernel one at a time, best first, while that adds LEAST_GAIN to the soft accuracy, averaged over the sets.
After the third round only the better half stays in. Channels that no longer earn as much are then taken out again.
Writes selection.csv.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from decompext._parallel import thread_map

from ..development import Development
from .candidates import CANDIDATES
from .validation import BENCHMARKS, candidate_grams, left_out

RESULTS, LEAST_GAIN = Path(__file__).with_suffix(".csv"), 0.1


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
    search, remaining, best = Search(Path(cache)), list(CANDIDATES), 0.0
    chosen: list[str] = []
    while (ranked := search.ranked("add", {name: [*chosen, name] for name in remaining})).iloc[0] >= best + LEAST_GAIN:
        chosen.append(ranked.index[0])
        best, remaining = ranked.iloc[0], list(ranked.index[1 : len(ranked) // 2 if len(chosen) == 3 else None])
    while True:
        ranked = search.ranked("drop", {name: [other for other in chosen if other != name] for name in chosen})
        if ranked.iloc[0] <= best - LEAST_GAIN:
            break
        chosen.remove(ranked.index[0])
        best = ranked.iloc[0]
    print(*chosen, search.scores(chosen))
