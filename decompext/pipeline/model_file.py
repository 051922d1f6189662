"""A model's file, as docs/models.md describes it."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import __version__
from .._validation import Array, check_count, check_number
from ..data.groups.roster import Roster
from ..decomposition import hierarchy
from ..images.reading import ImageReader
from ..images.value_range import LearnedRange
from ..learning.labels import check_class_weight
from ..parts import Arrays
from ..store.archive import read_archive, write_archive
from ..store.atomic import PathLike
from .architecture.channels import Channel, innermost, reads_network
from .architecture.specs import channel_arrays, find_kind, from_spec, to_spec, under, with_channel_arrays
from .augmentation import checked_augment
from .extraction import HIERARCHIES, HIERARCHY, Extractor
from .model import Head, Model, TrainingImages, TrainingRecord
from .unknown import Novelty

KIND, FORMAT = "decompext model", 3


def head_arrays(head: Head, novelty: Novelty | None) -> dict[str, Array]:
    """By their names in a model file."""
    parts = {"head": head._asdict(), "novelty": novelty._asdict() if novelty else {}}
    return {f"{part}/{name}": array for part, own in parts.items() for name, array in own.items()}


def head_from(arrays: Arrays) -> tuple[Head, Novelty | None]:
    return Head(**under("head/", arrays)), Novelty(**own) if (own := under("novelty/", arrays)) else None


def write_model(path: PathLike, model: Model) -> None:
    extractor = model.extractor
    classes = model.classes.tolist()
    if not all(isinstance(label, str | int | float | np.number) for label in classes):
        raise ValueError(f"a saved model's labels must be text or numbers, not {classes[0]!r}")
    parameters = extractor.decomposition
    decomposition = {"kind": parameters.pop("kind")}  # a release that does not know the kind refuses the model
    if not extractor.decomposer:
        decomposition |= {"version": hierarchy.VERSION, "parameters": parameters}
    header = {
        "written_by": __version__,
        "classes": to_spec(classes),
        "multilabel": model.multilabel,
        "C": model.C,
        "seed": model.seed,
        "max_size": to_spec(extractor.reader.max_size),
        "value_range": to_spec(extractor.reader.value_range),
        "trust_tags": extractor.reader.trust_tags,
        "decomposition": decomposition,
        "channels": to_spec(extractor.channels),
    }
    if model.seen is not None:
        header["training_images"] = model.seen._asdict()
    if model.training is not None:
        header["training"] = model.training._asdict()
    # An older release would ignore a newer entry and give other scores. So a model has the lowest format that it can.
    reader = extractor.reader
    choices = {"bands": to_spec(reader.bands), "plane": reader.plane, "augment": list(extractor.augment) or None}
    version = 1 if all(choice is None for choice in choices.values()) else 2
    if reader.value_range is None and any(each.is_unusual for each in reader.learned or ()):
        version = 3
    header |= choices if version > 1 else {}
    header["learned_ranges"] = [each._asdict() for each in reader.learned or ()]
    arrays = head_arrays(model.head, model.novelty)
    if model.roster is not None:
        arrays |= {f"roster/{name}": array for name, array in model.roster._asdict().items()}
    for number, channel in enumerate(extractor.channels):
        arrays |= {f"channel{number}/{name}": array for name, array in channel_arrays(channel).items()}
    write_archive(path, KIND, version, header, arrays, durable=True)


def read_model(path: PathLike, parts: Sequence[Any]) -> Model:
    header, arrays = read_archive(path, KIND, FORMAT)
    try:
        return _checked_model(header, arrays, parts)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)} cannot be loaded: {error}") from error
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{os.fspath(path)} is damaged: its header is not a model's ({error!r})") from error


def _checked_model(header: dict[str, Any], arrays: Arrays, parts: Sequence[Any]) -> Model:
    """Kernels trust their arguments, so every shape is checked here."""
    for name, array in arrays.items():
        if array.size and not np.isfinite([array.min(), array.max()]).all():
            raise ValueError(f"{name} contains NaN or infinity")
    extractor = _checked_extractor(header, arrays, parts)
    classes = _checked_classes(header["classes"])
    head, novelty = head_from(arrays)
    _check_head(head, novelty, len(classes), extractor.channels)
    check_number(header["C"], "C")
    check_count(header["seed"], "seed", 0)
    roster = Roster(**own) if (own := under("roster/", arrays)) else None
    if roster:
        roster.check()
    seen = _checked_record(header["training_images"]) if "training_images" in header else None
    training = _checked_training(header["training"], len(classes)) if "training" in header else None
    model = Model(extractor, head, classes, bool(header["multilabel"]), header["C"], header["seed"], seen, training)
    return model._replace(written_by=str(header.get("written_by", "")), novelty=novelty, roster=roster)


def _checked_extractor(header: dict[str, Any], arrays: Arrays, parts: Sequence[Any]) -> Extractor:
    channels = tuple(_checked_channel(number, spec, arrays, parts) for number, spec in enumerate(header["channels"]))
    if not channels:
        raise ValueError("it needs a channel")
    value_range = from_spec(header["value_range"], ())
    bands = from_spec(header.get("bands"), ())
    reader = ImageReader(header["max_size"], value_range, bands, header.get("plane"))
    learned = tuple(map(_checked_range, header.get("learned_ranges", ())))
    reader = replace(reader, trust_tags=bool(header.get("trust_tags", True)), learned=learned)
    decomposer, settings = _checked_decomposition(header["decomposition"], parts)
    return Extractor(channels, reader, decomposer, settings, augment=checked_augment(header.get("augment")))


def _checked_channel(number: int, spec: Any, arrays: Arrays, parts: Sequence[Any]) -> Channel:
    if not isinstance(channel := from_spec(spec, parts), Channel):
        raise ValueError(f"channel {number} is not a channel")
    channel = with_channel_arrays(channel, under(f"channel{number}/", arrays))
    channel.descriptor.check()
    if reads_network(channel) and innermost(channel.descriptor).sha256 is None:
        raise ValueError(f"channel {number} names a network without the hash of its weights")
    channel.encoder.check(channel.descriptor.length)
    return channel


def _checked_decomposition(record: dict[str, Any], parts: Sequence[Any]) -> tuple[Any, dict[str, Any]]:
    """The user's decomposer, if there is one, and the settings of the built-in hierarchy."""
    if record["kind"] not in ("TVL1", "ROF"):
        if (decomposer := find_kind(record["kind"], parts)) not in parts:
            raise ValueError(f"{record['kind']!r} is not a decomposition")
        return decomposer, HIERARCHY
    if record["version"] != hierarchy.VERSION:
        raise ValueError(f"it needs version {record['version']} of {record['kind']}: upgrade decompext")
    for name in HIERARCHY:
        check_number(record["parameters"][name], name)
    return None, HIERARCHIES[record["kind"].lower()] | {name: record["parameters"][name] for name in HIERARCHY}


