"""Scoring new images with a trained model."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from .._parallel import count_workers
from .._validation import Array
from ..data.levels import range_advice
from .budget import check_memory, extraction_needs
from .checking import CheckedImages, check_images
from .extraction import Extractor
from .familiarity import TrainingImages, differences
from .model_file import Model
from .workers import Workers


class NewImagesWarning(UserWarning):
    """New images are stored in another way than a model expects."""


def check_new_images(
    images: Sequence[Any], extractor: Extractor, seen: TrainingImages | None, workers: Workers
) -> CheckedImages:
    """The images, once it is known that they can be used and that there is memory to encode them.

    A warning says if they are unlike the training images, which `seen` describes unless the model has no record.
    """
    checked = check_images(images, extractor, workers, judge_range=False)
    # A narrow range is no fault if the training images had it too. Without a record, it is judged as in load_image.
    levels = [info.levels for info in checked.infos]
    levels = [each for each in levels if each.stated or (seen is None and each.kind != "uint8")]
    for warning in range_advice(levels, fitted=True) + (differences(checked, seen) if seen else []):
        warnings.warn(warning, NewImagesWarning, stacklevel=2)
    at_once = min(len(checked), count_workers(workers.n_jobs))
    check_memory(extraction_needs(extractor.channels, checked.largest_shape, at_once))
    return checked


def _score(model: Model, image: Any) -> Array:
    return model.head.scores(model.extractor.signatures(image))


def score_images(model: Model, images: Sequence[Any], workers: Workers) -> Iterator[Array]:
    """Each image's score for each class, as it is computed. All the images are checked first."""
    checked = check_new_images(images, model.extractor, model.seen, workers)
    return workers.map(partial(_score, model), checked, "Classifying")
