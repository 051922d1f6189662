"""CALC as an encoder (Algorithm 1, reconstructed): code against every class's template, then max-pool."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._validation import Array, Engine, check_at_most, check_choice, check_flag, check_number
from ..parts import Arrays, Descriptors, Encoder, Labelled, Learner, Rows, as_rows, dense
from ..pooling import Levels, count_cells, level_shapes, pooled_evidence, pyramid_signature
from .atoms import Atoms, as_codes
from .codebook import kmeans, nearest_words
from .context import WEIGHTINGS, Weighting, context_penalty, match_weights, strongest_codes
from .llc import local_covariances, locality_adaptor
from .refinement import refine_codebook
from .templates import (
    MAX_WORDS,
    as_templates,
    build_templates,
    context_match,
    neighbour_offsets,
    neighbour_words,
)


def _fingerprint(words: Array) -> Array:
    return np.frombuffer(hashlib.sha256(np.ascontiguousarray(words, "<f4").data).digest(), np.uint8)


@dataclass(frozen=True, kw_only=True)
class CALC(Encoder, Learner):
    """Context-aware and locality-constrained coding.

    beta=0 with weighting="one" is penalised LLC, and alpha=0 keeps locality in context alone (Sec. 5).
    temperature=None leaves out the entropy reweighting; refine=True learns the words by Algorithm 2.
    The defaults let context act in full; the `calc` preset has the values that validation chose.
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
    refine: bool = False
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
        check_choice(self.weighting, "weighting", WEIGHTINGS)
        check_flag(self.refine, "refine")
        level_shapes(self.levels)

    @property
    def length(self) -> int:
        return count_cells(self.levels) * self.n_atoms

    @cached_property
    def codebook(self) -> Atoms:
        return Atoms(self.expect("codebook", self.n_atoms, None))

    @cached_property
    def templates(self) -> sparse.csr_array:
        """Row a * n_atoms + b holds R^q[a, b] for each class q, in the order that the classes first came."""
        if not np.array_equal(self.array("counted_with"), _fingerprint(self.codebook.rows)):
            raise ValueError("CALC's templates were counted with another codebook: fit them again")
        values = self.expect("strengths", None)
        pairs, starts = (
            self.expect("pairs", len(values), kind="i"),
            self.expect("class_starts", None, kind="i"),
        )
        sound = len(starts) > 1 and starts[0] == 0 and starts[-1] == len(pairs) and (np.diff(starts) > 0).all()
        if not (sound and pairs.min() >= 0 and pairs.max() < self.n_atoms**2 and values.min() >= 0):
            raise ValueError("CALC's templates are damaged: their pairs and class_starts do not agree")
        return as_templates(values, pairs, starts, self.n_atoms).tocsr()

    @cached_property
    def _penalties(self) -> Array:
        return context_penalty(self.templates.data, self.sigma_c)

    def check(self, n_features: int | None) -> None:
        self.expect("codebook", self.n_atoms, n_features)
        _ = self.templates

    def learn(self, samples: Rows, labelled: Labelled | None, rng: np.random.Generator) -> Arrays:
        assert labelled is not None
        if self.refine and iter(labelled) is labelled:
            raise ValueError("Algorithm 2 reads the labelled images again, so they cannot be a generator")
        arrays = self.count_templates(kmeans(dense(samples), self.n_atoms, rng), labelled)
        if self.refine:
            arrays = self.count_templates(self.with_arrays(arrays).refined_words(labelled, rng), labelled)
        return arrays

    def count_templates(self, words: Array, labelled: Labelled) -> Arrays:
        """The learned arrays, for a given codebook."""
        codebook = Atoms(words)
        classes: dict[Hashable, list[tuple[Array, Array]]] = defaultdict(list)
        for descriptors, label in labelled:
            nearest = nearest_words(as_rows(descriptors), codebook, 1).reshape(descriptors.grid)
            classes[label].append((nearest, neighbour_offsets(descriptors, self.radius)))
        if not classes:
            raise ValueError("CALC learns from labels, and there are no labelled images")
        templates = build_templates(list(classes.values()), self.n_atoms, temperature=self.temperature)
        return self.learned_arrays(words, templates)

    @staticmethod
    def learned_arrays(words: Array, templates: sparse.csc_array) -> Arrays:
        return {
            "codebook": words,
            "counted_with": _fingerprint(words),
            "strengths": templates.data,
            "pairs": templates.indices,
            "class_starts": templates.indptr,
        }

    def refined_words(self, labelled: Labelled, rng: np.random.Generator) -> Array:
        """Algorithm 2 on about n_samples descriptors, each with its own class's w and template."""
        # Their number is not known in advance, so keep those with the lowest random tickets.
        classes: dict[Hashable, int] = {}
        kept: list[tuple[Array, ...]] = []
        seen = 0
        for descriptors, label in labelled:
            q, X = classes.setdefault(label, len(classes)), dense(as_rows(descriptors))
            nearest = nearest_words(X, self.codebook, 1)[:, 0]
            seen += len(X)
            tickets = rng.random(len(X))
            columns = (tickets, X, self.weights(descriptors, nearest)[:, q], nearest, np.full(len(X), q))
            kept.append(tuple(column[tickets < self.n_samples / seen] for column in columns))
        tickets, X, w, nearest, own_class = (np.concatenate(column) for column in zip(*kept, strict=True))
        X, w, nearest, own_class = (column[tickets < self.n_samples / seen] for column in (X, w, nearest, own_class))

        def context(near: Array) -> Array:
            strength = self.templates[(nearest[:, None] * self.n_atoms + near).ravel(), own_class.repeat(self.k)]
            return self.lam * self.beta * context_penalty(dense(strength).reshape(near.shape), self.sigma_c)

        words = self.codebook.rows
        return refine_codebook(X, w, words, context, k=self.k, lam=self.lam, alpha=self.alpha, sigma=self.sigma).atoms

    def weights(self, descriptors: Descriptors, nearest: Array, *, engine: Engine = "numba") -> Array:
        """Eq. 12's w, (n, classes), given each descriptor's nearest word."""
        if self.weighting == "one":
            return np.ones((len(nearest), self.templates.shape[1]), np.float32)
        around = neighbour_words(nearest.reshape(descriptors.grid), neighbour_offsets(descriptors, self.radius))
        match = context_match(nearest, around, self.templates, self.n_atoms, engine=engine)
        return match_weights(match, self.weighting)

    def transform(self, descriptors: Descriptors, *, engine: Engine = "numba") -> sparse.csr_array:
        """(n, n_atoms): for each descriptor and word, the largest code over the classes."""
        if not isinstance(descriptors, Descriptors):
            raise ValueError("CALC needs an image's Descriptors, with their grid, not plain rows")
        X = as_rows(descriptors)
        self.check(X.shape[1])
        near = nearest_words(X, self.codebook, self.k, engine=engine)
        covariances, distances = local_covariances(dense(X), self.codebook.rows, near, self.lam, engine=engine)
        codes = strongest_codes(
            covariances,
            float(self.lam * self.alpha) * locality_adaptor(distances, self.sigma) ** 2,
            near[:, :1] * self.n_atoms + near,
            self.templates,
            self._penalties,
            self.lam * self.beta,
            self.weights(descriptors, near[:, 0].copy(), engine=engine),
            engine=engine,
        )
        return as_codes(codes, near, self.n_atoms)

    def encode(self, descriptors: Descriptors) -> Array:
        return pyramid_signature(self.transform(descriptors), descriptors, self.levels, "positive", self.power)

    def evidence(self, descriptors: Descriptors, weights: Array) -> Array:
        terms = weights * self.encode(descriptors)
        return pooled_evidence(self.transform(descriptors), descriptors, self.levels, "positive", terms)
