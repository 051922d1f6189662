"""One solve, made fast. `algorithm1.solve_tvl1` is the plain version to read first.

This driver adds four things to it: a first step that suits the image's contrast, a warm start from half the size
(coarse.py), over-relaxation (pdhg.py), and checks that come only every few iterations.
"""

import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._parallel import count_workers
from .._validation import Array, Engine, check_count, check_number, compiled
from .bands import CompiledIterate, count_bands
from .coarse import Iterate, typical_lam, warm_start
from .pdhg import FIRST_ADAPTIVITY, NumpyIterate, balance
from .posing import MODEL_NAMES, Posed
from .problem import Problem
from .result import Checkpoint, TVL1Result

_FIRST_TAU = 0.04  # times the image's standard deviation, since tau has the units of u
# Step sizes stay fixed for the first 40 / lam iterations, and at most 400. A short primal step lowers the energy
# fastest; adapting it later tightens the dual bound.
_FIXED_STEPS_TIMES_LAM, _MOST_FIXED_STEPS = 40, 400


@dataclass(frozen=True)
class Settings:
    """How to solve. `tvl1` describes each of these."""

    tol: float
    adaptive: bool
    tau: float | None
    relaxation: float
    max_iter: int
    check_every: int
    callback: Callable[[Checkpoint, Array], object] | None
    n_jobs: int | None
    engine: Engine

    def __post_init__(self) -> None:
        check_number(self.tol, "tol", allow_zero=True)
        check_count(self.max_iter, "max_iter")
        check_count(self.check_every, "check_every")
        check_number(self.relaxation, "relaxation")
        if self.relaxation >= 2:
            raise ValueError(f"relaxation must be below 2, not {self.relaxation}")
        if self.tau is not None:
            check_number(self.tau, "tau")
        compiled(self.engine)


class _Answer(NamedTuple):
    texture: Array
    dual: Array
    history: list[Checkpoint]


def solve(posed: Posed, settings: Settings) -> TVL1Result:
    problems = [posed.problem(colours) for colours in posed.groups()]
    if settings.callback is not None:
        settings = replace(settings, callback=partial(_call_back, settings.callback, posed))
    textures, duals, histories = zip(*_solve_each(problems, settings), strict=True)
    texture = _joined(textures, axis=0)
    dual = _joined(duals, axis=1)
    del textures, duals
    structure = _joined([problem.f for problem in problems], axis=0) - texture
    if isinstance(posed.lam, np.ndarray):
        weightless = posed.lam == 0 if posed.masked is None else (posed.lam == 0) & ~posed.masked
        np.subtract(posed.planes, structure, out=texture, where=weightless)
    if posed.masked is not None:
        texture *= ~posed.masked

    gap = max(history[-1].gap for history in histories)
    if gap > settings.tol:
        from sklearn.exceptions import ConvergenceWarning

        stopped = f"{MODEL_NAMES[posed.model]} stopped at max_iter={settings.max_iter}"
        warnings.warn(f"{stopped} with a gap of {gap:.2g}, above tol={settings.tol:g}", ConvergenceWarning, 3)
    return TVL1Result(
        structure=posed.as_given(structure),
        texture=posed.as_given(texture),
        dual=posed.as_given(dual),
        energy=sum(history[-1].energy for history in histories),
        gap=gap,
        n_iter=max(history[-1].iteration for history in histories),
        converged=gap <= settings.tol,
        history=tuple(checkpoint for history in histories for checkpoint in history),
        channel_axis=posed.channel_axis,
        spacing=posed.spacing,
    )


def _call_back(callback: Callable[[Checkpoint, Array], object], posed: Posed, check: Checkpoint, u: Array) -> None:
    callback(check, posed.as_given(u) if posed.coupled else u[0])


def _joined(arrays: list[Array] | tuple[Array, ...], axis: int) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)


def _solve_each(problems: list[Problem], settings: Settings) -> list[_Answer]:
    """Colours that are large enough to occupy every thread take turns. Smaller ones are solved side by side."""
    n_threads = count_workers(settings.n_jobs)
    kind = partial(CompiledIterate, n_threads=n_threads) if compiled(settings.engine) else NumpyIterate
    abandoned = threading.Event()

    def solve_colour(channel: int) -> _Answer:
        return _solve_one(problems[channel], channel, kind, settings, abandoned)

    n_busy = count_bands(problems[0].f.shape, n_threads) if compiled(settings.engine) else 1
    if len(problems) == 1 or n_busy == n_threads:
        return [solve_colour(channel) for channel in range(len(problems))]
    # One more colour than there is room for: on two cores, the third would otherwise run alone after the others.
    with ThreadPoolExecutor(n_threads // n_busy + 1) as pool:
        try:
            return list(pool.map(solve_colour, range(len(problems))))
        finally:
            abandoned.set()  # so that Ctrl-C does not wait for a long solve


def _in_standard_units(problem: Problem, span: float, unit: float) -> Problem:
    """The same problem for an image that spans [0, 1], with a least spacing of 1. Its energy is unit / span of E."""
    lam = problem.lam * (unit * span if problem.squared else unit)
    stretched = (problem.f - problem.box[0]) / problem.f.dtype.type(span)
    return Problem(stretched, lam, tuple(h / unit for h in problem.spacing), problem.squared)


def _solve_one(
    problem: Problem, channel: int, kind: Callable[[Problem], Iterate], settings: Settings, abandoned: threading.Event
) -> _Answer:
    f = problem.f
    low, high = problem.box
    span = float((high.astype(np.float64) - low).max())
    if span == 0:
        flat = Checkpoint(channel, 0, 0.0, 0.0, 0.0)
        return _Answer(np.zeros(f.shape, f.dtype), np.zeros((f.ndim - 1, *f.shape), f.dtype), [flat])
    unit = min(problem.spacing)
    standard = _in_standard_units(problem, span, unit)
    contrast = float(standard.f.std())
    relaxation = float(settings.relaxation)
    if settings.tau is None:
        step = _FIRST_TAU * contrast
        n_fixed = min(_FIXED_STEPS_TIMES_LAM / typical_lam(standard), _MOST_FIXED_STEPS)
        iterate = warm_start(kind, standard, step, relaxation)
    else:
        step = float(settings.tau) / span / unit
        n_fixed = 0
        iterate = kind(standard)
    del standard

    history: list[Checkpoint] = []
    adaptivity = FIRST_ADAPTIVITY
    for done in range(0, settings.max_iter, settings.check_every):
        n_steps = min(settings.check_every, settings.max_iter - done)
        iterate.advance(n_steps - 1, step, relaxation)
        energy, bound, primal, dual = iterate.measured_step(step)
        gap = max(0.0, 1 - bound / energy)
        history.append(Checkpoint(channel, done + n_steps, energy * span / unit, gap, step * span * unit))
        if settings.callback is not None:
            settings.callback(history[-1], f - iterate.texture() * span)
        if gap <= settings.tol or abandoned.is_set():
            break
        if settings.adaptive and done >= n_fixed:
            step, adaptivity = balance(step, adaptivity, primal, dual / contrast)
    texture = iterate.texture()
    texture *= span
    return _Answer(texture, iterate.dual(), history)
