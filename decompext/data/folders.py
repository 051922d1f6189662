"""Finding image files in folders, in one order on every system."""

import glob
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase

from .._messages import advice, first_few, notify
from ..images.decoding import starts_as_image
from ..images.own_output import first_bytes, layer_name, own_output

_READABLE = ".jpg .jpeg .jpe .jfif .png .tif .tiff .bmp .gif .webp .pbm .pgm .ppm .pnm .pfm .heic .heif .avif"
# Pictures that cannot be decoded are listed too, so that each is refused by name and none is lost in silence.
_UNREADABLE = ".jp2 .jxl .dcm .tga"
_IMAGE_SUFFIXES = tuple(f"{_READABLE} {_UNREADABLE}".split())
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_NAME_BREAK = re.compile(r"[._]")


def composed(text: str) -> str:
    """One spelling for accents: macOS stores them apart from their letters, and other systems do not."""
    return unicodedata.normalize("NFC", text)


def is_image_name(name: str) -> bool:
    return name.lower().endswith(_IMAGE_SUFFIXES)


def image_test(files: Collection[str]) -> Callable[[str], bool]:
    """Tells which of these files are images: by the suffix or, where that is not a usual one, by the first bytes.

    In the second case, a file that is named after another image only accompanies it, as 1.nef does 1.jpg, and as
    the overviews in 1.tif.ovr do.
    """
    stems = {os.path.splitext(file)[0] for file in files if is_image_name(file)}
    names = set(files)

    def is_image(file: str) -> bool:
        if is_image_name(file):
            return True
        stem, suffix = os.path.splitext(file)
        folder_ends = len(file) - len(os.path.basename(file))
        starts = [file[: found.start()] for found in _NAME_BREAK.finditer(file, folder_ends)]
        accompanies = not stems.isdisjoint(starts) or (suffix != "" and stem in names)
        return not accompanies and starts_as_image(first_bytes(file))

    return is_image


def list_folder(folder: str) -> tuple[list[str], list[str], list[str]]:
    """The paths of a folder's images, of its subfolders and of everything else, each sorted."""
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: (composed(entry.name), entry.name))
    except OSError as error:
        raise type(error)(f"{folder}: {error.strerror}") from None
    images, subfolders, others = [], [], []
    is_image = image_test([entry.path for entry in entries if not entry.is_dir(follow_symlinks=False)])
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            others.append(entry.path)
        elif os.path.isdir(entry.path):
            subfolders.append(entry.path)
        elif is_image(entry.path):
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


def only_data(images: Sequence[str], passed_over: list[str]) -> list[str]:
    """Of the images that a search found, those that are the user's data.

    What decompext drew is not, unless there are only layers, which the user must then have meant. Nor are a few arrays
    among many pictures, which are saved results.
    """
    ours = own_output(images)
    if len(ours) == len(set(images)):
        ours = {path for path in ours if not layer_name(path)}
    if ours:
        notify(f"Left out {len(ours)} pictures that decompext wrote: {first_few(sorted(ours))}")
    data = [path for path in images if path not in ours]
    arrays = {path for path in data if path.lower().endswith(".npy")}
    if len(arrays) >= len(data) / 5:
        return data
    passed_over += sorted(arrays)
    return [path for path in data if path not in arrays]


def pattern_for(folder: str, base: str, images: Sequence[str]) -> str:
    """The shortest pattern for `exclude` that leaves out this folder, and none of the other images."""
    others = [image for image in images if not image.startswith(os.path.join(folder, ""))]
    for path in (os.path.basename(folder), os.path.relpath(folder, base)):
        pattern = glob.escape(path).replace(os.sep, "/")
        if all(map(Exclusion(pattern, base).keeps, others)):
            return pattern
    return f"./{pattern}"


class Exclusion:
    """The user's wildcard patterns of files to leave out.

    A pattern may match a file's name, the name of a folder between `base` and the file, or the path from `base` to
    either. One that starts with ./ matches only such a path. Case is ignored, so that a pattern means the same on every
    system.
    """

    def __init__(self, patterns: str | Sequence[str] | None, base: str) -> None:
        listed = [patterns] if isinstance(patterns, str) else patterns or []
        if not isinstance(listed, Sequence) or not all(isinstance(pattern, str) and pattern for pattern in listed):
            raise ValueError(
                "the files to leave out must be given as patterns" + advice(", as in", exclude="*_mask.png")
            )
        self.base = base
        self.matched: dict[str, set[str]] = {pattern: set() for pattern in listed}

    def keeps(self, path: str) -> bool:
        if not self.matched:
            return True
        parts = _comparable(path).removeprefix(_comparable(self.base) + "/").split("/")
        from_base = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
        hits = []
        for given in self.matched:
            names = from_base if given.startswith("./") else parts + from_base
            # Only a pattern with a slash sees the whole path, or *mask* would match all of a folder called masks.
            if "/" in _comparable(given):
                names = [*names, _comparable(path)]
            if any(fnmatchcase(name, _comparable(given)) for name in names):
                hits.append(given)
        for pattern in hits:
            self.matched[pattern].add(os.path.normpath(path))
        return not hits

    def report(self) -> None:
        for pattern, paths in self.matched.items():
            if paths:
                notify(f"Left out {len(paths)} images that match {pattern}: {first_few(sorted(paths))}")
            else:
                notify(f"The pattern to exclude, {pattern}, matches no image", important=True)


def _comparable(path: str) -> str:
    return composed(os.path.normpath(path.replace("\\", "/"))).replace(os.sep, "/").lower()


def report_passed_over(paths: Sequence[str]) -> None:
    if paths:
        notify(f"Passed over {len(paths)} files or folders that are hidden, empty or not images: {first_few(paths)}")
