"""Whether each coder's signature gets a square root, which CALC's paper leaves open: python -m reproduce.searches.power

Four folds of Caltech-101's development set. CALC and penalised LLC made this choice in their own searches;
LSC follows SC, LCSR follows LLC, and VQ's signature is the same either way. Writes power.csv.
"""

from pathlib import Path

import pandas as pd

import decompext as dx
from decompext._parallel import pinned
from decompext.pipeline.channels import with_changes
from decompext.pooling import power_normalise

from .folds import caltech_accuracy, caltech_signatures

CODERS = ("llc", "lsvq", "svq", "sc")
SETTINGS = {"power": 1.0, "gradient": "difference", "floor": 1.0}


def main() -> None:
    channels = with_changes([dx.get_preset(name)[0] for name in CODERS], SETTINGS)
    rows = [
        {"coder": name, "power": power, "accuracy": caltech_accuracy(power_normalise(pooled, power))}
        for name, pooled in zip(CODERS, caltech_signatures(channels), strict=True)
        for power in (1.0, 0.5)
    ]
    pd.DataFrame(rows).to_csv(Path(__file__).with_suffix(".csv"), index=False)


if __name__ == "__main__":
    with pinned():
        main()
