"""Fig. 12: PDHG at lam = 0.25, with fixed and adaptive steps, each from a naive and from a tuned first step."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

import decompext as dx
from decompext._validation import Array
from decompext.decomposition.coarse import warm_start
from decompext.decomposition.pdhg import NumpyIterate
from decompext.decomposition.problem import Problem

from ..harness import charts
from ..harness.items import Result
from ..harness.samples import photograph
from ..harness.studies import Tier

IMAGE = "camera"
LAM = 0.25
N_ITER = 1000
NAIVE = 0.35
CANDIDATES = (0.005, 0.01, 0.02, 0.04, 0.08)
ILLUSTRATION = True
HAS_CHART = True
SIZE = (9, 4.8)


def head_start(image: Array) -> int:
    """What the solver's warm start costs, in iterations at the full size."""
    work = []

    class Counting(NumpyIterate):
        def advance(self, n_steps: int, tau: float, relaxation: float) -> None:
            work.append(n_steps * self.u.size)

    warm_start(Counting, Problem(image[None], LAM, (1, 1)), tau=1.0, relaxation=1.0)
    return round(sum(work) / image.size)


def compute(tier: Tier) -> Result:
    image = photograph(IMAGE, tier).astype(np.float64)
    least = dx.tvl1(image, LAM, tol=1e-3 if tier == "smoke" else 1e-5)
    optimum = least.energy * (1 - least.gap)

    def excess(every: int = 20, **options: Any) -> pd.Series:
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            history = dx.tvl1(image, LAM, tol=0, max_iter=N_ITER, check_every=every, **options).history
        return pd.Series({p.iteration: p.energy / optimum - 1 for p in history if p.iteration % 20 == 0})

    fixed = {tau: excess(adaptive=False, tau=tau, relaxation=1) for tau in (NAIVE, *CANDIDATES)}
    tuned = min(CANDIDATES, key=lambda tau: np.log(fixed[tau]).mean())
    cost = head_start(image)
    runs = {
        "fixed, naive": fixed[NAIVE],
        "adaptive, naive": excess(1, tau=NAIVE),
        "fixed, tuned": fixed[tuned],
        "adaptive, tuned": excess(1, tau=tuned),
        "ours: over-relaxed, its warm start counted": excess(40).rename(lambda iteration: iteration + cost),
    }
    table = pd.concat(runs, names=["steps", "iteration"]).rename("excess_energy").reset_index()
    pictures = {"(a) image": image, "structure": least.structure, "texture": least.texture}
    return Result(table[table.iteration <= N_ITER].assign(tuned_tau=tuned), pictures)


def draw(figure: Figure, result: Result) -> None:
    title = f"(b) naive: τ = {NAIVE}; tuned: τ = {result.table.tuned_tau.iloc[0]:g}"
    grid = figure.add_gridspec(3, 2, width_ratios=[1, 4.5])
    for row, (name, pixels) in enumerate(result.pictures.items()):
        charts.show(figure.add_subplot(grid[row, 0]), pixels, name, signed=name == "texture")
    axes = figure.add_subplot(grid[:, 1], xlabel="iteration", ylabel="energy / optimum - 1", yscale="log", title=title)
    for (name, rows), style in zip(result.table.groupby("steps", sort=False), charts.styles(), strict=False):
        axes.plot(rows.iteration, rows.excess_energy, label=name, markevery=5, markersize=4, **style)
    charts.plain_numbers(axes.yaxis)
    axes.legend()
    axes.grid(alpha=0.3)
