"""Fig. 8: dictionaries of 256 atoms that K-SVD learns from images, from their structures and from their textures."""

import numpy as np
import pandas as pd

import decompext as dx

from ..harness import charts
from ..harness.items import Result, over_seeds
from ..harness.samples import CREDITS, decomposed
from ..harness.studies import Tier

SCALE, N_ATOMS, PATCH_SIZE = 3, 256, 10
ILLUSTRATION = True
SIZE = (10.5, 3.7)


@over_seeds
def compute(tier: Tier, seed: int) -> Result:
    solved = [decomposed(name, tier) for name in CREDITS]
    sources = {
        "images": [image for image, _ in solved],
        "structures": [layers.structures[SCALE - 1] for _, layers in solved],
        "textures": [layers.textures[SCALE - 1] for _, layers in solved],
    }
    stage_1 = dx.LearnedPatches(n_atoms=16 if tier == "smoke" else N_ATOMS)
    repeats = 1 if tier == "smoke" else 4
    pictures = {}
    rows = []
    rng = np.random.default_rng(seed)
    for name, layers in sources.items():
        atoms = stage_1.fit(layers * repeats, random_state=rng).arrays["dictionary"]
        tiles = atoms.reshape(-1, PATCH_SIZE, PATCH_SIZE)
        pictures[f"from the {name}"] = charts.mosaic(atoms)
        rows.append((name, sum(np.abs(np.diff(tiles, axis=axis)).sum() for axis in (1, 2)) / len(atoms)))
    return Result(pd.DataFrame(rows, columns=["source", "total_variation_of_an_atom"]), pictures)


draw = charts.side_by_side
