"""Signatures as a scikit-learn transformer."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._progress import showing_progress
from .._validation import Array, Engine
from .._workers import open_workers
from ..images.inspection import as_image_list, check_images
from ..learning.labels import as_targets, check_lengths
from .architecture.channels import Channel, channel_names
from .architecture.memory import check_memory, signature_length
from .architecture.presets import DEFAULT_PRESET
from .dictionaries import learned_channels
from .estimator import ChannelEstimator, as_seed, plan_extractor, takes_x_and_y
from .extraction import Decomposer
from .model import record_training_images
from .prediction import check_new_images


class SignatureExtractor(TransformerMixin, ChannelEstimator):
    """Turn each image into one long vector, its channels' signatures end to end, for a classifier of your own.

    This is a scikit-learn transformer whose samples are paths or arrays, of any sizes.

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
    decomposer : callable, optional
        A function from a grey image to (structures, textures), each (K, H, W), in place of TV-L1.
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

    Examples
    --------
    With 16 words and a pyramid of 1 + 4 + 16 cells, a signature has 336 numbers.

    >>> import decompext as dx
    >>> paths = dx.load_dataset("demo").path[:3]
    >>> dx.SignatureExtractor("llc", n_atoms=16).fit_transform(paths).shape
    (3, 336)
    """

    def __init__(
        self,
        preset: str | Sequence[Channel] = DEFAULT_PRESET,
        *,
        n_atoms: int | None = None,
        n_scales: int | None = None,
        step: int | None = None,
        part_params: Mapping[str, Any] | None = None,
        augment: str | Sequence[str] | None = None,
        max_size: int | None = 300,
        value_range: tuple[float, float] | None = None,
        bands: int | Sequence[int] | None = None,
        plane: int | None = None,
        decomposer: Decomposer | None = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        cache: str | os.PathLike[str] | bool | None = False,
        scheduler: Any = None,
        engine: Engine = "numba",
        verbose: bool = False,
    ) -> None:
        self.preset, self.n_atoms, self.n_scales, self.step = preset, n_atoms, n_scales, step
        self.max_size, self.value_range, self.decomposer = max_size, value_range, decomposer
        self.bands, self.plane, self.part_params, self.verbose = bands, plane, part_params, verbose
        self.n_jobs, self.random_state, self.cache, self.scheduler = n_jobs, random_state, cache, scheduler
        self.engine, self.augment = engine, augment

    @takes_x_and_y
    def fit(self, images: Any, labels: Any = None) -> Self:
        """Learn each channel's dictionaries.

        Parameters
        ----------
        images : sequence of paths or arrays
            The training images.
        labels : array-like, optional
            Their labels. Of the built-in encoders only CALC needs them.

        Returns
        -------
        SignatureExtractor
            This extractor, fitted.
        """
        images, plan, targets = as_image_list(images), plan_extractor(self), None
        if labels is not None and any(channel.encoder.supervised for channel in plan.channels):
            targets = as_targets(labels)[1]
            check_lengths(len(images), labels=targets)
        with showing_progress(self.verbose), open_workers(self.n_jobs, self.scheduler) as workers:
            images = check_images(images, plan, workers)
            plan = plan_extractor(self, images[0])
            with learned_channels(plan, images, targets, as_seed(self.random_state), workers) as extractor:
                self._lengths = [len(signature) for signature in extractor.signatures(images[0])]
        self.extractor_, self._seen = extractor.uncached(), record_training_images(images)
        return self

    def transform(self, images: Any) -> Array:
        """Encode the images.

        Parameters
        ----------
        images : sequence of paths or arrays
            The images to encode.

        Returns
        -------
        ndarray of float32, of shape (images, total length)
            Each channel's signature has unit length, or is zero.
        """
        check_is_fitted(self)
        images, extractor = as_image_list(images), self._running_extractor()
        check_memory({"transform fewer images at a time": 4 * len(images) * signature_length(self.channels_)})
        rows = np.empty((len(images), sum(self._lengths)), np.float32)
        with showing_progress(self.verbose), open_workers(self.n_jobs, self.scheduler) as workers:
            images = check_new_images(images, extractor, self._seen, workers)
            for i, signatures in enumerate(workers.map(extractor.signatures, images, "Coding images")):
                rows[i] = np.concatenate(signatures)
        return rows

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name each column of `transform` by its channel and its place there.

        Parameters
        ----------
        input_features : ignored
            scikit-learn's pipelines pass it.

        Returns
        -------
        ndarray of str
            Such as ``original-sift16:0``.
        """
        check_is_fitted(self)
        named = zip(channel_names(self.channels_), self._lengths, strict=True)
        return np.array([f"{name}:{i}" for name, length in named for i in range(length)], object)


# As the class is made, scikit-learn wraps `transform` in a function that calls the images X. So this must come after.
SignatureExtractor.transform = takes_x_and_y(SignatureExtractor.transform)  # type: ignore[method-assign]