def _checked_classes(labels: Any) -> Array:
    if not isinstance(labels, list) or len(set(labels)) != len(labels) or len(labels) < 2:
        raise ValueError("it needs two or more distinct classes")
    if not any(all(isinstance(label, kind) for label in labels) for kind in (str, int | float)):
        raise ValueError("its classes must be all text or all numbers")
    return np.array(labels, object if isinstance(labels[0], str) else None)


def _check_head(head: Head, novelty: Novelty | None, n_classes: int, channels: Sequence[Channel]) -> None:
    lengths = [channel.encoder.length for channel in channels]
    total = head.weights.shape[-1] if None in lengths else sum(length or 0 for length in lengths)
    expected = [(n_classes, total), (n_classes,), (len(channels),), (2 if head.calibration.size else 0, n_classes)]
    for name, array, shape in zip(Head._fields, head, expected, strict=True):
        if array.shape != shape or array.dtype.kind != "f":
            raise ValueError(f"head/{name} is {array.dtype} of shape {array.shape}; it should be floats of {shape}")
    if novelty:
        novelty.check(total, len(channels))


def _checked_range(record: dict[str, Any]) -> LearnedRange:
    black, white = float(record["black"]), float(record["white"])
    if not -math.inf < black < white < math.inf:
        raise ValueError("a learned range must have black below white")
    return LearnedRange(str(record["storage"]), black, white, bool(record["is_unusual"]))


def _checked_training(record: dict[str, Any], n_classes: int) -> TrainingRecord:
    training = TrainingRecord(*(record[name] for name in TrainingRecord._fields))
    check_class_weight(training.class_weight)
    if len(training.counts) != n_classes or not isinstance(training.preset, str | None):
        raise ValueError("its record of training must name a preset, and count the images of each class")
    for count in (training.n_images, training.n_groups or 0, *training.counts):
        check_count(count, "a count of training images", 0)
    return training


def _checked_record(record: dict[str, Any]) -> TrainingImages:
    values = [record[name] for name in TrainingImages._fields if name not in TrainingImages._field_defaults]
    if (least_variation := record.get("least_variation")) is not None:
        check_number(least_variation, "least_variation", allow_zero=True)
    if not all(isinstance(value, int | float) and math.isfinite(value) for value in values):
        raise ValueError("its record of the training images must hold numbers")
    blank = None if record.get("blank") is None else bool(record["blank"])
    return TrainingImages(*values)._replace(blank=blank, least_variation=least_variation)
