"""Choose the gamma of Eq. 13, which Fang does not give: python -m reproduce.searches.sparsity

Five-fold validation, three times over, inside 15-Scenes' development set, at the paper's step of 4.
`arch1` is SIFT 16; `arch2` is the mean kernel of SIFT 12 and 24. Writes sparsity.csv.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

import decompext as dx
from decompext._validation import Array
from decompext.learning.labels import as_targets
from decompext.learning.svm import train_one_against_all
from decompext.pooling import power_normalise

GAMMAS, POWERS, ARCHITECTURES = (0.3, 0.8, 1.2), (0.5, 1.0), {"arch1": (16,), "arch2": (12, 24)}


def validate(kernel: Array, targets: Array) -> float:
    labels, right = targets.argmax(axis=1), []
    for train, held_out in RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0).split(labels, labels):
        coefficients, intercepts = train_one_against_all(kernel[np.ix_(train, train)], targets[train], 10)
        right.append((kernel[np.ix_(held_out, train)] @ coefficients.T + intercepts).argmax(axis=1) == labels[held_out])
    return round(100 * float(np.mean(right)), 2)


def main() -> None:
    table = dx.load_benchmark("scene15").query("development")
    targets, rows = as_targets(table.label)[1], []
    for gamma in GAMMAS:
        for name, sizes in ARCHITECTURES.items():
            encoder = dx.Pooled(dx.SC(gamma=gamma, n_samples=30_000), power=1)
            extractor = dx.SignatureExtractor(
                [dx.Channel("original", dx.SIFT(patch_size=n, gradient="difference"), encoder) for n in sizes]
            )
            pooled = extractor.fit_transform(table.path).reshape(len(table), len(sizes), -1)
            for power in POWERS:
                X = power_normalise(pooled, power).reshape(len(table), -1)
                accuracy = validate(X @ X.T / len(sizes), targets)
                rows.append({"architecture": name, "gamma": gamma, "power": power, "accuracy": accuracy})
                print(rows[-1], flush=True)
    pd.DataFrame(rows).to_csv(Path(__file__).with_suffix(".csv"), index=False)


if __name__ == "__main__":
    main()
