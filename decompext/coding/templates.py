"""Word-to-word co-occurrence templates (CALC, Eq. 7-8 and 13-15, reconstructed).

    Eq. 7      N(i): the descriptors within `radius` pixels of descriptor i, itself included
    Eq. 8      R^q[a, b]: in class q's images, the pairs (i, j in N(i)) with words a and b; rows scaled to [0, 1]
    Eq. 13-14  H_b: the entropy of column b of the sum of all R^q
    Eq. 15     column b of every R^q is multiplied by exp(-H_b / temperature)

The templates are one sparse matrix, (words^2, classes), whose row a * words + b holds R^q[a, b] for each q.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.special import entr

from .._jit import kernel
from .._validation import Array, Engine, check_number, compiled
from ..parts import Descriptors

MAX_WORDS = 16_384  # finding a pair at once takes a table of 4 words^2 bytes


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
    (rows, columns), (down, right) = words.shape, np.abs(offsets).max(axis=0)
    padded = np.full((rows + 2 * down, columns + 2 * right), -1, np.int32)
    padded[down : down + rows, right : right + columns] = words
    places = (np.arange(rows)[:, None] + down) * padded.shape[1] + np.arange(columns) + right
    return padded.ravel()[places.reshape(-1, 1) + offsets @ [padded.shape[1], 1]]


def count_pairs_numpy(words: Array, neighbours: Array, counts: Array) -> None:
    """Eq. 8 for one image, added to `counts`."""
    centre, slot = np.nonzero(neighbours >= 0)
    np.add.at(counts, (words[centre], neighbours[centre, slot]), 1)


def entropy_weights(total: Array, temperature: float) -> Array:
    """Eq. 13-15, from the sum of all classes' templates: a word seen beside every word counts for little."""
    sums = np.maximum(total.sum(axis=0), np.finfo(total.dtype).tiny)
    return np.exp(-entr(total / sums).sum(axis=0) / temperature)


def build_templates(
    classes: Sequence[Iterable[tuple[Array, Array]]],
    n_words: int,
    *,
    temperature: float | None = None,
    engine: Engine = "numba",
) -> sparse.csc_array:
    """Templates from each class's images, given as (grid of nearest words, neighbour offsets)."""
    count = _count_pairs if compiled(engine) else count_pairs_numpy
    counts, total = np.zeros((n_words, n_words), np.int32), np.zeros(n_words**2, np.float32)
    pairs, values = [], []
    for images in classes:
        for words, offsets in images:
            count(words.ravel(), neighbour_words(words, offsets), counts)
        seen = np.flatnonzero(counts.ravel() > 0).astype(np.int32)
        scaled = (counts.ravel()[seen] / counts.max(axis=1)[seen // n_words]).astype(np.float32)
        counts.ravel()[seen] = 0
        total[seen] += scaled
        pairs.append(seen)
        values.append(scaled)
    if temperature is not None:
        weights = entropy_weights(total.reshape(n_words, n_words), temperature)
        for seen, scaled in zip(pairs, values, strict=True):
            scaled *= weights[seen % n_words]
    starts = np.cumsum([0, *map(len, pairs)])
    return as_templates(np.concatenate(values), np.concatenate(pairs), starts, n_words)


def as_templates(values: Array, pairs: Array, class_starts: Array, n_words: int) -> sparse.csc_array:
    starts = class_starts.astype(np.int32) if len(values) < 2**31 else class_starts  # or SciPy widens `pairs`
    return sparse.csc_array((values, pairs, starts), shape=(n_words**2, len(starts) - 1))


def context_match_numpy(words: Array, neighbours: Array, templates: sparse.csr_array, n_words: int) -> Array:
    """Eq. 12 before scaling, (n, classes): the sum over j in N(i) of R^q[l_i, l_j]."""
    return np.array(
        [templates[a * n_words + around[around >= 0]].sum(axis=0) for a, around in zip(words, neighbours, strict=True)]
    )


def context_match(
    words: Array, neighbours: Array, templates: sparse.csr_array, n_words: int, *, engine: Engine = "numba"
) -> Array:
    if not compiled(engine):
        return context_match_numpy(words, neighbours, templates, n_words)
    match = np.zeros((len(words), templates.shape[1]), templates.dtype)
    _match(words, neighbours, n_words, templates.indptr, templates.indices, templates.data, match)
    return match


@kernel
def _count_pairs(words: Array, neighbours: Array, counts: Array) -> None:
    for i in range(len(words)):
        for other in neighbours[i]:
            if other >= 0:
                counts[words[i], other] += 1


@kernel
def _match(
    words: Array, neighbours: Array, n_words: int, starts: Array, classes: Array, values: Array, match: Array
) -> None:
    for i in np.argsort(words):  # descriptors of one word read the same rows of the templates
        sums = match[i]
        for other in neighbours[i]:
            if other >= 0:
                pair = words[i] * n_words + other
                seen_in, strengths = classes[starts[pair] : starts[pair + 1]], values[starts[pair] :]
                for entry in range(len(seen_in)):
                    sums[np.uint32(seen_in[entry])] += strengths[entry]
