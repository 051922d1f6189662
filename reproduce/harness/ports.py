"""Small inputs with our outputs, in float64, for ports in other languages.

Images are (row, column), samples and atoms are rows, and positions count from 0.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io import loadmat, savemat

import decompext as dx
from decompext._validation import Array, as_floats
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


Case = dict[str, Any]


class Check(NamedTuple):
    output: str
    measure: str = "largest difference from ours"
    error: Callable[[Case, Array], float] | None = None  # by default, that difference
    tolerance: float = 1e-4


def _worst_scale(case: Case, textures: Array) -> float:
    scales = zip([case["image"], *textures], textures, case["lambdas"], strict=False)
    return max(dx.tvl1_gap(before, before - texture, lam) for before, texture, lam in scales)


CHECKS = {
    "tvl1": Check("structure", "energy above the optimum", lambda c, u: dx.tvl1_gap(c["image"], u, c["lam"]), 2e-3),
    "decompose": Check("textures", "energy above the optimum, at the worst scale", _worst_scale, 2e-3),
    "sift": Check("values"),
    "lbp": Check("values"),
    "lasso": Check(
        "codes",
        "violation of the optimality conditions",
        lambda c, codes: dx.lasso_violation(c["X"], c["dictionary"], codes, gamma=c["gamma"]),
        2e-3,
    ),
    "omp": Check("codes"),
    "llc": Check("codes"),
    "fisher": Check("vector"),
    "kernel_weights": Check(
        "weights",
        "objective above the optimum",
        lambda c, theta: dx.kernel_weights_gap(c["grams"], c["y"], theta),
        2e-3,
    ),
    "calc": Check("codes"),
}


def _read_output(file: Path, name: str, shape: tuple[int, ...]) -> Array:
    try:
        saved = loadmat(file, spmatrix=False) if file.suffix == ".mat" else dict(np.load(file))
    except Exception as error:  # the readers fail in many ways on another format
        advice = "in MATLAB or Octave, save it with the option -v7" if file.suffix == ".mat" else "use numpy.savez"
        raise ValueError(f"{file.name} cannot be read: {advice}") from error
    if OURS in saved:
        raise ValueError(f"{file.name} holds our own answer: save only your {name}, in another folder")
    if name not in saved:
        raise ValueError(f"{file.name} has no variable called {name}")
    output = np.squeeze(dense(saved[name]))  # MATLAB has no vectors, only matrices of one row or column
    if output.shape != shape:
        hint = "; samples are rows here, so transpose it" * (output.shape[::-1] == shape)
        raise ValueError(f"{name} has shape {output.shape}, not {shape}{hint}")
    return as_floats(output, name, len(shape), dtype=np.float64)


def check_port(folder: Path) -> dict[str, tuple[str, str]]:
    """For each case: "ok", "FAILS" or "absent", and why."""
    files = {
        name: [file for kind in ("mat", "npz") if (file := folder / f"{name}.{kind}").is_file()] for name in CHECKS
    }
    if not any(files.values()):
        raise ValueError(f"{folder} has no output of a port: save one as, for instance, lasso.mat with its codes")
    verdicts = {}
    for name, case in cases().items():
        check, verdicts[name] = CHECKS[name], ("absent", "")
        for file in files[name]:
            try:
                output = _read_output(file, check.output, np.shape(case[check.output]))
                error = check.error(case, output) if check.error else np.abs(output - case[check.output]).max()
                found = f"{check.measure}: {error:.1e}, of at most {check.tolerance:.0e}"
                verdicts[name] = "ok" if error <= check.tolerance else "FAILS", found
            except ValueError as problem:
                verdicts[name] = "FAILS", str(problem)
            if verdicts[name][0] == "FAILS":
                break
    return verdicts
