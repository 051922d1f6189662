"""SIFT's filter and contrast floor for CALC's presets, which the paper leaves open: python -m reproduce search sift

Four folds of Caltech-101's development set, coded by LLC so that the choice does not favour CALC. Writes sift.csv.
"""

from pathlib import Path

import pandas as pd

import decompext as dx
from decompext.pipeline.architecture.channels import with_changes

from .development import Development, quickly_learned

CANDIDATES = [("difference", 1.0), ("derivative", 1.0), ("derivative", 2.0), ("derivative", 4.0)]


def main() -> None:
    development = Development("caltech101")
    llc = dx.get_preset("llc")
    channels = [with_changes(llc, {"gradient": gradient, "floor": floor})[0] for gradient, floor in CANDIDATES]
    table = pd.DataFrame(CANDIDATES, columns=["gradient", "floor"])
    table["accuracy"] = [development.accuracy(gram) for gram in development.grams(quickly_learned(channels))]
    table.to_csv(Path(__file__).with_suffix(".csv"), index=False)
