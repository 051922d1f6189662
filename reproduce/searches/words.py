"""Why LLC loses accuracy with a large codebook (CALC's Fig. 8): python -m reproduce search words

Four folds of Caltech-101's development set. The variants take LLC towards `llc-ridge`, or give it four times the
descriptors. Nothing is chosen by this. Writes words.csv.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import decompext as dx
from decompext.pipeline.architecture.channels import with_changes

from .development import Development, quickly_learned

WORDS = (1024, 4096)
PENALTY = {"lam": 0.48, "sigma": 0.43}  # the control's
VARIANTS: dict[str, dict[str, Any]] = {
    "llc": {},
    "a step of 4 pixels, not 8": {"step": 4},
    "10 neighbours, not 5": {"k": 10},
    "the locality penalty": PENALTY,
    "10 neighbours and the penalty": {"k": 10} | PENALTY,
}


def measure(changes: dict[str, Any]) -> dict[str, float]:
    development = Development("caltech101")
    channels = with_changes(dx.get_preset("llc"), changes)
    signatures = dx.SignatureExtractor(quickly_learned(channels)).fit_transform(development.paths)
    filled = round(100 * np.count_nonzero(signatures) / signatures.size, 1)
    return {"accuracy": development.accuracy(signatures @ signatures.T), "filled": filled}


def main() -> None:
    rows = [
        {"variant": name, "words": words} | measure(changes | {"n_atoms": words})
        for name, changes in VARIANTS.items()
        for words in WORDS
    ]
    pd.DataFrame(rows).to_csv(Path(__file__).with_suffix(".csv"), index=False)
