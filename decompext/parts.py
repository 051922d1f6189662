"""What a channel is made of. Subclass one of these, as a frozen dataclass, to add a method.

A part's fields are its parameters. What it learns is a set of named arrays, and fitting returns
a copy that holds them: the original never changes, so threads and presets can share it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np

from ._deferred import sparse
from ._validation import Array, Engine, as_floats, as_image, check_count

Arrays = Mapping[str, Array]
Rows: TypeAlias = "Array | sparse.csr_array"
AnyPart = TypeVar("AnyPart", bound="Part")

# These fields are not saved with a model's parameters, and `--set` cannot change them.
NOT_A_PARAMETER = {"parameter": False}


@dataclass(frozen=True, eq=False)
class Descriptors:
    """One image's descriptors: a row for each patch of a regular grid, in row-major order.

    Parameters
    ----------
    values : ndarray or scipy.sparse.csr_array of shape (n, length)
        The descriptors.
    centers : ndarray of shape (n, 2)
        Each patch's centre, as (row, column) in pixels.
    grid : tuple of int
        The numbers of rows and columns of patches, whose product is n.
    image_shape : tuple of int
        The image's height and width, in pixels.

    Examples
    --------
    >>> import decompext as dx
    >>> described = dx.dense_sift(np.zeros((16, 24)), step=8)
    >>> described.grid, described.centers.tolist()
    ((1, 2), [[7.5, 7.5], [7.5, 15.5]])
    """

    values: Rows  # (n, length), dense or sparse
    centers: Array  # (n, 2), as (row, column) in pixels
    grid: tuple[int, int]
    image_shape: tuple[int, int]


Labelled = Iterable[tuple[Descriptors, Hashable]]


def _is_sparse(rows: Any) -> bool:
    return not isinstance(rows, np.ndarray) and sparse.issparse(rows)  # the first test is many times quicker


def dense(rows: Any) -> Array:
    return rows.toarray() if _is_sparse(rows) else rows


def as_rows(X: Any, name: str = "X") -> Rows:
    """Checked rows, from an array, a sparse matrix or an image's descriptors."""
    if isinstance(X, Descriptors):
        X = X.values
    if not _is_sparse(X):
        return as_floats(X, name, 2)
    rows = sparse.csr_array(X)
    data = as_floats(rows.data, name, 1, no_rows=True)
    return sparse.csr_array((data, rows.indices, rows.indptr), shape=rows.shape)


@dataclass(frozen=True, kw_only=True)
class Part:
    """What descriptors, coders and encoders have in common: parameters, learned arrays and an engine."""

    version: ClassVar[int] = 1  # saved models name it, so to change a released part's behaviour, add a new part
    cache_key: ClassVar[str | None] = None  # a user's part is cached only if it sets one
    _before_they_existed: ClassVar[Mapping[str, Any]] = {}  # what a parameter is in a stored model that lacks it

    arrays: Arrays = field(default_factory=dict, compare=False, repr=False, metadata=NOT_A_PARAMETER)
    engine: Engine = field(default="numba", compare=False, repr=False, metadata=NOT_A_PARAMETER)

    def with_arrays(self, arrays: Arrays) -> Self:
        """A copy that holds these learned arrays."""
        return replace(self, arrays=dict(arrays))

    def array(self, name: str) -> Array:
        """The learned array of this name."""
        if name not in self.arrays:
            raise ValueError(f"{type(self).__name__} has no {name}: use the part that `fit` returns")
        return self.arrays[name]

    def expect(self, name: str, *shape: int | None, kind: str = "f") -> Array:
        """A learned array, refused unless it has this shape (None for any length) and kind of number."""
        array = self.array(name)
        fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
        if not fits or array.dtype.kind != kind:
            raise ValueError(
                f"{type(self).__name__}'s {name} is {array.dtype} of shape {array.shape}; it should be {shape}"
            )
        return array


def parameters(part: Part) -> dict[str, Any]:
    """The part's own parameters, by name."""
    return {each.name: getattr(part, each.name) for each in fields(part) if each.metadata.get("parameter", True)}


def with_engine(part: AnyPart, engine: Engine) -> AnyPart:
    """A copy in which the part, and every part inside it, runs on this engine."""
    own = parameters(part)
    changes: dict[str, Any] = {name: with_engine(each, engine) for name, each in own.items() if isinstance(each, Part)}
    # A user's part may have a parameter of its own that is called `engine`.
    return replace(part, **(changes if "engine" in own else changes | {"engine": engine}))


