"""Computing an item, and writing it with its provenance."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from decompext._messages import notify
from decompext._parallel import pinned
from decompext.data.benchmarks import benchmark_status
from decompext.pipeline.estimator import plan_extractor

from . import outputs, provenance
from .items import Item
from .lab import Lab
from .predictions import write_piece
from .provenance import summarise_stages
from .studies import TIERS, Study, Tier


def missing_data(item: Item, part: str, tier: Tier) -> str | None:
    """What is missing and how to get it."""
    try:
        for method in item.studies[part].methods.values() if item.studies else ():
            plan_extractor(method.classifier(tier))
    except ImportError as error:
        return str(error)
    if tier == "smoke" or (name := item.benchmark(part)) is None:
        return None
    if item.studies and (search := item.studies[part].awaits):
        return f"its settings have not been chosen yet. Run: {search}"
    for needed in filter(None, (name, getattr(item.script, "SECOND_BENCHMARK", None))):
        if (found := benchmark_status(needed)).state != "complete":
            return f"it needs {needed}, but {found.found}. {found.how_to_get}"
    return None


@contextmanager
def _timed(record: dict[str, Any]) -> Iterator[None]:
    """Adds the time on the clock to the record, and the processor time of all this process's threads."""
    start, cpu_start = time.perf_counter(), time.process_time()
    with pinned():
        yield
    record["seconds"] = round(time.perf_counter() - start, 1)
    record["cpu_seconds"] = round(time.process_time() - cpu_start, 1)


def run_seed(study: Study, seed: int, lab: Lab, out: Path) -> None:
    record = provenance.of_seed(study, lab.tier, seed)
    with _timed(record):
        predictions = lab.run_seed(study, seed)
        record["stages"] = summarise_stages(study, lab, seed)
    if lab.scheduler:
        del record["cpu_seconds"]  # most of the work was the workers'
    write_piece(study, out, predictions, record)


def _run_seeds(study: Study, seeds: Sequence[int], lab: Lab, out: Path) -> None:
    planned = study.seeds_at(lab.tier)
    if beyond := sorted(set(seeds) - set(planned)):
        raise ValueError(f"the protocol has seeds {planned[0]} to {planned[-1]} at this tier, and no seed {beyond[0]}")
    for seed in seeds or planned:
        run_seed(study, seed, lab, out)


def _compute(item: Item, part: str, tier: Tier, out: Path) -> Any:
    """An item that has no studies. Returns its pictures."""
    record = provenance.of_script(item, tier)
    with _timed(record):
        result = item.script.compute(tier)
    outputs.write_numbers(item, out, result.table.assign(part=part, tier=tier), {part: record})
    return result.pictures


def run_item(item: Item, parts: list[str], lab: Lab, out: Path, seeds: Sequence[int] = ()) -> bool:
    """Each seed is written as soon as it is done. Returns False if some part lacks its data."""
    has_data = True
    pictures = None
    outputs.gather(item, out)
    for part in parts:
        records = outputs.read_records(item, out)
        tier = lab.tier
        if tier == "reduced" and item.benchmark(part) is None:
            tier = "paper"  # there is nothing to reduce
        if part in records and TIERS.index(records[part]["tier"]) > TIERS.index(tier):
            notify(f"  {item.id} ({part}) keeps its results of the {records[part]['tier']} tier")
        elif problem := missing_data(item, part, tier):
            notify(f"  {item.id} ({part}) was not run: {problem}", important=True)
            has_data = False
        elif item.studies:
            _run_seeds(item.studies[part], seeds, lab, out)
        else:
            pictures = _compute(item, part, tier, out)
    outputs.gather(item, out)
    outputs.draw(item, out, pictures)
    return has_data
