"""Table I: the processor time to go from a 300x300 image to its signatures."""

from functools import partial
from time import process_time

import numpy as np
import pandas as pd

import decompext as dx
from decompext._progress import track

from ..harness.items import Result
from ..harness.samples import photograph
from ..harness.studies import Method, Tier
from ..races.timing import Call, seconds

IMAGE = "camera"
TRAINING = ("astronaut", "coffee", "chelsea")
ROUNDS = 3
PRESETS = ("arch1", "arch2", "arch3", "arch4", "arch5", "arch1-learned", "arch3-learned", "arch5-learned")
ONLY_TIMES = True


def compute(tier: Tier) -> Result:
    """Dictionaries have the paper's sizes. They are learned briefly, which does not change what coding costs much."""
    image = photograph(IMAGE, tier)
    training = [photograph(name, tier) for name in TRAINING]
    jobs: dict[tuple[str, int], Call] = {("decomposition", 0): partial(dx.decompose, image, n_jobs=1)}
    for name in track(PRESETS, "Presets", len(PRESETS)):
        channels = Method(name, {"n_samples": 2048, "n_iter": 1}).channels(tier)
        extractor = dx.SignatureExtractor(channels, step=4 if tier == "smoke" else None).fit(training).extractor_
        jobs[name, len(channels)] = partial(extractor.signatures, image)
    rows = [(*key, np.median([seconds(job, process_time) for _ in range(ROUNDS)])) for key, job in jobs.items()]
    return Result(pd.DataFrame(rows, columns=["job", "channels", "seconds"]))


def cells(table: pd.DataFrame) -> list[list[str]]:
    rows = [
        [r.job, str(r.channels or ""), f"{r.seconds:.2f}", "" if r.channels else "2.44"] for r in table.itertuples()
    ]
    return [["job", "channels", "our seconds, with any decomposition", "published seconds"], *rows]
