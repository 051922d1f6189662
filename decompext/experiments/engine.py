"""The engine behind every figure, study and search.

Learning dictionaries and encoding images take nearly all of the time, and training on a Gram matrix very little.
So the engine learns each channel once, from images that are on the training side of every split, and builds its
Gram matrix once, among all the images. Each split then cuts its own rows out of those matrices and trains on them,
by the same step as `ImageClassifier`.
"""

import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._validation import Array
from ..coding.calc import CALC
from ..data.images import ImageReader
from ..data.splits import Split
from ..pipeline import training
from ..pipeline.base import plan_extractor
from ..pipeline.channels import Channel, channel_names
from ..pipeline.checking import CheckedImages, check_images, take_images
from ..pipeline.classifier import ImageClassifier
from ..pipeline.extraction import Extractor, Layers
from ..pipeline.fitting import LabelledPass, learned_channels
from ..pipeline.signatures import channel_gram, encoded
from ..pipeline.training import TrainingSettings
from ..pipeline.workers import Workers, open_workers
from ..store.cache import Cache, digest, entry_key
from ..store.spill import spilled
from .located import LocatedImages, locate_image, location_key
from .outcome import Outcome, train_and_score

SplitName = TypeVar("SplitName", bound=Hashable)


def uses_context(channel: Channel) -> bool:
    """Whether the channel's codes depend on CALC's templates, which are counted from labelled images.

    The control's do too, since its flat templates take their mean penalty from the counted ones.
    """
    return isinstance(calc := channel.encoder, CALC) and (calc.beta > 0 or calc.weighting != "one")


def _locate(extractor: Extractor, calc: CALC, image: Any) -> Any:
    return locate_image(calc, Layers(extractor, image).describe(extractor.channels[0]))


