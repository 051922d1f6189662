"""Testing a port in another language: small inputs with our outputs, in float64, and the judging of its outputs.

Images are (row, column), samples and atoms are rows, and positions count from 0. A port saves each case as <case>.mat
or .npz, with its output under the name that ours has. Where the answer is not unique, or a solver only comes near it,
the output is judged by how far it is from optimal.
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

Case = dict[str, Any]
OURS = "written_by_decompext"  # marks these files, so that they are never judged as a port's own


def _calc_case() -> Case:
    calc, described = calc_problem()
    nearest = nearest_words(described.values, calc.codebook, 1)[:, 0]
    return {name: getattr(calc, name) for name in ("k", "lam", "alpha", "beta", "sigma", "sigma_c")} | {
        "X": described.values,
        "grid": described.grid,
        "offsets": neighbour_offsets(described, calc.radius),
        "codebook": calc.codebook.rows,
        "templates": dense(calc.templates).T.reshape(-1, calc.n_atoms, calc.n_atoms),
        "w": calc.weights(described, nearest),
        "codes": dense(calc.transform(described)),
    }


def cases() -> dict[str, Case]:
    image = small_image()
    solved = dx.tvl1(image, 0.4, tol=1e-7)
    layers = dx.decompose(image, tol=1e-6)
    sift = dx.dense_sift(image)
    lbp = dx.dense_lbp(image)
    X, atoms = coding_problem()
    variances = np.random.default_rng(0).uniform(0.1, 0.5, atoms[:3].shape)
    mixture = {"weights": np.array([0.5, 0.2, 0.3]), "means": atoms[:3], "variances": variances}
    grams, y = kernel_problem()
    learned = dx.learn_kernel_weights(grams, y, tol=1e-6)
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
        "calc": _calc_case(),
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


class Criterion(NamedTuple):
    output: str
    measure: str = "largest difference from ours"
    error: Callable[[Case, Array], float] | None = None  # by default, that difference
    tolerance: float = 1e-4


def _worst_scale(case: Case, textures: Array) -> float:
    scales = zip([case["image"], *textures], textures, case["lambdas"], strict=False)
    return max(dx.tvl1_gap(before, before - texture, lam) for before, texture, lam in scales)


def _lasso_violation(case: Case, codes: Array) -> float:
    return dx.lasso_violation(case["X"], case["dictionary"], codes, gamma=case["gamma"])


def _weights_gap(case: Case, weights: Array) -> float:
    return dx.kernel_weights_gap(case["grams"], case["y"], weights)


CRITERIA = {
    "tvl1": Criterion("structure", "energy above the optimum", lambda c, u: dx.tvl1_gap(c["image"], u, c["lam"]), 2e-3),
    "decompose": Criterion("textures", "energy above the optimum, at the worst scale", _worst_scale, 2e-3),
    "sift": Criterion("values"),
    "lbp": Criterion("values"),
    "lasso": Criterion("codes", "violation of the optimality conditions", _lasso_violation, 2e-3),
    "omp": Criterion("codes"),
    "llc": Criterion("codes"),
    "fisher": Criterion("vector"),
    "kernel_weights": Criterion("weights", "objective above the optimum", _weights_gap, 2e-3),
    "calc": Criterion("codes"),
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
        hint = "; samples are rows here, so transpose it" if output.shape[::-1] == shape else ""
        raise ValueError(f"{name} has shape {output.shape}, not {shape}{hint}")
    return as_floats(output, name, len(shape), dtype=np.float64)


def _judge(file: Path, case: Case, criterion: Criterion) -> tuple[str, str]:
    try:
        output = _read_output(file, criterion.output, np.shape(case[criterion.output]))
        error = criterion.error(case, output) if criterion.error else np.abs(output - case[criterion.output]).max()
    except ValueError as problem:
        return "FAILS", str(problem)
    verdict = "ok" if error <= criterion.tolerance else "FAILS"
    return verdict, f"{criterion.measure}: {error:.1e}, of at most {criterion.tolerance:.0e}"


def check_port(folder: Path) -> dict[str, tuple[str, str]]:
    """For each case: "ok", "FAILS" or "absent", and why. If a case has two files, both must pass."""
    files = [file for name in CRITERIA for kind in ("mat", "npz") if (file := folder / f"{name}.{kind}").is_file()]
    if not files:
        raise ValueError(f"{folder} has no output of a port: save one as, for instance, lasso.mat with its codes")
    ours = cases()
    verdicts = dict.fromkeys(ours, ("absent", ""))
    for file in files:
        if verdicts[file.stem][0] != "FAILS":
            verdicts[file.stem] = _judge(file, ours[file.stem], CRITERIA[file.stem])
    return verdicts
