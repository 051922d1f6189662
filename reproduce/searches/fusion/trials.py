"""Parts that were tried, and that the package does not have."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter

import decompext as dx
from decompext._validation import Array
from decompext.descriptors.grid import PatchDescriptor, on_grid, patch_grid
from decompext.parts import Descriptors


@dataclass(frozen=True)
class Mirrored(dx.Located):
    """The descriptors of the image and of its mirror image."""

    cache_key = "1"

    def describe(self, layer: Array) -> Descriptors:
        plain, mirrored = super().describe(layer), super().describe(np.ascontiguousarray(layer[:, ::-1]))
        values, centers = np.vstack([plain.values, mirrored.values]), np.vstack([plain.centers, mirrored.centers])
        return replace(plain, values=values, centers=centers, grid=(2 * plain.grid[0], plain.grid[1]))


@dataclass(frozen=True, kw_only=True)
class Patches(PatchDescriptor):
    """Pixels, averaged in blocks of `block` a side, less their mean and over their length."""

    cache_key = "1"
    block: int = 1
    floor: float = 0.02

    def describe(self, layer: Array) -> Descriptors:
        tops, lefts = patch_grid(layer.shape[:2], self.patch_size, self.step)
        smooth = uniform_filter(layer, self.block, axes=(0, 1))
        windows = sliding_window_view(smooth, (self.patch_size,) * 2, axis=(0, 1))
        picked = windows[..., self.block // 2 :: self.block, self.block // 2 :: self.block][np.ix_(tops, lefts)]
        values = picked.reshape(len(tops) * len(lefts), -1)
        values = values - values.mean(axis=1, keepdims=True)
        values /= np.sqrt(np.square(values).sum(axis=1, keepdims=True) + self.floor**2 * values.shape[1])
        return on_grid(values, tops, lefts, self.patch_size, layer.shape)