@dataclass
class Experiment:
    """Labelled images on which methods are compared. A method is an `ImageClassifier` that has not been fitted."""

    images: Sequence[Any]
    targets: Array  # (images, classes) of 1, 0 and NaN, as `as_targets` gives them
    learn_from: Array  # the positions of the images that dictionaries are learned from
    seed: int
    cache: Cache
    workers: Workers
    _checked: dict[ImageReader, CheckedImages] = field(default_factory=dict, init=False)
    _located: tuple[object, LocatedImages] | None = field(default=None, init=False)

    def _images_for(self, extractor: Extractor) -> CheckedImages:
        known = self._checked.get(extractor.reader, self.images)
        self._checked[extractor.reader] = check_images(known, extractor, self.workers)
        return self._checked[extractor.reader]

    def _digests(self, extractor: Extractor, channel: Channel) -> list[str]:
        images = self._checked[extractor.reader]
        return images.digests if channel.component == "color" else [info.digest for info in images.infos]

    def learn(self, method: ImageClassifier) -> Extractor:
        """The method's channels, learned. Methods that have a channel in common share it through the cache."""
        images = self._images_for(plan_extractor(method)).subset(self.learn_from)
        plan = replace(plan_extractor(method, images[0]), cache=self.cache)
        with learned_channels(plan, images, self.targets[self.learn_from], self.seed, self.workers) as extractor:
            return extractor

    def gram_matrices(self, extractors: Sequence[Extractor]) -> list[list[Array]]:
        """For each extractor, each channel's Gram matrix among all the images.

        Those that the cache lacks are built in one pass over the images for each way of reading and decomposing them.
        """
        grams: dict[Hashable, Array] = {}
        lacking: dict[Hashable, tuple[Extractor, dict[Hashable, Channel]]] = {}
        keys = [self._gram_keys(extractor) for extractor in extractors]
        for extractor, own_keys in zip(extractors, keys, strict=True):
            for key, channel in zip(own_keys, extractor.channels, strict=True):
                if key not in grams and isinstance(key, str) and (entry := self.cache.get(key)) is not None:
                    grams[key] = spilled(entry["gram"])
                if key not in grams:
                    source = extractor.reader, id(extractor.decomposer), extractor.engine, extractor.augment
                    lacking.setdefault(source, (extractor, {}))[1][key] = channel
        for extractor, channels in lacking.values():
            together = replace(extractor, channels=tuple(channels.values()))
            for key, gram in zip(channels, self._build_grams(together, self._images_for(together)), strict=True):
                self.cache.put(key if isinstance(key, str) else None, {"gram": gram})
                grams[key] = gram
        return [[grams[key] for key in own_keys] for own_keys in keys]

    def _gram_keys(self, extractor: Extractor) -> list[Hashable]:
        """The cache's key for each channel's matrix. A channel that cannot be cached gets a key that is not text."""
        self._images_for(extractor)
        return [
            object() if fingerprint is None else entry_key("gram", fingerprint, self._digests(extractor, channel))
            for fingerprint, channel in zip(extractor.fingerprints, extractor.channels, strict=True)
        ]

    def _build_grams(self, extractor: Extractor, images: Sequence[Any]) -> list[Array]:
        with encoded(extractor, images, self.workers) as signatures:
            channels = range(len(extractor.channels))
            return [spilled(channel_gram(signatures, channel, self.workers.n_jobs)) for channel in channels]

    def with_templates(self, extractor: Extractor, train: Array) -> Extractor:
        """The extractor, with CALC's templates counted again on these training images. The words stay as they are."""

        def recounted(channel: Channel) -> Channel:
            if not (isinstance(calc := channel.encoder, CALC) and uses_context(channel)):
                return channel
            images = self._images_for(extractor).subset(train)
            labelled = LabelledPass(extractor, channel, images, self.targets[train], self.workers)
            return replace(channel, encoder=calc.with_arrays(calc.count_templates(calc.codebook.rows, labelled)))

        return replace(extractor, channels=tuple(map(recounted, extractor.channels)))

    def _located_for(self, extractor: Extractor, calc: CALC) -> LocatedImages:
        """All the images, located among this CALC's words. The result is kept until other words are asked for."""
        (channel,) = extractor.channels
        source = extractor.reader, extractor.decomposer, channel.component, channel.descriptor
        key = source, digest(*channel.descriptor.arrays.values()), location_key(calc)
        if self._located is None or self._located[0] != key:
            self._located = None  # frees the old files before the new ones are written
            job = partial(_locate, extractor if extractor.has_dear_steps else extractor.uncached(), calc)
            self._located = key, LocatedImages(self.workers.map(job, self._images_for(extractor), "Reading context"))
        return self._located[1]

    def _grams_with_templates(self, extractor: Extractor, train: Array, rows: Array) -> list[Array]:
        calc = extractor.channels[0].encoder
        if len(extractor.channels) == 1 and type(calc) is CALC and not (self.workers.client or extractor.augment):
            located = self._located_for(extractor, calc)
            return [located.gram(located.recounted(calc, self.targets, train), rows, self.workers.n_jobs)]
        recounted = self.with_templates(extractor, train)
        images = self._images_for(extractor).subset(rows)
        return self._build_grams(recounted if recounted.has_dear_steps else recounted.uncached(), images)

    def _score_with_templates(self, extractor: Extractor, split: Split, settings: TrainingSettings) -> Outcome:
        """No other split can use these signatures, so only this split's images are encoded, and none is cached."""
        rows = np.union1d(*split)
        grams = self._grams_with_templates(extractor, split[0], rows)
        train, test = (np.searchsorted(rows, side) for side in split)
        outcome = train_and_score(grams, self.targets[rows], (train, test), settings, self.workers.n_jobs)
        return outcome._replace(test=split[1])

    def run(
        self, methods: Mapping[str, ImageClassifier], splits: Mapping[SplitName, Split]
    ) -> Iterator[tuple[str, SplitName, Outcome]]:
        """Train and score each method on each split. Whatever the cache holds is not computed again."""
        if any(not np.isin(self.learn_from, train).all() for train, _ in splits.values()):
            raise ValueError("the images that dictionaries are learned from must be on every split's training side")
        learned = {name: self.learn(method) for name, method in methods.items()}
        settings = {
            name: TrainingSettings(float(method.C), self.seed, class_weight=method.class_weight)
            for name, method in methods.items()
        }
        keys, known = {}, {}
        for name, extractor in learned.items():
            gram_keys = self._gram_keys(extractor)
            for split_name, split in splits.items():
                key = None
                if None not in extractor.fingerprints:
                    key = entry_key("outcome", training.VERSION, gram_keys, settings[name], self.targets, *split)
                keys[name, split_name], known[name, split_name] = key, self.cache.get(key)
        shared = [
            name
            for name, extractor in learned.items()
            if any(known[name, each] is None for each in splits) and not any(map(uses_context, extractor.channels))
        ]
        grams = dict(zip(shared, self.gram_matrices([learned[name] for name in shared]), strict=True))
        for (name, split_name), key in keys.items():
            channels = tuple(channel_names(learned[name].channels))
            if (entry := known.pop((name, split_name))) is not None:
                yield name, split_name, Outcome(entry["test"], entry["scores"], entry["shares"], channels)
                continue
            split = splits[split_name]
            if name in grams:
                outcome = train_and_score(grams[name], self.targets, split, settings[name], self.workers.n_jobs)
            else:
                outcome = self._score_with_templates(learned[name], split, settings[name])
            if np.ptp(outcome.scores, axis=0).max() > 1e-6:  # so that a rerun repeats the warning of constant scores
                self.cache.put(key, {"test": outcome.test, "scores": outcome.scores, "shares": outcome.shares})
            yield name, split_name, outcome._replace(channels=channels)


@contextmanager
def open_experiment(
    images: Sequence[Any],
    targets: Array,
    learn_from: Array,
    *,
    seed: int = 0,
    cache: str | os.PathLike[str] | bool | None = False,
    n_jobs: int | None = -1,
    scheduler: Any = None,
) -> Iterator[Experiment]:
    """An experiment with its workers. With no cache it uses a temporary one, through which methods share work."""
    store = Cache.open(cache)
    borrow = store.folder is None and scheduler is None  # a cluster's workers cannot see our temporary folder
    with Cache.temporary() if borrow else nullcontext(store) as store, open_workers(n_jobs, scheduler) as workers:
        yield Experiment(images, targets, learn_from, seed, store, workers)


def run_experiment(
    methods: Mapping[str, ImageClassifier],
    images: Sequence[Any],
    targets: Array,
    splits: Mapping[SplitName, Split],
    learn_from: Array,
    **options: Any,
) -> Iterator[tuple[str, SplitName, Outcome]]:
    """`Experiment.run`, on only those images that some split uses. `options` are those of `open_experiment`."""
    used = np.unique(np.concatenate([learn_from, *(side for split in splits.values() for side in split)]))
    within = {name: (used.searchsorted(train), used.searchsorted(test)) for name, (train, test) in splits.items()}
    with open_experiment(take_images(images, used), targets[used], used.searchsorted(learn_from), **options) as opened:
        for name, split_name, outcome in opened.run(methods, within):
            yield name, split_name, outcome._replace(test=used[outcome.test])
