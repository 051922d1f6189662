"""Where the patches lie."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._validation import Array, as_image, check_count
from ..parts import Descriptor, Descriptors, Rows


def patch_grid(shape: tuple[int, ...], patch_size: int, step: int) -> tuple[Array, Array]:
    """The top rows and left columns of as many patches as fit, centred in the image."""
    check_count(patch_size, "patch_size")
    check_count(step, "step")
    step = min(step, max(shape))  # any longer step gives the same one patch
    if min(shape) < patch_size:
        raise ValueError(f"the image, {shape[1]}x{shape[0]} pixels, is smaller than a patch of {patch_size}")
    tops, lefts = (np.arange((side - patch_size) % step // 2, side - patch_size + 1, step) for side in shape)
    return tops, lefts


def on_grid(values: Rows, tops: Array, lefts: Array, patch_size: int, shape: tuple[int, ...]) -> Descriptors:
    centers = np.empty((len(tops), len(lefts), 2))
    centers[..., 0] = tops[:, None] + (patch_size - 1) / 2
    centers[..., 1] = lefts + (patch_size - 1) / 2
    return Descriptors(values, centers.reshape(-1, 2), (len(tops), len(lefts)), (shape[0], shape[1]))


def pixel_patches(layer: Array, patch_size: int, step: int) -> Descriptors:
    """Each patch's own pixels, row by row."""
    layer = as_image(layer)
    tops, lefts = patch_grid(layer.shape, patch_size, step)
    patches = sliding_window_view(layer, (patch_size, patch_size))[tops[0] :: step, lefts[0] :: step]
    return on_grid(patches.reshape(-1, patch_size**2), tops, lefts, patch_size, layer.shape)


@dataclass(frozen=True, kw_only=True)
class PatchDescriptor(Descriptor):
    """A descriptor of square patches, `step` pixels apart."""

    patch_size: int = 16
    step: int = 4

    def __post_init__(self) -> None:
        check_count(self.patch_size, "patch_size")
        check_count(self.step, "step")

    @property
    def label(self) -> str:
        return f"{super().label}{self.patch_size}"

    @property
    def min_size(self) -> int:
        return self.patch_size

    def count(self, image_shape: tuple[int, int]) -> int:
        tops, lefts = patch_grid(image_shape, self.min_size, self.step)
        return len(tops) * len(lefts)
