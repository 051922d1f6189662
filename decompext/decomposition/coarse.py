"""A warm start for TV-L1, from the image at half the size. It is not in the paper, and only shortens a solve.

An iteration couples each pixel to its neighbours alone, so a change spreads by one pixel per iteration. At a small
lam it must cross shapes that are 4 / lam pixels wide. At half the size, the same problem has twice the lam, half
the distance to cross and a quarter of the pixels.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from .._validation import Array
from .bands import CompiledIterate
from .pdhg import NumpyIterate
from .problem import Problem

Iterate = CompiledIterate | NumpyIterate

_LARGEST_LAM, _SMALLEST_SIDE = 0.5, 32  # past either, a solve starts from u = f
_STEPS = 200  # the iterations at each smaller size
_USUAL_CONTRAST = 0.1  # of a shape, in an image that spans [0, 1]


def typical_lam(problem: Problem) -> float:
    """The one lam at which TV-L1 would remove shapes of the same size. ROF's lam counts for less in a faint shape."""
    lam = float(np.mean(problem.lam))
    return lam * _USUAL_CONTRAST if problem.squared else lam


def halved(f: Array) -> Array:
    """The means of blocks that are two pixels a side. f is (colours, *space)."""
    even = np.pad(f, [(0, 0), *((0, side % 2) for side in f.shape[1:])], mode="edge")
    corners = product([slice(0, None, 2), slice(1, None, 2)], repeat=f.ndim - 1)
    first, *others = (even[:, *reversed(corner)] for corner in corners)
    return sum(others, first) / 2 ** (f.ndim - 1)


def doubled(f: Array, shape: tuple[int, ...]) -> Array:
    for axis in reversed(range(1, f.ndim)):
        f = f.repeat(2, axis)
    return f[tuple(map(slice, shape))]


def _at_half_the_size(problem: Problem) -> Problem:
    if not isinstance(problem.lam, np.ndarray):
        return Problem(halved(problem.f), 2 * problem.lam, problem.spacing, problem.squared)
    lam = halved(problem.lam)
    # The means are weighted by lam, so that missing pixels do not count.
    f = np.divide(halved(problem.lam * problem.f), lam, out=halved(problem.f), where=lam > 0)
    return Problem(f, 2 * lam, problem.spacing, problem.squared)


def warm_start(kind: Callable[[Problem], Iterate], problem: Problem, tau: float, relaxation: float) -> Iterate:
    """An iterate of this kind, begun from a rough solve of the halved image, which begins likewise."""
    f = problem.f
    if typical_lam(problem) > _LARGEST_LAM or min(f.shape[1:]) < _SMALLEST_SIDE:
        return kind(problem)
    small = _at_half_the_size(problem)
    coarse = warm_start(kind, small, tau, relaxation)
    coarse.advance(_STEPS, 1.5 * tau, relaxation)
    texture = coarse.texture()
    iterate = kind(problem)
    # Where the small image was left alone, so is the large one, with its detail.
    iterate.set_texture(np.where(doubled(texture != 0, f.shape), f - doubled(small.f - texture, f.shape), 0))
    for axis, xi in enumerate(coarse.dual()):
        # xi lives between pixels, so every other value lies half-way between two coarse ones.
        fine = doubled(xi / 2, f.shape)
        along = fine.swapaxes(0, axis + 1)
        along[1:-1] += along[:-2]
        along[-1] = 0
        iterate.set_dual(axis, fine)
    return iterate
