"""Accuracy, time and memory on the benchmarks: python -m reproduce.accuracy STUDY PRESET... [--trials 1 2 3]

Each preset and trial runs in a process of its own, so that its peak memory is its own, and adds a row to
accuracy.csv. Rows that are there already are not run again. No development image is ever tested on.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import decompext as dx
from decompext.data.splits import per_class_splits

from . import pretrained

RESULTS = Path(__file__).with_suffix(".csv")


class Study(NamedTuple):
    benchmark: str
    train_per_class: int
    test_per_class: int | None


STUDIES = {
    "scene15-50": Study("scene15", 50, 50),
    "scene15-100": Study("scene15", 100, None),
    "caltech101-30": Study("caltech101", 30, 50),
}


def gigabytes(max_rss: int) -> float:
    return max_rss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def run(study: str, method: str, trial: int, cache: str | None) -> dict[str, Any]:
    benchmark, train_per_class, test_per_class = STUDIES[study]
    table = dx.load_benchmark(benchmark)
    train, test = per_class_splits(
        table.label,
        train_per_class,
        test_per_class=test_per_class,
        trials=trial,
        never_test=table.development,
    )[-1]
    if method == pretrained.NAME:
        score, shares = pretrained.accuracy(table, (train, test)), [1.0]
    else:
        result = dx.evaluate([method], table.path, table.label, cv=[(train, test)], cache=cache)
        score, shares = result.scores.accuracy[0], list(result.kernel_weights.share)
    return {
        "study": study,
        "method": method,
        "trial": trial,
        "accuracy": round(score, 3),
        "n_train": len(train),
        "n_test": len(test),
        "cpu_seconds_per_image": round(time.process_time() / (len(train) + len(test)), 4),
        "peak_gb": round(gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss), 2),
        "shares": " ".join(f"{share:.3f}" for share in shares),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--trials", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--cache", help="a folder; if it holds anything, the row gets no time or memory")
    parser.add_argument("--out", type=Path, default=RESULTS)
    given = parser.parse_args()
    for method in given.methods:
        for trial in given.trials:
            if given.out.exists() and f"\n{given.study},{method},{trial}," in given.out.read_text():
                print(f"{given.out.name} has {method}, trial {trial}; to run it again, give another --out")
                continue
            warm = given.cache and any(Path(given.cache).glob("*"))
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                row = process.submit(run, given.study, method, trial, given.cache).result()
            if warm:
                row |= {"cpu_seconds_per_image": None, "peak_gb": None}
            pd.DataFrame([row]).to_csv(given.out, mode="a", header=not given.out.exists(), index=False)
            print(row, flush=True)


if __name__ == "__main__":
    main()
