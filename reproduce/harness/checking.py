"""Computing a result again, and saying whether it is identical to the committed one or how far from it.

`run --check` does that for one item. `check` is the audit: it does it for all that takes a few minutes and no data.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.image import imread

from decompext.reporting.tables import write_csv

from .. import ROOT
from . import outputs
from .items import WHOLE, Item, item_ids
from .lab import Lab
from .outputs import FIGURES
from .predictions import Pieces, Predictions, read_pieces
from .provenance import STAGES, relative_distance
from .running import missing_data, run_item, run_seed
from .studies import Study
from .verdicts import claims_table

SMALL_CASES = ROOT / "reproduce" / "small-cases"  # each study's seed 1 at the smoke tier
# What may differ where the same bytes are not promised: accuracies by a point, and other numbers by 5%.
_SCORE_TOLERANCE = 1.0
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 0.05, 0.002


class Difference(NamedTuple):
    text: str
    tolerable: bool = False


class Comparison(NamedTuple):
    name: str
    difference: Difference | None
    record: dict[str, Any] | None = None  # of the committed result

    def passes(self, exact: bool) -> bool:
        return self.difference is None or (self.difference.tolerable and not exact)

    def line(self, exact: bool) -> str:
        if self.difference is None:
            return f"{self.name}: identical"
        return f"{self.name}: {'within the tolerance' if self.passes(exact) else 'FAILS'}: {self.difference.text}"


def table_difference(old: pd.DataFrame, new: pd.DataFrame) -> Difference | None:
    """The column that is furthest off. Times are not compared."""
    if list(old) != list(new) or len(old) != len(new):
        return Difference(f"the table has other rows or columns: {new.shape} for {old.shape}")
    gaps = {}
    tolerable = True
    for name in old.columns[~old.columns.str.endswith("seconds")]:
        if old[name].equals(new[name]):
            continue
        if not (old[name].dtype.kind in "if" and new[name].dtype.kind in "if"):
            return Difference(f"the table differs in its column {name}")
        gaps[name] = (new[name] - old[name]).abs().max() / old[name].abs().max()
        tolerable &= np.allclose(new[name], old[name], _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE, equal_nan=True)
    if not gaps:
        return None
    worst = max(gaps, key=lambda name: gaps[name])
    return Difference(f"the table differs in {worst}, by up to {gaps[worst]:.2g} of its largest value", tolerable)


def _picture_difference(old: Path, new: Path) -> Difference | None:
    """Pixels are compared, since a PNG's compression may depend on the processor."""
    before, after = imread(old), imread(new)
    changed = (before != after).any(axis=2) if before.shape == after.shape else np.ones(after.shape[:2], bool)
    text = f"the picture differs in {changed.sum():,} of its {changed.size:,} pixels"
    return Difference(text, tolerable=True) if changed.any() else None


def files_difference(item: Item, committed: Path, fresh: Path) -> Difference | None:
    """Of the item's table, or else of its picture, unless that shows times."""
    old, new = (outputs.read_table(item, folder) for folder in (committed, fresh))
    if (found := table_difference(old, new)) or old.columns.str.endswith("seconds").any():
        return found
    return _picture_difference(*(outputs.path_of(item, folder, "png") for folder in (committed, fresh)))


def _images_difference(old: dict[str, Any], new: dict[str, Any]) -> Difference | None:
    if old.get("images", new["images"]) == new["images"]:
        return None
    return Difference(f"the images ({new['data']}) are not those that the committed run read")


def _stage_difference(old: dict[str, Any], new: dict[str, Any]) -> Difference | None:
    """The first stage that differs. Those after it only inherit the difference, and magnify it."""
    for stage in STAGES:
        if stage in old and old[stage]["digest"] != new[stage]["digest"]:
            distance = relative_distance(old[stage], new[stage])
            text = f"the {stage} are the first stage to differ, by about {distance:.0e} of their size"
            return Difference(text, distance <= _RELATIVE_TOLERANCE)
    return None


def _predictions_difference(old: Predictions, new: Predictions) -> Difference | None:
    if list(old.answers) != list(new.answers):
        return Difference(f"the methods differ: {', '.join(new.answers)} for {', '.join(old.answers)}")
    if list(old.splits) != list(new.splits) or not all(
        all(map(np.array_equal, split, new.splits[key])) for key, split in old.splits.items()
    ):
        return Difference("the splits differ")
    changed = np.concatenate(
        [(own[key] != new.answers[method][key]).ravel() for method, own in old.answers.items() for key in own]
    )
    if not changed.any():
        return None
    before, after = (each.scores().groupby(["method", "train_per_class"]).score.mean() for each in (old, new))
    gap = (after - before).abs().max()
    text = f"{changed.sum():,} of {changed.size:,} predictions differ, and a mean score by up to {gap:.2f} points"
    return Difference(text, gap <= _SCORE_TOLERANCE)


def _seed_difference(old: Pieces, new: Pieces, seed: int) -> Difference | None:
    before, after = old.records[seed], new.records[seed]
    if found := _images_difference(before, after):
        return found
    stage = _stage_difference(before.get("stages", {}), after["stages"])
    answers = _predictions_difference(old.predictions, new.predictions)
    if not (stage and answers):
        return stage or answers
    # With a handful of test images, one changed answer is many points, so the smoke tier is judged by its stage.
    return Difference(f"{stage.text}; {answers.text}", stage.tolerable if old.tier == "smoke" else answers.tolerable)


def check_seed(study: Study, seed: int, lab: Lab, committed: Path, scratch: Path) -> Comparison:
    """Run the seed again at its committed tier, into `scratch`."""
    name = f"{study.paper}/{study.benchmark}-{study.name}, seed {seed}"
    if (old := read_pieces(study, committed, [seed])) is None:
        return Comparison(name, Difference("it has no committed predictions"))
    run_seed(study, seed, replace(lab, tier=old.tier), scratch)
    new = read_pieces(study, scratch, [seed])
    assert new is not None
    return Comparison(name, _seed_difference(old, new, seed), old.records[seed])


def check_item(
    item: Item, parts: list[str], lab: Lab, committed: Path, scratch: Path, seeds: Sequence[int] = ()
) -> Iterator[Comparison]:
    """Compute the parts that have committed results again, at their tiers, into `scratch`."""
    records = {part: record for part, record in outputs.read_records(item, committed).items() if part in parts}
    if not records:
        yield Comparison(item.id, Difference("there are no committed numbers to compare with"))
    for part, record in records.items():
        if problem := missing_data(item, part, record["tier"]):
            yield Comparison(item.id, Difference(problem))
        elif item.studies:
            for seed in seeds or record["seeds"]:
                yield check_seed(item.studies[part], seed, lab, committed, scratch)
        else:
            run_item(item, [part], replace(lab, tier=record["tier"]), scratch)
            found = _images_difference(record, outputs.read_records(item, scratch)[WHOLE])
            yield Comparison(item.id, found or files_difference(item, committed, scratch), record)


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
