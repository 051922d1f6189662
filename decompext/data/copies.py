"""Finding copies of one picture, also when they were resized, recompressed, brightened, mirrored or turned.

Each image is reduced to a 32 x 32 thumbnail and to its pHash: 64 bits that say which of the thumbnail's lowest
spatial frequencies are above their median. Copies have nearly the same bits. Pairs with close hashes are looked up in
an index, so that not every pair is compared, and count as copies only if their thumbnails match too.
"""

import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from .._validation import Array

_SIDE = 32
_MOST_DIFFERING_BITS = 12
_LEAST_CORRELATION = 0.97
_MOST_DETAIL_CHANGED = 0.2  # unrelated detail gives 1, and equal detail 0
_ROUNDING = 2  # twice the mean square that rounding two thumbnails to 8 bits adds to a difference in detail

# The index cuts a hash into four pieces of 16 bits. If two hashes differ in at most 7 bits, then one of their pieces
# differs in at most one bit. So looking up each piece, and its 16 neighbours, finds every such pair, and many pairs
# that differ a little more.
_PIECES = np.arange(4)[:, None] << 16  # each piece has its own range of keys
_FLIPS = np.array([0, *(1 << np.arange(16))])


class Fingerprint(NamedTuple):
    thumbnail: Array  # (32, 32) uint8, stretched from black to white
    hashes: Array  # (8,) uint64: the pHash of each of `_poses(thumbnail)`


def fingerprint(grey: Array) -> Fingerprint:
    import imagehash

    small = np.asarray(Image.fromarray(grey).resize((_SIDE, _SIDE), Image.Resampling.LANCZOS))
    thumbnail = np.rint(255 * ((small - small.min()) / (np.ptp(small) or 1))).astype(np.uint8)
    bits = [imagehash.phash(Image.fromarray(pose)).hash for pose in _poses(thumbnail)]
    return Fingerprint(thumbnail, np.packbits(bits).view(np.uint64))


def _poses(square: Array) -> list[Array]:
    """The square itself, and the seven other ways to turn or mirror it."""
    return [np.rot90(side, turns) for side in (square, square.T) for turns in range(4)]


def near_copies(fingerprints: Sequence[Fingerprint]) -> Array:
    """A number for each image, shared by images that are copies of each other or are linked by a chain of copies."""
    sets = np.arange(len(fingerprints))
    thumbnails = np.array([each.thumbnail for each in fingerprints])
    for image, candidates in _earlier_with_close_hashes(np.array([each.hashes for each in fingerprints])):
        # Of a long run of like frames, the latest few are enough to join the set, and comparing all would be slow.
        candidates = _last_few_of_each(candidates, sets[candidates])
        matched = np.unique(sets[candidates[_are_copies(thumbnails[candidates], thumbnails[image])]])
        if len(matched):
            sets[image] = matched[0]
        if len(matched) > 1:
            sets[np.isin(sets, matched)] = matched[0]
    return sets


def _earlier_with_close_hashes(hashes: Array) -> Iterator[tuple[int, Array]]:
    """Each image that has any, with the earlier images whose hash is close to that of one of its poses."""
    upright = np.ascontiguousarray(hashes[:, 0])
    keys = (upright.view(np.uint16).reshape(-1, 4).T + _PIECES).ravel()
    owners = np.argsort(keys, kind="stable") % len(hashes)  # the images, sorted by key
    counts = np.bincount(keys, minlength=4 << 16)
    starts = np.cumsum(counts) - counts
    for image, poses in enumerate(hashes):
        wanted = ((poses.view(np.uint16).reshape(-1, 4, 1) ^ _FLIPS) + _PIECES).ravel()
        sizes = counts[wanted]
        # The runs owners[start : start + size] of all the wanted keys, end to end.
        found = owners[np.arange(sizes.sum()) + np.repeat(starts[wanted] - (np.cumsum(sizes) - sizes), sizes)]
        found = found[found < image]
        close = np.bitwise_count(upright[found, None] ^ poses).min(axis=1) <= _MOST_DIFFERING_BITS
        if close.any():
            yield image, np.unique(found[close])


def _last_few_of_each(images: Array, sets: Array, count: int = 20) -> Array:
    order = np.argsort(sets, kind="stable")
    from_end = np.searchsorted(sets[order], sets[order], side="right") - np.arange(len(order))
    return images[order[from_end <= count]]


def _are_copies(candidates: Array, thumbnail: Array) -> Array:
    """Whether each candidate matches some pose of the thumbnail, both as a whole and in the detail at its centre.

    The whole is not enough: a microscope's round field of view, or a frame, makes all its pictures correlate.
    """
    poses = np.array(_poses(thumbnail))
    alike = _standardised(candidates) @ _standardised(poses).T >= _LEAST_CORRELATION
    theirs, ours = _central_detail(candidates), _central_detail(poses)
    energy = (theirs**2).sum(axis=1)[:, None] + (ours**2).sum(axis=1)
    difference = energy - 2 * theirs @ ours.T
    return (alike & (difference <= _MOST_DETAIL_CHANGED * energy + _ROUNDING * ours.shape[1])).any(axis=1)


def _central_detail(thumbnails: Array) -> Array:
    """The second differences down and across the central 20 x 20 pixels. Smooth shading has next to none."""
    centre = thumbnails[:, 6:-6, 6:-6].astype(np.float32)
    return np.hstack([np.diff(centre, 2, axis).reshape(len(centre), -1) for axis in (1, 2)])


def _standardised(thumbnails: Array) -> Array:
    """Rows whose dot products are correlations. A blank thumbnail correlates with nothing."""
    rows = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)


def joined(*groupings: Iterable[Hashable]) -> Array:
    """The smallest groups that keep together whatever any of the groupings does, each numbered by its first member."""
    from scipy.cluster.hierarchy import DisjointSet

    listed = [list(grouping) for grouping in groupings]
    images = range(len(listed[0]))
    sets = DisjointSet(images)
    for grouping in listed:
        first: dict[Hashable, int] = {}
        for image, group in enumerate(grouping):
            sets.merge(first.setdefault(group, image), image)
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(sets[image], image) for image in images])


def groups_with_identical(contents: Iterable[Hashable], groups: Iterable[Hashable] | None) -> Array | None:
    """Groups that also keep images of equal content together, or None if the given groups already do."""
    contents = list(contents)
    given = range(len(contents)) if groups is None else list(groups)
    together = joined(given, contents)
    if np.array_equal(together, joined(given)):
        return None
    n_repeats = len(contents) - len(set(contents))
    logging.getLogger("decompext").info("Drawn splits keep identical images on one side (repeats: %d)", n_repeats)
    return together
