"""Scoring new images with a trained model."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from .._parallel import count_workers
from .._validation import Array
from .budget import check_memory, extraction_needs
from .checking import CheckedImages, check_images
from .extraction import Extractor
from .model_file import Model
from .workers import Workers


def check_new_images(images: Sequence[Any], extractor: Extractor, workers: Workers) -> CheckedImages:
    """The images, once it is known that they can be used and that there is memory to encode them."""
    checked = check_images(images, extractor, workers)
    at_once = min(len(checked), count_workers(workers.n_jobs))
    check_memory(extraction_needs(extractor.channels, checked.largest_shape, at_once))
    return checked


def _score(model: Model, image: Any) -> Array:
    return model.head.scores(model.extractor.signatures(image))


def score_images(model: Model, images: Sequence[Any], workers: Workers) -> Iterator[Array]:
    """Each image's score for each class, as it is computed. All the images are checked first."""
    return workers.map(partial(_score, model), check_new_images(images, model.extractor, workers), "Classifying")
