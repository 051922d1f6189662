"""Local brightness, which is in neither paper. The other grey descriptors see only differences between pixels."""

from dataclasses import dataclass, replace

import numpy as np

from .._validation import Array
from ..parts import Descriptors, dense
from .grid import PatchDescriptor, pixel_patches


@dataclass(frozen=True, kw_only=True)
class Brightness(PatchDescriptor):
    """A patch's grey values, sorted: its brightness and contrast, whichever way it is turned. It is in neither paper.

    Parameters
    ----------
    patch_size : int
        The side of a patch, in pixels.
    step : int
        The distance between neighbouring patches, in pixels.

    Examples
    --------
    >>> Brightness(patch_size=2).describe(np.array([[0.5, 1.0], [0.0, 0.25]])).values.tolist()
    [[0.0, 0.25, 0.5, 1.0]]
    """

    patch_size: int = 4

    @property
    def length(self) -> int:
        return self.patch_size**2

    def describe(self, layer: Array) -> Descriptors:
        patches = pixel_patches(layer, self.patch_size, self.step)
        return replace(patches, values=np.sort(dense(patches.values)))
