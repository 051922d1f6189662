"""What the index says of one equation."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple

from ..pages import ROOT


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
