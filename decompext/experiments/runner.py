"""Trains and tests methods on splits. `evaluate`, the figures, the studies and the searches all run here.

By default each split learns everything afresh from its training side. But learning dictionaries and encoding images
take nearly all of the time, and training on a Gram matrix very little. So if some images are on the training side of
every split, the dictionaries can be learned once from those. Each channel's Gram matrix is then built once, among all
the images, and each split trains on its own rows, by the same step as `ImageClassifier`.
"""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._validation import Array
from .._workers import Workers, open_workers
from ..data.groups.grouping import Grouping
from ..data.splits import Split
from ..images.inspection import InspectedImages, check_images, take_images, with_learned_range
from ..images.reading import ImageReader
from ..learning.labels import as_labels, as_targets
from ..parts import Descriptors
from ..pipeline import training
from ..pipeline.architecture.channels import Channel, channel_names
from ..pipeline.classifier import ImageClassifier
from ..pipeline.dictionaries import learned_channels
from ..pipeline.estimator import plan_extractor
from ..pipeline.extraction import Extractor, Layers
from ..pipeline.signatures import channel_gram, encoded
from ..pipeline.training import TrainingSettings
from ..store.cache import Cache, digest, entry_key
from ..store.spill import spilled
from .outcome import Outcome, outcome_of_model, train_and_score
from .prepared import PreparedImages
from .provenance import describe_method

SplitName = TypeVar("SplitName", bound=Hashable)
_DISK_OF_A_PASS = 20e9  # bytes of signatures in temporary files


def _passes(
    groups: Iterable[tuple[Extractor, dict[Hashable, Channel]]], n_images: int
) -> Iterator[tuple[Extractor, dict[Hashable, Channel]]]:
    """Each extractor with its channels, or several times with as many of them as fit on the disk."""
    for first, channels in groups:
        extractor = replace(first, min_depth=max(channel.scale for channel in channels.values()))
        together: dict[Hashable, Channel] = {}
        for key, channel in channels.items():
            length = sum(each.encoder.length or 0 for each in (*together.values(), channel))
            if together and 4 * n_images * length > _DISK_OF_A_PASS:
                yield extractor, together
                together = {}
            together[key] = channel
        yield extractor, together


def _prepare(extractor: Extractor, channel: Channel, image: Any) -> list[Descriptors]:
    renditions = (layers for layers in Layers(extractor, image).renditions() if layers.fits(channel))
    return [channel.encoder.prepare(layers.describe(channel)) for layers in renditions]


