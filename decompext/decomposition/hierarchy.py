"""The hierarchy of structures and textures (Fang, Eq. 3-6 and Algorithm 1).

Each scale decomposes the texture that the one before left: v_k = u_(k+1) + v_(k+1), from v_0 = f.
Texture k is v_k, and structure k is f - v_k, the sum of the first k u's. algorithm1.py has the plain version.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._validation import Array, Engine, as_image, check_at_most, check_number
from .._views import view
from .tvl1 import Checkpoint, as_planes, tvl1

VERSION = 1  # rises when the problem that is solved changes; models store it
SOLVER_VERSION = 1  # rises when the layers change at all, even within `tol`; the cache's keys hold it
MAX_SCALES = 32


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """What `decompose` returns. For each scale k, ``structures[k] + textures[k]`` is the image.

    Attributes
    ----------
    structures, textures : ndarray of shape ``(n_scales, *image.shape)``
        The sets F and V of Fang's Eq. 6, coarsest first. The textures are signed.
    lambdas : ndarray of shape (n_scales,)
        Each scale's lambda.
    n_iter : int
        The iterations of all scales together.
    converged : bool
        Whether every scale reached its tolerance.
    history : tuple of tuples of Checkpoint
        The checks of each scale's solve.
    channel_axis : int or None
        The image's axis of colours, if it has one.
    """

    structures: Array
    textures: Array
    lambdas: Array
    n_iter: int
    converged: bool
    history: tuple[tuple[Checkpoint, ...], ...]
    channel_axis: int | None = None

    def __repr__(self) -> str:
        lambdas = ", ".join(f"{lam:.3g}" for lam in self.lambdas)
        state = f"{'converged' if self.converged else 'not converged'} after {self.n_iter:,} iterations"
        return f"<Decomposition of shape {self.structures.shape[1:]} at lam = {lambdas}: {state}>"

    def plot(self) -> Any:
        """Draw each scale's structure above its texture.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and its ``savefig`` writes it.
        """
        return view("layers_figure", self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the arrays, or the picture.

        Parameters
        ----------
        path : path
            Ending in ``.npz`` for `structures`, `textures` and `lambdas`; or in ``.png``, ``.pdf`` or ``.svg``.
        """
        view("save_result", path, self.plot, structures=self.structures, textures=self.textures, lambdas=self.lambdas)


def scale_tolerance(lam: float, tol: float) -> float:
    """The tolerance of the scale with this lam.

    As lam nears 2 + sqrt(2), leaving the image alone is already within 1e-3 of the optimal energy. Finding the little
    texture that remains there takes a tighter tolerance.
    """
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
    """Split an image into a structure and a texture at each of several scales (Fang, Eq. 3-6 and Algorithm 1).

    Scale k applies `tvl1`, with ``lam = lam0 * 2**(k - 1)``, to the texture that scale k - 1 left. The structures
    therefore gain detail from one scale to the next, and the textures grow finer.

    Parameters
    ----------
    image : array_like of shape (H, W), or with a third axis of colours
        The image f. Floats are taken as they are, and integers are scaled to [0, 1].
    n_scales : int
        The number of scales, K in the paper.
    lam0 : float
        The first scale's lambda, which the paper calls sigma. Its texture holds discs narrower than about
        4 / lam0 pixels, and long bars narrower than 2 / lam0.
    tol : float
        Each scale's energy is proved to be within this fraction of its optimum; a tenth of it where lam is above 2.
    channel_axis : int, optional
        The axis of the colours, each of which is solved alone.
    callback : callable, optional
        Called at each check with the scale's index from 0, the `Checkpoint` and the current u.
    n_jobs : int, optional
        The threads that share the colours; -1 means one for each core.
    engine : {"numba", "numpy"}
        Whether to run the compiled iteration or the plain one.

    Returns
    -------
    Decomposition
        The structures and textures, each of shape ``(n_scales, *image.shape)``, and the record of the solves.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((16, 24))
    >>> layers = decompose(image, n_scales=3)
    >>> layers.textures.shape, layers.lambdas.tolist()
    ((3, 16, 24), [0.1, 0.2, 0.4])
    >>> np.allclose(layers.structures + layers.textures, image)
    True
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
    return Decomposition(f - textures, textures, lambdas, n_iter, converged, tuple(history), channel_axis)
