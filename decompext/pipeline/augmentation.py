"""Turned and resized *renditions* of an image. With `augment`, an image's signature is the mean of its renditions'.

An image therefore stays one row of each Gram matrix, so its renditions can never fall on both sides of a split. New
images are averaged in the same way. A quarter turn only reorders the renditions, and so changes no score.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from .._resampling import resized
from .._validation import Array
from ..descriptors.wrappers import MOST_ENLARGED, Scaled
from ..parts import Descriptor, Descriptors
from .architecture.network import Network

# Saved models name these sets, so none may change: another set needs another name.
ANGLES = {"rotations": tuple(range(0, 360, 45))}  # in degrees, anticlockwise
# Half an octave apart. On KTH-TIPS's development set accuracy rose with the range, and levelled off at about this one.
ZOOMS = {"scales": tuple(2 ** (half / 2) for half in (0, 1, -1, -2, -3, -4, -5))}


def checked_augment(augment: Any) -> tuple[str, ...]:
    """The names in a fixed order, from None, one name or several."""
    known = (*ANGLES, *ZOOMS)
    names = list(augment) if isinstance(augment, Iterable) and not isinstance(augment, str) else [augment]
    if augment is not None and not all(isinstance(name, str) and name in known for name in names):
        raise ValueError(f"augment takes 'rotations', 'scales' or both, not {augment!r}")
    return tuple(name for name in known if name in names)


class Rendition(NamedTuple):
    """An image, resized to `zoom` times its size and then turned by `angle` degrees."""

    angle: int = 0
    zoom: float = 1.0

    def of(self, pixels: Array) -> Array:
        """`pixels` is (H, W) or (H, W, 3)."""
        height, width = (max(round(self.zoom * side), 1) for side in pixels.shape[:2])
        pixels = resized(np.atleast_3d(pixels), height, width).reshape(height, width, *pixels.shape[2:])
        if self.angle % 90:  # the frame stays, and its empty corners are filled with the image's mirror image
            turned = ndimage.rotate(pixels, self.angle % 90, reshape=False, mode="reflect")
            pixels = np.clip(turned, pixels.min(), pixels.max())
        return np.ascontiguousarray(np.rot90(pixels, self.angle // 90))

    def back(self, descriptors: Descriptors, shape: tuple[int, int]) -> Descriptors:
        """The rendition's descriptors, each centred on the place that it saw in the image, which has this shape."""
        if self == Rendition():
            return descriptors
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        from_middle = (descriptors.centers + 0.5 - np.divide(descriptors.image_shape, 2)) @ [[cos, -sin], [sin, cos]]
        unturned_shape = descriptors.image_shape[:: -1 if self.angle // 90 % 2 else 1]
        share = from_middle / unturned_shape + 0.5
        share = 1 - np.abs(share % 2 - 1)  # what lies outside the frame was mirrored from inside it
        return replace(descriptors, centers=np.clip(share * shape - 0.5, 0, None), image_shape=shape)


def renditions(augment: Sequence[str]) -> list[Rendition]:
    """The image itself comes first."""
    angles = next((ANGLES[name] for name in augment if name in ANGLES), (0,))
    zooms = next((ZOOMS[name] for name in augment if name in ZOOMS), (1.0,))
    return [Rendition(angle, zoom) for zoom, angle in product(zooms, angles)]


def largest_rendition(augment: Sequence[str], shape: tuple[int, int]) -> tuple[int, int]:
    zoom = max(rendition.zoom for rendition in renditions(augment))
    return round(zoom * shape[0]), round(zoom * shape[1])


def mean_signature(signatures: Sequence[Array]) -> tuple[Array, float]:
    """The signatures' sum, scaled to their mean length, and the factor that scaled it."""
    total = np.sum(signatures, axis=0)
    factor = float(np.linalg.norm(signatures, axis=1).mean() / (np.linalg.norm(total) or 1))
    return factor * total, factor


def following_zoom(descriptor: Descriptor, zoom: float) -> Descriptor:
    """The descriptor, for images of `zoom` times the usual size.

    Two of the descriptors bring an image to a size of their own, which would undo the zoom unless that size follows it.
    """
    if zoom == 1:
        return descriptor
    if isinstance(descriptor, Scaled):
        return replace(descriptor, enlarge_to=min(zoom * descriptor.enlarge_to, MOST_ENLARGED))
    if isinstance(descriptor, Network):
        return descriptor.with_side(zoom * descriptor.side)
    inner = getattr(descriptor, "descriptor", None)
    changes: dict[str, Any] = {"descriptor": following_zoom(inner, zoom)} if isinstance(inner, Descriptor) else {}
    return replace(descriptor, **changes) if changes else descriptor
