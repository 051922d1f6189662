"""A user's labelled images as a table, and a command's image arguments as a list."""

import glob
import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from .benchmarks import BENCHMARKS, load_benchmark
from .demo import temporary_demo
from .folders import (
    composed,
    first_few,
    images_under,
    is_image_name,
    list_folder,
    report_passed_over,
)
from .label_table import read_label_table
from .splits import SPLIT_NAMES

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar")
_VALIDATION_NAMES = {"val", "valid", "validation"}
_log = logging.getLogger("decompext")


def load_dataset(source: str | os.PathLike[str]) -> pd.DataFrame:
    """A table of path, label[, group][, split]. The images themselves are not decoded.

    `source` is a folder with one subfolder per class, a labels CSV, "demo" or a benchmark's name.
    An existing path wins over a name.
    """
    path = os.fsdecode(source)
    if os.path.isdir(path):
        table = _read_folder(path)
    elif os.path.exists(path):
        if path.lower().endswith(_ARCHIVE_SUFFIXES):
            raise ValueError(_archive_advice(path))
        table = read_label_table(path)
    elif path == "demo":
        return temporary_demo()
    elif path in BENCHMARKS:
        return load_benchmark(path)
    else:
        names = ", ".join(["demo", *BENCHMARKS])
        raise FileNotFoundError(f"{path}: no such folder or file, and not one of {names}")
    _report_similar_labels(table)
    if "split" in table:
        _report_leaks(table)
    return table


def find_images(arguments: Sequence[str]) -> list[str]:
    """Files as given, folders searched at any depth, and wildcards that the shell did not expand.

    A missing file stays in the list, to be named along with the other unreadable images.
    """
    found: list[str] = []
    passed_over: list[str] = []
    for argument in map(os.fspath, arguments):
        if os.path.isdir(argument):
            images = images_under(argument, passed_over)
        elif os.path.lexists(argument) or not any(wildcard in argument for wildcard in "*?["):
            images = [argument]
        else:
            images = _expand(argument, passed_over)
        if not images:
            raise FileNotFoundError(f"{argument}: no images found")
        found += images
    report_passed_over(passed_over)
    return found


def _expand(pattern: str, passed_over: list[str]) -> list[str]:
    images = []
    matches = glob.glob(pattern, recursive=True)
    for match in sorted(matches, key=lambda path: composed(path).split(os.sep)):
        if os.path.isdir(match):
            images += images_under(match, passed_over)
        else:
            (images if is_image_name(match) else passed_over).append(match)
    return list(dict.fromkeys(images))  # ** matches both a folder and the files in it


def _archive_advice(path: str) -> str:
    with open(path, "rb") as file:
        if file.read(512).lstrip().startswith(b"<"):
            return f"{path}: a web page, not an archive. Download the data again, and unpack it"
    return f"{path}: an archive. Unpack it, and give the folder"


def _read_folder(folder: str) -> pd.DataFrame:
    passed_over: list[str] = []
    sides = _split_folders(folder)
    if sides:
        loose, subfolders, others = list_folder(folder)
        passed_over += others + loose + [subfolder for subfolder in subfolders if subfolder not in sides]
        tables = [_read_classes(path, passed_over).assign(split=side) for path, side in sides.items()]
        table = pd.concat(tables, ignore_index=True)
    else:
        table = _read_classes(folder, passed_over)
    report_passed_over(passed_over)
    return table


def _split_folders(folder: str) -> dict[str, str]:
    """The sides of a train/<class>, test/<class> layout, which would otherwise pass for two classes."""
    names = {path: os.path.basename(path).lower() for path in list_folder(folder)[1]}
    parts = [path for path, name in names.items() if name in SPLIT_NAMES or name in _VALIDATION_NAMES]
    if len(parts) < 2 or not any(list_folder(path)[1] for path in parts):
        return {}
    extra = [path for path, name in names.items() if name not in SPLIT_NAMES and images_under(path, [])]
    if extra:
        raise ValueError(
            f"{folder}: the subfolders look like a split, but {first_few(extra)} is neither train nor test. "
            "Give one of the subfolders, or a labels CSV with a split column"
        )
    return {path: SPLIT_NAMES[name] for path, name in names.items() if name in SPLIT_NAMES}


def _read_classes(folder: str, passed_over: list[str]) -> pd.DataFrame:
    loose, subfolders, others = list_folder(folder)
    passed_over += others
    rows = []
    for subfolder in subfolders:
        images = images_under(subfolder, passed_over, [os.path.realpath(folder)])
        if not images:
            passed_over.append(subfolder)
        rows += [(image, composed(os.path.basename(subfolder))) for image in images]
    if not rows:
        cause = "its images are not in subfolders" if loose else "no images found"
        raise ValueError(f"{folder}: {cause}. Give a folder with one subfolder per class, or a labels CSV")
    if loose:
        _log.info("Passed over %d images that are in no class folder: %s", len(loose), first_few(loose))
    return pd.DataFrame(rows, columns=["path", "label"])


def _report_similar_labels(table: pd.DataFrame) -> None:
    spellings = defaultdict(list)
    for label in table["label"].unique():
        spellings[label.casefold()].append(label)
    if clashes := [" and ".join(labels) for labels in spellings.values() if len(labels) > 1]:
        _log.info("Labels that differ only in case are separate classes: %s", first_few(clashes))


def _report_leaks(table: pd.DataFrame) -> None:
    """Say what a given split has on both of its sides, since that flatters the score."""
    if "group" in table:
        groups = list(_on_both_sides(table, "group")["group"].unique())
        if groups:
            _log.info("Groups on both sides of the split: %s", first_few(groups))
    files = table[table["path"].map(os.path.isfile)]
    # Only files of equal size can be identical, so that few need to be read.
    files = _on_both_sides(files.assign(size=files["path"].map(os.path.getsize)), "size")
    files = _on_both_sides(files.assign(digest=files["path"].map(_digest)), "digest")
    copies = [" = ".join(paths.head(3)) for _, paths in files.groupby("digest", sort=False)["path"]]
    if copies:
        _log.info("Identical files on both sides of the split: %s", first_few(copies))


def _on_both_sides(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table[table.groupby(column)["split"].transform("nunique") > 1]


def _digest(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # it is named later, with the other unreadable images
        return None
