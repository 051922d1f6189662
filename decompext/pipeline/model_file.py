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
from ..learning.svm import check_class_weight
from ..parts import Arrays
from ..store.archive import read_archive, write_archive
from ..store.atomic import PathLike
from .architecture.channels import Channel, innermost, reads_network
from .architecture.specs import channel_arrays, find_kind, from_spec, kind_of, to_spec, under, with_channel_arrays
from .augmentation import checked_augment
from .extraction import HIERARCHY, Extractor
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
    extractor, classes = model.extractor, model.classes.tolist()
    if not all(isinstance(label, str | int | float | np.number) for label in classes):
        raise ValueError(f"a saved model's labels must be text or numbers, not {classes[0]!r}")
    decomposition = {"kind": "TVL1", "version": hierarchy.VERSION, "parameters": extractor.hierarchy}
    header = {
        "written_by": __version__,
        "classes": to_spec(classes),
        "multilabel": model.multilabel,
        "C": model.C,
        "seed": model.seed,
        "max_size": to_spec(extractor.reader.max_size),
        "value_range": to_spec(extractor.reader.value_range),
        "trust_tags": extractor.reader.trust_tags,
        "decomposition": {"kind": kind_of(extractor.decomposer)} if extractor.decomposer else decomposition,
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
    channels = []
    for number, spec in enumerate(header["channels"]):
        if not isinstance(channel := from_spec(spec, parts), Channel):
            raise ValueError(f"channel {number} is not a channel")
        channels.append(channel := with_channel_arrays(channel, under(f"channel{number}/", arrays)))
        channel.descriptor.check()
        if reads_network(channel) and innermost(channel.descriptor).sha256 is None:
            raise ValueError(f"channel {number} names a network without the hash of its weights")
        channel.encoder.check(channel.descriptor.length)

    labels = header["classes"]
    if not isinstance(labels, list) or len(set(labels)) != len(labels) or len(labels) < 2 or not channels:
        raise ValueError("it needs a channel, and two or more distinct classes")
    if not any(all(isinstance(label, kind) for label in labels) for kind in (str, int | float)):
        raise ValueError("its classes must be all text or all numbers")
    (head, novelty), lengths = head_from(arrays), [channel.encoder.length for channel in channels]
    total = head.weights.shape[-1] if None in lengths else sum(length or 0 for length in lengths)
    expected = [
        (len(labels), total),
        (len(labels),),
        (len(channels),),
        (2 * bool(head.calibration.size), len(labels)),
    ]
    for name, array, shape in zip(Head._fields, head, expected, strict=True):
        if array.shape != shape or array.dtype.kind != "f":
            raise ValueError(f"head/{name} is {array.dtype} of shape {array.shape}; it should be floats of {shape}")

    if novelty:
        novelty.check(total, len(channels))
    if roster := Roster(**own) if (own := under("roster/", arrays)) else None:
        roster.check()

    decomposition, decomposer, settings = header["decomposition"], None, HIERARCHY
    if decomposition["kind"] != "TVL1":
        decomposer = find_kind(decomposition["kind"], parts)
        if decomposer not in parts:
            raise ValueError(f"{decomposition['kind']!r} is not a decomposition")
    elif decomposition["version"] != hierarchy.VERSION:
        raise ValueError(f"it needs version {decomposition['version']} of TV-L1: upgrade decompext")
    else:
        settings = {name: decomposition["parameters"][name] for name in HIERARCHY}
    for name, value in (settings | {"C": header["C"]}).items():
        check_number(value, name)
    check_count(header["seed"], "seed", 0)
    value_range, bands = from_spec(header["value_range"], ()), from_spec(header.get("bands"), ())
    trust_tags = bool(header.get("trust_tags", True))
    reader = ImageReader(header["max_size"], value_range, bands, header.get("plane"), trust_tags=trust_tags)
    reader = replace(reader, learned=tuple(map(_checked_range, header.get("learned_ranges", ()))))
    extractor = Extractor(tuple(channels), reader, decomposer, settings, augment=checked_augment(header.get("augment")))
    classes = np.array(labels, object if isinstance(labels[0], str) else None)
    seen = _checked_record(header["training_images"]) if "training_images" in header else None
    training = _checked_training(header["training"], len(labels)) if "training" in header else None
    model = Model(extractor, head, classes, bool(header["multilabel"]), header["C"], header["seed"], seen, training)
    return model._replace(written_by=str(header.get("written_by", "")), novelty=novelty, roster=roster)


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
