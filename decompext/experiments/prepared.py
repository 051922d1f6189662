"""An encoder that learns from labels, on many splits, without describing the images again.

No two splits can share such an encoder's signatures. They can share what `Encoder.prepare` does, which needs no labels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np
from scipy import sparse

from .._parallel import thread_map
from .._progress import track
from .._validation import Array, as_floats
from ..parts import Descriptors, Encoder
from ..pipeline.augmentation import mean_signature
from ..pipeline.signatures import channel_gram
from ..store.spill import SpilledSignatures, spilled

AnyEncoder = TypeVar("AnyEncoder", bound=Encoder)
_IMAGES_IN_A_FILE = 256


class PreparedImages:
    """For each image, the prepared descriptors of each of its renditions. Their values stay in temporary files."""

    def __init__(self, prepared: Iterable[Sequence[Descriptors]]) -> None:
        self.images: list[list[Descriptors]] = []
        remaining = iter(prepared)
        while batch := list(islice(remaining, _IMAGES_IN_A_FILE)):
            stored = iter(_on_disk([each for renditions in batch for each in renditions]))
            self.images += [list(islice(stored, len(renditions))) for renditions in batch]

    def relearned(self, encoder: AnyEncoder, targets: Array, train: Array) -> AnyEncoder:
        """The encoder, once it has learned from the labels of these training images."""
        members = np.argwhere(targets[train] == 1)
        return encoder.relearn([(each, int(q)) for row, q in members for each in self.images[train[row]]])

    def gram(self, encoder: Encoder, rows: Array, n_jobs: int | None) -> Array:
        """The Gram matrix of these images' signatures."""

        def signature(row: int) -> Array:
            name = f"{type(encoder).__name__}'s signature"
            renditions = [as_floats(encoder.encode(each), name, 1, dtype=np.float32) for each in self.images[row]]
            return renditions[0] if len(renditions) == 1 else mean_signature(renditions)[0]

        encoder.check(None)  # lays out what was learned once, before the threads need it
        with SpilledSignatures(len(rows)) as signatures:
            for place, found in enumerate(track(thread_map(signature, rows, n_jobs), "Coding images", len(rows))):
                signatures.write(place, [found])
            return channel_gram(signatures, 0, n_jobs)


def _on_disk(batch: list[Descriptors]) -> list[Descriptors]:
    if any(sparse.issparse(each.values) for each in batch):
        return batch
    stored = np.asarray(spilled(np.concatenate([each.values for each in batch])))
    ends = np.cumsum([len(each.values) for each in batch])
    return [replace(each, values=values) for each, values in zip(batch, np.split(stored, ends[:-1]), strict=True)]
