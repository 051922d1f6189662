"""Likely mistakes in labelled data that show in the labels, names and bytes, with no image decoded."""

import hashlib
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from .folders import first_few
from .masks import MASK_WORDS, masks_by_name

_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_log = logging.getLogger("decompext")


def refuse_measurements(labels: Sequence[str], file: str) -> None:
    """Numbers with fractions, most of which occur once or twice. A few doses, such as 0.5 and 1.5, are classes."""
    counts = Counter(labels)
    numbers = [label for label in counts if _DECIMAL.fullmatch(label)]
    seldom = sum(counts[label] <= 2 for label in numbers)
    nearly_all_numbers = len(numbers) >= 0.9 * len(counts) - 1  # a few cells may say "NA"
    if not nearly_all_numbers or seldom < 4 or 4 * seldom < len(numbers):
        return
    if all(counts[label] > 1 for label in numbers):  # among measurements, some value occurs only once
        return
    what = f"{len(numbers):,} different numbers, such as {first_few(numbers[:3])}, for {len(labels):,} images"
    if 2 * sum(not float(label.replace(",", ".")).is_integer() for label in numbers) >= len(numbers):
        raise ValueError(
            f"{file}: the labels look like continuous measurements, and not classes: there are {what}. "
            "Sort them into a few named classes, or choose another column, as with `columns={'label': 'diagnosis'}`"
        )
    if seldom > 10:
        _log.warning("The labels may be continuous measurements, yet each becomes a class: there are %s", what)


def report_odd_labels(labels: Sequence[str], from_table: bool) -> None:
    distinct, spellings = list(dict.fromkeys(labels)), defaultdict(list)
    for label in distinct:
        spellings[label.casefold()].append(label)
    if clashes := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        _log.info("Labels that differ only in case are separate classes: %s", first_few(clashes))
    for separator in ";|,+ " if from_table else "":
        parts = {label: {part.strip() for part in label.split(separator)} for label in distinct}
        uses = Counter(part for each in parts.values() for part in each)
        # Names such as "red oak" and "red elm" share words too, so a part must also occur as a label alone.
        shared = [label for label, each in parts.items() if len(each) > 1 and all(uses[part] > 1 for part in each)]
        if lists := [label for label in shared if separator in ";|" or parts[label] <= parts.keys()]:
            _log.warning(
                "Cells such as %r seem to hold several labels, and each combination is read as one class. "
                "To read them apart, give `label_separator=%r`",
                lists[0],
                separator,
            )
            return


def named_as_masks(table: pd.DataFrame) -> list[str]:
    paths = [os.fspath(path) for path in table["path"]]
    return sorted(masks_by_name(paths, list(table.get("label", [""] * len(paths)))))


def mask_pattern(path: str) -> str:
    """A pattern for `exclude` that leaves out this mask and those named like it."""
    part = next(part for part in reversed(path.split(os.sep)) if MASK_WORDS.search(part))
    if part != os.path.basename(path):
        return part
    word = list(MASK_WORDS.finditer(part))[-1]
    return f"*{part[word.start() - 1 : word.end()]}*" if word.start() else f"{word[0]}*"


def report_masks(table: pd.DataFrame) -> None:
    if masks := named_as_masks(table):
        _log.warning(
            "%d files are named like masks or annotations of other images, yet are read as images: %s. "
            "Leave them out with `exclude=%r`",
            len(masks),
            first_few(masks),
            mask_pattern(masks[0]),
        )


def report_leaks(table: pd.DataFrame) -> None:
    """Say what a given split has on both of its sides, since that flatters the score."""
    if "split" not in table:
        return
    if groups := groups_on_both_sides(table):
        _log.info("Groups on both sides of the split: %s", first_few(groups))
    files = table.loc[table["path"].map(os.path.isfile), ["path", "split"]]
    # Only files of equal size can be identical, so few need to be read.
    files = _on_both_sides(files.assign(size=files["path"].map(os.path.getsize)), "size")
    files = _on_both_sides(files.assign(digest=files["path"].map(file_digest)), "digest")
    copies = [" = ".join(paths.head(3)) for _, paths in files.groupby("digest", sort=False)["path"]]
    if copies:
        _log.info("Identical files on both sides of the split: %s", first_few(copies))


def groups_on_both_sides(table: pd.DataFrame) -> list[str]:
    return list(_on_both_sides(table, "group")["group"].unique()) if {"group", "split"} <= set(table) else []


def _on_both_sides(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table[table.groupby(column)["split"].transform("nunique") > 1]


def file_digest(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # the file is named later, with the other unreadable images
        return None
