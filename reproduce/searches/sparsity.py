"""Choose the gamma of Eq. 13, which Fang does not give: python -m reproduce search sparsity

Five-fold validation, three times over, inside 15-Scenes' development set, at the paper's step of 4.
`arch1` is SIFT 16; `arch2` is the mean kernel of SIFT 12 and 24. Writes sparsity.csv.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

import decompext as dx

from .development import Development, quickly_learned

GAMMAS = (0.3, 0.8, 1.2)
POWERS = (0.5, 1.0)
ARCHITECTURES = {"arch1": (16,), "arch2": (12, 24)}


def main() -> None:
    development = Development("scene15")
    rows = []
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    splits = list(folds.split(development.labels, development.labels))
    for gamma, (name, sizes), power in product(GAMMAS, ARCHITECTURES.items(), POWERS):
        encoder = dx.Pooled(dx.SC(gamma=gamma), power=power)
        channels = [dx.Channel("original", dx.SIFT(patch_size=n, gradient="difference"), encoder) for n in sizes]
        accuracy = development.accuracy(np.mean(development.grams(quickly_learned(channels)), axis=0), splits)
        rows.append({"architecture": name, "gamma": gamma, "power": power, "accuracy": accuracy})
        print(rows[-1], flush=True)
    pd.DataFrame(rows).to_csv(Path(__file__).with_suffix(".csv"), index=False)