@dataclass(frozen=True, kw_only=True)
class Descriptor(Part):
    """The base of every part that turns one layer of an image into local descriptors.

    Subclass it as a frozen dataclass, whose fields are its parameters, and define `describe`. A descriptor that learns
    from images also defines `sample` and `learn`.

    Parameters
    ----------
    arrays : mapping of str to ndarray
        What the part has learned. `fit` returns a copy that holds it.
    engine : {"numba", "numpy"}
        Whether to run compiled code or its plain twin.

    Examples
    --------
    >>> @dataclass(frozen=True, kw_only=True)
    ... class EachPixel(Descriptor):
    ...     def describe(self, layer):
    ...         centers = np.argwhere(np.ones(layer.shape))
    ...         return Descriptors(layer.reshape(-1, 1), centers, layer.shape, layer.shape)
    >>> EachPixel().describe(np.zeros((2, 3))).values.shape
    (6, 1)
    """

    @property
    def label(self) -> str:
        """The descriptor's part of a channel's name, such as sift16."""
        return type(self).__name__.lower()

    @property
    def min_size(self) -> int:
        """The shortest side that an image may have."""
        return 1

    @property
    def length(self) -> int | None:
        """A descriptor's length, if that is known before fitting."""
        return None

    @property
    def quarter_turn(self) -> Array | None:
        """The order in which to take a row's entries to describe its patch turned anticlockwise, if there is one."""
        return None

    def count(self, image_shape: tuple[int, int]) -> int | None:
        """How many descriptors such an image gives, if that is known in advance."""
        return None

    def patch_side(self, image_shape: tuple[int, int]) -> float:
        """About how many of the image's own pixels a patch spans."""
        return self.min_size

    def sample(self, layer: Array, rng: np.random.Generator) -> Array | None:
        """Rows to learn from, taken from one training layer; None if there is nothing to learn."""
        return None

    def learn(self, samples: Array, rng: np.random.Generator) -> Arrays:
        """The arrays to keep, from the rows that `sample` gave for all the training layers."""
        return {}

    def check(self) -> None:
        """Refuse learned arrays that do not fit together."""

    def describe(self, layer: Array) -> Descriptors:
        """The descriptors of one layer, which is (H, W), or (H, W, 3) for the colour component."""
        raise NotImplementedError(f"{type(self).__name__} must define describe(layer)")

    def fit(self, layers: Iterable[Any], *, random_state: Any = 0) -> Self:
        """Learn from training images.

        Parameters
        ----------
        layers : iterable of array_like
            The images, or one layer of each.
        random_state : int or numpy.random.Generator
            The seed of the random draws.

        Returns
        -------
        Self
            A copy that holds what was learned.
        """
        rng = np.random.default_rng(random_state)
        samples = [rows for layer in layers if (rows := self.sample(as_image(layer, "layer", (2, 3)), rng)) is not None]
        return self.with_arrays(self.learn(np.concatenate(samples), rng)) if samples else self


@dataclass(frozen=True, kw_only=True)
class Learner(Part):
    """A part that learns atoms from a sample of descriptors."""

    n_atoms: int = 1024
    n_samples: int = 100_000  # an upper limit

    def __post_init__(self) -> None:
        check_count(self.n_atoms, "n_atoms")
        check_count(self.n_samples, "n_samples")
        self.check_enough(self.n_samples)

    def check_enough(self, n_samples: int) -> None:
        """Refuse to learn more atoms than there are samples."""
        if self.n_atoms > n_samples:
            raise ValueError(
                f"n_atoms={self.n_atoms} is more than the {n_samples} descriptors to learn from: "
                "lower n_atoms, or use more or larger images"
            )

    def check(self, n_features: int | None) -> None:
        """Refuse learned arrays that do not fit together, or do not fit descriptors of this length."""


@dataclass(frozen=True, kw_only=True)
class Coder(Learner):
    """The base of every part that gives each descriptor a sparse code.

    Subclass it as a frozen dataclass, whose fields are its parameters, and define `learn` and `code`. Users then call
    `fit` and `transform`, which check their input. `Pooled` turns a coder into an encoder.

    Parameters
    ----------
    n_atoms : int
        The number of atoms or words, which is the length of a code.
    n_samples : int
        The most descriptors that a pipeline draws to learn them from.
    arrays : mapping of str to ndarray
        What the part has learned. `fit` returns a copy that holds it.
    engine : {"numba", "numpy"}
        Whether to run compiled code or its plain twin.

    Examples
    --------
    >>> @dataclass(frozen=True, kw_only=True)
    ... class Threshold(Coder):
    ...     def learn(self, samples, rng):
    ...         return {"atoms": rng.permutation(samples)[: self.n_atoms]}
    ...     def code(self, descriptors):
    ...         return np.maximum(descriptors.values @ self.array("atoms").T - 0.5, 0)
    >>> Threshold(n_atoms=3).fit(np.eye(3)).transform(np.eye(3)).nnz
    3
    """

    needs_grid: ClassVar[bool] = False

    def learn(self, samples: Rows, rng: np.random.Generator) -> Arrays:
        """The arrays to keep, such as a dictionary, from descriptors given as rows."""
        raise NotImplementedError(f"{type(self).__name__} must define learn(samples, rng)")

    def code(self, descriptors: Descriptors) -> Rows:
        """The codes of one image's descriptors, as dense or sparse rows of n_atoms numbers."""
        raise NotImplementedError(f"{type(self).__name__} must define code(descriptors)")

    def fit(self, samples: Any, *, random_state: Any = 0) -> Self:
        """Learn the atoms or words.

        Parameters
        ----------
        samples : array_like, sparse matrix or Descriptors
            The descriptors to learn from, as rows.
        random_state : int or numpy.random.Generator
            The seed of the random draws.

        Returns
        -------
        Self
            A copy that holds what was learned.
        """
        rows = as_rows(samples, "samples")
        self.check_enough(rows.shape[0])
        return self.with_arrays(self.learn(rows, np.random.default_rng(random_state)))

    def transform(self, X: Any) -> sparse.csr_array:
        """Code descriptors.

        Parameters
        ----------
        X : Descriptors, array_like or sparse matrix
            An image's descriptors, or n plain rows.

        Returns
        -------
        scipy.sparse.csr_array of shape (n, n_atoms)
            The codes.
        """
        rows = as_rows(X)
        self.check(rows.shape[1])
        if isinstance(X, Descriptors):
            return sparse.csr_array(self.code(replace(X, values=rows)))
        if self.needs_grid:
            raise ValueError(f"{type(self).__name__} needs an image's Descriptors, with their grid, not plain rows")
        n = rows.shape[0]
        return sparse.csr_array(self.code(Descriptors(rows, np.zeros((n, 2)), (n, 1), (1, 1))))


