"""Accuracy, time and memory on the benchmarks, as `evaluate` gives them to a user: python -m reproduce accuracy

Each preset and trial runs in a process of its own, so that its peak memory is its own, and adds a row to
accuracy.csv. Rows that are there already are not run again. No development image is ever tested on.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd

import decompext as dx
from decompext._validation import check_choice
from decompext.data.splits import per_class_splits
from decompext.experiments.runner import run_splits
from decompext.learning.labels import as_targets

from ..races.processes import peak_gigabytes
from . import pretrained

RESULTS = Path(__file__).with_suffix(".csv")
# The benchmark, and its training and test images per class.
PROTOCOLS = {
    "scene15-50": ("scene15", 50, 50),
    "scene15-100": ("scene15", 100, None),
    "caltech101-30": ("caltech101", 30, 50),
}


def run(protocol: str, method: str, trial: int, cache: str | None) -> dict[str, Any]:
    benchmark, n_train, n_test = PROTOCOLS[protocol]
    table = dx.load_benchmark(benchmark)
    splits = per_class_splits(table.label, n_train, test_per_class=n_test, trials=trial, never_test=table.development)
    train, test = splits[-1]
    if method == pretrained.NAME:
        score = pretrained.accuracy(table, (train, test))
        shares = [1.0]
    else:
        # The committed figures test on the whole of each split, so `evaluate` may not leave any duplicates out.
        methods = {method: dx.ImageClassifier(method, cache=cache)}
        ((_, _, outcome),) = run_splits(methods, list(table.path), table.label, {trial: (train, test)})
        score = outcome.class_scores(as_targets(table.label)[1]).mean()
        shares = list(outcome.shares.values())
    return {
        "study": protocol,
        "method": method,
        "trial": trial,
        "accuracy": round(score, 3),
        "n_train": len(train),
        "n_test": len(test),
        "cpu_seconds_per_image": round(time.process_time() / (len(train) + len(test)), 4),
        "peak_gb": round(peak_gigabytes(), 2),
        "shares": " ".join(f"{share:.3f}" for share in shares),
    }


def main(protocol: str, methods: Sequence[str], trials: Sequence[int], cache: str | None, out: Path | None) -> None:
    check_choice(protocol, "the protocol", PROTOCOLS)
    out = out or RESULTS
    for method in methods:
        for trial in trials:
            if out.exists() and f"\n{protocol},{method},{trial}," in out.read_text():
                print(f"{out.name} has {method}, trial {trial}; to run it again, give another --out")
                continue
            warm = cache and any(Path(cache).glob("*"))
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                row = process.submit(run, protocol, method, trial, cache).result()
            if warm:
                row |= {"cpu_seconds_per_image": None, "peak_gb": None}
            pd.DataFrame([row]).to_csv(out, mode="a", header=not out.exists(), index=False)
            print(row, flush=True)
