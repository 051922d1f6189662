"""A digest of each stage between an image and its scores, so that a check can say where two runs part."""

import hashlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from decompext._validation import Array
from decompext.parts import Rows, dense
from decompext.pipeline.architecture.specs import channel_arrays
from decompext.pipeline.extraction import Layers

from .lab import Lab
from .studies import Study

STAGES = ("layers", "descriptors", "dictionaries", "signatures", "scores")
_N_SUMS, _N_IMAGES, _N_PATCHES = 8, 3, 128


class Summary:
    """A digest, which tells whether two lists of arrays differ, and a few sums, which tell roughly by how much.

    Each value goes into a random one of the sums, with a random sign. On average that keeps the distance between two
    lists (it is a count sketch).
    """

    def __init__(self) -> None:
        self.hashed = hashlib.sha256()
        self.sums = np.zeros(_N_SUMS)
        self.rng = np.random.RandomState(0)  # its numbers are the same in every version of numpy

    def add(self, arrays: Iterable[Array]) -> None:
        for array in arrays:
            values = np.asarray(array, np.float64).ravel()
            self.hashed.update(values.data)
            if array.dtype.kind == "f":  # whole numbers are indices, whose size means nothing
                bins = np.bincount(self.rng.randint(2 * _N_SUMS, size=values.size), values, 2 * _N_SUMS)
                self.sums += bins[:_N_SUMS] - bins[_N_SUMS:]

    def as_record(self) -> dict[str, Any]:
        return {"digest": self.hashed.hexdigest()[:16], "sums": self.sums.tolist()}


def relative_distance(old: dict[str, Any], new: dict[str, Any]) -> float:
    """Between two summaries' arrays, as a share of the old ones' size. The sums cannot show less than 1e-16."""
    return max(math.dist(new["sums"], old["sums"]) / math.hypot(*old["sums"]), 1e-16)


def _some_patches(descriptors: Rows) -> Array:
    """All of a large image's descriptors could take gigabytes."""
    return dense(descriptors[:: 1 + descriptors.shape[0] // _N_PATCHES])


def summarise_stages(study: Study, lab: Lab, seed: int) -> dict[str, dict[str, Any]]:
    """Train each method on a few of the seed's images, and follow some images through it.

    A full run trains on the set-aside images, so these are the run's own dictionaries, which are in the cache by now.
    The smoke tier sets aside too few to train on, so it takes a whole training side, and follows every image.
    """
    pool = lab.pool(study, seed)
    train, test = pool.splits[max(pool.splits)]
    followed = pool.images
    if lab.tier != "smoke":
        train = pool.aside
        followed = [pool.images[i] for i in test[:_N_IMAGES]]
    labels = pool.targets[train] if pool.multilabel else pool.targets[train].argmax(axis=1)
    summaries = {stage: Summary() for stage in STAGES}
    for method in study.methods.values():
        classifier = method.classifier(lab.tier).set_params(random_state=seed, cache=lab.folder, n_jobs=lab.n_jobs)
        extractor = classifier.fit([pool.images[i] for i in train], labels).extractor_
        for image in followed:
            layers = Layers(extractor, image)
            summaries["layers"].add(map(layers.of, extractor.channels))
            summaries["descriptors"].add(_some_patches(layers.describe(each).values) for each in extractor.channels)
            summaries["signatures"].add(extractor.signatures_of(layers))
        for channel in extractor.channels:
            summaries["dictionaries"].add(array for _, array in sorted(channel_arrays(channel).items()))
        summaries["scores"].add([classifier.decision_function(followed)])
    return {stage: summary.as_record() for stage, summary in summaries.items()}
