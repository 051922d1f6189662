"""Descriptors that also say where they lie, so that a codebook or a mixture divides the image as it sees fit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._validation import Array, check_number
from ..parts import Arrays, Descriptor, Descriptors, dense


@dataclass(frozen=True)
class Located(Descriptor):
    """Another descriptor's values, then its row and column as shares of the image, times `weight`."""

    descriptor: Descriptor
    weight: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.descriptor, Descriptor):
            raise ValueError(f"descriptor must be a Descriptor, such as SIFT(), not {self.descriptor!r}")
        check_number(self.weight, "weight")
        object.__setattr__(self, "arrays", self.descriptor.arrays)

    @property
    def label(self) -> str:
        return f"{self.descriptor.label}xy"

    @property
    def min_size(self) -> int:
        return self.descriptor.min_size

    @property
    def length(self) -> int | None:
        return None if self.descriptor.length is None else self.descriptor.length + 2

    def count(self, image_shape: tuple[int, int]) -> int | None:
        return self.descriptor.count(image_shape)

    def with_arrays(self, arrays: Arrays) -> Self:
        return replace(self, descriptor=self.descriptor.with_arrays(arrays))

    def sample(self, layer: Array, rng: np.random.Generator) -> Array | None:
        return self.descriptor.sample(layer, rng)

    def learn(self, samples: Array, rng: np.random.Generator) -> Arrays:
        return self.descriptor.learn(samples, rng)

    def check(self) -> None:
        self.descriptor.check()

    def describe(self, layer: Array) -> Descriptors:
        plain = self.descriptor.describe(layer)
        values, places = dense(plain.values), (plain.centers + 0.5) / plain.image_shape - 0.5
        return replace(plain, values=np.hstack([values, (self.weight * places).astype(values.dtype)]))
