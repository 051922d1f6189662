"""The hierarchy of structures and textures (Fang, Eq. 3-6 and Algorithm 1).

Each scale decomposes the texture that the one before left: v_k = u_(k+1) + v_(k+1), from v_0 = f.
Texture k is v_k, and structure k is f - v_k, the sum of the first k u's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._validation import Array, Engine, as_image, check_at_most, check_number
from .tvl1 import Checkpoint, as_planes, tvl1

VERSION = 1  # of the problem that is solved; models store it
SOLVER_VERSION = 1  # rises when the layers change at all, even within `tol`; the cache's keys hold it
MAX_SCALES = 32


@dataclass(frozen=True, eq=False)
class Decomposition:
    """structures[k] + textures[k] is the image, for each k. Textures are signed."""

    structures: Array
    textures: Array
    lambdas: Array
    n_iter: int
    converged: bool
    history: tuple[tuple[Checkpoint, ...], ...]  # one for each scale


def scale_tolerance(lam: float, tol: float) -> float:
    """As lam nears 2 + sqrt(2), u = f is itself within 1e-3 of optimal, so what texture remains needs more."""
    return tol / 10 if lam > 2 else tol


def decompose(
    image: ArrayLike,
    *,
    n_scales: int = 6,
    lam0: float = 0.1,
    tol: float = 1e-3,
    channel_axis: int | None = None,
    callback: Callable[[int, Checkpoint, Array], object] | None = None,
    n_jobs: int | None = -1,
    engine: Engine = "numba",
) -> Decomposition:
    """Decompose at lam = lam0, 2 lam0, 4 lam0, ...; lam0 is the paper's sigma.

    The layers are (n_scales, *image.shape). `callback` is that of `tvl1`, after the scale's index.
    """
    as_planes(image, channel_axis)
    f = as_image(image, ndim=(2, 3))
    check_at_most(n_scales, "n_scales", MAX_SCALES, "allowed")
    check_number(lam0, "lam0")
    check_number(tol, "tol")
    lambdas = lam0 * 2.0 ** np.arange(n_scales)
    textures = np.empty((n_scales, *f.shape), f.dtype)
    history, n_iter, converged = [], 0, True
    for k, lam in enumerate(lambdas):
        solved = tvl1(
            textures[k - 1] if k else f,
            lam,
            tol=scale_tolerance(lam, tol),
            channel_axis=channel_axis,
            callback=None if callback is None else partial(callback, k),
            n_jobs=n_jobs,
            engine=engine,
        )
        textures[k] = solved.texture
        history.append(solved.history)
        n_iter += solved.n_iter
        converged &= solved.converged
        del solved
    return Decomposition(f - textures, textures, lambdas, n_iter, converged, tuple(history))
