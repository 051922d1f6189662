"""CALC as an encoder: it learns the words and the templates, then turns an image's descriptors into a signature.

It checks the parameters and the stored arrays, and calls the steps in the other files. Read algorithm1.py first.
"""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, Self, get_args

import numpy as np
from scipy import sparse

from ..._validation import Array, Engine, check_at_most, check_choice, check_flag, check_number, compiled
from ...parts import Arrays, Descriptors, Encoder, Labelled, Learner, Rows, as_rows, dense
from ...pooling import Levels, count_cells, level_shapes, pooled_evidence, pyramid_signature
from ..atoms import Atoms, as_codes
from ..codebook import kmeans, nearest_words
from ..llc import locality_adaptor, relative_ridge
from .algorithm1 import calc_numpy, match_numpy
from .algorithm2 import draw_rows, refine_codebook, refine_unlabelled
from .controls import flat_closeness, sampled_rows, shuffle_classes
from .solve import LocatedDescriptors, flat_codes, locate_patches, strongest_codes
from .templates import MAX_WORDS, WordGrid, checked_templates, context_match, learn_templates, pair_rows
from .variants import (
    Closeness,
    Neighbours,
    OwnTemplate,
    Penalty,
    Scaling,
    Weighting,
    closeness_of,
    match_weights,
    without_image,
)


