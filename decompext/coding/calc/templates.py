"""CALC's word-to-word co-occurrence templates, kept sparse (Eq. 7-8 and 12-15, reconstructed).

calc_plain.py builds the same templates as a dense R[q, a, b], which would take 17 GB for Caltech-256. Here they
are one sparse matrix, (words^2, classes), whose row a * words + b holds R[q, a, b] for each class q.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._validation import Array, Engine, check_number, compiled
from ...parts import Descriptors
from . import _kernel as _calc_kernel
from .variants import Neighbours, Scaling, entropy_weights

MAX_WORDS = 16_384  # the matrix's index has an entry for every pair of words, which then takes 1 GB


class WordGrid(NamedTuple):
    """All that the templates need to know of an image."""

    words: Array  # (rows, columns): each descriptor's nearest word
    offsets: Array  # the steps from a descriptor to its neighbours, from `neighbour_offsets`

    def around(self, neighbours: Neighbours = "all") -> Array:
        """(n, offsets): the word at each neighbour of each descriptor, or -1 where there is none to count."""
        offsets = self.offsets[self.offsets.any(axis=1)] if neighbours == "other-patches" else self.offsets
        found = neighbour_words(self.words, offsets)
        if neighbours == "other-words":
            found[found == self.words.reshape(-1, 1)] = -1
        return found

    def fingerprint(self) -> int:
        """A number by which a training image is recognised when it is coded."""
        content = np.r_[self.words.shape, self.words.ravel()].astype("<i4")
        return int.from_bytes(hashlib.sha256(content.data).digest()[:8], "little", signed=True)


def grid_lines(descriptors: Descriptors) -> tuple[Array, Array]:
    """How far each row of the grid lies from the first, and each column."""
    centers = np.reshape(descriptors.centers, (*descriptors.grid, 2))
    lines = centers[:, 0, 0] - centers[0, 0, 0], centers[0, :, 1] - centers[0, 0, 1]
    if any((np.diff(line) <= 0).any() for line in lines):
        raise ValueError("a coder that looks at neighbours needs one grid whose centres increase, unlike Mirrored's")
    return lines


def neighbour_offsets(descriptors: Descriptors, radius: float) -> Array:
    """Eq. 7, as the (down, right) steps on the grid that stay within the radius."""
    check_number(radius, "radius", allow_zero=True)
    down, right = (np.r_[-side[side <= radius][:0:-1], side[side <= radius]] for side in grid_lines(descriptors))
    return np.argwhere(np.hypot(down[:, None], right) <= radius) - [len(down) // 2, len(right) // 2]


def neighbour_words(words: Array, offsets: Array) -> Array:
    """(n, offsets): the word at each neighbour of each point of a grid of words, or -1 past its edge."""
    (rows, columns), (down, right) = words.shape, np.abs(offsets).max(axis=0, initial=0)
    padded = np.full((rows + 2 * down, columns + 2 * right), -1, np.int32)
    padded[down : down + rows, right : right + columns] = words
    places = (np.arange(rows)[:, None] + down) * padded.shape[1] + np.arange(columns) + right
    return padded.ravel()[places.reshape(-1, 1) + offsets @ [padded.shape[1], 1]]


def count_pairs_numpy(words: Array, around: Array, counts: Array) -> None:
    """Eq. 8 for one image, added to the (words, words) array `counts`."""
    centre, slot = np.nonzero(around >= 0)
    np.add.at(counts, (words[centre], around[centre, slot]), 1)


def count_by_class(
    classes: Sequence[Iterable[WordGrid]], n_words: int, neighbours: Neighbours = "all", *, engine: Engine = "numba"
) -> sparse.csc_array:
    """Eq. 8 before scaling: how often each pair of words occurs in each class's images, (words^2, classes)."""
    count = _calc_kernel.count_pairs if compiled(engine) else count_pairs_numpy
    counts = np.zeros(n_words**2, np.int32)
    pairs, values = [], []
    for images in classes:
        for image in images:
            count(image.words.ravel(), image.around(neighbours), counts.reshape(n_words, n_words))
        seen = np.flatnonzero(counts > 0).astype(np.int32)
        pairs.append(seen)
        values.append(counts[seen].astype(np.float32))
        counts[seen] = 0
    return as_templates(np.concatenate(values), np.concatenate(pairs), np.cumsum([0, *map(len, pairs)]), n_words)


