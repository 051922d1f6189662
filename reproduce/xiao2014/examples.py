"""A small CALC for the illustrations, which need no benchmark."""

from functools import cache

import numpy as np

import decompext as dx
from decompext.parts import dense

from ..engine.photographs import demo_crops
from ..engine.studies import Tier


@cache
def demo_calc(tier: Tier) -> dx.CALC:
    """CALC with context acting in full, on the demo's training crops."""
    train = demo_crops(tier).query("split == 'train'")
    samples = np.vstack([dense(each.values) for each in train.descriptors])
    calc = dx.CALC(n_atoms=16 if tier == "smoke" else 256, weighting="image")
    return calc.fit(samples, list(zip(train.descriptors, train.label, strict=True)))
