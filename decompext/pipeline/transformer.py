"""Signatures as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._memory import check_memory
from .._validation import Array
from ..images.inspection import as_image_list, check_images
from ..learning.labels import as_targets, check_lengths
from .architecture.channels import channel_names
from .architecture.memory import signature_length
from .dictionaries import learned_channels
from .estimator import ChannelEstimator, as_seed, plan_extractor, takes_x_and_y
from .model import record_training_images
from .prediction import check_new_images


class SignatureExtractor(TransformerMixin, ChannelEstimator):
    """Turn each image into one long vector, its channels' signatures end to end, for a classifier of your own.

    This is a scikit-learn transformer whose samples are paths or arrays, of any sizes.

    It takes the parameters of `ImageClassifier`, apart from those of the SVMs: `C`, `class_weight` and `probability`.

    Examples
    --------
    With 16 words and a pyramid of 1 + 4 + 16 cells, a signature has 336 numbers.

    >>> import decompext as dx
    >>> paths = dx.load_dataset("demo").path[:3]
    >>> dx.SignatureExtractor("llc", n_atoms=16).fit_transform(paths).shape
    (3, 336)
    """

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
        images = as_image_list(images)
        plan = plan_extractor(self)
        targets = None
        if labels is not None and any(channel.encoder.supervised for channel in plan.channels):
            targets = as_targets(labels)[1]
            check_lengths(len(images), labels=targets)
        with self._working() as workers:
            images = check_images(images, plan, workers)
            plan = plan_extractor(self, images[0])
            with learned_channels(plan, images, targets, as_seed(self.random_state), workers) as extractor:
                self._lengths = [len(signature) for signature in extractor.signatures(images[0])]
        self.extractor_ = extractor.uncached()
        self._seen = record_training_images(images)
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
        images = as_image_list(images)
        extractor = self._running_extractor()
        check_memory({"transform fewer images at a time": 4 * len(images) * signature_length(self.channels_)})
        rows = np.empty((len(images), sum(self._lengths)), np.float32)
        with self._working() as workers:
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
