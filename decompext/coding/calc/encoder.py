"""CALC as an encoder: it learns the words and the templates, then turns an image's descriptors into a signature.

calc_plain.py has the same algorithm as the paper tells it, and is the file to read first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np
from scipy import sparse

from ..._validation import Array, Engine, check_at_most, check_choice, check_flag, check_number
from ...parts import Arrays, Descriptors, Encoder, Labelled, Learner, Rows, as_rows, dense
from ...pooling import Levels, count_cells, level_shapes, pooled_evidence, pyramid_signature
from ..atoms import Atoms, as_codes
from ..codebook import kmeans, nearest_words
from .algorithm2 import refine_codebook, refine_unlabelled
from .solve import Penalty
from .steps import (
    CountedTemplates,
    LocatedDescriptors,
    code_patches,
    learn_templates,
    locate_patches,
    match_of,
    sampled_rows,
    words_fingerprint,
)
from .templates import MAX_WORDS, WordGrid, neighbour_offsets
from .variants import Closeness, Neighbours, Scaling, Weighting, closeness_of, match_weights


@dataclass(frozen=True, kw_only=True)
class CALC(Encoder, Learner):
    """Context-aware and locality-constrained coding (Xiao et al. 2014, Eq. 7-18, reconstructed from the prose).

    For each class q, CALC learns a template R[q, a, b]: how strongly word b occurs around word a in that class's
    images. A descriptor x, whose nearest word is l, is then coded on its k nearest words B, once for each class::

        minimise |w x - c B|^2 + lam (alpha |d * c|^2 + beta |c / g|^2)   subject to sum(c) = w     (Eq. 9)

    Here d is each word's distance from x, g = exp(R[q, l, word] / sigma_c) is its closeness in context, and w says
    how well the words around x match the template. The signature holds each word's largest code, over the classes
    and over the descriptors in each cell of a spatial pyramid.

    The prose can be read in several ways, which the parameters from `weighting` to `leave_out` choose between.
    The `calc` preset has the reading and the values that validation chose; docs/context.md compares them.

    Parameters
    ----------
    n_atoms : int
        M, the number of words, at most 16,384.
    n_samples : int
        The most descriptors that the words are learned from.
    k : int
        The number of nearest words that a descriptor is coded on.
    radius : float
        r, the radius of a descriptor's context in pixels (Eq. 7).
    lam, alpha, beta : float
        The weight of the whole penalty, of locality in feature space, and of locality in context (Eq. 9).
    sigma, sigma_c : float
        How slowly d grows with distance (Eq. 4), and g with the template's strength (Eq. 10).
    temperature : float or None
        t in the weight exp(-entropy / t) of each template column (Eq. 13-15). None leaves the columns unweighted.
    weighting : {"descriptor", "image", "class", "word", "training", "one"}
        What the maximum that scales w runs over (Eq. 12). "one" sets w = 1, so that no neighbour is looked at.
    neighbours : {"all", "other-patches", "other-words"}
        Whether a descriptor's context includes itself, leaves itself out, or leaves out all that share its word.
    scaling : {"row-max", "row-sum", "matrix-max"}
        What the counts of Eq. 8 are divided by.
    stretch : bool
        Whether the columns' weights are rescaled to span [0, 1]. It needs a `temperature` to have any effect.
    closeness : {"exponential", "linear", "relative"}
        g is exp(R / sigma_c), or 1 + R / sigma_c, or the first divided by its largest value among the k words.
    mixed : bool
        Whether the penalty is ``lam |(alpha d + beta / g) * c|^2``, with the distances added before squaring.
    leave_out : bool
        Whether a training image is coded against templates that leave out its own counts, as a new image is.
    control : bool
        Switch context off and change nothing else: the same words, w = 1, and flat templates whose one value of g
        gives the same mean penalty on the training images.
    shuffled : bool
        A second control: deal the training images to the classes at random before counting, so that the templates
        hold context, but none that belongs to a class.
    refine : bool or "unlabelled"
        Whether Algorithm 2 refines the k-means words, on samples with their own class's template or with none.
    levels : tuple
        The pyramid's levels; n means n x n cells.
    power : float
        The signature's entries are raised to this power before it is scaled to unit length.

    Examples
    --------
    >>> import decompext as dx
    >>> from skimage import data
    >>> sift = dx.SIFT(step=8, floor=2.0)
    >>> brick, grass = (sift.describe(photo[:96, :96] / 255) for photo in (data.brick(), data.grass()))
    >>> calc = dx.CALC(n_atoms=16, k=4, weighting="image").fit(brick, [(brick, "brick"), (grass, "grass")])
    >>> calc.transform(grass).shape  # a code for each of the 11 x 11 descriptors
    (121, 16)
    >>> calc.encode(grass).shape  # 16 words in each of 1 + 4 + 16 cells
    (336,)
    """

    supervised = True

    k: int = 10
    radius: float = 17.0
    lam: float = 0.3
    alpha: float = 0.5
    beta: float = 0.5
    sigma: float = 1.0
    sigma_c: float = 1.0
    temperature: float | None = None
    weighting: Weighting = "descriptor"
    neighbours: Neighbours = "all"
    scaling: Scaling = "row-max"
    stretch: bool = False
    closeness: Closeness = "exponential"
    mixed: bool = False
    leave_out: bool = False
    control: bool = False
    shuffled: bool = False
    refine: bool | Literal["unlabelled"] = False
    levels: Levels = (1, 2, 4)
    power: float = 1.0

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
        readings = {"weighting": Weighting, "neighbours": Neighbours, "scaling": Scaling, "closeness": Closeness}
        for name, choices in readings.items():
            check_choice(getattr(self, name), name, get_args(choices))
        for name in ("stretch", "mixed", "leave_out", "control", "shuffled"):
            check_flag(getattr(self, name), name)
        if not isinstance(self.refine, bool | np.bool_) and self.refine != "unlabelled":
            raise ValueError(f"refine must be true or false, or 'unlabelled'; not {self.refine!r}")
        level_shapes(self.levels)

    @property
    def length(self) -> int:
        return count_cells(self.levels) * self.n_atoms

    @cached_property
    def codebook(self) -> Atoms:
        """The learned words."""
        return Atoms(self.expect("codebook", self.n_atoms, None))

    @cached_property
    def counted(self) -> CountedTemplates:
        """The learned templates, checked and laid out for coding."""
        return CountedTemplates(self)

    @property
    def templates(self) -> sparse.csr_array:
        """Row a * n_atoms + b holds R[q, a, b] for each class q, in the order that the classes first came."""
        return self.counted.strengths

    @property
    def penalty(self) -> Penalty:
        """The settings of Eq. 17's diagonal."""
        return Penalty(self.lam, self.alpha, self.beta, self.mixed, self.closeness == "relative")

    def check(self, n_features: int | None) -> None:
        self.expect("codebook", self.n_atoms, n_features)
        if not self.control:
            _ = self.counted
        elif not self.expect("flat_closeness", 1)[0] > 0:
            raise ValueError("CALC's flat_closeness is damaged: it must be above 0")

    def learn(self, samples: Rows, labelled: Labelled | None, rng: np.random.Generator) -> Arrays:
        assert labelled is not None
        if self.refine and self.refine != "unlabelled" and iter(labelled) is labelled:
            raise ValueError("Algorithm 2 reads the labelled images again, so they cannot be a generator")
        words = kmeans(dense(samples), self.n_atoms, rng, engine=self.engine)
        if self.refine == "unlabelled":
            words = refine_unlabelled(
                dense(samples), words, k=self.k, lam=self.lam, alpha=self.alpha, beta=self.beta, engine=self.engine
            ).atoms
        elif self.refine:
            in_context = replace(self, control=False)  # the control has the same words as the method
            words = in_context.with_arrays(in_context.count_templates(words, labelled)).refined_words(labelled, rng)
        return self.count_templates(words, labelled)

    def count_templates(self, words: Array, labelled: Labelled) -> Arrays:
        """The arrays that `learn` returns, for a given codebook `words`, (n_atoms, length)."""
        codebook, samples = Atoms(words), []
        classes: dict[Hashable, list[WordGrid]] = defaultdict(list)
        for descriptors, label in labelled:
            if isinstance(descriptors, LocatedDescriptors):
                nearest = descriptors.near[:, 0]
            else:
                nearest = nearest_words(X := dense(as_rows(descriptors)), codebook, 1, engine=self.engine)
            grid = WordGrid(nearest.reshape(descriptors.grid), neighbour_offsets(descriptors, self.radius))
            classes[label].append(grid)
            if self.control and isinstance(descriptors, LocatedDescriptors):
                samples.append(descriptors.patches.take(sampled_rows(grid)))
            elif self.control:
                samples.append(locate_patches(X[sampled_rows(grid)], codebook, self.k, self.lam, self.engine))
        if not classes:
            raise ValueError("CALC learns from labels, and there are no labelled images")
        return learn_templates(self, words, list(classes.values()), samples)

    @property
    def relearns(self) -> bool:
        """Whether the codes depend on the templates. The control's do, since it takes its mean penalty from them."""
        return self.beta > 0 or self.weighting != "one"

    def relearn(self, labelled: Labelled) -> Self:
        return self.with_arrays(self.count_templates(self.codebook.rows, labelled))

    def prepare(self, descriptors: Descriptors, *, engine: Engine | None = None) -> LocatedDescriptors:
        """Each descriptor's nearest words and its covariance with them, which is most of the work of coding it."""
        if isinstance(descriptors, LocatedDescriptors):
            return descriptors
        X = dense(as_rows(descriptors))
        self.expect("codebook", self.n_atoms, X.shape[1])
        near, covariances, distances = locate_patches(X, self.codebook, self.k, self.lam, engine or self.engine)
        layout = descriptors.centers, descriptors.grid, descriptors.image_shape
        return LocatedDescriptors(covariances.reshape(len(X), -1), *layout, near, distances)

    @property
    def preparation_key(self) -> Hashable:
        """Only lam = 0 changes the covariances, by the ridge that it then needs."""
        return words_fingerprint(self.codebook.rows).tobytes(), self.k, self.lam == 0

    @staticmethod
    def learned_arrays(words: Array, templates: sparse.csc_array) -> Arrays:
        """A codebook and the templates that were counted with it, as the arrays that a model stores."""
        return {
            "codebook": words,
            "counted_with": words_fingerprint(words),
            "strengths": templates.data,
            "pairs": templates.indices,
            "class_starts": templates.indptr,
        }

    def refined_words(self, labelled: Labelled, rng: np.random.Generator) -> Array:
        """The words after Algorithm 2, run on about n_samples descriptors with their own class's w and template."""
        # The number of descriptors is not known in advance. Each draws a random ticket, and the lowest are kept.
        classes: dict[Hashable, int] = {}
        kept: list[tuple[Array, ...]] = []
        seen = 0
        for descriptors, label in labelled:
            q, X = classes.setdefault(label, len(classes)), dense(as_rows(descriptors))
            nearest = nearest_words(X, self.codebook, 1, engine=self.engine)[:, 0]
            seen += len(X)
            tickets = rng.random(len(X))
            columns = (tickets, X, self.weights(descriptors, nearest)[:, q], nearest, np.full(len(X), q))
            kept.append(tuple(column[tickets < self.n_samples / seen] for column in columns))
        tickets, X, w, nearest, own_class = (np.concatenate(column) for column in zip(*kept, strict=True))
        X, w, nearest, own_class = (column[tickets < self.n_samples / seen] for column in (X, w, nearest, own_class))

        def g(near: Array) -> Array:
            strength = self.templates[(nearest[:, None] * self.n_atoms + near).ravel(), own_class.repeat(self.k)]
            return closeness_of(dense(strength).reshape(near.shape), self.sigma_c, self.closeness)

        return refine_codebook(
            X,
            w,
            self.codebook.rows,
            g,
            k=self.k,
            lam=self.lam,
            alpha=self.alpha,
            sigma=self.sigma,
            diagonal=self.penalty.diagonal,
            engine=self.engine,
        ).atoms

    def weights(self, descriptors: Descriptors, nearest: Array, *, engine: Engine | None = None) -> Array:
        """Eq. 12's w, (n, classes), given each descriptor's nearest word. The control has one column of ones."""
        if self.control:
            return np.ones((len(nearest), 1), np.float32)
        grid = WordGrid(nearest.reshape(descriptors.grid), neighbour_offsets(descriptors, self.radius))
        match = match_of(self, grid, engine or self.engine).match
        return match_weights(match, self.weighting, nearest, self.counted.largest_match)

    def transform(self, descriptors: Descriptors, *, engine: Engine | None = None) -> sparse.csr_array:
        """The codes, (n, n_atoms): for each descriptor and word, the largest code over the classes."""
        if not isinstance(descriptors, Descriptors):
            raise ValueError("CALC needs an image's Descriptors, with their grid, not plain rows")
        patches, engine = self.prepare(descriptors, engine=engine).patches, engine or self.engine
        self.check(None)
        return as_codes(code_patches(self, patches, descriptors, engine), patches.near, self.n_atoms)

    def encode(self, descriptors: Descriptors) -> Array:
        codes = self.transform(descriptors)
        return pyramid_signature(codes, descriptors, self.levels, "positive", self.power, engine=self.engine)

    def evidence(self, descriptors: Descriptors, weights: Array) -> Array:
        codes, terms = self.transform(descriptors), weights * self.encode(descriptors)
        return pooled_evidence(codes, descriptors, self.levels, "positive", terms, engine=self.engine)
