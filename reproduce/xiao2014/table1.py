"""Table 1: the coders compared. The paper ticks qualities; we measure them, on the demo's test crops.

Error is the squared error of the reconstruction. Consistency is the cosine between the codes of an image
and of a copy with 2% noise. CALC's code is its largest over the classes, so it does not aim to reconstruct.
"""

from functools import partial
from time import process_time

import numpy as np
import pandas as pd

import decompext as dx
from decompext._progress import track
from decompext.parts import dense
from decompext.pooling import power_normalise

from ..harness.items import Result
from ..harness.samples import demo_crops
from ..harness.studies import Method, Tier
from ..races.timing import seconds

CODERS = ("vq", "svq", "lsvq", "sc", "llc", "lsc", "lcsr", "calc-control", "calc")
N_WORDS = 256
NOISE = 0.02


def compute(tier: Tier) -> Result:
    train, test = (demo_crops(tier).query(f"split == '{side}'") for side in ("train", "test"))
    rng = np.random.default_rng(0)
    rows = []
    noisy = [pixels + rng.normal(0, NOISE, pixels.shape).astype(np.float32) for pixels in test.pixels]
    X = np.vstack([each.values for each in test.descriptors])
    for name in track(CODERS, "Coders", len(CODERS)):
        channels = Method(name, {"n_atoms": N_WORDS, "n_templates": 200 if tier == "smoke" else 2048}).channels(tier)
        (channel,) = dx.SignatureExtractor(channels).fit(train.pixels, train.label).channels_
        coder = channel.encoder.learner
        assert isinstance(coder, dx.Coder | dx.CALC)
        codes, shaken = (
            np.vstack([dense(coder.transform(channel.descriptor.describe(pixels))) for pixels in images])
            for images in (test.pixels, noisy)
        )
        atoms = coder.arrays.get("codebook", coder.arrays.get("dictionary"))
        cosines = (power_normalise(codes, 1) * power_normalise(shaken, 1)).sum(axis=1)[codes.any(axis=1)]
        times = [seconds(partial(coder.transform, each), process_time) / len(each.centers) for each in test.descriptors]
        rows.append(
            (
                name,
                np.square(X - codes @ atoms).sum(axis=1).mean(),
                (codes != 0).sum(axis=1).mean(),
                cosines.mean(),
                1e6 * np.median(times),
            )
        )
    return Result(pd.DataFrame(rows, columns=["coder", "error", "nonzeros", "consistency", "microseconds"]))


def cells(table: pd.DataFrame) -> list[list[str]]:
    rows = [
        [r.coder, f"{r.error:.3f}", f"{r.nonzeros:.1f}", f"{r.consistency:.2f}", f"{r.microseconds:.1f}"]
        for r in table.itertuples()
    ]
    return [["coder", "error", "non-zeros", "consistency", "microseconds a descriptor"], *rows]
