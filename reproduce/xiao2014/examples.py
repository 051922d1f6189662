"""CALC fitted to Caltech-101, for Figs. 1, 3 and 4.

Those figures measure on Caltech-101's test images. They illustrate with scikit-image's photographs, coded by the
same CALC, because the benchmark's own images may not be redistributed.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import decompext as dx
from decompext._parallel import thread_map
from decompext._progress import track
from decompext._validation import Array
from decompext.experiments.prepared import PreparedImages

from ..harness import items
from ..harness.lab import seed_pool
from ..harness.studies import SECOND_PROTOCOL, SMOKE, Method, Protocol, Tier

BENCHMARK = "caltech101"
BACKGROUND = "BACKGROUND_Google"  # the class that holds no object
PROTOCOL = Protocol(sizes=(30,), test_per_class=3, trials=1, pool=45)
over_seeds = partial(items.over_seeds, first_seed=SECOND_PROTOCOL)


class Fitted:
    """One seed's split, with the `calc` preset's words. Templates are counted when they are asked for."""

    def __init__(self, tier: Tier, seed: int) -> None:
        self.pool = pool = seed_pool(BENCHMARK, SMOKE if tier == "smoke" else PROTOCOL, tier, seed, n_aside=2)
        train, self.test = max(pool.splits.items())[1]
        aside = [pool.images[i] for i in pool.aside], pool.targets[pool.aside]
        (channel,) = dx.SignatureExtractor(Method("calc").channels(tier), random_state=seed).fit(*aside).channels_
        assert isinstance(channel.encoder, dx.CALC)
        self.descriptor = channel.descriptor
        self.preset = channel.encoder
        self.targets = pool.targets[train]
        prepared = thread_map(lambda i: [self.preset.prepare(self.describe(i))], train, -1)
        self.located = PreparedImages(track(prepared, "Reading context", len(train)))
        self.labels = pool.classes[pool.targets.argmax(axis=1)]
        self.template_order = list(dict.fromkeys(self.labels[train]))

    def pixels(self, image: int) -> Array:
        return dx.load_image(self.pool.images[image], max_size=300)

    def describe(self, image: int) -> dx.Descriptors:
        return self.descriptor.describe(self.pixels(image))

    def calc(self, **changes: Any) -> dx.CALC:
        return self.located.relearned(replace(self.preset, **changes), self.targets, np.arange(len(self.targets)))


fitted = cache(Fitted)
