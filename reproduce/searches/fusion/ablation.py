"""Change `fusion` in one way at a time: python -m reproduce search fusion-ablation CACHE

Each row is the real classifier's accuracy on one of four folds of a development set. Writes ablation.csv.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import decompext as dx
from decompext._parallel import thread_map
from decompext._validation import Array
from decompext.data.splits import Split, fold_splits
from decompext.experiments.outcome import mean_accuracy
from decompext.pipeline.architecture.channels import channel_names

from ..development import Development, quickly_learned
from .candidates import DECOMPOSED
from .selection import BENCHMARKS, candidate_grams, standardised

RESULTS = Path(__file__).with_suffix(".csv")


def ridge_gram(development: Development, train: Array) -> Array:
    """The Gram matrix of `llc-ridge`, which reads labels, and so learns from these images alone."""
    return standardised(development.grams(quickly_learned(dx.get_preset("llc-ridge")), learn_from=train)[0])


def gaussian(gram: Array) -> Array:
    return np.exp(gram - (gram.diagonal() + gram.diagonal()[:, None]) / 2)


def variants(development: Development, fold: Split) -> dict[str, list[Array]]:
    """Scaling the kernels by s is the same as scaling C by s."""
    channels = dx.get_preset("fusion")
    named = candidate_grams(development, dict(zip(channel_names(channels), channels, strict=True)))
    own = list(named.values())
    return {
        "fusion": own,
        "without colour": [gram for name, gram in named.items() if not name.startswith("color")],
        "with 5 decomposed channels": [*own, *candidate_grams(development, DECOMPOSED).values()],
        "with llc-ridge": [*own, ridge_gram(development, fold[0])],
        "the mean kernel": [np.mean(own, axis=0)],
        "Gaussian kernels": [gaussian(gram) for gram in own],
        "C = 1": [gram / 10 for gram in own],
        "C = 100": [gram * 10 for gram in own],
    }


def main(cache: str) -> None:
    rows = []
    for benchmark in BENCHMARKS:
        development = Development(benchmark, Path(cache))
        for trial, fold in enumerate(fold_splits(development.labels, 4), 1):
            tried = variants(development, fold)
            score = partial(mean_accuracy, targets=development.targets, splits=[fold], n_jobs=1)
            for name, accuracy in zip(tried, thread_map(score, tried.values(), -1), strict=True):
                rows.append((benchmark, name, trial, *map(len, fold), round(accuracy, 2)))
            pd.DataFrame(rows, columns=["benchmark", "method", "trial", "n_train", "n_test", "score"]).to_csv(
                RESULTS, index=False
            )