def scale_counts(pairs: Array, counts: Array, n_words: int, scaling: Scaling) -> Array:
    """One class's counts, scaled to [0, 1]. The pairs are in order, so each row of R is one run of them."""
    if scaling == "matrix-max" or not len(pairs):
        return counts / counts.max(initial=1)
    edges = np.unique(np.searchsorted(pairs, np.arange(n_words + 1, dtype=pairs.dtype) * n_words))
    divisors = (np.maximum if scaling == "row-max" else np.add).reduceat(counts, edges[:-1])
    return counts / np.maximum(divisors, 1).repeat(np.diff(edges))


def weigh_counts(
    counts: sparse.csc_array, n_words: int, scaling: Scaling, temperature: float | None, stretch: bool
) -> tuple[sparse.csc_array, Array]:
    """Eq. 8's scaling and Eq. 13-15: the templates, and the weight that each word's column was given."""
    strengths, weights = np.empty_like(counts.data), np.ones(n_words, np.float32)
    classes = list(map(slice, counts.indptr[:-1], counts.indptr[1:]))
    for own in classes:
        strengths[own] = scale_counts(counts.indices[own], counts.data[own], n_words, scaling)
    templates = as_templates(strengths, counts.indices, counts.indptr, n_words)
    if temperature is not None:
        total = templates @ np.ones(len(classes), np.float32)  # Eq. 13
        weights = entropy_weights(total.reshape(n_words, n_words), temperature, stretch)
        for own in classes:
            templates.data[own] *= weights[counts.indices[own] % n_words]
    return templates, weights


def build_templates(
    classes: Sequence[Iterable[tuple[Array, Array]]],
    n_words: int,
    *,
    temperature: float | None = None,
    engine: Engine = "numba",
) -> sparse.csc_array:
    """Templates under the default readings, from each class's images as (grid of words, neighbour offsets)."""
    counts = count_by_class([(WordGrid(*image) for image in images) for images in classes], n_words, engine=engine)
    return weigh_counts(counts, n_words, "row-max", temperature, stretch=False)[0]


def as_templates(values: Array, pairs: Array, class_starts: Array, n_words: int) -> sparse.csc_array:
    # With 64-bit starts, SciPy would copy the much longer `pairs` to 64 bits as well.
    starts = class_starts.astype(np.int32) if len(values) < 2**31 else class_starts
    return sparse.csc_array((values, pairs, starts), shape=(n_words**2, len(starts) - 1))


def context_match(
    words: Array, around: Array, templates: sparse.csr_array, n_words: int, *, engine: Engine = "numba"
) -> Array:
    """Eq. 12 before scaling, (n, classes): the sum of R[q, l_i, l_j] over the neighbours j of each descriptor i."""
    match = np.zeros((len(words), templates.shape[1]), templates.dtype)
    if compiled(engine):
        _calc_kernel.sum_matches(words, around, n_words, templates.indptr, templates.indices, templates.data, match)
    else:
        for i, others in enumerate(around):
            match[i] = templates[words[i] * n_words + others[others >= 0]].sum(axis=0)
    return match


def without_image(
    pairs: Array, counts: Array, words: Array, around: Array, weights: Array, scaling: Scaling
) -> tuple[Array, Array]:
    """A class's strengths with one of its images left out, and that image's match with them, (n,).

    `pairs` and `counts` are the class's. The columns keep their `weights`, which come from all the classes.
    """
    n_words, (centre, slot) = len(weights), np.nonzero(around >= 0)
    own_pairs, which, own_counts = np.unique(
        words[centre] * n_words + around[centre, slot], return_inverse=True, return_counts=True
    )
    places, remaining = np.searchsorted(pairs, own_pairs), counts.copy()
    remaining[places] -= own_counts
    strengths = scale_counts(pairs, remaining, n_words, scaling) * weights[pairs % n_words]
    return strengths, np.bincount(centre, strengths[places][which], len(words))


def look_up(pairs: Array, strengths: Array, wanted: Array) -> Array:
    """One class's strength for each wanted pair, which is 0 for a pair that the class does not hold."""
    places = np.searchsorted(pairs, wanted)
    return np.append(strengths, np.float32(0))[places] * (np.append(pairs, np.int32(-1))[places] == wanted)
