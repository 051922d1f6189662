"""Signatures as a scikit-learn transformer."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._validation import Array
from ..learning.labels import as_targets, check_lengths
from .base import ChannelEstimator
from .budget import check_memory, signature_length
from .channels import Channel, channel_names
from .extraction import Decomposer
from .presets import DEFAULT_PRESET
from .survey import as_image_list, for_workers
from .workers import open_workers


class SignatureExtractor(TransformerMixin, ChannelEstimator):
    """Images in; a float32 row for each out, with the channels' signatures end to end.

    The parameters are `ImageClassifier`'s, less C and probability. Only CALC needs labels.
    """

    def __init__(
        self,
        preset: str | Sequence[Channel] = DEFAULT_PRESET,
        *,
        n_atoms: int | None = None,
        n_scales: int | None = None,
        step: int | None = None,
        max_size: int | None = 300,
        value_range: tuple[float, float] | None = None,
        decomposer: Decomposer | None = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        cache: str | os.PathLike[str] | bool | None = False,
        scheduler: Any = None,
    ) -> None:
        self.preset, self.n_atoms, self.n_scales, self.step = preset, n_atoms, n_scales, step
        self.max_size, self.value_range, self.decomposer = max_size, value_range, decomposer
        self.n_jobs, self.random_state, self.cache, self.scheduler = n_jobs, random_state, cache, scheduler

    def fit(self, images: Any, labels: Any = None) -> Self:
        images, targets = as_image_list(images), None
        if labels is not None and any(channel.encoder.supervised for channel in self._plan().channels):
            targets = as_targets(labels)[1]
            check_lengths(len(images), labels=targets)
        with open_workers(self.n_jobs, self.scheduler) as workers:
            images = for_workers(images, workers)
            with self._fitted_channels(images, targets, self._seed(), workers, {}) as (extractor, _):
                self._lengths = [len(signature) for signature in extractor.signatures(images[0])]
                self._keep(extractor)
        return self

    def transform(self, images: Any) -> Array:
        check_is_fitted(self)
        images = as_image_list(images)
        check_memory({"transform fewer images at a time": 4 * len(images) * signature_length(self.channels_)})
        rows = np.empty((len(images), sum(self._lengths)), np.float32)
        with open_workers(self.n_jobs, self.scheduler) as workers:
            job = self._ready(images, workers).signatures
            for i, signatures in enumerate(workers.map(job, for_workers(images, workers), "Coding images")):
                rows[i] = np.concatenate(signatures)
        return rows

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        named = zip(channel_names(self.channels_), self._lengths, strict=True)
        return np.array([f"{name}:{i}" for name, length in named for i in range(length)], object)