@dataclass(frozen=True, kw_only=True)
class CALC(Encoder, Learner):
    """Context-aware and locality-constrained coding (Xiao et al. 2014, Eq. 7-18, reconstructed from the prose).

    For each class q, CALC learns a template R[q, a, b]: how strongly word b occurs around word a in that class's
    images. A descriptor x, whose nearest word is l, is then coded on its k nearest words B, once for each class::

        minimise |w x - c B|^2 + lam (alpha |d * c|^2 + beta |c / g|^2)   subject to sum(c) = w     (Eq. 9)

    Here d is each word's distance from x, g = exp(R[q, l, word] / sigma_c) is its closeness in context, and w says
    how well the words around x match the template. The signature holds each word's largest code, over the classes
    and over the descriptors in each cell of a spatial pyramid.

    The prose can be read in several ways, and the parameters from `weighting` to `leave_out` choose among these
    variants. The `calc` preset has the variant and the values that validation chose.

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
        variants = {"weighting": Weighting, "neighbours": Neighbours, "scaling": Scaling, "closeness": Closeness}
        for name, choices in variants.items():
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
    def templates(self) -> sparse.csr_array:
        """Row a * n_atoms + b holds R[q, a, b] for each class q, in the order that the classes first came."""
        if self.control:
            raise ValueError("CALC's control keeps no templates: they are flat")
        if not np.array_equal(self.array("counted_with"), _fingerprint(self.codebook.rows)):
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

    # Learning

    def learn(self, samples: Rows, labelled: Labelled | None, rng: np.random.Generator) -> Arrays:
        assert labelled is not None
        if self.refine and self.refine != "unlabelled" and iter(labelled) is labelled:
            raise ValueError("Algorithm 2 reads the labelled images again, so they cannot be a generator")
        words = kmeans(dense(samples), self.n_atoms, rng)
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
        codebook = Atoms(words)
        classes: dict[Hashable, list[WordGrid]] = defaultdict(list)
        samples = []
        for descriptors, label in labelled:
            image = self._word_grid(descriptors, codebook, self.engine)
            classes[label].append(image)
            if self.control:
                samples.append(self._located_rows(descriptors, sampled_rows(image), codebook))
        if not classes:
            raise ValueError("CALC learns from labels, and there are no labelled images")
        if not self.control:
            return self.count_grids(words, list(classes.values()))
        method = replace(self, control=False, leave_out=False, weighting="one")
        method = method.with_arrays(method.count_grids(words, list(classes.values())))
        near, distances = map(np.concatenate, zip(*samples, strict=True))
        g = flat_closeness(near, distances, method.counted, self.penalty, self.sigma)
        return {"codebook": words, "flat_closeness": np.array([g])}

    def count_grids(self, words: Array, classes: Sequence[Sequence[WordGrid]]) -> Arrays:
        """`count_templates`, once each class's images have been labelled with their nearest words."""
        if self.shuffled:
            classes = shuffle_classes(classes)
        templates, counts, column_weights = learn_templates(
            classes,
            self.n_atoms,
            temperature=self.temperature,
            scaling=self.scaling,
            stretch=self.stretch,
            engine=self.engine,
        )
        arrays = {
            "codebook": words,
            "counted_with": _fingerprint(words),
            "strengths": templates.data,
            "pairs": templates.indices,
            "class_starts": templates.indptr,
        }
        if self.leave_out:
            known = [(image.fingerprint(), q) for q, images in enumerate(classes) for image in images]
            arrays |= {"counts": counts, "column_weights": column_weights}
            arrays["training_images"] = np.array(known, np.int64).T.copy()
        if self.weighting == "training":
            fitted = self.with_arrays(arrays)
            largest = max(fitted._match(image, self.engine).max() for images in classes for image in images)
            arrays["largest_match"] = np.array([largest])
        return arrays

    def refined_words(self, labelled: Labelled, rng: np.random.Generator) -> Array:
        """The words after Algorithm 2, run on about n_samples descriptors with their own class's w and template."""

        def images() -> Iterator[tuple[Array, ...]]:
            classes: dict[Hashable, int] = {}
            for descriptors, label in labelled:
                q = classes.setdefault(label, len(classes))
                X = dense(as_rows(descriptors))
                nearest = nearest_words(X, self.codebook, 1, engine=self.engine)[:, 0]
                yield X, self.weights(descriptors, nearest)[:, q], nearest, np.full(len(X), q)

        X, w, nearest, own_class = draw_rows(images(), self.n_samples, rng)

        def penalty(d: Array, near: Array) -> Array:
            strength = self.templates[(nearest[:, None] * self.n_atoms + near).ravel(), own_class.repeat(self.k)]
            g = closeness_of(dense(strength).reshape(near.shape), self.sigma_c, self.closeness)
            return self.penalty.diagonal(d, g)

        words = self.codebook.rows
        return refine_codebook(
            X, w, words, penalty, k=self.k, lam=self.lam, alpha=self.alpha, sigma=self.sigma, engine=self.engine
        ).atoms

    # Sharing work among the splits of an evaluation

    @property
    def relearns(self) -> bool:
        """Whether the codes depend on the templates. The control's do, since it takes its mean penalty from them."""
        return self.beta > 0 or self.weighting != "one"

    def relearn(self, labelled: Labelled) -> Self:
        return self.with_arrays(self.count_templates(self.codebook.rows, labelled))

    def prepare(self, descriptors: Descriptors) -> Descriptors:
        """Each descriptor's nearest words and its covariance with them. The plain version finds these as it codes."""
        return self._located(descriptors) if compiled(self.engine) else descriptors

    @property
    def preparation_key(self) -> Hashable:
        """Only lam = 0 changes the covariances, by the ridge that it then needs."""
        return _fingerprint(self.codebook.rows).tobytes(), self.k, self.lam == 0, self.engine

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

    def encode(self, descriptors: Descriptors) -> Array:
        codes = self.transform(descriptors)
        return pyramid_signature(codes, descriptors, self.levels, "positive", self.power, engine=self.engine)

    def evidence(self, descriptors: Descriptors, weights: Array) -> Array:
        codes = self.transform(descriptors)
        terms = weights * self.encode(descriptors)
        return pooled_evidence(codes, descriptors, self.levels, "positive", terms, engine=self.engine)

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


def _fingerprint(words: Array) -> Array:
    return np.frombuffer(hashlib.sha256(np.ascontiguousarray(words, "<f4").data).digest(), np.uint8)
