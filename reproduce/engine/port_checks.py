"""Judging a port's outputs. It saves each case as <case>.mat or .npz, with its output under the name that ours has.

Where the answer is not unique, or a solver only comes near it, the output is judged by how far it is from optimal.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io import loadmat

import decompext as dx
from decompext._validation import Array, as_floats
from decompext.parts import dense

from .ports import OURS, cases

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
