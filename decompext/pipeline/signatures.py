"""Many images' signatures, which are kept on disk, and their Gram matrices."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._parallel import thread_map
from .._progress import track
from .._validation import Array
from .._workers import Workers
from ..store.spill import SpilledSignatures, spilled
from .extraction import Extractor

_STRIP = 512  # rows of a Gram matrix that one thread computes at a time


@contextmanager
def encoded(extractor: Extractor, images: Sequence[Any], workers: Workers) -> Iterator[SpilledSignatures]:
    """Every image's signatures. One pass over the images serves all the channels."""
    with SpilledSignatures(len(images)) as signatures:
        for row, of_one_image in enumerate(workers.map(extractor.signatures, images, "Coding images")):
            signatures.write(row, of_one_image)
        yield signatures


def gram_matrix(blocks: Iterable[tuple[float, Array]], n: int, dtype: type, n_jobs: int | None) -> Array:
    """The sum of scale X X^T over blocks X of columns. Threads take fixed strips, so sums keep their order."""
    gram: Array = np.zeros((n, n), dtype)
    strips = [(top, min(top + _STRIP, n)) for top in range(0, n, _STRIP)][::-1]
    for scale, X in blocks:

        def add(strip: tuple[int, int], scale: float = scale, X: Array = X) -> None:
            top, bottom = strip
            gram[top:bottom, :bottom] += scale * (X[top:bottom] @ X[:bottom].T)

        list(thread_map(add, strips, n_jobs))
    for top, bottom in strips:
        gram[:top, top:bottom] = gram[top:bottom, :top].T
    return gram


def channel_gram(signatures: SpilledSignatures, channel: int, n_jobs: int | None, rows: Array | None = None) -> Array:
    """One channel's Gram matrix in float32, among these rows or among all."""
    blocks = ((1.0, X if rows is None else X[rows]) for X in signatures.blocks(channel))
    return gram_matrix(blocks, signatures.n_rows if rows is None else len(rows), np.float32, n_jobs)


class SignatureGrams:
    """`training.Grams`, computed from the signatures so that only one matrix need be in memory at a time."""

    def __init__(self, signatures: SpilledSignatures, n_jobs: int | None) -> None:
        self.signatures = signatures
        self.n_jobs = n_jobs
        self.n_channels = len(signatures.lengths)
        self._whole: list[Array] = []

    def separate(self, rows: Array) -> list[Array]:
        channels = track(range(self.n_channels), "Building Gram matrices", self.n_channels)
        grams = [spilled(channel_gram(self.signatures, channel, self.n_jobs, rows)) for channel in channels]
        self._whole = list(grams) if len(rows) == self.signatures.n_rows else []
        return grams

    def combined(self, scales: Array) -> Array:
        n = self.signatures.n_rows
        if not self._whole:
            channels = track(range(self.n_channels), "Building the Gram matrix", self.n_channels)
            blocks = ((scales[channel], X) for channel in channels for X in self.signatures.blocks(channel))
            return gram_matrix(blocks, n, np.float64, self.n_jobs)
        total = np.zeros((n, n))
        for scale in scales:
            total += scale * np.asarray(self._whole.pop(0), np.float64)
        return total
