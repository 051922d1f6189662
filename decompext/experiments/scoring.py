"""A saved model on new labelled images, as an evaluation of one trial."""

import os
import warnings
from functools import partial

import numpy as np
import pandas as pd

from .._validation import Array
from ..data.folders import first_few
from ..pipeline.channels import channel_names
from ..pipeline.checking import CheckedImages
from ..pipeline.explanation import explain
from ..pipeline.model_file import Model
from ..pipeline.prediction import score_images
from ..pipeline.workers import Workers
from .results import Evaluation
from .study import Study, describe_model, longer_sides
from .tabulating import tabulate
from .trials import Trial


def matched_labels(model: Model, labels: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
    """The labels in the model's own form, matched by name. A warning names the classes that it never saw."""
    known = [str(name) for name in model.classes]
    if isinstance(labels, pd.DataFrame) and not model.multilabel:
        raise ValueError("the data has many labels for each image, but the model was trained to give one")
    given = set(labels.columns if isinstance(labels, pd.DataFrame) else labels)
    if not given & set(known):
        theirs, ours = first_few(sorted(given), 10), first_few(known, 10)
        raise ValueError(f"the model knows none of the data's classes ({theirs}); its classes are {ours}")
    if unseen := sorted(given - set(known)):
        fate = "They are not scored" if model.multilabel else "Their images all count as mistakes"
        warnings.warn(f"The model never saw these classes: {first_few(unseen, 20)}. {fate}", stacklevel=2)
    if not model.multilabel:
        return labels
    if isinstance(labels, pd.DataFrame):
        return labels.reindex(columns=known).astype(float)
    return pd.DataFrame({name: labels == name for name in known}).astype(float)


def score_model(
    name: str,
    model: Model,
    images: CheckedImages,
    labels: pd.Series | pd.DataFrame,
    groups: Array | None,
    workers: Workers,
    explain_mistakes: bool,
) -> Evaluation:
    """`labels` are as `matched_labels` gives them."""
    known, scores = model.classes.astype(str).astype(object), np.array(list(score_images(model, images, workers)))
    classes = list(known) if model.multilabel else sorted({*known, *labels})
    paths = np.array([os.fspath(image) for image in images], object)
    study = Study(classes, labels, paths, groups, {name: describe_model(model)}, {"kind": "saved_model"})
    study.sides = longer_sides(images)
    predicted = None if model.multilabel else known[scores.argmax(axis=1)]
    shares = dict(zip(channel_names(model.extractor.channels), model.head.shares, strict=True))
    trial = Trial(name, 0, known, scores, predicted, shares, partial(explain, model) if explain_mistakes else None)
    return tabulate([trial], [(np.arange(0), np.arange(len(images)))], study, images)
