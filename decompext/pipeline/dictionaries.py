"""Learning each channel's dictionaries from the training images."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from .._messages import warn
from .._parallel import count_workers, thread_map
from .._progress import track
from .._validation import Array
from .._workers import Workers
from ..descriptors.sift import SIFT
from ..descriptors.wrappers import Located, Mirrored, Scaled
from ..images.inspection import InspectedImages
from ..parts import Descriptor, Descriptors, Rows, as_rows
from ..store.cache import Cache, entry_key
from .architecture.channels import Channel, channel_names, reads_network
from .architecture.memory import check_memory, fitting_needs
from .architecture.specs import channel_arrays, unlearned, with_channel_arrays
from .augmentation import largest_rendition, renditions
from .extraction import Extractor, Layers

VERSION = 3  # rises when the same images, parameters and seed would learn something else
_DESCRIPTOR_IMAGES, _ENCODER_IMAGES = 100, 400  # how many training images the samples are drawn from, at most
_UNSTATED_SAMPLES = 10_000  # for a user's encoder that has no n_samples


def _rng(seed: int, name: str, *stage: int) -> np.random.Generator:
    """Random numbers that do not depend on the other channels, so that presets which share one share its work."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), *stage])


def _descriptor_samples(extractor: Extractor, channels: dict[str, Channel], seed: int, item: Any) -> dict[str, Any]:
    number, layers = item[0], Layers(extractor, *item[1])
    return {
        name: layers.descriptor_of(channel).sample(layers.of(channel), _rng(seed, name, 0, number))
        for name, channel in channels.items()
        if layers.fits(channel)
    }


def _encoder_samples(
    extractor: Extractor, channels: dict[str, Channel], seed: int, n_images: int, item: Any
) -> dict[str, Rows]:
    number, layers, samples = item[0], Layers(extractor, *item[1]), {}
    for name, channel in channels.items():
        if not layers.fits(channel):
            continue
        learner, rows = channel.encoder.learner, as_rows(layers.describe(channel), f"{name}'s descriptors")
        quota = ((learner.n_samples if learner else _UNSTATED_SAMPLES) + number) // n_images
        samples[name] = rows[_rng(seed, name, 2, number).permutation(rows.shape[0])[:quota]].astype(
            np.float32, copy=False
        )
    return samples


def _describe(extractor: Extractor, channel: Channel, image: Any) -> list[Descriptors]:
    return [layers.describe(channel) for layers in Layers(extractor, image).renditions() if layers.fits(channel)]


@dataclass(frozen=True)
class LabelledPass:
    """(descriptors, class number) for each training image, each of its renditions and each of its classes, as read."""

    extractor: Extractor
    channel: Channel
    images: Sequence[Any]
    targets: Array
    workers: Workers

    def __iter__(self) -> Iterator[tuple[Descriptors, int]]:
        described = self.workers.map(partial(_describe, self.extractor, self.channel), self.images, "Reading context")
        for of_renditions, row in zip(described, self.targets, strict=True):
            for descriptors, q in product(of_renditions, np.flatnonzero(row == 1)):
                yield descriptors, int(q)


def _may_learn(descriptor: Descriptor) -> bool:
    if isinstance(descriptor, Located | Mirrored | Scaled) and type(descriptor) in (Located, Mirrored, Scaled):
        return _may_learn(descriptor.descriptor)
    if type(descriptor) is SIFT:
        return descriptor.floor is None
    return type(descriptor).sample is not Descriptor.sample


def _learning_cost(channel: Channel) -> int:
    """Only good enough to put the channels in order."""
    learner = channel.encoder.learner
    return learner.n_atoms * learner.n_samples if learner else 0


def _stacked(pieces: list[Any]) -> Any:
    return sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces)


def _gather(job: Any, images: Sequence[Any], workers: Workers, description: str) -> dict[str, list[Any]]:
    """One pass over the images, which gives each channel's samples by its name."""
    gathered: dict[str, list[Any]] = defaultdict(list)
    for samples in workers.map(job, list(enumerate(images)), description):
        for name, rows in samples.items():
            gathered[name] += [] if rows is None else [rows]
    return gathered


def _channel_key(
    extractor: Extractor, name: str, channel: Channel, images: InspectedImages, targets: Array | None, seed: int
) -> str | None:
    """The cache's key for what a channel will learn. Arrays that the user supplied are part of it."""
    if (identity := extractor.identity(channel)) is None:
        return None
    seen = images.digests_for(channel.component)
    labels, supplied = targets if channel.encoder.supervised else None, channel_arrays(channel)
    return entry_key("channel", VERSION, identity, name, seed, seen, labels, list(supplied), *supplied.values())


