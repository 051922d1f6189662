"""One TV-L1 solve (Fang, Eq. 2 and 9), made fast. `algorithm1.solve_tvl1` is the plain version to read first.

This driver adds four things to it: a first step that suits the image's contrast, a warm start from half the size
(coarse.py), over-relaxation (pdhg.py), and checks that come only every few iterations.
"""

import os
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._parallel import count_workers
from .._validation import Array, Engine, as_image, check_count, check_number, compiled
from .._views import view
from ._pdhg_kernel import CompiledIterate
from .coarse import warm_start
from .pdhg import FIRST_ADAPTIVITY, NumpyIterate, balance

_FIRST_TAU = 0.04  # times the image's standard deviation, since tau has the units of u
# Step sizes stay fixed for the first 40 / lam iterations, and at most 400. A short primal step lowers the energy
# fastest; adapting it later tightens the dual bound.
_FIXED_STEPS_TIMES_LAM, _MOST_FIXED_STEPS = 40, 400


class Checkpoint(NamedTuple):
    """The state of a TV-L1 solve at one of its checks.

    Attributes
    ----------
    channel : int
        The colour that is being solved; 0 for a grey image.
    iteration : int
        How many iterations have been made.
    energy : float
        The energy of Fang's Eq. 9.
    gap : float
        (energy - lower bound) / energy. At most this fraction of the energy lies above the optimum.
    tau : float
        The primal step size, in the image's units.
    """

    channel: int
    iteration: int
    energy: float
    gap: float
    tau: float


