"""The two public solves: TV-L1 (Fang, Eq. 2 and 9), and ROF, the model that Fang argues against."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from .._validation import Array, Engine
from .posing import check_room, pose
from .result import Checkpoint, TVL1Result
from .solver import Settings, solve


def tvl1(
    image: ArrayLike,
    lam: ArrayLike,
    *,
    tol: float = 1e-3,
    adaptive: bool = True,
    tau: float | None = None,
    relaxation: float = 1.9,
    max_iter: int = 200_000,
    check_every: int = 40,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    coupled: bool = False,
    callback: Callable[[Checkpoint, Array], object] | None = None,
    n_jobs: int | None = -1,
    engine: Engine = "numba",
) -> TVL1Result:
    """Split an image f into a structure u and a texture f - u, by the TV-L1 model (Fang, Eq. 9).

    The structure minimises the energy ``sum |grad u| + lam * sum |u - f|``. Discs narrower than about
    4 / lam pixels, and long bars narrower than 2 / lam, go to the texture, whatever their contrast.

    Parameters
    ----------
    image : array_like with 1, 2 or 3 axes of space, and perhaps one of colours
        The signal, image or volume f. Floats are taken as they are, and integers are scaled to [0, 1]. The masked
        entries of a masked array are missing, and the structure fills them in.
    lam : float or array_like
        The weight lambda of the texture, per unit of length. A larger one keeps more detail in the structure. An array
        has the image's shape, with or without its colours, and a pixel whose lam is 0 is filled in as if missing.
    tol : float
        Stop once the energy is proved to be within this fraction of the optimum.
    adaptive : bool
        Whether to balance the two step sizes at each check. Otherwise they stay fixed.
    tau : float, optional
        The first primal step of Eq. 11, in the image's units; the solve then starts from u = f. By default the step
        follows the image's contrast, and a solve at a small lam starts from a solve at half the size.
    relaxation : float
        How many times as far to move as each step proposes: below 2, and 1 for the paper's iteration.
    max_iter : int
        The most iterations. Stopping there gives a ``ConvergenceWarning``.
    check_every : int
        The iterations from one check of the energy to the next. At 1, every step is recorded and none is relaxed.
    spacing : sequence of float, optional
        The distance between neighbours along each axis of space, in the unit of length; 1 by default.
    channel_axis : int, optional
        The axis of the colours.
    coupled : bool
        Whether ``|grad u|`` is taken over all colours together, which keeps their edges aligned. Otherwise each colour
        is solved alone.
    callback : callable, optional
        Called at each check with the `Checkpoint` and the current structure of the colours being solved.
    n_jobs : int, optional
        The number of threads, which does not change the result; -1 means one for each core.
    engine : {"numba", "numpy"}
        Whether to run the compiled iteration or the plain one.

    Returns
    -------
    TVL1Result
        The structure, the texture, and the record of the solve.

    Examples
    --------
    A bright pixel goes to the texture, and a wide band stays in the structure.

    >>> import numpy as np
    >>> image = np.zeros((12, 20)); image[:, 10:] = 1; image[5, 3] = 1
    >>> result = tvl1(image, lam=1.0)
    >>> result.converged, np.argwhere(result.texture > 0.5).tolist()
    (True, [[5, 3]])
    """
    check_room(image, lam, channel_axis, n_jobs)
    posed = pose(image, lam, "tvl1", spacing=spacing, channel_axis=channel_axis, coupled=coupled)
    return solve(posed, Settings(tol, adaptive, tau, relaxation, max_iter, check_every, callback, n_jobs, engine))


def rof(
    image: ArrayLike,
    lam: ArrayLike,
    *,
    tol: float = 1e-3,
    adaptive: bool = True,
    tau: float | None = None,
    relaxation: float = 1.9,
    max_iter: int = 200_000,
    check_every: int = 40,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    coupled: bool = False,
    callback: Callable[[Checkpoint, Array], object] | None = None,
    n_jobs: int | None = -1,
    engine: Engine = "numba",
) -> TVL1Result:
    """Split an image f into a structure u and a texture f - u, by the model of Rudin, Osher and Fatemi (ROF).

    The structure minimises the energy ``sum |grad u| + lam / 2 * sum (u - f)**2``. This suits Gaussian noise. Unlike
    `tvl1`, it takes some contrast from every shape: a disc of radius r loses about 2 / (lam r).

    Parameters
    ----------
    image : array_like
        The signal, image or volume f, as for `tvl1`.
    lam : float or array_like
        The weight lambda of the texture, per unit of length and of brightness. For an image in [0, 1], 10 removes
        moderate noise. It is 1 / weight in scikit-image's ``denoise_tv_chambolle``.
    tol, adaptive, tau, relaxation, max_iter, check_every, spacing, channel_axis, coupled, callback, n_jobs, engine
        As for `tvl1`.

    Returns
    -------
    TVL1Result
        The structure, the texture, and the record of the solve.

    Examples
    --------
    Each side of a step is 4 samples long, so it moves by 1 / (4 lam).

    >>> import numpy as np
    >>> rof(np.repeat([0.0, 1.0], 4), lam=2.5, tol=1e-9).structure.round(3).tolist()
    [0.1, 0.1, 0.1, 0.1, 0.9, 0.9, 0.9, 0.9]
    """
    check_room(image, lam, channel_axis, n_jobs)
    posed = pose(image, lam, "rof", spacing=spacing, channel_axis=channel_axis, coupled=coupled)
    return solve(posed, Settings(tol, adaptive, tau, relaxation, max_iter, check_every, callback, n_jobs, engine))
