"""Computing an item, with its provenance, and checking it against committed numbers."""

import platform
import subprocess
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decompext._parallel import pinned
from decompext.data.benchmarks import benchmark_status
from decompext.pipeline.specs import to_spec

from .. import ROOT
from . import outputs
from .catalogue import Item, Result
from .lab import Lab
from .pools import SEED
from .studies import TIERS, C, Tier

_LIBRARIES = ("decompext", "numpy", "scipy", "numba", "scikit-learn", "scikit-image")
_SCORE_TOLERANCE = 1.0  # in points; rounding on another processor changes the dictionaries
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 0.05, 0.002


def commit() -> str:
    """Marked as dirty if any code has changed since. New results do not count."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout.strip()

    try:
        return (git("describe", "--always") or "unknown") + "-dirty" * bool(git("status", "--porcelain", "*.py"))
    except FileNotFoundError:
        return "unknown"


def _settings(item: Item, part: str, tier: Tier) -> dict[str, Any]:
    if not item.studies:
        constants = {name: value for name, value in vars(item.script).items() if name.isupper() and name != "SIZE"}
        return {name: value for name, value in constants.items() if isinstance(value, str | int | float | tuple)}
    study = item.studies[part]
    methods = {
        name: {
            "preset": method.preset,
            "channels": len(channels := method.channels(tier)),
            "last_channel": to_spec(channels[-1]),
            "decomposer": getattr(method.decomposer, "__name__", "TV-L1"),
        }
        for name, method in study.methods.items()
    }
    return study.protocol(tier)._asdict() | {"C": C, "methods": methods}


def missing_data(item: Item, part: str, tier: Tier) -> str | None:
    """What is missing and how to get it."""
    if tier == "smoke" or (name := item.benchmark(part)) is None:
        return None
    found = benchmark_status(name)
    return None if found.state == "complete" else f"it needs {name}, but {found.found}. {found.how_to_get}"


def run_item(item: Item, parts: list[str], lab: Lab, out: Path) -> list[str]:
    """Each part is written as soon as it is done. Returns a line for each part that was passed over."""
    passed_over, pictures = [], None
    for part in parts:
        records, tier, benchmark = outputs.read_records(item, out), lab.tier, item.benchmark(part)
        if tier == "reduced" and benchmark is None:
            tier = "paper"  # there is nothing to reduce
        if part in records and TIERS.index(records[part]["tier"]) > TIERS.index(tier):
            passed_over.append(f"{item.id} ({part}) keeps its results of the {records[part]['tier']} tier")
            continue
        if problem := missing_data(item, part, tier):
            passed_over.append(f"{item.id} ({part}) was not run: {problem}")
            continue
        made_at, start = commit(), time.perf_counter()
        with pinned():
            result = Result(lab.run(item.studies[part])) if item.studies else item.script.compute(tier)
        pictures, records = result.pictures, outputs.read_records(item, out)
        records[part] = {
            "tier": tier,
            "commit": made_at,
            "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
            "seed": SEED,
            "data": benchmark if benchmark and tier != "smoke" else "photographs from scikit-image",
            "settings": _settings(item, part, tier),
            "seconds": round(time.perf_counter() - start, 1),
        }
        kept, new = outputs.read_table(item, out).query("part != @part"), result.table.assign(part=part, tier=tier)
        outputs.write_numbers(item, out, pd.concat([kept, new]) if len(kept) else new, records)
    if not outputs.path_of(item, out, "json").exists():
        outputs.write_numbers(item, out, outputs.read_table(item, out), {})
    outputs.draw(item, out, pictures)
    return passed_over


def check_item(item: Item, parts: list[str], lab: Lab, committed: Path, scratch: Path) -> list[str]:
    """Compute the parts again at their committed tiers, into `scratch`. Returns a line for each disagreement."""
    records = outputs.read_records(item, committed)
    problems = [] if records.keys() & parts else ["there are no committed numbers to compare with"]
    for part in records.keys() & parts:
        if passed_over := run_item(item, [part], replace(lab, tier=records[part]["tier"]), scratch):
            problems += passed_over
            continue
        old, new = (outputs.read_table(item, folder) for folder in (committed, scratch))
        problems += differences(old[old.part == part], new[new.part == part])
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
