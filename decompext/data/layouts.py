"""How a folder's subfolders become classes and the sides of a split.

The plain layout is <class>/<image>. Around it there may be sides (train/<class>/<image>) or a wrapper, such as the
folder that an archive unpacks to. In place of class folders, a side may have a table beside its images.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .._messages import advice, first_few, notify
from .folders import composed, pattern_for
from .splits import SPLIT_NAMES
from .tables.columns import Record, read_label_table

_TABLE_NAMES = ("metadata.csv", "_classes.csv")  # as Hugging Face and Roboflow name them
_FILLERS = {"data", "images", "imgs", "split"}  # as in test_data; so is an ending of "set", as in trainset
_UNLABELLED = re.compile(r"unlabell?ed", re.IGNORECASE)


@dataclass
class _Folder:
    """A folder that has images somewhere below it."""

    path: str
    root: "_Folder | None" = None  # the folder that the user gave, if this is another
    images: list[str] = field(default_factory=list)  # those directly in it
    subfolders: dict[str, "_Folder"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return composed(os.path.basename(self.path))

    @property
    def table(self) -> str | None:
        """The table that labels its images, unless subfolders do so."""
        return self.table_file if len(self.subfolders) < 2 else None

    @cached_property
    def table_file(self) -> str | None:
        """A table under one of the usual names, if it lists images; a metadata.csv may hold anything."""
        files = (os.path.join(self.path, name) for name in _TABLE_NAMES)
        return next((file for file in files if os.path.isfile(file) and _lists_files(file)), None)

    def all_images(self) -> list[str]:
        return self.images + [image for subfolder in self.subfolders.values() for image in subfolder.all_images()]

    def all_names(self) -> set[str]:
        """Those of the folders below it, at any depth."""
        return {name for each in self.subfolders.values() for name in (each.name.casefold(), *each.all_names())}

    def advice_to_leave_out(self) -> str:
        root = self.root or self
        return advice("Leave it out with", exclude=pattern_for(self.path, root.path, root.all_images()))

    def only_subfolder(self) -> "_Folder | None":
        return next(iter(self.subfolders.values())) if len(self.subfolders) == 1 and not self.table else None

    def unwrapped(self) -> "_Folder":
        """The first folder, going down through single subfolders, that has several or a table; or else itself."""
        folder = self
        while inner := folder.only_subfolder():
            folder = inner
        return folder if folder.subfolders or folder.table else self


def _lists_files(table: str) -> bool:
    with open(table, "rb") as file:
        return re.search(rb"file_?name|path", file.read(4096), re.IGNORECASE) is not None


def read_folder(
    path: str, images: Sequence[str], keep: Callable[[str], bool], read_table: Callable[[str], list[Record]]
) -> list[Record]:
    """Records for the images that were found under the folder. `keep` says whether a file is wanted."""
    root = _tree(path, images)
    folder = root
    while not _sides(folder) and (inner := folder.only_subfolder()) and root.unwrapped() is not root:
        folder = inner
    if folder is not root:
        notify(f"{path} holds one folder of data, so that is read: {folder.path}")

    records: list[Record] = []
    parts = _labelled_sides(folder) or [(folder, "")]
    for part, side in parts:
        if table := part.table:
            notify(f"The labels are read from {table}")
            listed = read_table(table)
        else:
            listed = _read_classes(part)
            if part.table_file and keep(part.table_file):
                _check_table_agrees(part.table_file, listed)
        records += [record | {"split": side} for record in listed] if len(parts) > 1 else listed
    if parts[0][0] is folder and not folder.table:
        records = _with_inner_sides(folder, records) or _unless_ambiguous(folder, records)
    if loose := _outside(root, [part for part, _ in parts]):
        notify(f"Passed over {len(loose)} images that are in no class folder: {first_few(loose)}")
    return records


def _tree(path: str, images: Iterable[str]) -> _Folder:
    root = _Folder(path)
    start = len(os.path.join(path, ""))
    for image in images:
        folder = root
        for name in image[start:].split(os.sep)[:-1]:
            if name not in folder.subfolders:
                folder.subfolders[name] = _Folder(os.path.join(folder.path, name), root)
            folder = folder.subfolders[name]
        folder.images.append(image)
    return root


def side_in_name(name: str) -> tuple[str, str] | None:
    """The side that a folder's name gives, and the rest of the name: "seg_train" gives ("train", "seg")."""
    words = [word.lower().removesuffix("set") for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)]
    sides = {SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES}
    rest = [word for word in words if word not in SPLIT_NAMES and word not in _FILLERS and word]
    return (sides.pop(), " ".join(rest)) if len(sides) == 1 else None


