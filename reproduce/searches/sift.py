"""SIFT's filter and contrast floor for CALC's presets, which the paper leaves open: python -m reproduce.searches.sift

Four folds of Caltech-101's development set, coded by LLC so that the choice does not favour CALC. Writes sift.csv.
"""

from pathlib import Path

import pandas as pd

import decompext as dx
from decompext._parallel import pinned
from decompext.pipeline.channels import with_changes

from .folds import caltech_accuracy, caltech_signatures

CANDIDATES = [("difference", 1.0), ("derivative", 1.0), ("derivative", 2.0), ("derivative", 4.0)]


def main() -> None:
    llc = dx.get_preset("llc")
    channels = [with_changes(llc, {"gradient": gradient, "floor": floor})[0] for gradient, floor in CANDIDATES]
    table = pd.DataFrame(CANDIDATES, columns=["gradient", "floor"])
    table["accuracy"] = [caltech_accuracy(X) for X in caltech_signatures(channels)]
    table.to_csv(Path(__file__).with_suffix(".csv"), index=False)


if __name__ == "__main__":
    with pinned():
        main()
