"""Why an image got its score. The score is linear in the signatures, so it divides exactly among the channels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from .._validation import Array
from ..parts import Descriptors
from .channels import channel_names
from .extraction import Layers
from .model_file import Model


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why an image got its score for one class, as `ImageClassifier.explain` gives it.

    Attributes
    ----------
    label
        The class.
    score : float
        Its score, which is ``contributions.sum() + intercept``.
    intercept : float
        The part of the score that does not depend on the image.
    contributions : pandas.Series
        Each channel's part of the score, by the channel's name.
    image : ndarray of shape (H, W)
        The grey image, as the model saw it.
    layers : dict
        The layers that the channels looked at, by component.
    maps : dict
        For each channel's name, an (H, W) array that adds up to its contribution; or None if its encoder cannot say.
    """

    label: Any
    score: float
    intercept: float
    contributions: pd.Series
    image: Array
    layers: dict[str, Array]
    maps: dict[str, Array | None]


def spread(evidence: Array, descriptors: Descriptors, patch_size: float) -> Array:
    """Each descriptor's evidence, spread over about its patch. Reflecting at the edges keeps the total."""
    points = np.zeros(descriptors.image_shape)
    np.add.at(points, tuple(np.asarray(descriptors.centers).astype(int).T), evidence)
    spacing = (points.size / len(evidence)) ** 0.5
    return gaussian_filter(points, max(patch_size / 4, spacing), mode="reflect")


def explain(model: Model, image: Any, label: Any = None) -> Explanation:
    extractor, layers = model.extractor, Layers(model.extractor, image)
    signatures = extractor.signatures_of(layers)
    scores, names = model.head.scores(signatures), [str(name) for name in model.classes]
    if label is not None and str(label) not in names:
        raise ValueError(f"the model has no class {str(label)!r}; its classes are {', '.join(names)}")
    chosen = int(scores.argmax()) if label is None else names.index(str(label))
    weights = np.split(model.head.weights[chosen], np.cumsum([len(each) for each in signatures])[:-1])
    contributions, maps = {}, {}
    for name, channel, w, signature in zip(
        channel_names(extractor.channels), extractor.channels, weights, signatures, strict=True
    ):
        descriptors = layers.describe(channel)
        contributions[name], evidence = float(w @ signature), channel.encoder.evidence(descriptors, w)
        patch_size = channel.descriptor.patch_side(descriptors.image_shape)
        maps[name] = None if evidence is None else spread(evidence, descriptors, patch_size)
    return Explanation(
        model.classes[chosen],
        float(scores[chosen]),
        float(model.head.intercepts[chosen]),
        pd.Series(contributions, name="contribution").rename_axis("channel"),
        layers.pixels,
        {channel.component: layers.of(channel) for channel in extractor.channels},
        maps,
    )