def fit_channels(
    extractor: Extractor, images: InspectedImages, targets: Array | None, seed: int, workers: Workers
) -> tuple[Channel, ...]:
    """Fit the descriptors, then the encoders, on samples of the images. Each channel is cached once it is learned."""
    named = dict(zip(channel_names(extractor.channels), map(unlearned, extractor.channels), strict=True))
    keys = {name: _channel_key(extractor, name, channel, images, targets, seed) for name, channel in named.items()}
    fitted = {
        name: with_channel_arrays(channel, arrays)
        for name, channel in named.items()
        if (arrays := extractor.cache.get(keys[name])) is not None
    }
    pending = {name: channel for name, channel in named.items() if name not in fitted}
    made = renditions(extractor.augment)
    order = np.random.default_rng(seed).permutation(len(images) * len(made))[:_ENCODER_IMAGES]
    drawn = [(images[i // len(made)], made[i % len(made)]) for i in order]

    def fit_descriptor(name: str) -> Channel:
        descriptor, pieces = pending[name].descriptor, samples.pop(name)
        learned = descriptor.learn(_stacked(pieces), _rng(seed, name, 1)) if pieces else {}
        return replace(pending[name], descriptor=descriptor.with_arrays({**descriptor.arrays, **learned}))

    def fit_encoder(name: str) -> Channel:
        channel = pending[name]
        labelled = None if targets is None else LabelledPass(extractor, channel, images, targets, workers)
        encoder = channel.encoder.fit(_stacked(samples.pop(name)), labelled, random_state=_rng(seed, name, 3))
        channel = replace(channel, encoder=encoder.with_arrays({**channel.encoder.arrays, **encoder.arrays}))
        extractor.cache.put(keys[name], channel_arrays(channel))
        return channel

    def each_pending(fit: Callable[[str], Channel], n_jobs: int | None, description: str) -> dict[str, Channel]:
        # A dictionary can take minutes, so an interruption does not wait for those that have been started.
        # The dearest go first, or one of them would run alone at the end.
        names = sorted(pending, key=lambda name: -_learning_cost(pending[name]))
        learned = track(thread_map(fit, names, n_jobs, wait=False), description, len(names))
        return dict(zip(names, learned, strict=True))

    if any(_may_learn(channel.descriptor) for channel in pending.values()):
        job = partial(_descriptor_samples, extractor, pending, seed)
        samples = _gather(job, drawn[:_DESCRIPTOR_IMAGES], workers, "Sampling layers")
        pending = each_pending(fit_descriptor, workers.n_jobs, "Fitting descriptors")
    if pending:
        job = partial(_encoder_samples, extractor, pending, seed, len(drawn))
        samples = _gather(job, drawn, workers, "Sampling descriptors")
        # An encoder that learns from labels spreads its own pass over the workers.
        n_jobs = 1 if any(channel.encoder.supervised for channel in pending.values()) else workers.n_jobs
        fitted |= each_pending(fit_encoder, n_jobs, "Learning dictionaries")
    return tuple(fitted[name] for name in named)


def _usable(plan: Extractor, images: InspectedImages, targets: Array | None) -> Extractor:
    """The plan, less what these images give no use for. A channel that cannot be learned from them is refused."""
    if plan.decomposer and not plan.depth:
        warn("decomposer is not used, since no channel looks at a layer: try preset='arch4'")
        plan = replace(plan, decomposer=None)
    if not any(info.color_digest for info in images.infos):
        # A network sees more than colour, so it is given the grey image instead.
        kept = (each for each in plan.channels if each.component != "color" or reads_network(each))
        grey = (replace(each, component="original") if each.component == "color" else each for each in kept)
        plan = replace(plan, channels=tuple(grey))
        if not plan.channels:
            raise ValueError("every channel looks at colour, and the images are all grey")
    shapes = {info.shape for info in images.infos}
    for channel in plan.channels:
        if channel.encoder.supervised and targets is None:
            raise ValueError(f"{type(channel.encoder).__name__} learns from labels, and none were given")
        counts = [channel.descriptor.count(shape) for shape in shapes]
        if channel.encoder.learner is not None and None not in counts:
            channel.encoder.learner.check_enough(max(count or 0 for count in counts) * len(images))
    return plan


@contextmanager
def learned_channels(
    plan: Extractor, images: InspectedImages, targets: Array | None, seed: int, workers: Workers
) -> Iterator[Extractor]:
    """The extractor, with its channels learned from the images.

    Sampling visits some images more than once, so a run with no cache keeps their layers, and a network's
    results, until the context ends.
    """
    plan = _usable(replace(plan, reader=images.reader), images, targets)  # which has learned its range of values
    shape = largest_rendition(plan.augment, images.largest_shape)
    check_memory(fitting_needs(plan.channels, shape, len(images), count_workers(workers.n_jobs)))
    if not plan.has_dear_steps or plan.cache.folder is not None or workers.client is not None:
        yield replace(plan, channels=fit_channels(plan, images, targets, seed, workers))
        return
    with Cache.temporary() as scratch:
        channels = fit_channels(replace(plan, cache=scratch), images, targets, seed, workers)
        yield replace(plan, channels=channels, cache=Cache(scratch.folder, writable=False))
