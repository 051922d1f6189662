"""CALC as an encoder: it learns the words and the templates, and pools an image's codes into a signature.

coder.py has the parameters and computes the codes. Read algorithm1.py first.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._validation import Array, compiled
from ...parts import Arrays, Descriptors, Encoder, Labelled, Rows, as_rows, dense
from ...pooling import count_cells, pooled_evidence, pyramid_signature
from ..atoms import Atoms
from ..codebook import nearest_words
from .algorithm2 import draw_rows, refine_codebook, refine_unlabelled
from .coder import ContextCoder, words_fingerprint
from .controls import flat_closeness, sampled_rows, shuffle_classes
from .templates import WordGrid, learn_templates
from .variants import closeness_of, first_words


@dataclass(frozen=True, kw_only=True)
class CALC(ContextCoder, Encoder):
    """Context-aware and locality-constrained coding (Xiao et al. 2014, Eq. 7-18, reconstructed from the prose).

    For each class q, CALC learns a template R[q, a, b]: how strongly word b occurs around word a in that class's
    images. A descriptor x, whose nearest word is l, is then coded on its k nearest words B, once for each class::

        minimise |w x - c B|^2 + lam (alpha |d * c|^2 + beta |c / g|^2)   subject to sum(c) = w     (Eq. 9)

    Here d is each word's distance from x, g = exp(R[q, l, word] / sigma_c) is its closeness in context, and w says
    how well the words around x match the template. The signature holds each word's largest code, over the classes
    and over the descriptors in each cell of a spatial pyramid.

    The prose can be read in several ways, and the parameters from `weighting` to `leave_out`, and `words`, choose
    among these variants. The defaults are the `calc` preset's. They are the reading that looks most like the paper's,
    which is not the most accurate one: the manual's page on context compares them.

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
        t in the weight of each template column (Eq. 13-15), as `entropy` describes. None leaves the columns unweighted.
    weighting : {"descriptor", "image", "class", "word", "training", "one"}
        What the maximum that scales w runs over (Eq. 12). "one" sets w = 1, so that no neighbour is looked at.
    neighbours : {"all", "other-patches", "other-words"}
        Whether a descriptor's context includes itself, leaves itself out, or leaves out all that share its word.
    scaling : {"row-max", "row-sum", "matrix-max"}
        What the counts of Eq. 8 are divided by.
    entropy : {"normalised", "unnormalised"}
        Whether a column is scaled to sum to 1 before its entropy H is taken (Eq. 14). If it is, its weight is
        exp(-H / t), and if not, (1 - H / max H)^(1 / t).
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
    words : {"k-means", "sparse"}
        Whether the words are the centres of k-means, or the atoms of the dictionary that `SC` learns (Sec. 3.1).
    refine : bool or "unlabelled"
        Whether Algorithm 2 refines those words, on samples with their own class's template or with none.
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

    @property
    def length(self) -> int:
        return count_cells(self.levels) * self.n_atoms

    def encode(self, descriptors: Descriptors) -> Array:
        codes = self.transform(descriptors)
        return pyramid_signature(codes, descriptors, self.levels, "positive", self.power, engine=self.engine)

    def evidence(self, descriptors: Descriptors, weights: Array) -> Array:
        codes = self.transform(descriptors)
        terms = weights * self.encode(descriptors)
        return pooled_evidence(codes, descriptors, self.levels, "positive", terms, engine=self.engine)

    # Learning

    def learn(self, samples: Rows, labelled: Labelled | None, rng: np.random.Generator) -> Arrays:
        assert labelled is not None
        if self.refine and self.refine != "unlabelled" and iter(labelled) is labelled:
            raise ValueError("Algorithm 2 reads the labelled images again, so they cannot be a generator")
        words = first_words(dense(samples), self.n_atoms, self.words, rng, self.engine)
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
            entropy=self.entropy,
            stretch=self.stretch,
            engine=self.engine,
        )
        arrays = {
            "codebook": words,
            "counted_with": words_fingerprint(words),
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
        return words_fingerprint(self.codebook.rows).tobytes(), self.k, self.lam == 0, self.engine
