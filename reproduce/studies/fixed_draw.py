"""Two studies that give no verdict, and so use one fixed draw: three trials that share their dictionaries.

`python -m reproduce coders CACHE [METHOD...]` writes coders.csv, and `fusion CACHE BENCHMARK` writes fusion.csv.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import decompext as dx
from decompext._validation import check_choice
from decompext.data.splits import per_class_splits
from decompext.learning.labels import as_targets

from ..harness.lab import SEED, Lab, Pool
from ..harness.studies import Method, Protocol, Study, presets
from ..races.processes import peak_gigabytes

# The best of 184 candidates on the development set, as llc-ridge's settings were.
PENALISED_LLC = Method("llc", {"k": 10, "lam": 0.66, "sigma": 0.81, "power": 1.0})
CODERS = presets("vq", "svq", "lsvq", "sc", "llc", "lsc", "lcsr") | {"llc-penalised": PENALISED_LLC}
CODERS |= presets("llc-ridge", "calc-control", "calc")
FUSION_PROTOCOLS = {"scene15": Protocol((100,), None, 3), "caltech101": Protocol((30,), 50, 3)}


def draw_pool(benchmark: str, protocol: Protocol) -> Pool:
    table = dx.load_benchmark(benchmark).sample(frac=1, random_state=SEED)
    n_aside = 10 if benchmark == "scene15" else 2
    table = table.sort_values("development", ascending=False, kind="stable")
    table["place"] = table.groupby("label").cumcount()
    table = table[table.place < (protocol.pool or len(table))].sort_index().reset_index(drop=True)
    aside = np.flatnonzero(table.place < n_aside)
    rest = table[table.place >= n_aside]
    splits = {}
    for size in protocol.sizes:
        drawn = per_class_splits(
            rest.label,
            size - n_aside,
            random_state=SEED,
            never_test=rest.development,
            test_per_class=protocol.test_per_class,
            trials=protocol.trials,
        )
        for trial, (train, test) in enumerate(drawn, 1):
            splits[size, trial] = np.union1d(aside, rest.index[train]), rest.index[test].to_numpy()
    return Pool(list(table.path), *as_targets(table.label), False, aside, splits)


def _scores(study: Study, pool: Pool, cache: str) -> pd.DataFrame:
    scores = Lab("paper", Path(cache)).predict(study, pool, SEED).scores()
    return scores.drop(columns="seed").assign(benchmark=study.benchmark)


def _update(name: str, rows: pd.DataFrame, keys: list[str]) -> None:
    """New rows replace those with the same keys, so a study may be run in pieces."""
    if (path := Path(__file__).with_name(name)).exists():
        rows = pd.concat([pd.read_csv(path), rows]).drop_duplicates(keys, keep="last")
    rows.to_csv(path, index=False, float_format="%.3f")


def coders(cache: str, *names: str) -> None:
    """CALC and every coder that it reviews, on Caltech-101, with 30 training and up to 30 test images per class."""
    study = Study("xiao2014", "caltech101", {name: CODERS[name] for name in names or CODERS})
    rows = _scores(study, draw_pool("caltech101", Protocol((30,), 30, 3)), cache)
    _update("coders.csv", rows, ["method", "trial"])


def fusion(cache: str, benchmark: str) -> None:
    """`fusion` on the test images, with its settings frozen. The costs are the whole run's, so give an empty cache."""
    check_choice(benchmark, "the benchmark", FUSION_PROTOCOLS)
    pool = draw_pool(benchmark, FUSION_PROTOCOLS[benchmark])
    rows = _scores(Study("fang2014", benchmark, presets("fusion")), pool, cache)
    images = np.unique(np.concatenate([side for split in pool.splits.values() for side in split]))
    rows["cpu_seconds_per_image"] = time.process_time() / len(images)
    rows["peak_gb"] = peak_gigabytes()
    _update("fusion.csv", rows, ["benchmark", "trial"])
