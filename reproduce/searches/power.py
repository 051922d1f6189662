"""Whether each coder's signature gets a square root, which CALC's paper leaves open: python -m reproduce.searches.power

Four folds of Caltech-101's development set. CALC and penalised LLC made this choice in their own searches;
LSC follows SC, LCSR follows LLC, and VQ's signature is the same either way. Writes power.csv.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import decompext as dx
from decompext._parallel import pinned
from decompext.data.splits import fold_splits
from decompext.learning.labels import as_targets
from decompext.pipeline.channels import with_changes
from decompext.pooling import power_normalise

from ..experiments.lab import class_scores

CODERS = ("llc", "lsvq", "svq", "sc")


def main() -> None:
    table = dx.load_benchmark("caltech101").query("development")
    targets, folds, rows = as_targets(table.label)[1], fold_splits(table.label, 4), []
    channels = with_changes([dx.get_preset(name)[0] for name in CODERS], {"power": 1.0, "n_samples": 30_000})
    signatures = dx.SignatureExtractor(channels).fit_transform(table.path)
    for name, pooled in zip(CODERS, np.split(signatures, len(CODERS), axis=1), strict=True):
        for power in (1.0, 0.5):
            X = power_normalise(pooled, power)
            gram = X @ X.T
            accuracy = np.mean([class_scores([gram], targets, fold, False, -1) for fold in folds])
            rows.append({"coder": name, "power": power, "accuracy": round(accuracy, 2)})
            pd.DataFrame(rows).to_csv(Path(__file__).with_suffix(".csv"), index=False)


if __name__ == "__main__":
    with pinned():
        main()
