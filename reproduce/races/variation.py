"""The races and measurements of TV-L1 and ROF."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from skimage.restoration import denoise_tv_bregman, denoise_tv_chambolle
from sklearn.exceptions import ConvergenceWarning

import decompext as dx
from decompext._validation import Array
from decompext.decomposition.problem import Problem

from . import inputs, peers
from .processes import run_python
from .timing import Race, copy_floor, interleaved, seconds

Row = tuple[str, str, str]
_EVERY = 5  # each side's number of iterations is found to this precision


def iterations(image: Array, lam: float, n_iter: int, solve: Any = dx.tvl1, **options: Any) -> Array:
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        return solve(image, lam, tol=0, max_iter=n_iter, n_jobs=1, **options).structure


def energy_of(image: Array, lam: float, *, squared: bool = False) -> Callable[[Array], float]:
    problem = Problem(image[None], lam, (1,) * image.ndim, squared)
    return lambda u: problem.energy(u.reshape(problem.f.shape))


def tvl1_iteration() -> Race:
    image = inputs.photograph()
    lam, n_iter = 0.4, 600
    energy = energy_of(image, lam)

    def judge(ours: Array, theirs: Array) -> tuple[bool, str]:
        ratio = energy(ours) / energy(theirs)
        return ratio <= 1, f"our energy is {ratio:.3f} of theirs after {n_iter}"

    ours = partial(iterations, image, lam, n_iter)
    peer = partial(peers.opencv_tvl1, image, lam, n_iter)
    floor = copy_floor(7 * image.size // 2, n_iter)  # an iteration reads four planes and writes three
    return Race(ours, peer, judge, floor, partial(ours, engine="numpy"), per=n_iter)


def _goal_and_our_count(solve: Any, image: Array, lam: float) -> tuple[float, int]:
    """An energy 1e-3 above the optimum, and how many iterations we need to reach it."""
    energy = energy_of(image, lam, squared=solve is dx.rof)
    goal = 1.001 * solve(image.astype(np.float64), lam, tol=1e-5).energy
    passed = next(point.iteration for point in solve(image, lam, tol=1e-4).history if point.energy <= goal)
    counts = range(passed - 40 + _EVERY, passed + 1, _EVERY)
    return goal, next(n for n in counts if energy(iterations(image, lam, n, solve)) <= goal)


def _pyproximal_count(image: Array, lam: float, tau: float, goal: float, limit: int) -> int:
    """How many iterations pyproximal needs to reach this energy, or the limit."""
    energy = energy_of(image, lam)
    count = 0

    def watch(u: Array) -> None:
        nonlocal count
        count += 1
        if count % _EVERY == 0 and energy(u) <= goal:
            raise StopIteration

    with contextlib.suppress(StopIteration):
        peers.pyproximal_tvl1(image, lam, tau, limit, watch)
    return count


def tvl1_solve(source: Callable[[], Array], lam: float) -> Race:
    image = source()
    energy = energy_of(image, lam)
    goal, our_count = _goal_and_our_count(dx.tvl1, image, lam)
    their_count = 20_000
    their_tau = 0.0
    for tau in (0.02, 0.01, 0.04, 0.005, 0.08):
        if (count := _pyproximal_count(image, lam, tau, goal, their_count)) < their_count:
            their_count, their_tau = count, tau

    def judge(ours: Array, theirs: Array) -> tuple[bool, str]:
        reached = max(energy(ours), energy(theirs)) <= goal * (1 + 1e-6)
        return reached, f"{our_count} iterations; theirs {their_count}, at tau = {their_tau}"

    ours = partial(iterations, image, lam, our_count)
    peer = partial(peers.pyproximal_tvl1, image, lam, their_tau, their_count)
    if image.ndim == 3:
        return Race(ours, peer, judge, rounds=3)
    return Race(ours, peer, judge, copy_floor(7 * image.size // 2, our_count), partial(ours, engine="numpy"), rounds=5)


def _fewest_iterations(is_enough: Callable[[int], bool], limit: int = 1280) -> int | None:
    """By bisection, for a solver that has no callback."""
    low, high = 0, _EVERY
    while not is_enough(high):
        if high >= limit:
            return None
        low, high = high, 2 * high
    while high - low > _EVERY:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def rof_solve(source: Callable[[], Array], lam: float = 10) -> Race:
    image = source()
    energy = energy_of(image, lam, squared=True)
    goal, our_count = _goal_and_our_count(dx.rof, image, lam)
    solvers = {"Chambolle's": partial(denoise_tv_chambolle, image, 1 / lam, eps=0)}
    if image.ndim == 2:  # this one takes a third axis for colours
        solvers["Bregman"] = partial(denoise_tv_bregman, image, lam / 2, eps=0)

    def is_enough(solver: Any, count: int) -> bool:
        return energy(solver(max_num_iter=count)) <= goal

    counts = {name: _fewest_iterations(partial(is_enough, solver)) for name, solver in solvers.items()}
    finishers = [partial(solvers[name], max_num_iter=count) for name, count in counts.items() if count]
    theirs = ", ".join(f"{name} {count or 'does not get there'}" for name, count in counts.items())

    def judge(*structures: Array) -> tuple[bool, str]:
        return max(map(energy, structures)) <= goal * (1 + 1e-6), f"{our_count} iterations; {theirs}"

    return Race(partial(iterations, image, lam, our_count, dx.rof), min(finishers, key=seconds), judge, rounds=5)


def _time_ratio(first: Callable[[], Any], second: Callable[[], Any], rounds: int) -> str:
    for call in (first, second):
        call()  # so that nothing is compiled in a timed round
    numerators, denominators = interleaved([first, second], rounds)
    low, ratio, high = np.quantile(numerators / denominators, [0.1, 0.5, 0.9])
    return f"{ratio:.2f}x ({low:.2f}x to {high:.2f}x)"


def option_costs(scratch: Path) -> Iterator[Row]:
    colours = inputs.enlarged(400, 600) / np.float32(255)
    grey = colours.mean(axis=2)
    holed = np.ma.masked_array(grey, np.random.default_rng(0).random(grey.shape) < 0.3)
    run = partial(iterations, lam=0.8, n_iter=400)
    masked = _time_ratio(partial(run, holed), partial(run, grey), 15)
    yield "400 TV-L1 iterations with a mask, against without", masked, "1.5x"
    separate = partial(run, colours, channel_axis=2)
    yield (
        "The same with coupled colours, against separate",
        _time_ratio(partial(separate, coupled=True), separate, 15),
        "1.5x",
    )


def threads(scratch: Path) -> Iterator[Row]:
    grey = inputs.enlarged(1200, 1700).mean(axis=2, dtype=np.float32) / 255
    for what, image in {
        "2 megapixels": grey,
        "a 128^3 volume": inputs.volume(),
        "a 256^3 volume": inputs.volume(256),
    }.items():
        one, two = (partial(dx.tvl1, image, 0.8, n_jobs=n) for n in (1, 2))
        yield (
            f"Two threads against one, TV-L1 on {what}",
            _time_ratio(one, two, 9),
            "at least 1.7x",
        )


def large_volume(scratch: Path) -> Iterator[Row]:
    np.save(path := scratch / "volume.npy", inputs.volume(256))
    run = run_python("-c", "import sys, numpy, decompext; decompext.tvl1(numpy.load(sys.argv[1]), 0.4)", path)
    yield "TV-L1 on a 256^3 volume in float32, at lam 0.4", f"{run.peak_gb:.2f} GB, {run.seconds:.0f} s", "1 GB"
