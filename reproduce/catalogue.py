"""The papers' 30 figures and tables. Each is a script in fang2014/ or xiao2014/, which defines:

- a docstring, whose first line is its title;
- `STUDIES`, the benchmark experiments by name, or `compute(tier)`, which needs no download;
- `draw(figure, result)` and its `SIZE` in inches, or for a table `cells(table)`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

from .experiments.studies import Study

IDS = (
    *(f"fang2014/fig{number:02}" for number in range(1, 16)),
    *(f"fang2014/table{number}" for number in range(1, 6)),
    *(f"xiao2014/fig{number:02}" for number in range(1, 9)),
    *(f"xiao2014/table{number}" for number in range(1, 3)),
)
WHOLE = "all"  # the one part of an item that has no studies


@dataclass(frozen=True, eq=False)
class Result:
    """`table` is what the CSV holds. An illustration also has `pictures`, which only its PNG keeps."""

    table: pd.DataFrame
    pictures: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Item:
    id: str

    def __post_init__(self) -> None:
        if self.id not in IDS:
            raise ValueError(f"there is no item {self.id!r}: `python -m reproduce list` shows them")

    @cached_property
    def script(self) -> ModuleType:
        return import_module(f"{__package__}.{self.id.replace('/', '.')}")

    @property
    def title(self) -> str:
        return (self.script.__doc__ or "").splitlines()[0]

    @property
    def studies(self) -> Mapping[str, Study]:
        return getattr(self.script, "STUDIES", {})

    @property
    def parts(self) -> list[str]:
        """What can be run, and kept, on its own."""
        return list(self.studies) or [WHOLE]

    def benchmark(self, part: str) -> str | None:
        return self.studies[part].benchmark if self.studies else getattr(self.script, "BENCHMARK", None)
