"""Scoring new images with a trained model."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._parallel import count_workers
from .._validation import Array
from .augmentation import largest_copy
from .budget import check_memory, extraction_needs
from .checking import CheckedImages, inspect_images, refuse_bad
from .extraction import Extractor
from .familiarity import TrainingImages, differences, on_another_scale
from .model_file import Model
from .workers import Workers


def new_image_problems(images: CheckedImages, extractor: Extractor, seen: TrainingImages | None) -> dict[int, str]:
    """Why a trained model cannot use each image that it cannot, by its position."""
    return dict(sorted((on_another_scale(images, seen) | images.problems(extractor.min_size)).items()))


def check_new_images(
    images: Sequence[Any], extractor: Extractor, seen: TrainingImages | None, workers: Workers
) -> CheckedImages:
    """The images, once it is known that they can be used and that there is memory to encode them.

    A warning says if they are unlike the training images, which `seen` describes unless the model has no record.
    """
    checked = inspect_images(images, extractor, workers)
    refuse_bad(new_image_problems(checked, extractor, seen), len(checked))
    for warning in differences(checked, seen) if seen and not checked.vetted else ():
        warnings.warn(warning, stacklevel=2)
    at_once = min(len(checked), count_workers(workers.n_jobs))
    check_memory(extraction_needs(extractor.channels, largest_copy(extractor.augment, checked.largest_shape), at_once))
    return checked


class Judgement(NamedTuple):
    scores: Array
    unknown: bool | None  # None unless it was asked for


def check_knows_novelty(model: Model) -> None:
    if model.novelty is None:
        raise ValueError(
            "this model cannot tell unknown images, since an earlier release trained it, memory was short, or a class "
            "had only one image or group: train it again, with at least two of each class"
        )


def judge(model: Model, unknown: bool, image: Any) -> Judgement:
    scores = model.head.scores(signatures := model.extractor.signatures(image))
    return Judgement(scores, model.novelty.is_unknown(signatures, scores) if unknown and model.novelty else None)


def judge_images(model: Model, images: Sequence[Any], workers: Workers, unknown: bool) -> Iterator[Judgement]:
    """Each image's score for each class, as it is computed. All the images are checked first."""
    if unknown:
        check_knows_novelty(model)
    checked = check_new_images(images, model.extractor, model.seen, workers)
    return workers.map(partial(judge, model, unknown), checked, "Classifying")


def score_images(model: Model, images: Sequence[Any], workers: Workers) -> Iterator[Array]:
    return (each.scores for each in judge_images(model, images, workers, unknown=False))
