"""`python -m reproduce check`: all that can be computed again in a few minutes, with no data."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from decompext.reporting.tables import write_csv

from .. import ROOT
from . import outputs
from .catalogue import WHOLE, Item, item_ids
from .checking import Comparison, check_item, check_seed, files_difference, table_difference
from .judging import claims_table
from .lab import Lab
from .outputs import FIGURES
from .runner import run_seed
from .studies import Study

SMALL_CASES = ROOT / "reproduce" / "small-cases"  # each study's seed 1 at the smoke tier


def _studies() -> list[Study]:
    """Each study once. One that runs a pretrained network is left out, since it needs a download."""
    by_id = {study.id: study for item in map(Item, item_ids()) for study in item.studies.values()}
    return [study for study in by_id.values() if not study.uses_network]


def record_small_cases(lab: Lab) -> None:
    for study in _studies():
        run_seed(study, 1, lab, SMALL_CASES)


def check_small_cases(lab: Lab, scratch: Path) -> Iterator[Comparison]:
    for study in _studies():
        found = check_seed(study, 1, lab, SMALL_CASES, scratch)
        yield found._replace(name=found.name.replace("seed 1", "small case"))


def check_illustrations(lab: Lab, scratch: Path) -> Iterator[Comparison]:
    """Those that need no benchmark, and that measure more than time."""
    for item in map(Item, item_ids()):
        if not (item.studies or item.benchmark(WHOLE) or getattr(item.script, "ONLY_TIMES", False)):
            yield from check_item(item, [WHOLE], lab, FIGURES, scratch)


def check_verdicts(scratch: Path) -> Iterator[Comparison]:
    """Each study's table and chart, and then every verdict, from the committed predictions."""
    shutil.copytree(FIGURES, scratch, ignore=shutil.ignore_patterns("*.png"))
    for item in map(Item, item_ids()):
        if item.studies and outputs.read_records(item, FIGURES):
            outputs.gather(item, scratch)
            outputs.draw(item, scratch)
            yield Comparison(f"{item.id}, from its predictions", files_difference(item, FIGURES, scratch))
    write_csv(scratch / "claims.csv", claims_table(scratch))
    old, new = (pd.read_csv(folder / "claims.csv") for folder in (FIGURES, scratch))
    yield Comparison(f"the verdicts on {len(old)} claims", table_difference(old, new))


def audit(lab: Lab, scratch: Path) -> Iterator[Comparison]:
    yield from check_small_cases(lab, scratch / "small-cases")
    yield from check_illustrations(lab, scratch / "illustrations")
    yield from check_verdicts(scratch / "verdicts")
