"""Each channel's Gram matrix, computed once and kept on disk."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import decompext as dx
from decompext._validation import Array
from decompext.pipeline.extraction import Extractor
from decompext.pipeline.fitting import LabelledPass
from decompext.pipeline.head import gram_matrix
from decompext.pipeline.workers import Workers
from decompext.store.atomic import atomic_file
from decompext.store.spill import SpilledSignatures

from .pools import Pool


def uses_context(channel: dx.Channel) -> bool:
    return isinstance(calc := channel.encoder, dx.CALC) and (calc.beta > 0 or calc.weighting != "one")


def with_templates(extractor: Extractor, pool: Pool, train: Array, workers: Workers) -> Extractor:
    """Templates use labels, so each split counts its own, on the shared codebook."""

    def recounted(channel: dx.Channel) -> dx.Channel:
        calc = channel.encoder
        assert isinstance(calc, dx.CALC)
        labelled = LabelledPass(extractor, channel, [pool.images[i] for i in train], pool.targets[train], workers)
        return replace(channel, encoder=calc.with_arrays(calc.count_templates(calc.codebook.rows, labelled)))

    return replace(extractor, channels=tuple(map(recounted, extractor.channels)))


def write_grams(extractor: Extractor, images: Sequence[object], paths: Sequence[Path], workers: Workers) -> None:
    """One pass over the images serves all the extractor's channels."""
    with SpilledSignatures(len(images)) as spilled:
        for row, signatures in enumerate(workers.map(extractor.signatures, images, "Coding images")):
            spilled.write(row, signatures)
        for channel, path in enumerate(paths):
            blocks = ((1.0, X) for X in spilled.blocks(channel))
            gram = gram_matrix(blocks, len(images), np.float32, workers.n_jobs)
            with atomic_file(path) as file:
                np.save(file, gram)


read_gram = partial(np.load, mmap_mode="r")
