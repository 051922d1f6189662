"""Fig. 12: PDHG at lam = 0.25, with fixed and adaptive steps, each from a naive and from a tuned first step."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

import decompext as dx

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.photographs import photograph
from ..engine.studies import Tier

IMAGE, LAM, N_ITER, NAIVE, CANDIDATES = "camera", 0.25, 1000, 0.35, (0.005, 0.01, 0.02, 0.04, 0.08)
SIZE = (7, 4.2)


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
    runs = {
        "fixed, naive": fixed[NAIVE],
        "adaptive, naive": excess(1, tau=NAIVE),
        "fixed, tuned": fixed[tuned],
        "adaptive, tuned": excess(1, tau=tuned),
        "ours: over-relaxed, with a head start": excess(40),
    }
    table = pd.concat(runs, names=["steps", "iteration"]).rename("excess_energy").reset_index()
    return Result(table.assign(tuned_tau=tuned))


def draw(figure: Figure, result: Result) -> None:
    title = f"naive: τ = {NAIVE}; tuned: τ = {result.table.tuned_tau.iloc[0]:g}"
    axes = figure.add_subplot(xlabel="iteration", ylabel="energy / optimum - 1", yscale="log", title=title)
    for (name, rows), style in zip(result.table.groupby("steps", sort=False), charts.styles(), strict=False):
        axes.plot(rows.iteration, rows.excess_energy, label=name, markevery=5, markersize=4, **style)
    charts.plain_numbers(axes.yaxis)
    axes.legend()
    axes.grid(alpha=0.3)