@dataclass(frozen=True, kw_only=True)
class Encoder(Part):
    """The base of every part that turns an image's descriptors into one vector, its *signature*.

    Subclass it as a frozen dataclass, whose fields are its parameters, and define `encode`. An encoder that learns also
    defines `learn`, and one that can say where its evidence lies defines `evidence`. One that learns from labels may
    define `relearn` and `prepare`, so that an evaluation with seeds can reuse its work from split to split.

    Parameters
    ----------
    arrays : mapping of str to ndarray
        What the part has learned. `fit` returns a copy that holds it.
    engine : {"numba", "numpy"}
        Whether to run compiled code or its plain twin.

    Examples
    --------
    >>> import decompext as dx
    >>> @dataclass(frozen=True, kw_only=True)
    ... class Mean(Encoder):
    ...     def encode(self, descriptors):
    ...         return descriptors.values.mean(axis=0)
    >>> Mean().encode(dx.dense_sift(np.zeros((16, 24)))).shape
    (128,)
    """

    supervised: ClassVar[bool] = False  # whether `learn` reads the labelled images

    @property
    def learner(self) -> Learner | None:
        """The part whose n_atoms and n_samples say how much to learn, if any."""
        return self if isinstance(self, Learner) else None

    @property
    def length(self) -> int | None:
        """A signature's length, if that is known before fitting."""
        return None

    def check(self, n_features: int | None) -> None:
        """Refuse learned arrays that do not fit together, or do not fit descriptors of this length."""

    def learn(self, samples: Rows, labelled: Labelled | None, rng: np.random.Generator) -> Arrays:
        """The arrays to keep, from descriptors given as rows and, if `supervised`, from the labelled images."""
        return {}

    def encode(self, descriptors: Descriptors) -> Array:
        """One image's signature: a vector whose length is the same for every image."""
        raise NotImplementedError(f"{type(self).__name__} must define encode(descriptors)")

    def evidence(self, descriptors: Descriptors, weights: Array) -> Array | None:
        """Each descriptor's part of the score ``weights @ signature``, or None if that has no meaning."""
        return None

    @property
    def relearns(self) -> bool:
        """Whether splits that share their dictionaries should each call `relearn` with their own training images."""
        return type(self).relearn is not Encoder.relearn

    def relearn(self, labelled: Labelled) -> Self:
        """A copy that keeps what it learned without labels, and has learned the rest from these prepared images."""
        return self

    def prepare(self, descriptors: Descriptors) -> Descriptors:
        """The work on one image that `relearn` does not change. Its result is given to `relearn` and `encode`."""
        return descriptors

    @property
    def preparation_key(self) -> Hashable:
        """Encoders of one class that have the same key prepare an image alike, and so share that work."""
        return id(self)

    def fit(self, samples: Any, labelled: Labelled | None = None, *, random_state: Any = 0) -> Self:
        """Learn from training descriptors.

        Parameters
        ----------
        samples : array_like, sparse matrix or Descriptors
            The descriptors to learn from, as rows.
        labelled : iterable of (Descriptors, label), optional
            Each training image, for an encoder that learns from labels. It must be readable more than once.
        random_state : int or numpy.random.Generator
            The seed of the random draws.

        Returns
        -------
        Self
            A copy that holds what was learned.
        """
        if self.supervised and labelled is None:
            raise ValueError(f"{type(self).__name__} learns from labels, and none were given")
        rows = as_rows(samples, "samples")
        if self.learner is not None:
            self.learner.check_enough(rows.shape[0])
        return self.with_arrays(self.learn(rows, labelled, np.random.default_rng(random_state)))
