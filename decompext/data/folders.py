"""Finding image files in folders, in one order on every system."""

import logging
import os
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

_READABLE = ".jpg .jpeg .jpe .jfif .png .tif .tiff .bmp .gif .webp .pbm .pgm .ppm .pnm .pfm .heic .heif .avif"
# Pictures that cannot be decoded are listed too, so that each is refused by name and none is lost in silence.
_UNREADABLE = ".jp2 .jxl .dcm .tga"
_IMAGE_SUFFIXES = tuple(f"{_READABLE} {_UNREADABLE}".split())
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
# `evaluate`, `score` and `check` may be told to write inside a folder of data. Their pictures are known by how their
# names start and by a table that is always written beside them, and are never read as data.
_OWN_PICTURES = {
    "kernel_weights.csv": ("confusion", "kernel_weights", "learning_curve", "mistakes", "roc_pr_curves"),
    "grouped_labels.csv": ("contact_sheet", "copies_sheet"),
}


def composed(text: str) -> str:
    """One spelling for accents: macOS stores them apart from their letters, and other systems do not."""
    return unicodedata.normalize("NFC", text)


def is_image_name(name: str) -> bool:
    return name.lower().endswith(_IMAGE_SUFFIXES)


def list_folder(folder: str) -> tuple[list[str], list[str], list[str]]:
    """The paths of a folder's images, of its subfolders and of everything else, each sorted."""
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: (composed(entry.name), entry.name))
    except OSError as error:
        raise type(error)(f"{folder}: {error.strerror}") from None
    images, subfolders, others = [], [], []
    own = tuple(start for entry in entries for start in _OWN_PICTURES.get(entry.name, ()))
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            others.append(entry.path)
        elif os.path.isdir(entry.path):
            subfolders.append(entry.path)
        elif is_image_name(entry.name) and not (entry.name.startswith(own) and entry.name.endswith(".png")):
            images.append(entry.path)
        else:
            others.append(entry.path)
    return images, subfolders, others


def images_under(folder: str, passed_over: list[str], parents: Sequence[str] = ()) -> list[str]:
    """The images at any depth, following links. What is left out is appended to `passed_over`."""
    target = os.path.realpath(folder)
    if target in parents:  # a link back up, which would never end
        passed_over.append(folder)
        return []
    images, subfolders, others = list_folder(folder)
    passed_over += others
    for subfolder in subfolders:
        images += images_under(subfolder, passed_over, [*parents, target])
    if not (images or subfolders or others):
        passed_over.append(folder)
    return images


class Exclusion:
    """The user's wildcard patterns of files to leave out.

    A pattern may match a file's name, the name of a folder between `base` and the file, or the path from `base` to
    either. Case is ignored, so that a pattern means the same on every system.
    """

    def __init__(self, patterns: str | Sequence[str] | None, base: str) -> None:
        listed = [patterns] if isinstance(patterns, str) else patterns or []
        if not isinstance(listed, Sequence) or not all(isinstance(pattern, str) and pattern for pattern in listed):
            raise ValueError("the files to leave out must be given as patterns, as in `exclude='*_mask.png'`")
        self.base = base
        self.matched: dict[str, set[str]] = {pattern: set() for pattern in listed}

    def keeps(self, path: str) -> bool:
        if not self.matched:
            return True
        parts = _comparable(path).removeprefix(_comparable(self.base) + "/").split("/")
        names = [*parts, *("/".join(parts[:end]) for end in range(2, len(parts) + 1))]
        hits = [
            given
            for given in self.matched
            # Only a pattern with a slash sees the whole path, or *mask* would match all of a folder called masks.
            if any(fnmatchcase(name, _comparable(given)) for name in names)
            or ("/" in _comparable(given) and fnmatchcase(_comparable(path), _comparable(given)))
        ]
        for pattern in hits:
            self.matched[pattern].add(os.path.normpath(path))
        return not hits

    def report(self) -> None:
        log = logging.getLogger("decompext")
        for pattern, paths in self.matched.items():
            if paths:
                log.info("Left out %d images that match %s: %s", len(paths), pattern, first_few(sorted(paths)))
            else:
                log.warning("`exclude=%r` matches no image", pattern)


def _comparable(path: str) -> str:
    return composed(os.path.normpath(path.replace("\\", "/"))).replace(os.sep, "/").lower()


def first_few(names: Sequence[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def report_passed_over(paths: Sequence[str]) -> None:
    if paths:
        logging.getLogger("decompext").info(
            "Passed over %d files or folders that are hidden, empty or not images: %s",
            len(paths),
            first_few(paths),
        )