def _sides(folder: _Folder) -> dict[str, str]:
    """The subfolders that are named as the sides of one split, and the side that each is.

    Their names must differ in nothing else, so that the classes "steam_train" and "test_tube" are not sides.
    """
    named = {name: found for name in folder.subfolders if (found := side_in_name(name))}
    for rest in sorted({rest for _, rest in named.values()}):
        sides = {name: side for name, (side, own_rest) in named.items() if own_rest == rest}
        if len(set(sides.values())) > 1 or sum(name.lower() in SPLIT_NAMES for name in sides) > 1:
            return sides
    return {}


def _labelled_sides(folder: _Folder) -> list[tuple[_Folder, str]]:
    """For each side of a split, the folder that holds its classes. Empty if the subfolders are themselves classes."""
    sides = _sides(folder)
    contents = {name: _inside(subfolder) for name, subfolder in folder.subfolders.items()}
    labelled = [name for name in sides if contents[name].subfolders or contents[name].table]
    if not labelled:
        if sides and len(sides) == len(contents):
            raise ValueError(
                f"{folder.path}: {first_few(list(sides))} look like the sides of a split, but have no class folders. "
                "Put each side's images in a subfolder for each class, or give a labels table"
            )
        return []
    unlabelled = _without_labels({name: contents[name] for name in labelled}, sides)
    labelled = [name for name in labelled if name not in unlabelled]
    if min(Counter(sides[name] for name in labelled).values()) > 1 and any(map(str.isdigit, "".join(labelled))):
        raise ValueError(
            f"{folder.path}: {first_few(labelled, 4)} look like several splits, whose sides must not be merged. "
            "Leave out all but one split with `exclude`, or give a labels table"
        )
    # As in train/images/<class>. A side with one class, which has subfolders, looks the same unless others agree.
    wrapped = {name: inner for name in labelled if (inner := contents[name].unwrapped()) is not contents[name]}
    classes = {each for name in labelled if name not in wrapped for each in contents[name].subfolders}
    for name, inner in wrapped.items():
        if len(wrapped) == len(labelled) or not classes.isdisjoint(inner.subfolders):
            contents[name] = inner
    others = [name for name in contents if name not in labelled]
    has_classes = any(len(contents[name].subfolders) > 1 or contents[name].table for name in labelled)
    for name in others:
        is_unlabelled = name in unlabelled or _UNLABELLED.search(name)
        if not is_unlabelled and (contents[name].subfolders or not has_classes):
            cause = "has no class folders" if name in sides else "is neither train, validation nor test"
            raise ValueError(
                f"{folder.path}: the subfolders look like a split, but {name} {cause}. "
                + folder.subfolders[name].advice_to_leave_out()
                + ", or give one of the subfolders or a labels table"
            )
        count = len(contents[name].all_images())
        path = folder.subfolders[name].path
        notify(f"{path} is left out, since its {count} images are in no class folder")
    if any(name.lower() != sides[name] for name in labelled):
        notify(f"Read as a split: {first_few([f'{name} is {sides[name]}' for name in labelled], 5)}")
    return [(contents[name], sides[name]) for name in labelled]


def _without_labels(contents: dict[str, _Folder], sides: dict[str, str]) -> set[str]:
    """The sides such as test/images, whose one subfolder names no class. Many loaders demand such a subfolder."""
    training = [contents[name].unwrapped() for name in contents if sides[name] == "train"]
    classes = {each.name.casefold() for side in training for each in side.subfolders.values()}
    return {
        name
        for name, side in contents.items()
        if training and sides[name] != "train" and side.only_subfolder() and not side.unwrapped().table
        if classes.isdisjoint(side.all_names())
    }


def _inside(folder: _Folder) -> _Folder:
    """Unpacking often doubles a folder, as in seg_train/seg_train/<class>."""
    inner = folder.only_subfolder()
    is_doubled = inner is not None and inner.name == folder.name and not folder.images
    return inner if inner is not None and is_doubled else folder


