"""CALC on many splits, or with many settings, without describing the images again.

CALC's templates are counted from labels, so no two splits can share signatures. They can share all that comes
before the templates, which is most of the work: each descriptor's nearest words, and its covariance with them.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from .._parallel import thread_map
from .._progress import track
from .._validation import Array
from ..coding.atoms import as_codes
from ..coding.calc import CALC
from ..coding.calc_steps import Patches, code_patches, learn_templates, locate_patches, sampled_rows, words_fingerprint
from ..coding.templates import WordGrid, neighbour_offsets
from ..parts import Descriptors, as_rows, dense
from ..pipeline.signatures import channel_gram
from ..pooling import pyramid_signature
from ..store.spill import SpilledSignatures, spilled

_IMAGES_IN_A_FILE = 256


def location_key(calc: CALC) -> tuple[object, ...]:
    """Two CALCs with the same key locate an image's patches alike. Only lam = 0 changes the covariances' ridge."""
    return words_fingerprint(calc.codebook.rows).tobytes(), calc.k, calc.lam == 0, calc.engine


def locate_image(calc: CALC, descriptors: Descriptors) -> tuple[Patches, Descriptors]:
    """An image's patches, and its descriptors' layout without their values."""
    X = dense(as_rows(descriptors))
    patches = locate_patches(X, calc.codebook, calc.k, calc.lam, calc.engine)
    return patches, replace(descriptors, values=np.empty((len(X), 0), np.float32))


class LocatedImages:
    """The results of `locate_image` for many images. The covariances, which are large, stay in temporary files."""

    def __init__(self, located: Iterable[tuple[Patches, Descriptors]]) -> None:
        self.patches: list[Patches] = []
        self.layouts: list[Descriptors] = []
        remaining = iter(located)
        while batch := list(islice(remaining, _IMAGES_IN_A_FILE)):
            stored = np.asarray(spilled(np.concatenate([patches.covariances for patches, _ in batch])))
            ends = np.cumsum([len(patches.near) for patches, _ in batch])
            for (patches, layout), covariances in zip(batch, np.split(stored, ends[:-1]), strict=True):
                self.patches.append(patches._replace(covariances=covariances))
                self.layouts.append(layout)

    def recounted(self, calc: CALC, targets: Array, train: Array) -> CALC:
        """`calc` with the arrays that `CALC.count_templates` would give for these training images."""
        classes: dict[int, list[WordGrid]] = {}
        samples = []
        for row, q in np.argwhere(targets[train] == 1):
            patches, layout = self.patches[train[row]], self.layouts[train[row]]
            grid = WordGrid(patches.near[:, 0].reshape(layout.grid), neighbour_offsets(layout, calc.radius))
            classes.setdefault(q, []).append(grid)
            if calc.control:
                samples.append(patches.take(sampled_rows(grid)))
        return calc.with_arrays(learn_templates(calc, calc.codebook.rows, list(classes.values()), samples))

    def signature(self, calc: CALC, image: int) -> Array:
        """What `calc.encode` gives for this image."""
        patches, layout = self.patches[image], self.layouts[image]
        codes = as_codes(code_patches(calc, patches, layout, calc.engine), patches.near, calc.n_atoms)
        return pyramid_signature(codes, layout, calc.levels, "positive", calc.power, engine=calc.engine)

    def gram(self, calc: CALC, images: Array, n_jobs: int | None) -> Array:
        """The Gram matrix of these images' signatures."""
        calc.check(None)  # lays the templates out once, before the threads need them
        with SpilledSignatures(len(images)) as signatures:
            coded = thread_map(lambda image: self.signature(calc, image), images, n_jobs)
            for row, signature in enumerate(track(coded, "Coding images", len(images))):
                signatures.write(row, [signature])
            return channel_gram(signatures, 0, n_jobs)
