"""Finding image files in folders, in one order on every system."""

import logging
import os
import unicodedata
from collections.abc import Sequence

_READABLE = ".jpg .jpeg .jpe .jfif .png .tif .tiff .bmp .gif .webp .pbm .pgm .ppm .pnm .pfm"
# These are pictures too. Listing them gets each refused by name, where passing over them would lose data.
_UNREADABLE = ".heic .heif .avif .jp2 .jxl .dcm .tga"
_IMAGE_SUFFIXES = tuple(f"{_READABLE} {_UNREADABLE}".split())
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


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
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            others.append(entry.path)
        elif os.path.isdir(entry.path):
            subfolders.append(entry.path)
        elif is_image_name(entry.name):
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
    return images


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