def _read_classes(folder: _Folder) -> list[Record]:
    if not folder.subfolders:
        cause = "its images are not in subfolders" if folder.images else "no images found"
        raise ValueError(f"{folder.path}: {cause}. Give a folder with one subfolder per class, or a labels table")
    records = []
    for name, subfolder in folder.subfolders.items():
        inner = _inside(subfolder).unwrapped().subfolders.keys()
        are_numbered = "".join(inner).isdigit() and name.isdigit()  # specimens may be numbered as the classes are
        if len(inner) > 1 and inner <= folder.subfolders.keys() - {name} and not are_numbered:
            raise ValueError(
                f"{subfolder.path} is no class, since it holds the classes again ({first_few(list(inner))}). "
                + subfolder.advice_to_leave_out()
                + ", or give it as the data"
            )
        images = subfolder.all_images()
        if _UNLABELLED.fullmatch(name) and len(folder.subfolders) > 2:  # of two, it is the opposite of "labelled"
            notify(f"{subfolder.path} is left out, since its {len(images)} images have no label")
        else:
            records += [{"path": image, "label": subfolder.name} for image in images]
    return records


def _check_table_agrees(table: str, records: list[Record]) -> None:
    """Where both a table and the subfolders give labels, they must divide the images in the same way."""
    by_folder = {os.path.normpath(record["path"]): record["label"] for record in records}
    try:
        by_table = {os.path.normpath(record["path"]): record["label"] for record in read_label_table(table)}
    except ValueError:  # it holds captions or the like
        by_table = {}
    pairs = {(by_folder[path], label) for path, label in by_table.items() if path in by_folder}
    if any(len(set(labels)) < len(pairs) for labels in zip(*pairs, strict=True)):
        raise ValueError(
            f"{table} gives other labels than the subfolders do. Give the table as the data or, to read the subfolders "
            "as classes, " + advice("leave it out with", exclude=os.path.basename(table))
        )
    notify(f"The subfolders are read as classes. To use {table} instead, give it as the data")


def _with_inner_sides(folder: _Folder, records: list[Record]) -> list[Record] | None:
    """The records with their sides, if every class holds just the sides of a split, as in elm/train and elm/test."""
    side_of: dict[str, str] = {}
    for subfolder in folder.subfolders.values():
        sides = _sides(subfolder)
        if subfolder.images or sides.keys() != subfolder.subfolders.keys():
            return None
        side_of |= {image: side for name, side in sides.items() for image in subfolder.subfolders[name].all_images()}
    notify("The subfolders inside each class are read as the sides of a split")
    return [record | {"split": side_of[record["path"]]} for record in records]


def _unless_ambiguous(folder: _Folder, records: list[Record]) -> list[Record]:
    """Refuse classes that could as well be the sides of a split."""
    names = list(folder.subfolders)
    shared = sorted(set.intersection(*(set(subfolder.subfolders) for subfolder in folder.subfolders.values())))
    has_training_side = any(side_in_name(name) == ("train", "") for name in names)
    if _sides(folder) or (has_training_side and len(shared) > 1 and 1 < len(names) <= 3):
        raise ValueError(
            f"{folder.path}: {first_few(names, 5)} could be classes or the sides of a split. For a split, keep only "
            "folders named train, val and test, with the classes inside. For classes, rename those that are named "
            "like a side, or give a labels table"
        )
    if len(names) > 1 and len(shared) > 1:  # nothing tells cat/day1, dog/day1 from day1/cat, day2/cat
        notify(f"{first_few(names)} are the classes, and each holds the same subfolders ({first_few(shared)})")
    return records


def _outside(folder: _Folder, parts: Sequence[_Folder]) -> list[str]:
    """The images that lie beside class folders, sides or wrappers, and so have no label."""
    if any(folder is part for part in parts):
        return [] if folder.table else folder.images
    above = [
        subfolder
        for subfolder in folder.subfolders.values()
        if any(os.path.join(part.path, "").startswith(os.path.join(subfolder.path, "")) for part in parts)
    ]
    return folder.images + [image for subfolder in above for image in _outside(subfolder, parts)]
