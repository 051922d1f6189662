"""Small inputs with our outputs, in float64, for ports in other languages.

Images are (row, column), samples and atoms are rows, and positions count from 0.
"""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

import decompext as dx
from decompext.coding.codebook import nearest_words
from decompext.coding.neighbours import neighbour_offsets
from decompext.parts import dense
from decompext.store.atomic import atomic_file

from .samples import calc_problem, coding_problem, kernel_problem, small_image

OURS = "written_by_decompext"  # marks these files, so that they are never judged as a port's own


def cases() -> dict[str, dict[str, Any]]:
    image, (X, atoms), (grams, y), rng = small_image(), coding_problem(), kernel_problem(), np.random.default_rng(0)
    solved, layers, learned = (
        dx.tvl1(image, 0.4, tol=1e-7),
        dx.decompose(image, tol=1e-6),
        dx.learn_kernel_weights(grams, y, tol=1e-6),
    )
    sift, lbp = dx.dense_sift(image), dx.dense_lbp(image)
    mixture = {
        "weights": np.array([0.5, 0.2, 0.3]),
        "means": atoms[:3],
        "variances": rng.uniform(0.1, 0.5, atoms[:3].shape),
    }
    calc, described = calc_problem()
    nearest = nearest_words(described.values, calc.codebook, 1)[:, 0]
    return {
        "tvl1": {
            "image": image,
            "lam": 0.4,
            "structure": solved.structure,
            "dual": solved.dual,
            "energy": solved.energy,
        },
        "decompose": {"image": image, "lambdas": layers.lambdas, "textures": layers.textures},
        "sift": {"image": image, "patch_size": 16, "step": 4, "values": sift.values, "centers": sift.centers},
        "lbp": {"image": image, "patch_size": 12, "step": 4, "values": lbp.values, "centers": lbp.centers},
        "lasso": {"X": X, "dictionary": atoms, "gamma": 0.3, "codes": dense(dx.lasso(X, atoms))},
        "omp": {"X": X, "dictionary": atoms, "n_nonzero": 3, "codes": dense(dx.omp(X, atoms, n_nonzero=3))},
        "llc": {"X": X, "codebook": atoms, "k": 5, "codes": dense(dx.llc(X, atoms))},
        "fisher": {"X": X, **mixture, "vector": dx.fisher_vector(X, *mixture.values())},
        "kernel_weights": {"grams": np.array(grams), "y": y, "weights": learned.weights, "shares": learned.shares},
        "calc": {name: getattr(calc, name) for name in ("k", "lam", "alpha", "beta", "sigma", "sigma_c")}
        | {"X": described.values, "grid": described.grid, "offsets": neighbour_offsets(described, calc.radius)}
        | {"codebook": calc.codebook.rows, "templates": dense(calc.templates).T.reshape(-1, calc.n_atoms, calc.n_atoms)}
        | {"w": calc.weights(described, nearest), "codes": dense(calc.transform(described))},
    }


def write_cases(folder: Path) -> list[Path]:
    written = []
    for name, arrays in cases().items():
        marked: dict[str, Any] = arrays | {OURS: 1}
        with atomic_file(npz := folder / f"{name}.npz") as file:
            np.savez(file, **marked)
        with atomic_file(mat := folder / f"{name}.mat") as file:
            savemat(file, marked)
        written += [npz, mat]
    return written
