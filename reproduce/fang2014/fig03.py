"""Fig. 3: TV-L1 keeps shapes in the structure by their size alone, and ROF also by their contrast."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import decompext as dx

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import Tier

RADII, CONTRASTS, LAMS = (2, 4, 8, 16), (0.2, 0.5, 1.0), (0.09, 0.18, 0.35, 0.7, 1.6)  # a disc goes below lam = 2 / r
# ROF removes a disc below lam = 2 / (r contrast). So at these, it removes the faintest discs when TV-L1 does.
ROF_LAMS = (0.45, 0.9, 1.75, 3.5, 8.0)
ILLUSTRATION, SIZE = True, (12, 3.6)


def compute(tier: Tier) -> Result:
    y, x = np.mgrid[:150, :200]
    discs = {
        (radius, contrast): np.hypot(y - 25 - 50 * row, x - 25 - 50 * column) <= radius
        for column, radius in enumerate(RADII)
        for row, contrast in enumerate(CONTRASTS)
    }
    image = np.sum([contrast * inside for (_, contrast), inside in discs.items()], axis=0, dtype=np.float32)
    tol = 0.05 if tier == "smoke" else 1e-4
    structures = {("TV-L1", lam): dx.tvl1(image, lam, tol=tol).structure for lam in LAMS}
    structures |= {("ROF", lam): dx.rof(image, lam, tol=tol).structure for lam in ROF_LAMS}
    rows = [
        (model, lam, radius, contrast, round(float(u[inside].mean()) / contrast, 2))
        for (model, lam), u in structures.items()
        for (radius, contrast), inside in discs.items()
    ]
    pictures = {"image: radii 2, 4, 8, 16": image}
    pictures |= {f"{model} structure, λ = {lam}": u for (model, lam), u in structures.items()}
    return Result(pd.DataFrame(rows, columns=["model", "lam", "radius", "contrast", "share_kept"]), pictures)


def draw(figure: Figure, result: Result) -> None:
    grid = figure.subplots(2, 1 + len(LAMS))
    grid[1, 0].axis("off")
    for axes, (title, pixels) in zip([*grid[0], *grid[1, 1:]], result.pictures.items(), strict=True):
        charts.show(axes, pixels, title)
