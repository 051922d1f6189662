"""`fusion` on the test images, with its settings frozen: python -m reproduce fusion CACHE BENCHMARK

Three trials that share their dictionaries. The costs are the whole run's, so give it an empty CACHE.
Writes fusion.csv.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from decompext._validation import check_choice

from ..harness.lab import Lab, draw_pool
from ..harness.studies import Protocol, Study, presets
from ..races.processes import peak_gigabytes

RESULTS = Path(__file__).with_suffix(".csv")
PROTOCOLS = {"scene15": Protocol((100,), None, 3), "caltech101": Protocol((30,), 50, 3)}


def main(cache: str, benchmark: str) -> None:
    check_choice(benchmark, "the benchmark", PROTOCOLS)
    rows = Lab("paper", Path(cache)).run(Study("fang2014", benchmark, presets("fusion")), PROTOCOLS[benchmark])
    splits = draw_pool(benchmark, PROTOCOLS[benchmark], "paper").splits.values()
    images = np.unique(np.concatenate([side for split in splits for side in split]))
    rows["cpu_seconds_per_image"] = time.process_time() / len(images)
    rows["peak_gb"] = peak_gigabytes()
    if RESULTS.exists():
        rows = pd.concat([pd.read_csv(RESULTS).query("benchmark != @benchmark"), rows])
    rows.to_csv(RESULTS, index=False, float_format="%.3f")
