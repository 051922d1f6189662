"""Parts that were tried, and that the package does not have."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import decompext as dx
from decompext._validation import Array
from decompext.descriptors.grid import PatchDescriptor, on_grid, patch_grid
from decompext.parts import Descriptors, dense
from decompext.pooling import power_normalise


@dataclass(frozen=True, kw_only=True)
class BalancedFisher(dx.Fisher):
    """Each Gaussian's part of the vector is divided by its length to the power `balance`."""

    cache_key = "1"
    balance: float = 1.0

    def encode(self, descriptors: Descriptors) -> Array:
        blocks = super().encode(descriptors).reshape(-1, 2, self.n_atoms, self.n_components)
        lengths = np.sqrt(np.square(blocks).sum(axis=(1, 3), keepdims=True))
        return power_normalise((blocks / np.maximum(lengths, 1e-4) ** self.balance).ravel(), 1)


@dataclass(frozen=True, kw_only=True)
class LogSIFT(dx.SIFT):
    """The logarithm of each entry, in place of RootSIFT's square root."""

    cache_key = "1"

    def describe(self, layer: Array) -> Descriptors:
        plain = super().describe(layer)
        return replace(plain, values=np.log1p(dense(plain.values) * 100) / 20)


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
        from scipy.ndimage import uniform_filter

        tops, lefts = patch_grid(layer.shape[:2], self.patch_size, self.step)
        smooth = uniform_filter(layer, self.block, axes=(0, 1))
        windows = sliding_window_view(smooth, (self.patch_size,) * 2, axis=(0, 1))
        picked = windows[..., self.block // 2 :: self.block, self.block // 2 :: self.block][np.ix_(tops, lefts)]
        values = picked.reshape(len(tops) * len(lefts), -1)
        values = values - values.mean(axis=1, keepdims=True)
        values /= np.sqrt(np.square(values).sum(axis=1, keepdims=True) + self.floor**2 * values.shape[1])
        return on_grid(values, tops, lefts, self.patch_size, layer.shape)
