"""A warm start for TV-L1, from the image at half the size. It is not in the paper, and only shortens a solve.

An iteration couples each pixel to its neighbours alone, so a change spreads by one pixel per iteration. At a small
lam it must cross shapes that are 4 / lam pixels wide. At half the size, the same problem has twice the lam, half
the distance to cross and a quarter of the pixels.
"""

import numpy as np

from .._validation import Array
from ._pdhg_kernel import CompiledIterate
from .pdhg import NumpyIterate

_LARGEST_LAM, _SMALLEST_SIDE = 0.5, 32  # past either, a solve starts from u = f
_STEPS = 200  # the iterations at each smaller size


def halved(f: Array) -> Array:
    even = np.pad(f, [(0, side % 2) for side in f.shape], mode="edge")
    return (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4


def doubled(plane: Array, shape: tuple[int, ...]) -> Array:
    return plane.repeat(2, axis=0).repeat(2, axis=1)[: shape[0], : shape[1]]


def warm_start(
    kind: type[CompiledIterate | NumpyIterate], f: Array, lam: float, tau: float, relaxation: float
) -> CompiledIterate | NumpyIterate:
    """An iterate of this kind for f, begun from a rough solve of the halved image, which begins likewise."""
    iterate = kind(f, lam)
    if lam > _LARGEST_LAM or min(f.shape) < _SMALLEST_SIDE:
        return iterate
    coarse = warm_start(kind, small := halved(f), 2 * lam, tau, relaxation)
    coarse.advance(_STEPS, 1.5 * tau, relaxation)
    texture = coarse.texture()
    # Where the small image was left alone, so is the large one, with its detail.
    iterate.set_texture(np.where(doubled(texture != 0, f.shape), f - doubled(small - texture, f.shape), 0))
    for axis in (0, 1):  # xi lives between pixels, so every other value lies half-way between two coarse ones
        along = np.moveaxis(doubled(coarse.xi[axis], f.shape), axis, 0)
        target = np.moveaxis(iterate.xi[axis], axis, 0)
        target[:-1] = along[:-1] / 2
        target[1:-1] += along[:-2] / 2
    return iterate
