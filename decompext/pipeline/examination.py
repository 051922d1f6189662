"""What `decompext check` finds out about a set of labelled images, from one reading of each."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._validation import Array
from ..data.copies import Fingerprint, fingerprint, joined, near_copies
from ..data.images import ImageReader
from ..data.suspects import mask_pattern, named_as_masks
from .checking import CheckedImages, ImageInfo, describe_image
from .extraction import Extractor
from .workers import Workers

_MASK_VALUES = 8  # a mask marks a few regions, and so has few distinct values
# Roboflow writes the augmented versions of cat.jpg as cat_jpg.rf.<hash>.jpg.
_AUGMENTED = re.compile(r"(.+)\.rf\.[0-9a-f]+\.\w+")


class Finding(NamedTuple):
    title: str
    sets: list[list[int]]  # the rows of the table that each instance concerns


@dataclass(frozen=True, eq=False)
class Examination:
    images: CheckedImages
    problems: dict[int, str]  # why an image cannot be used, by its row
    suspects: list[Finding]  # single images that are probably not what the user meant
    copies: list[Finding]  # each set of copies is listed under one title: the most serious that applies
    groups: Array  # for each row, the first row of its group, once copies have joined the user's own groups


def _look(reader: ImageReader, source: Any) -> tuple[ImageInfo, Fingerprint | None]:
    name = os.fspath(source)
    try:
        loaded = reader.read(source, color=[False, True])
    except (ValueError, OSError) as error:
        return ImageInfo(name, problem=str(error)), None
    return describe_image(name, loaded), fingerprint(loaded[0].pixels)


def examine(table: pd.DataFrame, plan: Extractor, workers: Workers) -> Examination:
    """Read each image of `load_dataset`'s table as the plan would, and find what is suspect."""
    paths = list(table["path"])
    infos, fingerprints = zip(*workers.map(partial(_look, plan.reader), paths, "Checking images"), strict=True)
    images = CheckedImages(paths, infos, plan.reader, color=True)
    labels = label_names(table)

    readable = np.array([row for row, each in enumerate(fingerprints) if each is not None], int)
    alike = np.arange(len(paths))
    if len(readable):
        alike[readable] = readable[near_copies([fingerprints[row] for row in readable])]
    identical = [digest or row for row, digest in enumerate(images.digests)]
    origins = [_origin(info.name, label) or row for row, (info, label) in enumerate(zip(infos, labels, strict=True))]
    pictures = joined(alike, identical, origins)

    return Examination(
        images,
        images.problems(plan.min_size),
        _suspects(table, infos),
        _sorted_copies(_sets(pictures), labels, list(table.get("split", [""] * len(paths))), identical),
        joined(pictures, table.get("group", pictures)),
    )


def label_names(table: pd.DataFrame) -> list[str]:
    """Each image's label or, where it can have several, all of them in one text."""
    if "label" in table:
        return list(table["label"])
    classes = np.array(table.attrs["classes"], object)
    return [" + ".join(classes[marks]) or "(none)" for marks in table[classes].to_numpy() == 1]


def _origin(path: str, label: str) -> tuple[str, str] | None:
    """The picture that a file was augmented from, where its name says so. Two classes may each have had a 1.jpg."""
    found = _AUGMENTED.fullmatch(os.path.basename(path))
    return (found[1], label) if found else None


def _sets(keys: Iterable[Hashable]) -> list[list[int]]:
    """The rows that share each key, for the keys that several rows have."""
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return [each for each in rows.values() if len(each) > 1]


def _suspects(table: pd.DataFrame, infos: Sequence[ImageInfo]) -> list[Finding]:
    n_values = {row: info.levels.n_values for row, info in enumerate(infos) if not info.problem}
    flat = {row for row, count in n_values.items() if 1 < count <= _MASK_VALUES}
    if len(flat) > 0.75 * len(n_values):  # the data are drawings or silhouettes
        flat = set()
    named = set(named_as_masks(table))
    masks = [[row] for row, info in enumerate(infos) if row in flat or info.name in named]
    remedy = f", which `exclude={mask_pattern(min(named))!r}` leaves out" if named else ""
    return [
        Finding(f"Probable masks or annotations{remedy}", masks),
        Finding("Blank images", [[row] for row, count in n_values.items() if count == 1]),
    ]


def _sorted_copies(
    sets: list[list[int]], labels: Sequence[str], sides: Sequence[str], identical: Sequence[Hashable]
) -> list[Finding]:
    # A set is listed under the first title whose column differs within it.
    differing: dict[str, Sequence[Hashable]] = {
        "Copies with conflicting labels": labels,
        "Copies on both sides of the split": sides,
        "Near copies": identical,
        "Identical images": range(len(labels)),
    }
    found: dict[str, list[list[int]]] = {title: [] for title in differing}
    for rows in sets:
        found[next(title for title, column in differing.items() if len({column[row] for row in rows}) > 1)].append(rows)
    return [Finding(*item) for item in found.items()]
