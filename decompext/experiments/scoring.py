"""A saved model on new labelled images, as an evaluation of one trial."""

import copy
import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._messages import advice, collecting, first_few, notify
from .._validation import Array
from ..data.datasets import labels_of
from ..data.groups.grouping import Grouping, group_images, label_names
from ..images.inspection import InspectedImages, inspect_images
from ..learning.labels import is_multilabel, targets_among
from ..pipeline.classifier import ImageClassifier
from ..pipeline.model import Model
from ..pipeline.prediction import new_image_problems
from .inputs import LabelledImages
from .outcome import outcome_of_model
from .protocol import SEEN_IN_TRAINING, check_something_is_left
from .provenance import Settings, describe_model
from .results import Evaluation, provenance_of
from .tabulating import tabulate

_CHANGEABLE = ("value_range", "bands", "plane", "weights", "n_jobs", "cache", "scheduler", "engine", "verbose")


def score_model(
    model: ImageClassifier | str | os.PathLike[str],
    images: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    explain_mistakes: bool = False,
    skip_bad: bool = False,
    **settings: Any,
) -> Evaluation:
    """Measure a trained model on labelled images that are new to it, as ``decompext score`` does.

    Images that it was trained on, their copies and the other images of their specimens are left out and counted.
    Classes are matched by name.

    Parameters
    ----------
    model : ImageClassifier or path
        A fitted classifier, or a saved one.
    images, labels, groups, explain_mistakes, skip_bad
        As in `evaluate`. If the images come as a table with a split, only its test side is used.
    **settings
        Parameters of the classifier to change for this call, such as `value_range`, `n_jobs` or `cache`.

    Returns
    -------
    Evaluation
        With one trial. Its positions count only the images that were scored.

    Examples
    --------
    >>> import decompext as dx
    >>> data = dx.load_dataset("demo").query("label in ['brick', 'grass']")
    >>> model = dx.ImageClassifier("llc", n_atoms=16).fit(data.path[::2], data.label[::2])
    >>> len(dx.score_model(model, data.path, data.label).predictions), len(data)
    (20, 40)
    """
    if fixed := sorted(settings.keys() - set(_CHANGEABLE)):
        raise ValueError(f"{fixed[0]} cannot be changed after training; only {', '.join(_CHANGEABLE)} can")
    name, classifier, protocol = _opened(model)
    with collecting() as notices:
        result = _scored(
            name, classifier.set_params(**settings), protocol, images, labels, groups, explain_mistakes, skip_bad
        )
    provenance_of(result).notices += notices
    return result


def _scored(
    name: str,
    classifier: ImageClassifier,
    protocol: Settings,
    images: Any,
    labels: Any,
    groups: Any,
    explain_mistakes: bool,
    skip_bad: bool,
) -> Evaluation:
    trained = classifier._running_model()
    given = labels_of(images) if labels is None else labels
    data = LabelledImages.of(images, _as_text(given), groups)
    data = _with_the_models_classes(data.side(images, "test"), trained)
    classes = trained.classes.astype(str).astype(object)
    if not trained.multilabel:
        classes = np.array(sorted({*classes, *data.labels}), object)

    with classifier._working() as workers:
        inspected = inspect_images(data.images, trained.extractor, workers)
        data, kept = data.usable(inspected, new_image_problems(inspected, trained.extractor, trained.seen), skip_bad)
        inspected = inspected.subset(kept)
        grouping = group_images(inspected, label_names(data.labels), data.specimens, workers)
    new = _new_images(trained, data, inspected, grouping, classes)
    data = data.take(new)
    inspected = inspected.subset(new)
    test = np.arange(len(new))
    classifier.classes_ = trained.classes.astype(str).astype(object)  # so that classes are matched by name
    outcome = outcome_of_model(classifier, inspected, test, classes, trained.multilabel)
    protocol |= {"left_out": len(kept) - len(new), "checked_as_new": trained.roster is not None}
    provenance = data.provenance(classes, grouping.take(new), protocol)
    outcomes = [(name, 1, replace(outcome, settings=describe_model(trained)))]
    return tabulate(outcomes, [(np.arange(0), test)], provenance, inspected, explain_mistakes=explain_mistakes)


def _opened(model: Any) -> tuple[str, ImageClassifier, dict[str, Any]]:
    """The model's name, a classifier that may be changed, and what the report says of where it came from."""
    if isinstance(model, ImageClassifier):
        name = model.preset if isinstance(model.preset, str) else "model"
        return name, copy.copy(model), {"kind": "saved_model"}
    if not isinstance(model, str | os.PathLike):
        raise ValueError(f"model must be a fitted ImageClassifier or the path of a saved one, not {model!r}")
    classifier = ImageClassifier.load(model)
    with open(model, "rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return Path(model).stem, classifier, {"kind": "saved_model", "model": os.fspath(model), "sha256": sha256}


def _as_text(labels: Any) -> pd.Series | pd.DataFrame:
    if is_multilabel(labels):
        table = pd.DataFrame(labels).rename(columns=str)
        if not (table.isin([0, 1]) | table.isna()).all(axis=None):
            raise ValueError("labels has many columns, so it must hold only 1, 0 and NaN (ignore)")
        return table.astype(float)
    if pd.isna(listed := np.ravel(np.asarray(labels, object))).any():
        raise ValueError("labels contains a missing value (NaN or None)")
    return pd.Series([str(label) for label in listed], dtype=object)


def _with_the_models_classes(data: LabelledImages, model: Model) -> LabelledImages:
    """The labels in the model's own form. A warning names the classes that it never saw."""
    labels = data.labels
    known = [str(name) for name in model.classes]
    if labels.ndim == 2 and not model.multilabel:
        raise ValueError("the data has many labels for each image, but the model was trained to give one")
    given = set(labels.columns if labels.ndim == 2 else labels)
    if not given & set(known):
        theirs, ours = first_few(sorted(given), 10), first_few(known, 10)
        raise ValueError(f"the model knows none of the data's classes ({theirs}); its classes are {ours}")
    if unseen := sorted(given - set(known)):
        fate = "They are not scored" if model.multilabel else "Their images all count as mistakes"
        notify(f"The model never saw these classes: {first_few(unseen, 20)}. {fate}", important=True)
    if not model.multilabel:
        return data
    if labels.ndim == 1:
        labels = pd.DataFrame(targets_among(labels, known), columns=known)
    return replace(data, labels=labels.reindex(columns=known))


def _new_images(
    model: Model, data: LabelledImages, images: InspectedImages, grouping: Grouping, classes: Array
) -> Array:
    """The positions of the images that do not belong with any that the model was trained on."""
    everything = np.arange(len(images))
    notify(grouping.notice())
    if model.roster is None:
        notify(
            "This model does not record its training images, so it was not checked that these are new to it. "
            "One that is trained again does",
            important=True,
        )
        return everything
    new = np.flatnonzero(~model.roster.knows(images, grouping))
    remedy = (
        advice(". If other specimens merely have the same names, give", groups=0)
        if grouping.has_specimens or data.specimens.deepest
        else ""
    )
    try:
        check_something_is_left([everything], [new], classes, targets_among(data.labels, classes))
    except ValueError as error:
        raise ValueError(str(error) + remedy) from None
    if len(new) < len(images):
        left_out = (
            f"Left out {len(images) - len(new):,} of the {len(images):,} images, since each is {SEEN_IN_TRAINING}"
        )
        notify(left_out + remedy, important=True)
    return new
