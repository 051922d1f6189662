"""The half of CALC that codes: its parameters, the arrays that it has learned, and the codes that follow from them.

It checks the parameters and the arrays, and calls the steps in the other files. Read algorithm1.py first.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, get_args

import numpy as np

from ..._deferred import sparse
from ..._validation import Array, Engine, check_at_most, check_choice, check_flag, check_number, compiled
from ...parts import Descriptors, Learner, as_rows, dense
from ...pooling import Levels, level_shapes
from ..atoms import Atoms, as_codes
from ..codebook import nearest_words
from ..llc import locality_adaptor, relative_ridge
from .algorithm1 import calc_numpy, match_numpy
from .solve import LocatedDescriptors, flat_codes, locate_patches, strongest_codes
from .templates import MAX_WORDS, WordGrid, checked_templates, context_match, pair_rows
from .variants import (
    Closeness,
    Entropy,
    Neighbours,
    OwnTemplate,
    Penalty,
    Scaling,
    Weighting,
    Words,
    closeness_of,
    match_weights,
    without_image,
)


@dataclass(frozen=True, kw_only=True)
class ContextCoder(Learner):
    """The base of `CALC`, in encoder.py, which describes these parameters. docs/context.md explains the defaults."""

    k: int = 10
    radius: float = 17.0
    lam: float = 1.9
    alpha: float = 0.9
    beta: float = 0.1
    sigma: float = 0.13
    sigma_c: float = 0.043
    temperature: float | None = 1.0
    weighting: Weighting = "class"
    neighbours: Neighbours = "all"
    scaling: Scaling = "row-max"
    entropy: Entropy = "unnormalised"
    stretch: bool = False
    closeness: Closeness = "exponential"
    mixed: bool = False
    leave_out: bool = False
    control: bool = False
    shuffled: bool = False
    words: Words = "sparse"
    refine: bool | Literal["unlabelled"] = False
    levels: Levels = (1, 2, 4)
    power: float = 0.5

    # A stored model lacks any parameter that is newer than it is. These values give what CALC did without them.
    _before_they_existed: ClassVar[Mapping[str, Any]] = {"entropy": "normalised", "words": "k-means"}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_at_most(self.n_atoms, "n_atoms", MAX_WORDS, "words that CALC allows")
        check_at_most(self.k, "k", self.n_atoms, "words")
        for name in ("radius", "lam", "alpha", "beta"):
            check_number(getattr(self, name), name, allow_zero=True)
        for name in ("sigma", "sigma_c", "power"):
            check_number(getattr(self, name), name)
        if self.temperature is not None:
            check_number(self.temperature, "temperature")
        variants = {"weighting": Weighting, "neighbours": Neighbours, "scaling": Scaling, "closeness": Closeness}
        variants |= {"entropy": Entropy, "words": Words}
        for name, choices in variants.items():
            check_choice(getattr(self, name), name, get_args(choices))
        for name in ("stretch", "mixed", "leave_out", "control", "shuffled"):
            check_flag(getattr(self, name), name)
        if not isinstance(self.refine, bool | np.bool_) and self.refine != "unlabelled":
            raise ValueError(f"refine must be true or false, or 'unlabelled'; not {self.refine!r}")
        level_shapes(self.levels)

    @cached_property
    def codebook(self) -> Atoms:
        """The learned words."""
        return Atoms(self.expect("codebook", self.n_atoms, None))

    @cached_property
    def templates(self) -> sparse.csr_array:
        """Row a * n_atoms + b holds R[q, a, b] for each class q, in the order that the classes first came."""
        if self.control:
            raise ValueError("CALC's control keeps no templates: they are flat")
        if not np.array_equal(self.array("counted_with"), words_fingerprint(self.codebook.rows)):
            raise ValueError("CALC's templates were counted with another codebook: fit them again")
        strengths = self.expect("strengths", None)
        pairs = self.expect("pairs", len(strengths), kind="i")
        return checked_templates(strengths, pairs, self.expect("class_starts", None, kind="i"), self.n_atoms)

    @cached_property
    def counted(self) -> sparse.csr_array:
        """The counted templates as coding reads them, with Eq. 10's g in place of each strength."""
        g = closeness_of(self.templates.data, self.sigma_c, self.closeness)
        return sparse.csr_array((g, self.templates.indices, self.templates.indptr), shape=self.templates.shape)

    @property
    def penalty(self) -> Penalty:
        """The settings of Eq. 17's diagonal."""
        return Penalty(self.lam, self.alpha, self.beta, self.mixed, self.closeness == "relative")

    def check(self, n_features: int | None) -> None:
        self.expect("codebook", self.n_atoms, n_features)
        if not self.control:
            _ = self.counted, self._largest_match, self._class_of_image  # each checks the arrays that it reads
        elif not self.expect("flat_closeness", 1)[0] > 0:
            raise ValueError("CALC's flat_closeness is damaged: it must be above 0")

    # Coding

    def weights(self, descriptors: Descriptors, nearest: Array, *, engine: Engine | None = None) -> Array:
        """Eq. 12's w, (n, classes), given each descriptor's nearest word. The control has one column of ones."""
        if self.control:
            return np.ones((len(nearest), 1), np.float32)
        match = self._match(WordGrid(descriptors, nearest, self.radius, self.neighbours), engine or self.engine)
        return match_weights(match, self.weighting, nearest, self._largest_match)

    def transform(self, descriptors: Descriptors, *, engine: Engine | None = None) -> sparse.csr_array:
        """The codes, (n, n_atoms): for each descriptor and word, the largest code over the classes."""
        if not isinstance(descriptors, Descriptors):
            raise ValueError("CALC needs an image's Descriptors, with their grid, not plain rows")
        if not compiled(engine or self.engine):
            return sparse.csr_array(self._plain_codes(descriptors), dtype=self.codebook.rows.dtype)
        located = self._located(descriptors)
        return as_codes(self._compiled_codes(located), located.near, self.n_atoms)

    def _plain_codes(self, descriptors: Descriptors) -> Array:
        """Algorithm 1 itself, (n, n_atoms), with this encoder's variants in place of its default steps."""
        if isinstance(descriptors, LocatedDescriptors):
            raise ValueError('engine="numpy" needs the descriptors themselves, not what the compiled engine prepared')
        X, B = dense(as_rows(descriptors)), self.codebook.rows
        self.check(X.shape[1])
        settings = {name: getattr(self, name) for name in ("k", "lam", "alpha", "beta", "sigma", "sigma_c")}
        settings["ridge"] = relative_ridge(self.lam, B.dtype)
        settings["penalty"] = lambda d, g, *_: self.penalty.diagonal(d, g)
        if self.control:
            N, R = np.eye(len(X), dtype=bool), np.ones((1, len(B), len(B)))  # one flat template, so that w = 1
            return calc_numpy(X, N, B, R, closeness=lambda *_: self.array("flat_closeness")[0], **settings)
        image = self._word_grid(descriptors, self.codebook, "numpy")
        N, R = image.context(), self._dense_templates(image)
        scale = partial(match_weights, weighting=self.weighting, labels=image.labels, largest=self._largest_match)
        return calc_numpy(
            X, N, B, R, scale=scale, closeness=partial(closeness_of, closeness=self.closeness), **settings
        )

    def _compiled_codes(self, located: LocatedDescriptors) -> Array:
        """The same codes, (n, k), on each descriptor's nearest words."""
        self.check(None)
        d = locality_adaptor(located.distances, self.sigma)
        if self.control:
            return flat_codes(located.covariances, d, self.array("flat_closeness")[0], self.penalty)
        image = self._word_grid(located, self.codebook, "numba")
        own = self._own_template(image)
        w = match_weights(self._compiled_match(image, own), self.weighting, image.labels, self._largest_match)
        pairs = pair_rows(located.near, self.templates)
        own_g = None if own is None else (own.q, closeness_of(own.look_up(pairs), self.sigma_c, self.closeness))
        return strongest_codes(located.covariances, d, pairs, self.counted, self.penalty, w, own_g)

    def _located(self, descriptors: Descriptors) -> LocatedDescriptors:
        if isinstance(descriptors, LocatedDescriptors):
            return descriptors
        X = dense(as_rows(descriptors))
        self.expect("codebook", self.n_atoms, X.shape[1])
        near, covariances, distances = locate_patches(X, self.codebook, self.k, self.lam, "numba")
        layout = descriptors.centers, descriptors.grid, descriptors.image_shape
        return LocatedDescriptors(covariances.reshape(len(X), -1), *layout, near, distances)

    def _located_rows(self, descriptors: Descriptors, rows: Array, codebook: Atoms) -> tuple[Array, Array]:
        """These descriptors' nearest words, and their distances from them."""
        if isinstance(descriptors, LocatedDescriptors):
            return descriptors.near[rows], descriptors.distances[rows]
        near, _, distances = locate_patches(dense(as_rows(descriptors))[rows], codebook, self.k, self.lam, self.engine)
        return near, distances

    def _word_grid(self, descriptors: Descriptors, codebook: Atoms, engine: Engine) -> WordGrid:
        if isinstance(descriptors, LocatedDescriptors):
            nearest = descriptors.near[:, 0]
        else:
            nearest = nearest_words(dense(as_rows(descriptors)), codebook, 1, engine=engine)
        return WordGrid(descriptors, nearest, self.radius, self.neighbours)

    def _match(self, image: WordGrid, engine: Engine) -> Array:
        """Eq. 12 before scaling, (n, classes)."""
        if compiled(engine):
            return self._compiled_match(image, self._own_template(image))
        return match_numpy(self._dense_templates(image), image.labels, image.context())

    def _compiled_match(self, image: WordGrid, own: OwnTemplate | None) -> Array:
        if self.weighting == "one":  # no neighbour need be looked at
            return np.ones((len(image.labels), self.templates.shape[1]), np.float32)
        match = context_match(image, self.templates)
        if own is not None:
            match[:, own.q] = own.match
        return match

    def _dense_templates(self, image: WordGrid) -> Array:
        """The plain version's R, (classes, n_atoms, n_atoms), as this image is to see it."""
        R = self.templates.T.toarray()
        if (own := self._own_template(image)) is not None:
            R[own.q, own.pairs] = own.strengths
        return R.reshape(-1, self.n_atoms, self.n_atoms)

    # What two of the variants store: weighting="training", and leave_out

    @cached_property
    def _largest_match(self) -> float:
        return float(self.expect("largest_match", 1)[0]) if self.weighting == "training" else 1.0

    @cached_property
    def _class_of_image(self) -> dict[int, int]:
        """The class of each image that is to be left out, by its fingerprint."""
        if not self.leave_out:
            return {}
        self.expect("counts", len(self.array("pairs")))
        self.expect("column_weights", self.n_atoms)
        fingerprints, classes = self.expect("training_images", 2, None, kind="i")
        if not ((classes >= 0) & (classes < self.templates.shape[1])).all():
            raise ValueError("CALC's templates are damaged: a training image has no class")
        return dict(zip(fingerprints.tolist(), classes.tolist(), strict=True))

    def _own_template(self, image: WordGrid) -> OwnTemplate | None:
        q = self._class_of_image.get(image.fingerprint()) if self.leave_out else None
        if q is None:
            return None
        own = slice(*self.array("class_starts")[q : q + 2])
        pairs, counts = self.array("pairs")[own], self.array("counts")[own]
        return without_image(q, pairs, counts, image.labels, image.around(), self.array("column_weights"), self.scaling)


def words_fingerprint(words: Array) -> Array:
    """Templates are stored with this, since they mean nothing with other words."""
    return np.frombuffer(hashlib.sha256(np.ascontiguousarray(words, "<f4").data).digest(), np.uint8)
