"""One TV-L1 solve (Fang, Eq. 2 and 9; the inner loop of Algorithm 1, reconstructed)."""

import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._parallel import count_workers
from .._validation import Array, Engine, as_image, check_count, check_number, compiled
from .coarse import started
from .pdhg import CompiledIterate, NumpyIterate

_FIRST_TAU = 0.04  # times the image's standard deviation: tau has the units of u
_FIRST_CHANGE, _CHANGE_DECAY, _IMBALANCE = 0.5, 0.95, 1.5  # Goldstein et al.'s alpha, eta and Delta
_HOLD = 40  # over lam: the iterations that keep our first step, which suits the energy better than the bound


class Checkpoint(NamedTuple):
    channel: int
    iteration: int
    energy: float
    gap: float
    tau: float


@dataclass(frozen=True, eq=False)
class TVL1Result:
    """image = structure + texture. Over several colours, energy is the sum; gap and n_iter are the largest."""

    structure: Array
    texture: Array
    dual: Array  # xi, (2, *image.shape): the witness for the gap
    energy: float
    gap: float  # (energy - lower bound) / energy
    n_iter: int
    converged: bool
    history: tuple[Checkpoint, ...]


def balance(tau: float, change: float, primal: float, dual: float) -> tuple[float, float]:
    """Residual balancing: lengthen the step of whichever variable lags, by less each time."""
    if primal > _IMBALANCE * dual:
        return tau / (1 - change), change * _CHANGE_DECAY
    if primal < dual / _IMBALANCE:
        return tau * (1 - change), change * _CHANGE_DECAY
    return tau, change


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
    """Split an image f into structure u and texture f - u by minimising TV(u) + lam |u - f|_1.

    Shapes narrower than about 4 / lam pixels go to the texture, whatever their contrast.

    tol: stop once the energy is certified to be within this fraction of the optimum.
    adaptive: balance the steps at each checkpoint; otherwise keep them fixed.
    tau: the first primal step, from u = f. By default it is chosen from the image's contrast, and a solve
        at a small lam starts from one at half the size.
    relaxation: 1 gives the paper's iteration; up to 2 is allowed.
    check_every: iterations between checkpoints. At 1, every step is plain and recorded.
    channel_axis: the axis of the colours, which are solved alone, on threads unless n_jobs is 1.
    callback: called with each checkpoint and that colour's current structure.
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
            step, hold = _FIRST_TAU * contrast, min(_HOLD / lam, 10 * _HOLD)
            iterate = started(iterate_type, stretched, float(lam), step, float(relaxation))
        else:
            step, hold, iterate = float(tau) / span, 0, iterate_type(stretched, float(lam))
        del stretched
        history: list[Checkpoint] = []
        change = _FIRST_CHANGE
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
            if adaptive and done >= hold:
                step, change = balance(step, change, primal, dual / contrast)
        textures[channel], duals[:, channel] = iterate.texture() * span, iterate.xi
        return history

    if len(planes) == 1 or count_workers(n_jobs) == 1:
        histories = [solve(channel) for channel in range(len(planes))]
    else:
        # One thread over the cores, or the third colour would run alone on two of them.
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
    )
