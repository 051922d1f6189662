"""Whether each coder's signature gets a square root, which CALC's paper leaves open: python -m reproduce search power

Four folds of Caltech-101's development set. CALC and penalised LLC made this choice in their own searches;
LSC follows SC, LCSR follows LLC, and VQ's signature is the same either way. Writes power.csv.
"""

from pathlib import Path

import pandas as pd

import decompext as dx
from decompext.pipeline.architecture.channels import with_changes

from .development import Development, quickly_learned

CODERS = ("llc", "lsvq", "svq", "sc")
POWERS = (1.0, 0.5)
SETTINGS = {"gradient": "difference", "floor": 1.0}


def main() -> None:
    development = Development("caltech101")
    accuracies = {}
    for power in POWERS:
        channels = with_changes([dx.get_preset(name)[0] for name in CODERS], SETTINGS | {"power": power})
        for name, gram in zip(CODERS, development.grams(quickly_learned(channels)), strict=True):
            accuracies[name, power] = development.accuracy(gram)
    rows = [(name, power, accuracies[name, power]) for name in CODERS for power in POWERS]
    pd.DataFrame(rows, columns=["coder", "power", "accuracy"]).to_csv(Path(__file__).with_suffix(".csv"), index=False)
