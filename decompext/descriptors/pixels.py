"""Plain patches of pixels, which are in neither paper. They see the fine grain that SIFT's histograms average away."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._validation import Array, as_image, check_number
from ..parts import Descriptors
from .grid import PatchDescriptor, on_grid, patch_grid


@dataclass(frozen=True, kw_only=True)
class Pixels(PatchDescriptor):
    """A patch less its mean, at nearly unit length unless its standard deviation is near `floor` or below."""

    patch_size: int = 6
    floor: float = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self.floor, "floor")

    @property
    def length(self) -> int:
        return self.patch_size**2

    def describe(self, layer: Array) -> Descriptors:
        layer = as_image(layer)
        tops, lefts = patch_grid(layer.shape, self.patch_size, self.step)
        patches = sliding_window_view(layer, (self.patch_size,) * 2)[tops[0] :: self.step, lefts[0] :: self.step]
        values = patches.reshape(-1, self.length)
        values = values - (values @ np.full(self.length, 1 / self.length, values.dtype))[:, None]
        values /= np.sqrt(np.einsum("ij,ij->i", values, values)[:, None] + self.floor**2 * self.length)
        return on_grid(values, tops, lefts, self.patch_size, layer.shape)
