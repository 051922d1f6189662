"""Fig. 3: lam decides which shapes stay in the structure by their size, not their contrast."""

import numpy as np
import pandas as pd

import decompext as dx

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import Tier

RADII, CONTRASTS, LAMS = (2, 4, 8, 16), (0.2, 0.5, 1.0), (0.09, 0.18, 0.35, 0.7, 1.6)  # a disc goes below lam = 2 / r
ILLUSTRATION, SIZE = True, (12, 2)


def compute(tier: Tier) -> Result:
    y, x = np.mgrid[:150, :200]
    discs = {
        (radius, contrast): np.hypot(y - 25 - 50 * row, x - 25 - 50 * column) <= radius
        for column, radius in enumerate(RADII)
        for row, contrast in enumerate(CONTRASTS)
    }
    image = np.sum([contrast * inside for (_, contrast), inside in discs.items()], axis=0, dtype=np.float32)
    structures = {lam: dx.tvl1(image, lam, tol=0.05 if tier == "smoke" else 1e-4).structure for lam in LAMS}
    rows = [
        (lam, radius, contrast, round(float(u[inside].mean()) / contrast, 2))
        for lam, u in structures.items()
        for (radius, contrast), inside in discs.items()
    ]
    pictures = {"image: radii 2, 4, 8, 16": image} | {f"structure, λ = {lam}": u for lam, u in structures.items()}
    return Result(pd.DataFrame(rows, columns=["lam", "radius", "contrast", "share_kept"]), pictures)


draw = charts.side_by_side