@dataclass
class Runner:
    """Labelled images on which methods are compared. A method is a classifier that has not been fitted."""

    images: Sequence[Any]
    labels: pd.Series | pd.DataFrame
    learn_from: Array | None  # the images that shared dictionaries are learned from
    seed: int  # of those dictionaries
    cache: Cache
    workers: Workers
    grouping: Grouping | None = None
    _inspected: dict[ImageReader, InspectedImages] = field(default_factory=dict, init=False)
    _prepared: dict[Hashable, PreparedImages] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.classes, self.targets = as_targets(self.labels)

    def run(
        self, methods: Mapping[str, Any], splits: Mapping[SplitName, Split]
    ) -> Iterator[tuple[str, SplitName, Outcome]]:
        """Train and test each method on each split. Whatever the cache holds is not computed again."""
        if self.learn_from is not None and not all(np.isin(self.learn_from, each[0]).all() for each in splits.values()):
            raise ValueError("the images that dictionaries are learned from must be on every split's training side")
        learned = {
            name: self.learn(method)
            for name, method in methods.items()
            if self.learn_from is not None and isinstance(method, ImageClassifier)
        }
        keys = {name: self._outcome_keys(methods[name], extractor, splits) for name, extractor in learned.items()}
        known = {name: {each: self.cache.get(key) for each, key in own.items()} for name, own in keys.items()}
        unfinished = [name for name in learned if None in known[name].values()]
        grams = dict(zip(unfinished, self.gram_matrices([learned[name] for name in unfinished]), strict=True))
        for name, method in methods.items():
            for split_name, split in splits.items():
                if name not in learned:
                    yield name, split_name, self._afresh(method, split)
                    continue
                if (entry := known[name].pop(split_name)) is None:
                    entry = self._from_grams(method, learned[name], grams[name], split, keys[name][split_name])
                shares = dict(zip(channel_names(learned[name].channels), entry["shares"], strict=True))
                settings = describe_method(method, learned[name]) | {"seed": None}
                yield name, split_name, Outcome.of_scores(split[1], entry["scores"], shares=shares, settings=settings)

    def _afresh(self, method: Any, split: Split) -> Outcome:
        train, test = split
        model = clone(method)
        groups = None if self.grouping is None else self.grouping.take(train)
        if self.learn_from is not None:
            model.set_params(**{name: self.seed for name in model.get_params() if name.endswith("random_state")})
        if isinstance(model, ImageClassifier):
            # The images were judged once, all together, so each trial need not warn of them again.
            images: Sequence[Any] = replace(self._images_for(plan_extractor(model)), vetted=True)
            model.fit(take_images(images, train), self.labels.iloc[train], groups)
        else:
            images = list(self.images)
            grouped = groups is not None and groups.groups is not None and _takes_groups(model)
            given = {"groups": groups.names} if groups and grouped else {}
            model.fit(take_images(images, train), self.labels.iloc[train], **given)
        return outcome_of_model(model, take_images(images, test), test, self.classes, self.labels.ndim == 2)

    def _images_for(self, extractor: Extractor) -> InspectedImages:
        unlearned = replace(extractor.reader, learned=None)
        known = self._inspected.get(extractor.reader, self._inspected.get(unlearned, self.images))
        self._inspected[extractor.reader] = check_images(known, extractor, self.workers)
        return self._inspected[extractor.reader]

    def learn(self, method: ImageClassifier) -> Extractor:
        """The method's channels, learned. Methods that have a channel in common share it through the cache."""
        assert self.learn_from is not None
        images = with_learned_range(self._images_for(plan_extractor(method)).subset(self.learn_from), self.workers)
        plan = replace(plan_extractor(method, images[0]), cache=self.cache)
        with learned_channels(plan, images, self.targets[self.learn_from], self.seed, self.workers) as extractor:
            return extractor

    def gram_matrices(self, extractors: Sequence[Extractor]) -> list[list[Any]]:
        """For each extractor, each channel's Gram matrix among all the images; None for one that each split relearns.

        Those that the cache lacks are built in one pass over the images for each way of reading and decomposing them,
        or in several if their signatures would fill too much of the disk.
        """
        grams: dict[Hashable, Array | None] = {}
        lacking: dict[Hashable, tuple[Extractor, dict[Hashable, Channel]]] = {}
        keys = [self._gram_keys(extractor) for extractor in extractors]
        for extractor, own_keys in zip(extractors, keys, strict=True):
            for key, channel in zip(own_keys, extractor.channels, strict=True):
                if channel.encoder.relearns:
                    grams[key] = None
                if key not in grams and isinstance(key, str) and (entry := self.cache.get(key)) is not None:
                    grams[key] = spilled(entry["gram"])
                if key not in grams:
                    source = extractor.reader, extractor.layers_source, extractor.engine, extractor.augment
                    lacking.setdefault(source, (extractor, {}))[1][key] = channel
        for extractor, channels in _passes(lacking.values(), len(self.images)):
            together = replace(extractor, channels=tuple(channels.values()))
            with encoded(together, self._images_for(together), self.workers) as signatures:
                for number, key in enumerate(channels):
                    grams[key] = gram = spilled(channel_gram(signatures, number, self.workers.n_jobs))
                    self.cache.put(key if isinstance(key, str) else None, {"gram": gram})
        return [[grams[key] for key in own_keys] for own_keys in keys]

    def _gram_keys(self, extractor: Extractor) -> list[Hashable]:
        """The cache's key for each channel's matrix. A channel that cannot be cached gets a key that is not text."""
        images = self._images_for(extractor)
        return [
            object() if fingerprint is None else entry_key("gram", fingerprint, images.digests_for(channel.component))
            for fingerprint, channel in zip(extractor.fingerprints, extractor.channels, strict=True)
        ]

    def _settings(self, method: ImageClassifier) -> TrainingSettings:
        return TrainingSettings(
            float(method.C), self.seed, class_weight=method.class_weight, weigh=method._weighs_channels
        )

    def _outcome_keys(
        self, method: ImageClassifier, extractor: Extractor, splits: Mapping[SplitName, Split]
    ) -> Mapping[SplitName, str | None]:
        if None in extractor.fingerprints:
            return dict.fromkeys(splits)
        common = training.VERSION, self._gram_keys(extractor), self._settings(method), self.targets
        return {name: entry_key("outcome", *common, *split) for name, split in splits.items()}

    def _from_grams(
        self, method: ImageClassifier, extractor: Extractor, grams: list[Any], split: Split, key: str | None
    ) -> dict[str, Array]:
        """The split's scores and the channels' shares, which the cache then keeps under `key`."""
        rows = np.arange(len(self.targets))
        if any(gram is None for gram in grams):  # no other split can use those signatures, so only its own are made
            rows = np.union1d(*split)
            prepared = self._prepared_for(extractor)
            grams = [
                gram[np.ix_(rows, rows)]
                if own is None
                else own.gram(own.relearned(channel.encoder, self.targets, split[0]), rows, self.workers.n_jobs)
                for channel, gram, own in zip(extractor.channels, grams, prepared, strict=True)
            ]
        within = rows.searchsorted(split[0]), rows.searchsorted(split[1])
        outcome = train_and_score(grams, self.targets[rows], within, self._settings(method), self.workers.n_jobs)
        entry = {"scores": outcome.scores, "shares": np.array(list(outcome.shares.values()))}
        if np.ptp(outcome.scores, axis=0).max() > 1e-6:  # so that a rerun repeats the warning of constant scores
            self.cache.put(key, entry)
        return entry

    def _prepared_for(self, extractor: Extractor) -> list[PreparedImages | None]:
        """For each channel that relearns, all the images as it prepares them. They are kept for the next method."""
        keys = [_preparation_key(extractor, each) if each.encoder.relearns else None for each in extractor.channels]
        self._prepared = {key: kept for key, kept in self._prepared.items() if key in keys}  # frees the old files first
        for key, channel in zip(keys, extractor.channels, strict=True):
            if key is not None and key not in self._prepared:
                job = partial(_prepare, extractor if extractor.has_costly_steps else extractor.uncached(), channel)
                self._prepared[key] = PreparedImages(self.workers.map(job, self._images_for(extractor), "Describing"))
        return [self._prepared.get(key) for key in keys]


