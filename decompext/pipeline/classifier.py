"""The whole method as a scikit-learn classifier."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._parallel import count_workers
from .._validation import Array, check_number
from ..learning.calibration import probabilities
from ..learning.labels import as_targets, check_lengths, is_multilabel
from ..store.atomic import PathLike
from ..store.cache import digest
from ..store.spill import SpilledSignatures
from . import head
from .base import ChannelEstimator
from .budget import check_disk, head_needs
from .channels import Channel, channel_names
from .explanation import Explanation, explain
from .extraction import Decomposer, Extractor
from .model_file import Model, read_model, write_model
from .presets import DEFAULT_PRESET
from .specs import with_channel_arrays
from .survey import as_image_list, for_workers
from .workers import open_workers


def _score(extractor: Extractor, trained: head.Head, image: Any) -> Array:
    return trained.scores(extractor.signatures(image))


class ImageClassifier(ClassifierMixin, ChannelEstimator):
    """Decompose, code each channel, weigh the channels' kernels, and train one SVM for each class.

    Images are paths or arrays, of any sizes. Labels are one for each image or, for many, a matrix
    (images, classes) of 1, 0 and NaN (ignore).

    preset: a name, or a list of `Channel`.
    n_atoms, n_scales, step: override the preset's dictionary size, number of scales and grid step.
    max_size: larger images are shrunk to this many pixels a side; None keeps them.
    value_range: the values of black and white, where they are not those of the files' type.
    C: the SVMs' penalty.
    decomposer: a function from a grey image to (structures, textures), in place of TV-L1.
    probability: also calibrate `predict_proba`, on out-of-fold scores.
    cache: a folder for finished work, or True for the system's. A cached run gives the same scores.
    scheduler: a Dask scheduler's address, or a client, to take the work on each image.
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
        C: float = 10.0,
        decomposer: Decomposer | None = None,
        probability: bool = False,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        cache: str | os.PathLike[str] | bool | None = False,
        scheduler: Any = None,
    ) -> None:
        self.preset, self.n_atoms, self.n_scales, self.step = preset, n_atoms, n_scales, step
        self.max_size, self.value_range, self.decomposer = max_size, value_range, decomposer
        self.C, self.probability = C, probability
        self.n_jobs, self.random_state, self.cache, self.scheduler = n_jobs, random_state, cache, scheduler

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _plan(self, first_image: Any = None) -> Extractor:
        check_number(self.C, "C")
        return super()._plan(first_image)

    def fit(self, images: Any, labels: Any, groups: Any = None) -> Self:
        """`groups` keeps the images of one specimen together in the folds that calibrate probabilities."""
        images, (classes, targets), multilabel = (
            as_image_list(images),
            as_targets(labels),
            is_multilabel(labels),
        )
        check_lengths(len(images), labels=targets, groups=groups)
        channels, seed, folds = self._plan().channels, self._seed(), None
        if self.probability:
            groups = None if groups is None else np.asarray(groups, object)
            folds = head.calibration_splits(classes, targets, multilabel, groups, seed)
        copies = 1 + bool(folds) + count_workers(self.n_jobs) * bool(np.isnan(targets).any())
        needs = head_needs(channels, len(images), len(classes), copies)
        check_disk(channels, len(images))
        with open_workers(self.n_jobs, self.scheduler) as workers:
            images = for_workers(images, workers)
            with self._fitted_channels(images, targets, seed, workers, needs) as (extractor, sightings):
                key = None
                if None not in extractor.fingerprints:
                    settings = [
                        head.VERSION,
                        float(self.C),
                        seed,
                        multilabel,
                        [s.digest + s.color_digest for s in sightings],
                    ]
                    key = digest("head", extractor.fingerprints, settings, targets, *(held for _, held in folds or ()))
                if (entry := extractor.cache.get(key)) is None:
                    with SpilledSignatures(len(images)) as spilled:
                        for row, signatures in enumerate(workers.map(extractor.signatures, images, "Coding images")):
                            spilled.write(row, signatures)
                        entry = head.train_head(
                            spilled,
                            targets,
                            C=self.C,
                            seed=seed,
                            folds=folds,
                            multilabel=multilabel,
                            n_jobs=self.n_jobs,
                        )._asdict()
                    extractor.cache.put(key, entry)
        self._adopt(Model(extractor, head.Head(**entry), classes, multilabel, float(self.C), seed))
        return self

    def _adopt(self, model: Model) -> None:
        self._keep(model.extractor)
        self._model = model._replace(extractor=self._extractor)
        self.classes_ = model.classes
        names = pd.Index(channel_names(model.extractor.channels), name="channel")
        self.kernel_weights_ = pd.Series(model.head.shares, index=names, name="share")

    def _scores(self, images: Any) -> Iterator[Array]:
        """Each image's score for each class, as it is computed."""
        check_is_fitted(self)
        images = as_image_list(images)
        with open_workers(self.n_jobs, self.scheduler) as workers:
            job = partial(_score, self._ready(images, workers), self._model.head)
            yield from workers.map(job, for_workers(images, workers), "Classifying")

    def decision_function(self, images: Any) -> Array:
        """The SVMs' scores, (images, classes). For two classes, as in scikit-learn, only the second's."""
        scores = np.array(list(self._scores(images)))
        if len(self.classes_) == 2 and not self._model.multilabel:
            return (scores[:, 1] - scores[:, 0]) / 2
        return scores

    def predict(self, images: Any) -> Array:
        """The class with the highest score or, for many labels, a 1 for each class that scores above 0."""
        scores = np.array(list(self._scores(images)))
        return (scores > 0).astype(int) if self._model.multilabel else self.classes_[scores.argmax(axis=1)]

    @available_if(lambda self: self.probability)
    def predict_proba(self, images: Any) -> Array:
        """Calibrated probabilities, (images, classes)."""
        check_is_fitted(self)
        if not len(self._model.head.calibration):
            raise ValueError("this classifier was fitted without probability=True: fit it again")
        return probabilities(np.array(list(self._scores(images))), self._model.head.calibration, self._model.multilabel)

    def explain(self, image: Any, *, label: Any = None) -> Explanation:
        """One image's score for a class (by default its best), divided among the channels and over the image."""
        check_is_fitted(self)
        with open_workers(1, None) as workers:
            return explain(self._model._replace(extractor=self._ready([image], workers)), image, label)

    def save(self, path: PathLike) -> None:
        """Write one file of arrays and JSON, at exactly this path."""
        check_is_fitted(self)
        write_model(path, self._model)

    @classmethod
    def load(cls, path: PathLike, parts: Iterable[Any] = ()) -> Self:
        """Read a model, running no code from it. `parts` are your own classes and decomposer, if it has any."""
        model = read_model(path, list(parts))
        classifier = cls(
            [with_channel_arrays(channel, {}) for channel in model.extractor.channels],
            max_size=model.extractor.max_size,
            value_range=model.extractor.value_range,
            C=model.C,
            decomposer=model.extractor.decomposer,
            probability=len(model.head.calibration) > 0,
            random_state=model.seed,
        )
        classifier._adopt(model)
        return classifier