@dataclass(frozen=True, eq=False, repr=False)
class TVL1Result:
    """What `tvl1` returns: an image split into a structure and a texture that add up to it.

    Attributes
    ----------
    structure, texture : ndarray of the image's shape
        The paper's u and v. The texture is signed.
    dual : ndarray of shape ``(2, *image.shape)``
        The dual variable xi of Eq. 10, from which the lower bound on the energy follows.
    energy : float
        The energy of Eq. 9, summed over the colours.
    gap : float
        (energy - lower bound) / energy, for the colour where it is largest.
    n_iter : int
        The iterations of the colour that needed the most.
    converged : bool
        Whether the gap came within `tol`.
    history : tuple of Checkpoint
        Every check, one colour after another.
    channel_axis : int or None
        The image's axis of colours, if it has one.
    """

    structure: Array
    texture: Array
    dual: Array
    energy: float
    gap: float
    n_iter: int
    converged: bool
    history: tuple[Checkpoint, ...]
    channel_axis: int | None = None

    def __repr__(self) -> str:
        state = f"{'converged' if self.converged else 'not converged'} after {self.n_iter:,} iterations"
        return f"<TVL1Result of shape {self.structure.shape}: energy {self.energy:.6g}, gap {self.gap:.2g}, {state}>"

    def plot(self) -> Any:
        """Draw the image, the structure, the texture, and how the gap closed.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and its ``savefig`` writes it.
        """
        return view("solve_figure", self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the arrays, or the picture.

        Parameters
        ----------
        path : path
            Ending in ``.npz`` for `structure` and `texture`; or in ``.png``, ``.pdf`` or ``.svg``.
        """
        view("save_result", path, self.plot, structure=self.structure, texture=self.texture)


def as_planes(image: ArrayLike, channel_axis: int | None) -> Array:
    """The checked image as (colours, H, W)."""
    if channel_axis is None:
        try:
            return as_image(image)[None]
        except ValueError as error:
            hint = "; for a colour image, give channel_axis" if "dimensions" in str(error) else ""
            raise ValueError(f"{error}{hint}") from None
    if channel_axis not in range(-3, 3):
        raise ValueError(f"channel_axis must be an axis of the image, not {channel_axis!r}")
    return np.moveaxis(as_image(image, ndim=3), channel_axis, 0)


def tvl1(
    image: ArrayLike,
    lam: float,
    *,
    tol: float = 1e-3,
    adaptive: bool = True,
    tau: float | None = None,
    relaxation: float = 1.9,
    max_iter: int = 200_000,
    check_every: int = 40,
    channel_axis: int | None = None,
    callback: Callable[[Checkpoint, Array], object] | None = None,
    n_jobs: int | None = -1,
    engine: Engine = "numba",
) -> TVL1Result:
    """Split an image f into a structure u and a texture f - u, by the TV-L1 model (Fang, Eq. 9).

    The structure minimises the energy ``sum |grad u| + lam * sum |u - f|``. Discs narrower than about
    4 / lam pixels, and long bars narrower than 2 / lam, go to the texture, whatever their contrast.

    Parameters
    ----------
    image : array_like of shape (H, W), or with a third axis of colours
        The image f. Floats are taken as they are, and integers are scaled to [0, 1].
    lam : float
        The weight lambda of the texture, per pixel of length. A larger one keeps more detail in the structure.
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
    channel_axis : int, optional
        The axis of the colours, each of which is solved alone.
    callback : callable, optional
        Called at each check with the `Checkpoint` and that colour's current structure.
    n_jobs : int, optional
        The threads that share the colours; -1 means one for each core.
    engine : {"numba", "numpy"}
        Whether to run the compiled iteration or the plain one.

    Returns
    -------
    TVL1Result
        The structure, the texture, and the record of the solve.

    Examples
    --------
    A bright pixel goes to the texture, and a wide band stays in the structure.

    >>> image = np.zeros((12, 20)); image[:, 10:] = 1; image[5, 3] = 1
    >>> result = tvl1(image, lam=1.0)
    >>> result.converged, np.argwhere(result.texture > 0.5).tolist()
    (True, [[5, 3]])
    """
    planes = as_planes(image, channel_axis)
    check_number(lam, "lam")
    check_number(tol, "tol", allow_zero=True)
    check_count(max_iter, "max_iter")
    check_count(check_every, "check_every")
    check_number(relaxation, "relaxation")
    if relaxation >= 2:
        raise ValueError(f"relaxation must be below 2, not {relaxation}")
    if tau is not None:
        check_number(tau, "tau")
    iterate_type = CompiledIterate if compiled(engine) else NumpyIterate
    textures, duals = np.zeros(planes.shape, planes.dtype), np.zeros((2, *planes.shape), planes.dtype)
    abandoned = threading.Event()

    def solve(channel: int) -> list[Checkpoint]:
        f = planes[channel]
        span = float(f.max()) - float(f.min())
        if span == 0:
            return [Checkpoint(channel, 0, 0.0, 0.0, 0.0)]
        # E scales with contrast and ignores a constant, so solve for the image stretched to [0, 1].
        stretched = (f - f.min()) / f.dtype.type(span)
        contrast = float(stretched.std())
        if tau is None:
            step, n_fixed = _FIRST_TAU * contrast, min(_FIXED_STEPS_TIMES_LAM / lam, _MOST_FIXED_STEPS)
            iterate = warm_start(iterate_type, stretched, float(lam), step, float(relaxation))
        else:
            step, n_fixed, iterate = float(tau) / span, 0, iterate_type(stretched, float(lam))
        del stretched
        history: list[Checkpoint] = []
        adaptivity = FIRST_ADAPTIVITY
        for done in range(0, max_iter, check_every):
            n_steps = min(check_every, max_iter - done)
            iterate.advance(n_steps - 1, step, float(relaxation))
            energy, bound, primal, dual = iterate.measured_step(step)
            gap = max(0.0, 1 - bound / energy)
            history.append(Checkpoint(channel, done + n_steps, energy * span, gap, step * span))
            if callback is not None:
                callback(history[-1], f - iterate.texture() * span)
            if gap <= tol or abandoned.is_set():
                break
            if adaptive and done >= n_fixed:
                step, adaptivity = balance(step, adaptivity, primal, dual / contrast)
        textures[channel], duals[:, channel] = iterate.texture() * span, iterate.xi
        return history

    if len(planes) == 1 or count_workers(n_jobs) == 1:
        histories = [solve(channel) for channel in range(len(planes))]
    else:
        # One more thread than cores: on two cores, the third colour would otherwise run alone after the others.
        with ThreadPoolExecutor(count_workers(n_jobs) + 1) as pool:
            try:
                histories = list(pool.map(solve, range(len(planes))))
            finally:
                abandoned.set()  # so that Ctrl-C does not wait for a long solve

    gap = max(history[-1].gap for history in histories)
    if gap > tol:
        from sklearn.exceptions import ConvergenceWarning

        message = f"TV-L1 stopped at max_iter={max_iter} with a gap of {gap:.2g}, above tol={tol:g}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def as_given(array: Array) -> Array:
        return array[..., 0, :, :] if channel_axis is None else np.moveaxis(array, -3, channel_axis % 3 - 3)

    return TVL1Result(
        structure=as_given(planes - textures),
        texture=as_given(textures),
        dual=as_given(duals),
        energy=sum(history[-1].energy for history in histories),
        gap=gap,
        n_iter=max(history[-1].iteration for history in histories),
        converged=gap <= tol,
        history=tuple(checkpoint for history in histories for checkpoint in history),
        channel_axis=channel_axis,
    )
