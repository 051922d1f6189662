"""CALC and every coder that it reviews, on Caltech-101: python -m reproduce coders CACHE [METHOD...]

30 training and up to 30 test images a class, over 3 trials that share one codebook. Writes coders.csv.
"""

from pathlib import Path

import pandas as pd

from ..harness.lab import Lab
from ..harness.studies import Method, Protocol, Study, presets

RESULTS = Path(__file__).with_suffix(".csv")
# The best of 184 candidates on the development set, as llc-ridge's settings were.
PENALISED_LLC = Method("llc", {"k": 10, "lam": 0.66, "sigma": 0.81, "power": 1.0})
METHODS = presets("vq", "svq", "lsvq", "sc", "llc", "lsc", "lcsr") | {"llc-penalised": PENALISED_LLC}
METHODS |= presets("llc-ridge", "calc-control", "calc")


def main(cache: str, *names: str) -> None:
    study = Study("xiao2014", "caltech101", {name: METHODS[name] for name in names or METHODS})
    rows = Lab("reduced", Path(cache)).run(study, Protocol((30,), 30, 3))
    if RESULTS.exists():
        rows = pd.concat([pd.read_csv(RESULTS), rows]).drop_duplicates(["method", "trial"], keep="last")
    rows.to_csv(RESULTS, index=False, float_format="%.3f")