def _preparation_key(extractor: Extractor, channel: Channel) -> Any:
    source = extractor.reader, extractor.layers_source, extractor.augment, extractor.engine, channel.component
    descriptor = repr(channel.descriptor), digest(*channel.descriptor.arrays.values())
    return source, descriptor, type(channel.encoder), channel.encoder.preparation_key


def _takes_groups(model: Any) -> bool:
    """A search such as GridSearchCV takes groups for its inner folds, although its `fit` does not name them."""
    return has_fit_parameter(model, "groups") or (hasattr(model, "cv") and has_fit_parameter(model, "params"))


@contextmanager
def open_runner(
    images: Sequence[Any],
    labels: Any,
    learn_from: Array | None = None,
    *,
    grouping: Grouping | None = None,
    seed: int = 0,
    cache: str | os.PathLike[str] | bool | None = False,
    n_jobs: int | None = -1,
    scheduler: Any = None,
) -> Iterator[Runner]:
    """A runner with its workers. With no cache it uses a temporary one, through which methods share work."""
    store = Cache.open(cache)
    borrow = store.folder is None and scheduler is None  # a cluster's workers cannot see our temporary folder
    with Cache.temporary() if borrow else nullcontext(store) as store, open_workers(n_jobs, scheduler) as workers:
        yield Runner(images, as_labels(labels), learn_from, seed, store, workers, grouping)


def run_splits(
    methods: Mapping[str, Any],
    images: Sequence[Any],
    labels: Any,
    splits: Mapping[SplitName, Split],
    learn_from: Array | None = None,
    *,
    grouping: Grouping | None = None,
    **options: Any,
) -> Iterator[tuple[str, SplitName, Outcome]]:
    """`Runner.run`, on only those images that some split uses. `options` are those of `open_runner`."""
    labels = as_labels(labels)
    used = np.unique(np.concatenate([side for split in splits.values() for side in split]))
    if learn_from is not None:
        used = np.union1d(used, learn_from)
        learn_from = used.searchsorted(learn_from)
    within = {name: (used.searchsorted(train), used.searchsorted(test)) for name, (train, test) in splits.items()}
    options["grouping"] = None if grouping is None else grouping.take(used)
    with open_runner(take_images(images, used), labels.iloc[used], learn_from, **options) as runner:
        # A class that no split uses is unknown to the runner, so the classes are numbered afresh.
        numbers = pd.Index(classes := as_targets(labels)[0]).get_indexer(runner.classes)
        for name, split_name, outcome in runner.run(methods, within):
            scores = np.full((len(outcome.test), len(classes)), np.nan)
            scores[:, numbers] = outcome.scores
            renumbered = replace(outcome, test=used[outcome.test], scores=scores, predicted=numbers[outcome.predicted])
            yield name, split_name, renumbered
