"""What a channel is made of. Subclass one of these, as a frozen dataclass, to add a method.

A part's fields are its parameters. What it learns is a set of named arrays, and fitting returns
a copy that holds them: the original never changes, so threads and presets can share it.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from ._validation import Array, Engine, as_floats, as_image, check_count

Arrays = Mapping[str, Array]
Rows: TypeAlias = Array | sparse.csr_array
AnyPart = TypeVar("AnyPart", bound="Part")

# These fields are not saved with a model's parameters, and `--set` cannot change them.
_NOT_A_PARAMETER = {"parameter": False}


@dataclass(frozen=True, eq=False)
class Descriptors:
    """One image's descriptors, in row-major order on a regular grid."""

    values: Rows  # (n, length), dense or sparse
    centers: Array  # (n, 2), as (row, column) in pixels
    grid: tuple[int, int]
    image_shape: tuple[int, int]


Labelled = Iterable[tuple[Descriptors, Hashable]]


def dense(rows: Any) -> Array:
    return rows.toarray() if sparse.issparse(rows) else rows


def as_rows(X: Any, name: str = "X") -> Rows:
    """Checked rows, from an array, a sparse matrix or an image's descriptors."""
    if isinstance(X, Descriptors):
        X = X.values
    if not sparse.issparse(X):
        return as_floats(X, name, 2)
    rows = sparse.csr_array(X)
    data = as_floats(rows.data, name, 1, no_rows=True)
    return sparse.csr_array((data, rows.indices, rows.indptr), shape=rows.shape)


@dataclass(frozen=True, kw_only=True)
class Part:
    version: ClassVar[int] = 1  # of its behaviour. Saved models name it, so a released part's must stay: add a new kind
    cache_key: ClassVar[str | None] = None  # a user's part is cached only if it sets one

    arrays: Arrays = field(default_factory=dict, compare=False, repr=False, metadata=_NOT_A_PARAMETER)
    engine: Engine = field(default="numba", compare=False, repr=False, metadata=_NOT_A_PARAMETER)

    def with_arrays(self, arrays: Arrays) -> Self:
        return replace(self, arrays=dict(arrays))

    def array(self, name: str) -> Array:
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
    return replace(part, **changes, **({} if "engine" in own else {"engine": engine}))


@dataclass(frozen=True, kw_only=True)
class Descriptor(Part):
    """Turns one layer of an image into local descriptors."""

    @property
    def label(self) -> str:
        """Its part of a channel's name."""
        return type(self).__name__.lower()

    @property
    def min_size(self) -> int:
        """The shortest side that an image may have."""
        return 1

    @property
    def length(self) -> int | None:
        """A descriptor's length, if that is known before fitting."""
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
        return {}

    def check(self) -> None:
        """Refuse learned arrays that do not fit together."""

    def describe(self, layer: Array) -> Descriptors:
        raise NotImplementedError(f"{type(self).__name__} must define describe(layer)")

    def fit(self, layers: Iterable[Any], *, random_state: Any = 0) -> Self:
        """Learn from training images, or from one layer of each."""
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
        if self.n_atoms > n_samples:
            raise ValueError(
                f"n_atoms={self.n_atoms} is more than the {n_samples} descriptors to learn from: "
                "lower n_atoms, or use more or larger images"
            )

    def check(self, n_features: int | None) -> None:
        """Refuse learned arrays that do not fit together, or do not fit descriptors of this length."""


@dataclass(frozen=True, kw_only=True)
class Coder(Learner):
    """Gives each descriptor a sparse code. Define `learn` and `code`; call `fit` and `transform`."""

    needs_grid: ClassVar[bool] = False

    def learn(self, samples: Rows, rng: np.random.Generator) -> Arrays:
        raise NotImplementedError(f"{type(self).__name__} must define learn(samples, rng)")

    def code(self, descriptors: Descriptors) -> Rows:
        raise NotImplementedError(f"{type(self).__name__} must define code(descriptors)")

    def fit(self, samples: Any, *, random_state: Any = 0) -> Self:
        rows = as_rows(samples, "samples")
        self.check_enough(rows.shape[0])
        return self.with_arrays(self.learn(rows, np.random.default_rng(random_state)))

    def transform(self, X: Any) -> sparse.csr_array:
        """The codes, (n, n_atoms), of an image's descriptors or of plain rows."""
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
    """Turns one image's descriptors into its signature. Define `learn` and `encode`."""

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
        return {}

    def encode(self, descriptors: Descriptors) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must define encode(descriptors)")

    def evidence(self, descriptors: Descriptors, weights: Array) -> Array | None:
        """Each descriptor's part of weights @ signature, or None if that has no meaning."""
        return None

    def fit(self, samples: Any, labelled: Labelled | None = None, *, random_state: Any = 0) -> Self:
        """`labelled` holds (descriptors, label) for each training image, and can be read more than once."""
        if self.supervised and labelled is None:
            raise ValueError(f"{type(self).__name__} learns from labels, and none were given")
        rows = as_rows(samples, "samples")
        if self.learner is not None:
            self.learner.check_enough(rows.shape[0])
        return self.with_arrays(self.learn(rows, labelled, np.random.default_rng(random_state)))
