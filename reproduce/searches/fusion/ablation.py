"""Change `fusion` in one way at a time: python -m reproduce.searches.fusion.ablation CACHE

Each row is the real classifier's accuracy on one of four folds of a development set. Writes ablation.csv.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import decompext as dx
from decompext._parallel import pinned, thread_map
from decompext._validation import Array
from decompext.data.splits import Split, fold_splits
from decompext.pipeline.channels import channel_names, with_changes

from ...experiments.lab import class_scores
from .candidates import DECOMPOSED
from .validation import BENCHMARKS, Development, standardised

RESULTS = Path(__file__).with_suffix(".csv")
_CALC = with_changes(dx.get_preset("calc"), {"n_samples": 30_000})[0]


def calc_grams(development: Development, train: Array) -> list[Array]:
    """CALC's and its control's, on the same words. Words and templates come from these images alone."""
    paths = development.paths
    extractor = dx.SignatureExtractor([_CALC]).fit([paths[i] for i in train], development.targets[train])._extractor
    (calc,) = extractor.channels
    control = replace(calc, encoder=dx.get_preset("calc-control")[0].encoder.with_arrays(calc.encoder.arrays))
    signatures = thread_map(replace(extractor, channels=(calc, control)).signatures, paths, -1)
    return [standardised(X @ X.T) for X in map(np.array, zip(*signatures, strict=True))]


def gaussian(gram: Array) -> Array:
    return np.exp(gram - (gram.diagonal() + gram.diagonal()[:, None]) / 2)


def variants(development: Development, fold: Split) -> dict[str, list[Array]]:
    """Scaling the kernels by s is the same as scaling C by s."""
    channels = dx.get_preset("fusion")
    named = development.grams(dict(zip(channel_names(channels), channels, strict=True)))
    own, (calc, control) = list(named.values()), calc_grams(development, fold[0])
    return {
        "fusion": own,
        "without colour": [gram for name, gram in named.items() if not name.startswith("color")],
        "with 5 decomposed channels": [*own, *development.grams(DECOMPOSED).values()],
        "with calc-control": [*own, control],
        "with calc": [*own, calc],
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
            score = partial(class_scores, targets=development.targets, split=fold, multilabel=False, n_jobs=1)
            for name, scores in zip(tried, thread_map(score, tried.values(), -1), strict=True):
                rows.append((benchmark, name, trial, *map(len, fold), round(scores.mean(), 2)))
            pd.DataFrame(rows, columns=["benchmark", "method", "trial", "n_train", "n_test", "score"]).to_csv(
                RESULTS, index=False
            )


if __name__ == "__main__":
    with pinned():
        main(*sys.argv[1:])
