"""Three ways to split an image into six structures and six textures: Fang's TV-L1, the ROF model, and a blur."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

import decompext as dx
from decompext._validation import Array
from decompext.decomposition.hierarchy import FIRST_LAMS
from decompext.decomposition.posing import Model

TVL1, ROF, GAUSSIAN = KINDS = "TV-L1", "ROF", "Gaussian blur"
COARSENESSES = (0.25, 0.5, 1.0, 2.0, 4.0)  # that searches/scales.py tries for each kind
SEARCHED = Path(__file__).parents[1] / "searches" / "scales.csv"
_MODELS: dict[str, Model] = {TVL1: "tvl1", ROF: "rof"}


def blur_hierarchy(image: Array, coarseness: float = 1.0) -> tuple[Array, Array]:
    """Six layers made by blurring. TV-L1 removes discs of radius below 2 / lam; a sigma of 1 / lam does about that."""
    structures = np.array([gaussian_filter(image, coarseness * 10 / 2**k) for k in range(6)])
    return structures, image - structures


blur_hierarchy.cache_key = "1"  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Layering:
    """A decomposer whose six scales are all `coarseness` times as large as usual. Each is half of the one before."""

    kind: str
    coarseness: float = 1.0

    def __call__(self, image: Array) -> tuple[Array, Array]:
        if self.kind == GAUSSIAN:
            return blur_hierarchy(image, self.coarseness)
        model = _MODELS[self.kind]
        layers = dx.decompose(image, model=model, lam0=FIRST_LAMS[model] / self.coarseness, n_jobs=1)
        return layers.structures, layers.textures

    @property
    def cache_key(self) -> str:
        return f"{self.kind}, coarseness {self.coarseness:g}"

    __name__ = cache_key  # a seed's record names its decomposer by this


def searched() -> pd.DataFrame:
    """The validation accuracy of each layering that the search has tried so far."""
    if SEARCHED.exists():
        return pd.read_csv(SEARCHED)
    return pd.DataFrame(columns=["benchmark", "kind", "coarseness", "accuracy"])


def best_layerings(benchmark: str) -> list[Layering]:
    """The most accurate of each kind. The list is empty until the search has tried them all on this benchmark."""
    rows = searched().query("benchmark == @benchmark")
    if len(rows) < len(KINDS) * len(COARSENESSES):
        return []
    best = rows.loc[rows.groupby("kind").accuracy.idxmax()].set_index("kind").coarseness
    return [Layering(kind, float(best[kind])) for kind in KINDS]
