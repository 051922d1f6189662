"""Choose the scales of TV-L1, of ROF and of a blur: python -m reproduce search scales CACHE

Each is tried with `arch4` at five degrees of coarseness, on ten draws of half of each class of a development set. Of
Caltech-101 it takes every third class. Each accuracy is added to scales.csv as it arrives, so a second run resumes.
"""

from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd

import decompext as dx
from decompext.data.splits import per_class_splits
from decompext.experiments.outcome import mean_accuracy
from decompext.reporting.tables import write_csv

from ..fang2014.layerings import COARSENESSES, KINDS, SEARCHED, Layering, searched
from .development import Development, quickly_learned, some_classes

_EVERY = {"kth-tips": 1, "scene15": 1, "caltech101": 3}  # 3 keeps every third class


def accuracy(development: Development, layering: Layering) -> float:
    splits = per_class_splits(development.labels, development.labels.value_counts().min() // 2, trials=10)
    grams = development.grams(quickly_learned(dx.get_preset("arch4")), decomposer=layering)
    return round(mean_accuracy(grams, development.targets, splits), 2)


def main(cache: str) -> None:
    rows = list(searched().itertuples(index=False, name=None))
    for benchmark, every in _EVERY.items():
        development = Development(benchmark, Path(cache), partial(some_classes, every=every))
        for kind, coarseness in product(KINDS, COARSENESSES):
            if (benchmark, kind, coarseness) not in {row[:3] for row in rows}:
                rows.append((benchmark, kind, coarseness, accuracy(development, Layering(kind, coarseness))))
                write_csv(SEARCHED, pd.DataFrame(rows, columns=searched().columns))
                print(*rows[-1], flush=True)
