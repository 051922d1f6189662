"""Descriptors that were tried, and that the package does not have."""

from dataclasses import dataclass, replace

import numpy as np

import decompext as dx
from decompext._validation import Array
from decompext.descriptors.color import OPPONENTS


@dataclass(frozen=True)
class Joined(dx.Descriptor):
    """Two descriptors of the same patches, end to end."""

    cache_key = "1"
    a: dx.Descriptor
    b: dx.Descriptor

    def describe(self, layer: Array) -> dx.Descriptors:
        first = self.a.describe(layer)
        return replace(first, values=np.hstack([first.values, self.b.describe(layer).values]))


@dataclass(frozen=True)
class Chroma(dx.Descriptor):
    """A descriptor of red against green, then of yellow against blue."""

    cache_key = "1"
    a: dx.Descriptor

    def describe(self, layer: Array) -> dx.Descriptors:
        first, second = (self.a.describe((2 * layer @ axis).astype(np.float32)) for axis in OPPONENTS.T[:2])
        return replace(first, values=np.hstack([first.values, second.values]))


@dataclass(frozen=True)
class Quad(dx.Descriptor):
    """Four descriptors at the corners of a square, `gap` grid steps wide."""

    cache_key = "1"
    a: dx.Descriptor
    gap: int

    def describe(self, layer: Array) -> dx.Descriptors:
        plain, near, far = self.a.describe(layer), slice(-self.gap), slice(self.gap, None)
        values, centers = plain.values.reshape(*plain.grid, -1), plain.centers.reshape(*plain.grid, 2)
        corners = np.dstack([values[rows, columns] for rows in (near, far) for columns in (near, far)]) / 2
        middles = (centers[near, near] + centers[far, far]).reshape(-1, 2) / 2
        return replace(plain, values=corners.reshape(len(middles), -1), centers=middles, grid=corners.shape[:2])
