"""The whole method as a scikit-learn classifier."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._memory import check_memory
from .._messages import notify, warn
from .._parallel import count_workers
from .._validation import Array
from .._workers import Workers
from ..data.groups.grouping import Grouping, group_images, label_names
from ..data.groups.roster import Roster
from ..data.groups.specimens import find_specimens, stated_groups
from ..data.splits import inner_folds
from ..images.inspection import InspectedImages, as_image_list, check_images
from ..learning.calibration import probabilities
from ..learning.labels import as_labels, as_targets, check_class_weight, check_lengths
from ..learning.svm import check_penalty
from ..store.atomic import PathLike
from ..store.cache import entry_key
from . import training
from .architecture.channels import channel_names
from .architecture.memory import check_disk, head_needs
from .architecture.presets import has_the_papers_descriptors
from .architecture.specs import unlearned
from .dictionaries import learned_channels
from .estimator import ChannelEstimator, as_seed, plan_extractor, takes_x_and_y
from .explanation import Explanation, explain_new_image
from .extraction import Extractor
from .model import Head, Model, TrainingRecord, record_training_images
from .model_file import head_arrays, head_from, read_model, write_model
from .prediction import judge_images, score_images
from .signatures import SignatureGrams, encoded
from .tile_map import TileMap
from .tiling import Tiling, classify_tiles
from .training import TrainingSettings, fold_into_head, train_machine
from .unknown import Novelty, fit_novelty


def _encode_and_train(
    extractor: Extractor,
    images: InspectedImages,
    targets: Array,
    groups: Array,
    settings: TrainingSettings,
    workers: Workers,
) -> tuple[Head, Novelty | None]:
    """Encode the images and train on their signatures, unless the cache has the result."""
    key = None
    if None not in extractor.fingerprints:
        held_out = [rows for _, rows in settings.folds or ()]
        described = [training.VERSION, extractor.fingerprints, images.digests, settings._replace(folds=None)]
        key = entry_key("head", described, targets, groups, *held_out)
    if (entry := extractor.cache.get(key)) is not None:
        return head_from(entry)
    with encoded(extractor, images, workers) as signatures:
        machine = train_machine(SignatureGrams(signatures, workers.n_jobs), targets, settings, workers.n_jobs)
        # The papers' architectures keep every share as it was solved, so that their scores keep their bytes.
        least_share = 0 if has_the_papers_descriptors(extractor.channels) else training.LEAST_SHARE
        head = fold_into_head(machine, signatures, least_share)
        novelty = None
        if machine.held_out is not None:
            novelty = fit_novelty(signatures, machine.held_out, targets, groups, settings.seed)
    if not machine.constant:  # so that the next run repeats the warning
        extractor.cache.put(key, head_arrays(head, novelty))
    return head, novelty


def _grouped(images: InspectedImages, labels: pd.Series | pd.DataFrame, groups: Any, workers: Workers) -> Grouping:
    names = label_names(labels)
    grouping = group_images(images, names, find_specimens(images, names, groups), workers)
    notify(grouping.notice())
    return grouping


@dataclass(eq=False, repr=False, kw_only=True)
class ImageClassifier(ClassifierMixin, ChannelEstimator):
    """Classify images as Fang does: code each channel, weigh the channels, and train one SVM for each class.

    A channel is one view of an image: a layer of it, a descriptor of its patches, and an encoder that turns those
    into one vector, the signature. This is a scikit-learn classifier whose samples are paths or arrays, of any sizes.

    Parameters
    ----------
    preset : str or list of Channel
        The architecture: a name that `decompext presets` lists, or your own channels.
    n_atoms : int, optional
        The number of atoms, words or Gaussians in each channel, in place of the preset's.
    n_scales : int, optional
        The number of scales of the decomposition (Fang's K), where the preset has one.
    step : int, optional
        The distance between patches, in pixels, in place of the preset's.
    part_params : dict, optional
        Other parameters of the preset's parts, such as ``{"gamma": 0.5}``. `set_params` also takes them by name.
    augment : {"rotations", "scales"} or list of both, optional
        Average each image's signatures over 8 rotations of it, or over 7 sizes, for images that may come at any
        angle or magnification. It applies to new images too, and costs about 8 or 4 times as much.
    max_size : int or None
        Larger images are shrunk to this many pixels a side. None keeps them as they are.
    value_range : (float, float), optional
        The stored values of black and white. By default `fit` learns them from the training images. If new images are
        stored in another way, change this, `bands` or `plane` with `set_params` after fitting.
    bands : int or three ints, optional
        The band to read as grey, or the three to read as red, green and blue, counted from 0.
    plane : int, optional
        The picture to read from each stack, counted from 0.
    C : float
        The SVMs' penalty for a training image on the wrong side of the margin; at most 1e12.
    class_weight : "balanced", optional
        Makes a rare class count as much as all the others together, in the SVM that tells it from them.
    decomposer : "tvl1", "rof" or callable, optional
        What splits an image into layers; TV-L1 by default. ROF's hierarchy starts at lam = 1. A function takes a grey
        image and returns (structures, textures), each (K, H, W).
    probability : bool
        Whether `fit` also calibrates `predict_proba`, on the scores of held-out folds.
    n_jobs : int or None
        The number of threads; -1 uses every core. Results do not depend on it.
    random_state : int, RandomState or None
        Seeds the samples that dictionaries are learned from.
    cache : path or bool
        A folder for finished work, or True for the system's. A cached run gives the same results.
    scheduler : str or distributed.Client, optional
        A Dask cluster, which takes the work on each image.
    engine : {"numba", "numpy"}
        "numpy" runs the plain functions that mirror the equations. It compiles nothing, and is far slower.
    verbose : bool
        Whether to show the progress of long work, on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in the order of the scores.
    kernel_weights_ : pandas.Series
        Each channel's share of the combined Gram matrix (Fang, Eq. 15), by the channel's name.

    Examples
    --------
    >>> import decompext as dx
    >>> data = dx.load_dataset("demo").query("label in ['brick', 'grass']")
    >>> train, test = data[data.split == "train"], data[data.split == "test"]
    >>> classifier = dx.ImageClassifier("llc", n_atoms=16).fit(train.path, train.label)
    >>> classifier.predict(test.path[:1]).tolist()
    ['brick']
    """

    C: float = 10.0
    class_weight: str | None = None
    probability: bool = False
    _weighs_channels: ClassVar[bool] = True  # a study of the kernel learning switches it off in a subclass

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @takes_x_and_y
    def fit(self, images: Any, labels: Any, groups: Any = None) -> Self:
        """Check the images, learn the channels' dictionaries, encode the images, and train.

        Parameters
        ----------
        images : sequence of paths or arrays
            The training images.
        labels : array-like of shape (images,) or (images, classes)
            One label for each image or, for many labels, a matrix of 1, 0 and NaN (ignore).
        groups : array-like of shape (images,) or int, optional
            Each image's specimen, as in `evaluate`. A specimen's images, and the copies of a picture, stay together
            in the folds that calibrate probabilities and `predict_unknown`.

        Returns
        -------
        ImageClassifier
            This classifier, fitted.
        """
        groups = stated_groups(images, groups)
        images = as_image_list(images)
        labels = as_labels(labels)
        check_lengths(len(images), labels=labels)
        check_penalty(self.C)
        check_class_weight(self.class_weight)
        classes, targets = as_targets(labels)
        plan = plan_extractor(self)
        check_disk(plan.channels, len(targets))
        check_memory(head_needs(plan.channels, len(targets), len(classes), 1))
        with self._working() as workers:
            images = check_images(images, plan, workers)
            grouping = groups if isinstance(groups, Grouping) else _grouped(images, labels, groups, workers)
            settings = self._within_room(plan, targets, self._training_settings(labels, grouping))
            plan = plan_extractor(self, images[0])
            with learned_channels(plan, images, targets, settings.seed, workers) as extractor:
                head, novelty = _encode_and_train(extractor, images, targets, grouping.numbers, settings, workers)
        record = TrainingRecord(
            self.preset if isinstance(self.preset, str) else None,
            self.class_weight,
            len(images),
            grouping.record()["specimens"] or None,
            (targets == 1).sum(axis=0).tolist(),
        )
        model = Model(extractor.uncached(), head, classes, settings.multilabel, settings.C, settings.seed)
        seen = record_training_images(images)
        roster = Roster.of(images, grouping)
        return self._adopt(model._replace(seen=seen, training=record, novelty=novelty, roster=roster))

    def _training_settings(self, labels: pd.Series | pd.DataFrame, grouping: Grouping) -> TrainingSettings:
        seed = as_seed(self.random_state)
        multilabel = labels.ndim == 2
        try:
            with grouping.explaining_refusals():
                folds = inner_folds(*as_targets(labels), multilabel, grouping.groups, seed)
        except ValueError:
            if self.probability:
                raise
            folds = None  # too few images for folds; only `predict_unknown` needs them, and it will say so
        return TrainingSettings(
            float(self.C), seed, multilabel, folds, self.class_weight, bool(self.probability), self._weighs_channels
        )

    def _within_room(self, plan: Extractor, targets: Array, settings: TrainingSettings) -> TrainingSettings:
        """Refuse a job that cannot fit. Folds that only `predict_unknown` needs are given up first."""
        needs = partial(head_needs, plan.channels, len(targets), targets.shape[1])
        n_grams = 1 + count_workers(self.n_jobs) * bool(np.isnan(targets).any())
        largest_fold = max((len(train) for train, _ in settings.folds or ()), default=0)
        try:
            check_memory(needs(n_grams + (largest_fold / len(targets)) ** 2))
        except MemoryError:
            if settings.probability:
                raise
        else:
            return settings
        check_memory(needs(n_grams))
        warn("there is too little memory for folds, so the model will not tell unknown images")
        return settings._replace(folds=None)

    def _adopt(self, model: Model) -> Self:
        self._model = model
        self.extractor_ = model.extractor
        self.classes_ = model.classes
        names = pd.Index(channel_names(model.extractor.channels), name="channel")
        self.kernel_weights_ = pd.Series(model.head.shares, index=names, name="share")
        return self

    def _running_model(self) -> Model:
        check_is_fitted(self)
        return self._model._replace(extractor=self._running_extractor())

    def _scores(self, images: Any) -> Array:
        model = self._running_model()
        with self._working() as workers:
            return np.array(list(score_images(model, as_image_list(images), workers)))

    @takes_x_and_y
    def decision_function(self, images: Any) -> Array:
        """The SVMs' scores. A higher score means that the image is more like the class.

        Parameters
        ----------
        images : sequence of paths or arrays
            The images to score.

        Returns
        -------
        ndarray of shape (images, classes) or (images,)
            For two classes, as in scikit-learn, only the score of the second.
        """
        scores = self._scores(images)
        if len(self.classes_) == 2 and not self._model.multilabel:
            return (scores[:, 1] - scores[:, 0]) / 2
        return scores

    @takes_x_and_y
    def predict(self, images: Any) -> Array:
        """The class with the highest score.

        Parameters
        ----------
        images : sequence of paths or arrays
            The images to classify.

        Returns
        -------
        ndarray of shape (images,) or (images, classes)
            The labels or, for many labels, a 1 for each class that scores above 0.
        """
        scores = self._scores(images)
        return (scores > 0).astype(int) if self._model.multilabel else self.classes_[scores.argmax(axis=1)]

    @available_if(lambda self: self.probability)
    @takes_x_and_y
    def predict_proba(self, images: Any) -> Array:
        """Calibrated probabilities, for a classifier with ``probability=True``.

        Parameters
        ----------
        images : sequence of paths or arrays
            The images to classify.

        Returns
        -------
        ndarray of shape (images, classes)
            Each row sums to 1, unless an image may have many labels.
        """
        check_is_fitted(self)
        if not len(self._model.head.calibration):
            raise ValueError("this classifier was fitted without probability=True: fit it again")
        return probabilities(self._scores(images), self._model.head.calibration, self._model.multilabel)

    @takes_x_and_y
    def predict_unknown(self, images: Any) -> Array:
        """Whether each image is like no class, so that its predicted label should not be trusted.

        About 5% of the classes' real members are flagged too.

        Parameters
        ----------
        images : sequence of paths or arrays
            The images to judge.

        Returns
        -------
        ndarray of bool, of shape (images,)
            True for an image that is like no class.
        """
        model = self._running_model()
        with self._working() as workers:
            return np.array([each.unknown for each in judge_images(model, as_image_list(images), workers, True)])

    def predict_tiles(self, image: Any, tile: int, *, overlap: int = 0, unknown: bool = False) -> TileMap:
        """Classify a large image piece by piece, at the training images' magnification.

        Parameters
        ----------
        image : path or array
            One image, which is not shrunk to `max_size`.
        tile : int
            The side of a tile, in the image's own pixels. The training images' size is a good choice.
        overlap : int
            How many pixels neighbouring tiles share.
        unknown : bool
            Whether to mark the tiles that are like no class, as `predict_unknown` does.

        Returns
        -------
        TileMap
            Each tile's label and position, a map of the classes, and each class's share of the area.
        """
        model = self._running_model()
        with self._working() as workers:
            return classify_tiles(model, image, Tiling(tile, overlap), workers, unknown)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the images whose labels are all predicted rightly.

        Parameters
        ----------
        X : sequence of paths or arrays
            The images.
        y : array-like of shape (images,) or (images, classes)
            Their true labels. With many labels, a NaN is right whatever is predicted.
        sample_weight : array-like of shape (images,), optional
            How much each image counts.

        Returns
        -------
        float
            From 0 to 1. As in scikit-learn, every image counts, even one that was trained on. For a figure to report,
            use `score_model`, which leaves those out and takes the mean over classes.
        """
        predicted = self.predict(X)
        if self._model.multilabel and np.shape(y) == predicted.shape:
            y = np.where(pd.isna(y), predicted, y).astype(int)
        elif predicted.dtype.kind == "f" and np.shape(y) == predicted.shape:  # scikit-learn refuses doses as classes
            return float(np.average(np.asarray(y) == predicted, weights=sample_weight))
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def explain(self, image: Any, *, label: Any = None) -> Explanation:
        """Divide one image's score among the channels, and over the image.

        Parameters
        ----------
        image : path or array
            The image to explain.
        label : optional
            The class whose score is explained; by default the one that scores highest.

        Returns
        -------
        Explanation
            The channels' contributions, which add up to the score with the intercept, and a map for each.
        """
        return explain_new_image(self._running_model(), image, label)

    def save(self, path: PathLike) -> None:
        """Write the model as one file of arrays and JSON, which every later release can open.

        Parameters
        ----------
        path : path
            The file to write. No suffix is added; the usual one is ``.dxm``.
        """
        check_is_fitted(self)
        write_model(path, self._model._replace(extractor=self.extractor_.for_new_images(**self._storage())))

    @classmethod
    def load(cls, path: PathLike, parts: Iterable[Any] = ()) -> Self:
        """Read a saved model. No code from the file is run.

        Parameters
        ----------
        path : path
            A file that `save` or `decompext train` wrote.
        parts : iterable
            Your own descriptor, coder and encoder classes, and your decomposer, if the model has any.

        Returns
        -------
        ImageClassifier
            Fitted, and ready to predict or to be fitted again.
        """
        model = read_model(path, list(parts))
        classifier = cls(
            [unlearned(channel) for channel in model.extractor.channels],
            augment=model.extractor.augment or None,
            max_size=model.extractor.reader.max_size,
            value_range=model.extractor.reader.value_range,
            bands=model.extractor.reader.bands,
            plane=model.extractor.reader.plane,
            C=model.C,
            class_weight=model.training.class_weight if model.training else None,
            decomposer=model.extractor.decomposer or model.extractor.hierarchy.get("model"),
            probability=len(model.head.calibration) > 0,
            random_state=model.seed,
        )
        return classifier._adopt(model)
