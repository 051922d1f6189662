"""The papers' figures and tables, which we call items. Each is a script in its paper's folder, which defines:

- a docstring, whose first line is its title, and which the gallery prints whole as its caption;
- `STUDIES`, the benchmark experiments by name, or `compute(tier)`, with any `BENCHMARK` and `SECOND_BENCHMARK`
  that it reads;
- `draw(figure, result)` and its `SIZE` in inches, or for a table `cells(table)`.

An item that shows pictures sets `ILLUSTRATION`. If it also charts measurements, it sets `HAS_CHART` to get a PDF.
One that measures nothing but times sets `ONLY_TIMES`, so that the audit passes it over.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any

import pandas as pd

from decompext._progress import track

from .papers import Paper, papers
from .studies import FEWEST_SEEDS, Study, Tier, seeds_at

WHOLE = "all"  # the one part of an item that has no studies


def item_ids() -> list[str]:
    """Such as fang2014/fig10. A paper's own figures and tables come before those that we add to it."""
    return [
        f"{paper.id}/{name}"
        for paper in papers()
        for name in sorted(paper.module_names, key=lambda name: (not name.startswith(("fig", "table")), name))
        if hasattr(paper.module(name), "draw") or hasattr(paper.module(name), "cells")
    ]


@dataclass(frozen=True, eq=False)
class Result:
    """`table` is what the CSV holds. An illustration also has `pictures`, which only its drawing keeps."""

    table: pd.DataFrame
    pictures: Mapping[str, Any] = field(default_factory=dict)


def over_seeds(one_seed: Callable[[Tier, int], Result], first_seed: int = 1) -> Callable[[Tier], Result]:
    """Makes the `compute` of an item whose numbers are random. It keeps every seed's rows, and the first's pictures."""

    def compute(tier: Tier) -> Result:
        seeds = seeds_at(tier, first_seed, FEWEST_SEEDS)
        results = {seed: one_seed(tier, seed) for seed in track(seeds, "Seeds", len(seeds))}
        tables = [result.table.assign(seed=seed) for seed, result in results.items()]
        return Result(pd.concat(tables, ignore_index=True), results[seeds[0]].pictures)

    return compute


@dataclass(frozen=True)
class Item:
    id: str

    def __post_init__(self) -> None:
        if self.id not in item_ids():
            raise ValueError(f"there is no item {self.id!r}: `python -m reproduce list` shows them")

    @cached_property
    def script(self) -> ModuleType:
        paper, name = self.id.split("/")
        return Paper(paper).module(name)

    @property
    def title(self) -> str:
        return self.caption.splitlines()[0]

    @property
    def caption(self) -> str:
        return (self.script.__doc__ or "").strip()

    @property
    def studies(self) -> Mapping[str, Study]:
        return getattr(self.script, "STUDIES", {})

    @property
    def parts(self) -> list[str]:
        """What can be run, and kept, on its own."""
        return list(self.studies) or [WHOLE]

    def benchmark(self, part: str) -> str | None:
        return self.studies[part].benchmark if self.studies else getattr(self.script, "BENCHMARK", None)


def chosen_parts(ids: list[str] | None, parts: list[str] | None) -> list[tuple[Item, list[str]]]:
    """Each of these items that has any of these parts, with those parts. None stands for all of them."""
    items = [Item(name) for name in ids or item_ids()]
    if unknown := set(parts or ()).difference(*(item.parts for item in items)):
        raise ValueError(f"no such part: {', '.join(sorted(unknown))}")
    return [(item, own) for item in items if (own := [name for name in item.parts if not parts or name in parts])]
