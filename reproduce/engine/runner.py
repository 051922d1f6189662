"""Computing an item, with its provenance, and checking it against committed numbers."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decompext._parallel import pinned
from decompext.data.benchmarks import benchmark_status
from decompext.pipeline.base import plan_extractor

from . import outputs, provenance
from .catalogue import Item
from .lab import Lab
from .pieces import write_piece
from .studies import TIERS, Study, Tier

_SCORE_TOLERANCE = 1.0  # in points; rounding on another processor changes the dictionaries
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 0.05, 0.002


def missing_data(item: Item, part: str, tier: Tier) -> str | None:
    """What is missing and how to get it."""
    try:
        for method in item.studies[part].methods.values() if item.studies else ():
            plan_extractor(method.classifier(tier))
    except ImportError as error:
        return str(error)
    if tier == "smoke" or (name := item.benchmark(part)) is None:
        return None
    found = benchmark_status(name)
    return None if found.state == "complete" else f"it needs {name}, but {found.found}. {found.how_to_get}"


def _run_seeds(study: Study, seeds: Sequence[int], lab: Lab, out: Path) -> None:
    if beyond := sorted(set(seeds) - set(planned := study.seeds_at(lab.tier))):
        raise ValueError(f"the protocol has seeds 1 to {len(planned)} at this tier, and no seed {beyond[0]}")
    for seed in seeds or planned:
        record, start = provenance.of_seed(study, lab.tier, seed), time.perf_counter()
        predictions = lab.run_seed(study, seed)
        write_piece(study, out, predictions, record | {"seconds": round(time.perf_counter() - start, 1)})


def _compute(item: Item, part: str, tier: Tier, out: Path) -> Any:
    """An item that has no studies. Returns its pictures."""
    record, start = provenance.of_script(item, tier), time.perf_counter()
    result = item.script.compute(tier)
    record["seconds"] = round(time.perf_counter() - start, 1)
    outputs.write_numbers(item, out, result.table.assign(part=part, tier=tier), {part: record})
    return result.pictures


def run_item(item: Item, parts: list[str], lab: Lab, out: Path, seeds: Sequence[int] = ()) -> list[str]:
    """Each seed is written as soon as it is done. Returns a line for each part that was passed over."""
    passed_over, pictures = [], None
    outputs.gather(item, out)
    for part in parts:
        records, tier = outputs.read_records(item, out), lab.tier
        if tier == "reduced" and item.benchmark(part) is None:
            tier = "paper"  # there is nothing to reduce
        if part in records and TIERS.index(records[part]["tier"]) > TIERS.index(tier):
            passed_over.append(f"{item.id} ({part}) keeps its results of the {records[part]['tier']} tier")
        elif problem := missing_data(item, part, tier):
            passed_over.append(f"{item.id} ({part}) was not run: {problem}")
        else:
            with pinned():
                if item.studies:
                    _run_seeds(item.studies[part], seeds, lab, out)
                else:
                    pictures = _compute(item, part, tier, out)
    outputs.gather(item, out)
    outputs.draw(item, out, pictures)
    return passed_over


def check_item(
    item: Item, parts: list[str], lab: Lab, committed: Path, scratch: Path, seeds: Sequence[int] = ()
) -> list[str]:
    """Compute the parts again at their committed tiers, into `scratch`. Returns a line for each disagreement."""
    records = outputs.read_records(item, committed)
    problems = [] if records.keys() & parts else ["there are no committed numbers to compare with"]
    for part in records.keys() & parts:
        finished = records[part].get("seeds", [])  # an item with no studies is computed whole
        if absent := sorted(set(seeds) - set(finished)):
            problems.append(f"{part} has no committed numbers for seed {absent[0]}")
            continue
        at_tier, chosen = replace(lab, tier=records[part]["tier"]), seeds or finished
        if passed_over := run_item(item, [part], at_tier, scratch, chosen):
            problems += passed_over
            continue
        old, new = (outputs.read_table(item, folder) for folder in (committed, scratch))
        old, new = old[old.part == part], new[new.part == part]
        problems += differences(old[old.seed.isin(chosen)] if chosen else old, new)
    return problems


def differences(committed: pd.DataFrame, fresh: pd.DataFrame) -> list[str]:
    """The columns that disagree. Times are not compared."""
    committed, fresh = (table.dropna(axis=1, how="all").reset_index(drop=True) for table in (committed, fresh))
    if list(committed) != list(fresh) or len(committed) != len(fresh):
        return [f"the tables have different shapes: {committed.shape} and {fresh.shape}"]
    found = []
    for name in committed.columns[~committed.columns.str.endswith("seconds")]:
        old, new = committed[name], fresh[name]
        if old.dtype.kind != "f":
            same = old.astype(str) == new.astype(str)
        elif name == "score":  # a class's own score moves by whole images
            gap = (new - old).groupby([committed.method, committed.train_per_class]).transform("mean")
            same = gap.abs() <= _SCORE_TOLERANCE
        else:
            same = pd.Series(np.isclose(new, old, _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE, equal_nan=True))
        if not same.all():
            row = int(same.argmin())
            found.append(f"{name}: {(~same).sum()} of {len(same)} rows differ, such as {new[row]} for {old[row]}")
    return found
