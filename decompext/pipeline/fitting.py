"""Learning each channel's dictionaries from the training images."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._parallel import thread_map
from .._progress import track
from .._validation import Array
from ..parts import Descriptor, Descriptors, Rows, as_rows
from ..store.cache import digest
from .channels import Channel, channel_names
from .extraction import Extractor, Layers
from .specs import channel_arrays, with_channel_arrays
from .survey import Sighting
from .workers import Workers

VERSION = 1  # rises when the same images, parameters and seed would learn something else
_DESCRIPTOR_IMAGES, _ENCODER_IMAGES = 100, 400  # how many training images the samples are drawn from, at most
_UNSTATED_SAMPLES = 10_000  # for a user's encoder that has no n_samples


def _rng(seed: int, name: str, *stage: int) -> np.random.Generator:
    """A stream that depends on the channel's name alone, so presets that share a channel share its work."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), *stage])


def _descriptor_samples(extractor: Extractor, channels: dict[str, Channel], seed: int, item: Any) -> dict[str, Any]:
    number, layers = item[0], Layers(extractor, item[1])
    return {
        name: channel.descriptor.sample(layers.of(channel), _rng(seed, name, 0, number))
        for name, channel in channels.items()
    }


def _encoder_samples(
    extractor: Extractor, channels: dict[str, Channel], seed: int, n_images: int, item: Any
) -> dict[str, Rows]:
    number, layers, samples = item[0], Layers(extractor, item[1]), {}
    for name, channel in channels.items():
        learner, rows = channel.encoder.learner, as_rows(layers.describe(channel), f"{name}'s descriptors")
        quota = ((learner.n_samples if learner else _UNSTATED_SAMPLES) + number) // n_images
        samples[name] = rows[_rng(seed, name, 2, number).permutation(rows.shape[0])[:quota]].astype(np.float32)
    return samples


def _describe(extractor: Extractor, channel: Channel, image: Any) -> Descriptors:
    return Layers(extractor, image).describe(channel)


@dataclass(frozen=True)
class LabelledPass:
    """(descriptors, class number) for each training image and each of its classes, computed as it is read."""

    extractor: Extractor
    channel: Channel
    images: Sequence[Any]
    targets: Array
    workers: Workers

    def __iter__(self) -> Iterator[tuple[Descriptors, int]]:
        described = self.workers.map(partial(_describe, self.extractor, self.channel), self.images, "Reading context")
        for descriptors, row in zip(described, self.targets, strict=True):
            for q in np.flatnonzero(row == 1):
                yield descriptors, int(q)


def check_learnable(channels: Sequence[Channel], sightings: Sequence[Sighting]) -> None:
    for channel in channels:
        counts = [channel.descriptor.count(shape) for shape in {sighting.shape for sighting in sightings}]
        if channel.encoder.learner is not None and None not in counts:
            channel.encoder.learner.check_enough(max(count or 0 for count in counts) * len(sightings))


def fit_channels(
    extractor: Extractor,
    images: Sequence[Any],
    sightings: Sequence[Sighting],
    targets: Array | None,
    seed: int,
    workers: Workers,
) -> tuple[Channel, ...]:
    """Each channel is cached as soon as it is learned."""
    named = dict(zip(channel_names(extractor.channels), extractor.channels, strict=True))
    contents, keys, fitted = digest([sighting.digest for sighting in sightings]), {}, {}
    for name, channel in named.items():
        identity, labels = extractor.identity(channel), targets if channel.encoder.supervised else None
        seen = (
            [sighting.color_digest for sighting in sightings] + [contents] if channel.component == "color" else contents
        )
        keys[name] = None if identity is None else digest("channel", VERSION, identity, name, seed, seen, labels)
        if (arrays := extractor.cache.get(keys[name])) is not None:
            fitted[name] = with_channel_arrays(channel, arrays)
    pending = {name: channel for name, channel in named.items() if name not in fitted}
    drawn = list(enumerate(images[i] for i in np.random.default_rng(seed).permutation(len(images))[:_ENCODER_IMAGES]))

    def gather(job: Any, items: Sequence[Any], description: str) -> dict[str, list[Any]]:
        gathered: dict[str, list[Any]] = {name: [] for name in pending}
        for samples in workers.map(job, items, description):
            for name, rows in samples.items():
                gathered[name] += [] if rows is None else [rows]
        return gathered

    def stack(pieces: list[Any]) -> Any:
        return sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces)

    def fit_descriptor(name: str) -> Channel:
        descriptor, pieces = pending[name].descriptor, samples.pop(name)
        arrays = descriptor.learn(stack(pieces), _rng(seed, name, 1)) if pieces else descriptor.arrays
        return replace(pending[name], descriptor=descriptor.with_arrays(arrays))

    def fit_encoder(name: str) -> Channel:
        channel = pending[name]
        labelled = None if targets is None else LabelledPass(extractor, channel, images, targets, workers)
        encoder = channel.encoder.fit(stack(samples.pop(name)), labelled, random_state=_rng(seed, name, 3))
        channel = replace(channel, encoder=encoder)
        extractor.cache.put(keys[name], channel_arrays(channel))
        return channel

    if any(type(channel.descriptor).sample is not Descriptor.sample for channel in pending.values()):
        job = partial(_descriptor_samples, extractor, pending, seed)
        samples = gather(job, drawn[:_DESCRIPTOR_IMAGES], "Sampling layers")
        learned = track(thread_map(fit_descriptor, pending, workers.n_jobs), "Fitting descriptors", len(pending))
        pending = dict(zip(pending, learned, strict=True))
    if pending:
        samples = gather(partial(_encoder_samples, extractor, pending, seed, len(drawn)), drawn, "Sampling descriptors")
        # A labelled pass brings its own workers.
        n_jobs = 1 if any(channel.encoder.supervised for channel in pending.values()) else workers.n_jobs
        learned = track(thread_map(fit_encoder, pending, n_jobs), "Learning dictionaries", len(pending))
        fitted |= dict(zip(pending, learned, strict=True))
    return tuple(fitted[name] for name in named)
