"""The index of the papers' equations: each one's formula, its place in the code, and its evidence."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple

from .. import ROOT
from .papers import papers

_EVIDENCE = {"equations": "Properties", "kernels": "Kernel equals numpy", "oracles": "Outside solvers"}


class Reading(NamedTuple):
    """One number, and the range in which it should lie."""

    what: str
    value: float
    low: float = -float("inf")
    high: float = float("inf")

    @property
    def holds(self) -> bool:
        return self.low <= self.value <= self.high


@dataclass(frozen=True)
class Equation:
    """Code is named as module:function, inside decompext. Tests are named without `test_`."""

    title: str
    formula: str  # LaTeX
    status: Literal["as printed", "corrected", "reconstructed"]
    numpy: str = ""
    kernel: str = ""  # or LIBRARY
    tests: str = ""
    readings: Callable[[], Iterable[Reading]] | None = None
    printed: str = ""  # the paper's formula, where ours corrects it
    definition: str = ""  # why nothing computes it, if nothing does


LIBRARY = "none; BLAS, LAPACK or HiGHS does the work"


def locate(name: str) -> tuple[str, str]:
    """A function's file and its own name. Raises AttributeError or ImportError if it is gone."""
    module, function = name.split(":")
    getattr(import_module(f"decompext.{module}"), function)
    return f"decompext/{module.replace('.', '/')}.py", function


@cache
def _test_files() -> dict[str, str]:
    return {
        node.name: path.relative_to(ROOT).as_posix()
        for folder in ("equations", "kernels", "oracles")
        for path in (ROOT / "tests" / folder).glob("test_*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.FunctionDef)
    }


def tests_of(equation: Equation) -> list[tuple[str, str]]:
    """Each test's file and name. Raises KeyError if one is gone."""
    return [(_test_files()[f"test_{name}"], f"test_{name}") for name in equation.tests.split()]


def places(equation: Equation) -> dict[str, list[tuple[str, str]] | str]:
    """Files and names, or the reason why there are none."""
    found: dict[str, list[tuple[str, str]] | str] = {"Numpy": [locate(name) for name in equation.numpy.split()]}
    kernel = equation.kernel
    found["Kernel"] = kernel if kernel.startswith("none") else [locate(name) for name in kernel.split()]
    for folder, kind in _EVIDENCE.items():
        found[kind] = [test for test in tests_of(equation) if test[0].startswith(f"tests/{folder}/")]
    return {kind: each for kind, each in found.items() if each}


def equation_index() -> dict[str, Equation]:
    """Every paper's equations, by names such as fang2014/eq11."""
    return {
        f"{paper.id}/{key}": equation
        for paper in papers()
        for key, equation in paper.get("equations", "EQUATIONS", {}).items()
    }
