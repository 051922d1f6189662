"""Plain patches of pixels, which are in neither paper. They see the fine grain that SIFT's histograms average away."""

from dataclasses import dataclass, replace

import numpy as np

from .._validation import Array, check_number
from ..parts import Descriptors, dense
from .grid import PatchDescriptor, pixel_patches


@dataclass(frozen=True, kw_only=True)
class Pixels(PatchDescriptor):
    """Patches of pixels, which see the fine grain that SIFT's histograms average away. They are in neither paper.

    A patch p, less its mean, is divided by ``sqrt(|p|^2 + floor^2 * patch_size^2)``.

    Parameters
    ----------
    patch_size : int
        The side of a patch, in pixels.
    step : int
        The distance between neighbouring patches, in pixels.
    floor : float
        A standard deviation, in the image's units. A patch that varies much more than this has nearly length 1, and a
        fainter one stays short.

    Examples
    --------
    >>> Pixels(patch_size=2).describe(np.array([[0.0, 1.0], [0.0, 1.0]])).values.round(2).tolist()
    [[-0.5, 0.5, -0.5, 0.5]]
    """

    patch_size: int = 6
    floor: float = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self.floor, "floor")

    @property
    def length(self) -> int:
        return self.patch_size**2

    def describe(self, layer: Array) -> Descriptors:
        patches = pixel_patches(layer, self.patch_size, self.step)
        values = dense(patches.values)
        values = values - (values @ np.full(self.length, 1 / self.length, values.dtype))[:, None]
        values /= np.sqrt(np.einsum("ij,ij->i", values, values)[:, None] + self.floor**2 * self.length)
        return replace(patches, values=values)
