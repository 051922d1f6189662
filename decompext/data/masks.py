"""Files that annotate other images, such as segmentation masks, and so are no examples of a class.

A name alone is trusted only inside one class. Elsewhere the pixels must agree: a mask has few distinct values, and
its image has many. So a class of photographs that is called "mask" or "face_mask" stays.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..images.decoding import decode_file
from ..images.raster import sampled

MASK_VALUES = 8  # a mask marks a few regions, and so has few distinct values
MASK_WORDS = re.compile(
    r"(?<![a-z])(masks?|seg|segs|segmentations?|annotations?|gt|ground[ _-]?truths?|labels?)(?![a-z])", re.IGNORECASE
)
_IMAGE_WORDS = re.compile(r"(?<![a-z])(images?|imgs?)(?![a-z])", re.IGNORECASE)
_LOOKED_AT = 6  # of the files that are named in one way


class _Pair(NamedTuple):
    mask: str
    image: str
    naming: str  # what the possible mask's path adds to the image's


def masks_by_name(paths: Sequence[str], labels: Sequence[object]) -> set[str]:
    """Files named after an image of their class with a word such as "mask" added, or in a subfolder called so."""
    label_of = dict(zip(paths, labels, strict=True))
    named = (pair for pair in _pairs(paths) if MASK_WORDS.search(pair.naming))
    masks = {pair.mask for pair in named if label_of[pair.mask] == label_of[pair.image]}
    for path, label in label_of.items():
        outer, folder = os.path.split(os.path.dirname(path))
        if MASK_WORDS.fullmatch(folder) and os.path.basename(outer) == label:
            masks.add(path)
    return masks


def masks_by_content(paths: Sequence[str]) -> set[str]:
    """Files that are named after other images and look like masks. A few files decide for all that are named alike."""
    by_naming = defaultdict(list)
    for pair in _pairs(paths):
        by_naming[pair.naming].append(pair)
    masks = set()
    for naming, pairs in by_naming.items():
        is_named = MASK_WORDS.search(naming)
        if not is_named and len(pairs) == 1:  # cat.jpg and catapult.png are alike by chance
            continue
        least = 0.8 if is_named else 1.0  # a file that is called a mask may have soft edges, or JPEG's noise
        some = pairs[:: -(-len(pairs) // _LOOKED_AT)]
        if all(_flatness(pair.mask) >= least for pair in some) and any(_flatness(pair.image) < least for pair in some):
            masks |= {pair.mask for pair in pairs}
    return masks


def _flatness(path: str) -> float:
    """The share of the samples that the few commonest values make up; NaN if the file cannot be read."""
    try:
        samples = sampled(decode_file(path).samples)
    except (ValueError, OSError):
        return np.nan
    counts = np.sort(np.unique(samples, return_counts=True)[1])
    return counts[-MASK_VALUES:].sum() / samples.size


def _pairs(paths: Sequence[str]) -> Iterator[_Pair]:
    yield from _with_a_mask_word(paths)
    yield from _in_a_folder_of_masks(paths)
    yield from _with_a_longer_name(paths)


def _with_a_mask_word(paths: Sequence[str]) -> Iterator[_Pair]:
    """Paths that differ only by words such as "mask" and "image", as images/1.jpg and masks/1_gt.png do."""
    words = {path: MASK_WORDS.findall(path) for path in paths}
    if len(set(map(len, words.values()))) < 2:
        return
    alike = defaultdict(list)
    for path in paths:
        alike[_bare_words(path)].append(path)
    for group in alike.values():
        image = min(group, key=lambda path: len(words[path]))
        for path in group:
            if len(words[path]) > len(words[image]):
                place = "name" if MASK_WORDS.search(os.path.basename(path)) else "folder"
                yield _Pair(path, image, " ".join([place, *words[path]]))


def _in_a_folder_of_masks(paths: Sequence[str]) -> Iterator[_Pair]:
    """One folder of masks may serve all the classes, as masks/7.png does oak/7.jpg."""
    inside = {path for path in paths if MASK_WORDS.fullmatch(os.path.basename(os.path.dirname(path)))}
    if not inside:
        return
    images = {_bare_words(os.path.basename(path)): path for path in paths if path not in inside}
    for path in sorted(inside):
        if image := images.get(_bare_words(os.path.basename(path))):
            yield _Pair(path, image, os.path.basename(os.path.dirname(path)))


def _bare_words(path: str) -> tuple[str, ...]:
    bare = _IMAGE_WORDS.sub("", MASK_WORDS.sub("", os.path.splitext(path)[0]))
    return tuple(re.findall(r"[^\W_]+", bare.lower()))


def _with_a_longer_name(paths: Sequence[str]) -> Iterator[_Pair]:
    """Paths that add something to an image's, as 1.png, 1_lesion.png and outlines/1.png do to 1.jpg."""
    by_stem = defaultdict(list)
    for path in paths:
        by_stem[os.path.splitext(path)[0]].append(path)
    for path in paths:
        stem, suffix = os.path.splitext(path)
        folder, name = os.path.split(stem)
        outer, inner = os.path.split(folder)
        ends = [end for end in range(len(stem), len(stem) - len(name), -1) if not stem[end : end + 1].isdigit()]
        origins = {stem[:end]: stem[end:] for end in ends} | {os.path.join(outer, name): f"{inner}/"}
        for origin, added in origins.items():
            for image in by_stem.get(origin, ()):
                if image != path:
                    yield _Pair(path, image, re.sub(r"\d+", "0", added) + suffix)
