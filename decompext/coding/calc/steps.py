"""The steps that `CALC` is made of, on arrays: learn the templates, locate an image's patches, match, and code.

They stand apart so that a search for settings can locate each image's patches once, and code them many times.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from ..._validation import Array, Engine
from ...parts import Arrays, Descriptors
from ..atoms import Atoms
from ..codebook import nearest_words
from ..llc import affine_solve, local_covariances, locality_adaptor
from .solve import closeness_by_class, strongest_codes
from .templates import (
    WordGrid,
    as_templates,
    context_match,
    count_by_class,
    look_up,
    neighbour_offsets,
    weigh_counts,
    without_image,
)
from .variants import closeness_of, match_weights

if TYPE_CHECKING:
    from .encoder import CALC

# The control's mean penalty is measured on a few descriptors of each training image, and on at most 2,000 in all.
_SAMPLES_PER_IMAGE, _MOST_SAMPLES = 16, 2000


class Patches(NamedTuple):
    """Where an image's descriptors lie among the words. No template or penalty has any part in this."""

    near: Array  # (n, k): the nearest words, nearest first
    covariances: Array  # (n, k, k): (B - x)(B - x)^T over those words
    distances: Array  # (n, k): |x - b| for each of them

    def take(self, rows: Array | slice) -> Patches:
        return Patches(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class LocatedDescriptors(Descriptors):
    """An image's `Patches`, in the form of descriptors. `values` holds the covariances, which are the large part."""

    near: Array
    distances: Array

    @property
    def patches(self) -> Patches:
        n, k = self.near.shape
        return Patches(self.near, np.reshape(self.values, (n, k, k)), self.distances)


class Match(NamedTuple):
    """An image's match with each class, and its own class's template if the image was left out of that."""

    match: Array  # (n, classes): Eq. 12 before scaling
    own: tuple[int, Array, Array] | None  # the class, and that template's pairs and strengths


def words_fingerprint(words: Array) -> Array:
    return np.frombuffer(hashlib.sha256(np.ascontiguousarray(words, "<f4").data).digest(), np.uint8)


class CountedTemplates:
    """A fitted CALC's templates.

    The arrays may come from a file and kernels trust their indices, so they are checked here.
    """

    def __init__(self, calc: CALC) -> None:
        if calc.control:
            raise ValueError("CALC's control keeps no templates: they are flat")
        if not np.array_equal(calc.array("counted_with"), words_fingerprint(calc.codebook.rows)):
            raise ValueError("CALC's templates were counted with another codebook: fit them again")
        values = calc.expect("strengths", None)
        self.pairs = pairs = calc.expect("pairs", len(values), kind="i")
        self.starts = starts = calc.expect("class_starts", None, kind="i")
        ordered = len(starts) > 1 and starts[0] == 0 and starts[-1] == len(pairs) and (np.diff(starts) >= 0).all()
        in_range = pairs.min(initial=0) >= 0 and pairs.max(initial=0) < calc.n_atoms**2 and values.min(initial=0) >= 0
        if not (ordered and in_range):
            raise ValueError("CALC's templates are damaged: their pairs and class_starts do not agree")
        self.strengths = table = as_templates(values, pairs, starts, calc.n_atoms).tocsr()
        g = closeness_of(table.data, calc.sigma_c, calc.closeness)
        self.closeness = sparse.csr_array((g, table.indices, table.indptr), shape=table.shape)
        self.largest_match = float(calc.expect("largest_match", 1)[0]) if calc.weighting == "training" else 1.0
        self.class_of_image: dict[int, int] = {}
        if calc.leave_out:
            self.counts = calc.expect("counts", len(pairs))
            self.column_weights = calc.expect("column_weights", calc.n_atoms)
            fingerprints, classes = calc.expect("training_images", 2, None, kind="i")
            if not ((classes >= 0) & (classes < table.shape[1])).all():
                raise ValueError("CALC's templates are damaged: a training image has no class")
            self.class_of_image = dict(zip(fingerprints.tolist(), classes.tolist(), strict=True))


def sampled_rows(image: WordGrid) -> Array:
    """The descriptors of a training image that count towards the control's mean penalty."""
    return np.random.default_rng(abs(image.fingerprint())).permutation(image.words.size)[:_SAMPLES_PER_IMAGE]


def learn_templates(
    calc: CALC, words: Array, classes: Sequence[Sequence[WordGrid]], samples: Sequence[Patches]
) -> Arrays:
    """Eq. 8 and 13-15, as CALC's learned arrays. Only the control reads `samples`, the images' `sampled_rows`."""
    if calc.shuffled:
        images = [image for own in classes for image in own]
        dealt = iter(np.random.default_rng(0).permutation(len(images)))
        classes = [[images[next(dealt)] for _ in own] for own in classes]
    counts = count_by_class(classes, calc.n_atoms, calc.neighbours, engine=calc.engine)
    templates, column_weights = weigh_counts(counts, calc.n_atoms, calc.scaling, calc.temperature, calc.stretch)
    arrays = dict(calc.learned_arrays(words, templates))
    if calc.control:
        method = replace(calc, control=False, leave_out=False, weighting="one", arrays=arrays)
        patches = Patches(*map(np.concatenate, zip(*samples, strict=True)))
        patches = patches.take(slice(None, None, -(-len(patches.near) // _MOST_SAMPLES)))
        g = closeness_by_class(_pairs(patches, calc.n_atoms), method.counted.closeness)
        flat = calc.penalty.flat_closeness(locality_adaptor(patches.distances, calc.sigma), g)
        return {"codebook": words, "flat_closeness": np.array([flat])}
    if calc.leave_out:
        known = [(image.fingerprint(), q) for q, images in enumerate(classes) for image in images]
        arrays |= {"counts": counts.data, "column_weights": column_weights}
        arrays["training_images"] = np.array(known, np.int64).T.copy()
    if calc.weighting == "training":
        unscaled = replace(calc, weighting="image", arrays=arrays)
        largest = max(match_of(unscaled, image, calc.engine).match.max() for images in classes for image in images)
        arrays["largest_match"] = np.array([largest])
    return arrays


def locate_patches(X: Array, codebook: Atoms, k: int, lam: float, engine: Engine) -> Patches:
    near = nearest_words(X, codebook, k, engine=engine)
    return Patches(near, *local_covariances(X, codebook.rows, near, lam, engine=engine))


def match_of(calc: CALC, grid: WordGrid, engine: Engine) -> Match:
    """Eq. 12 before scaling. With `leave_out`, a training image's own counts are first taken from its class's."""
    counted, words = calc.counted, grid.words.ravel()
    q = counted.class_of_image.get(grid.fingerprint()) if calc.leave_out else None
    if calc.weighting == "one" and q is None:
        return Match(np.ones((len(words), counted.strengths.shape[1]), np.float32), None)
    around = grid.around(calc.neighbours)
    match = context_match(words, around, counted.strengths, calc.n_atoms, engine=engine)
    if q is None:
        return Match(match, None)
    own = slice(counted.starts[q], counted.starts[q + 1])
    pairs, counts = counted.pairs[own], counted.counts[own]
    strengths, match[:, q] = without_image(pairs, counts, words, around, counted.column_weights, calc.scaling)
    return Match(match, (q, pairs, strengths))


def code_patches(calc: CALC, patches: Patches, descriptors: Descriptors, engine: Engine) -> Array:
    """Algorithm 1, (n, k): each descriptor's largest code over the classes, on each of its nearest words."""
    d = locality_adaptor(patches.distances, calc.sigma)
    if calc.control:
        diagonal = calc.penalty.flat_diagonal(d, calc.array("flat_closeness")[0])
        return affine_solve(patches.covariances, diagonal, engine=engine)
    words, pairs = patches.near[:, 0].copy(), _pairs(patches, calc.n_atoms)
    grid = WordGrid(words.reshape(descriptors.grid), neighbour_offsets(descriptors, calc.radius))
    match, left_out = match_of(calc, grid, engine)
    w, own = match_weights(match, calc.weighting, words, calc.counted.largest_match), None
    if left_out is not None:
        q, own_pairs, strengths = left_out
        own = q, closeness_of(look_up(own_pairs, strengths, pairs), calc.sigma_c, calc.closeness)
    return strongest_codes(patches.covariances, d, pairs, calc.counted.closeness, calc.penalty, w, own, engine=engine)


def _pairs(patches: Patches, n_words: int) -> Array:
    """Eq. 11, (n, k): the templates' row for each descriptor's nearest word l and each of its candidate words j."""
    return patches.near[:, :1] * n_words + patches.near
