"""An item's files, and what they say of its status and cost.

<id>.csv has the numbers, .json says how they were made, and .png shows them. A chart also has a .pdf, and a table
has .md and .tex.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from decompext.data.benchmarks import BENCHMARKS
from decompext.plotting.style import drawing
from decompext.reporting.tables import latex_table, write_csv, write_text

from .. import ROOT
from . import charts
from .items import Item, Result
from .predictions import read_pieces
from .studies import TIERS, Study, Tier

FIGURES = ROOT / "figures"
SMOKE = "SMOKE TEST on toy images: these numbers mean nothing"
_LAYER_BYTES = 6 * 4 * 256**2  # six float32 layers of a typical image
_COLUMNS = ["part", "tier", "method", "train_per_class", "seed", "trial", "label", "score"]


def markdown(rows: Sequence[Sequence[str]], n_text: int = 1) -> str:
    """A table whose first row is its head. Columns after the first `n_text` hold numbers."""
    rule = ["---"] * n_text + ["--:"] * (len(rows[0]) - n_text)
    return "\n".join("| " + " | ".join(row) + " |" for row in (rows[0], rule, *rows[1:]))


def path_of(item: Item, out: Path, suffix: str) -> Path:
    return out / f"{item.id}.{suffix}"


def read_records(item: Item, out: Path) -> dict[str, Any]:
    """For each part that has been run: its tier, and how it was made or where its seeds' own records are."""
    path = path_of(item, out, "json")
    return json.loads(path.read_bytes())["parts"] if path.exists() else {}


def read_table(item: Item, out: Path) -> pd.DataFrame:
    if read_records(item, out):
        return pd.read_csv(path_of(item, out, "csv"))
    return pd.DataFrame(columns=_COLUMNS)


def command_for(item: Item, part: str) -> str:
    tier = item.studies[part].tier if item.studies else "paper"
    command = f"python -m reproduce run {item.id} --tier {tier}"
    return f"{command} --part {part}" if len(item.parts) > 1 else command


def _state(item: Item, part: str, records: dict[str, Any]) -> str:
    if (record := records.get(part)) is None:
        return "not run"
    if not item.studies or record["tier"] == "smoke":
        return str(record["tier"])
    finished, planned = len(record["seeds"]), item.studies[part].seeds
    count = f"{finished} of {planned}" if finished < planned else finished
    return f"{record['tier']}, {count} seeds"


def status(item: Item, records: dict[str, Any]) -> str:
    states = {part: _state(item, part, records) for part in item.parts}
    if len(set(states.values())) == 1:
        return states[item.parts[0]]
    return "; ".join(f"{part}: {state}" for part, state in states.items())


def _is_toy(records: dict[str, Any]) -> bool:
    return any(record["tier"] == "smoke" for record in records.values())


def legend(item: Item) -> str:
    """What the spread in a study's table or chart is."""
    return "± is one standard deviation over all the splits." if hasattr(item.script, "cells") else charts.BARS


def notes(item: Item, records: dict[str, Any]) -> list[str]:
    """What a table says of itself, and what the manual says beside a picture."""
    lines = [f"Tier: {status(item, records)}"] if records else []
    if _is_toy(records):
        lines.append(SMOKE)
    return lines + [f"Not run: {command_for(item, part)}" for part in item.parts if part not in records]


def picture(item: Item) -> list[str]:
    """The committed picture, as paragraphs of a page in docs/. There are none if the item has no picture."""
    if not path_of(item, FIGURES, "png").exists():
        return []
    return [f"![{item.id}](../figures/{item.id}.png)"]


def gather(item: Item, out: Path) -> None:
    """Write the item's .csv and .json from its studies' predictions, if there are any."""
    tables, records = [], {}
    for part, study in item.studies.items():
        if pieces := read_pieces(study, out):
            tables.append(pieces.predictions.scores(study.by_class).assign(part=part, tier=pieces.tier))
            records[part] = {"tier": pieces.tier, "seeds": list(pieces.records), "predictions": study.id}
    if tables:
        write_numbers(item, out, pd.concat(tables), records)


def write_numbers(item: Item, out: Path, table: pd.DataFrame, records: dict[str, Any]) -> None:
    write_csv(path_of(item, out, "csv"), table)
    described = {"id": item.id, "title": item.title, "status": status(item, records), "parts": records}
    write_text(path_of(item, out, "json"), json.dumps(described, indent=1) + "\n")


def _write_cells(item: Item, out: Path, cells: list[list[str]], remarks: list[str]) -> None:
    write_text(path_of(item, out, "md"), "\n\n".join([item.title, markdown(cells), *remarks]) + "\n")
    write_latex(item, out, cells, remarks)


def write_latex(item: Item, out: Path, cells: list[list[str]], remarks: list[str]) -> None:
    comments = "".join(f"% {line}\n" for line in (item.title, *remarks))
    write_text(path_of(item, out, "tex"), comments + latex_table(cells))


@contextmanager
def plain_picture(path: Path, width: float, height: float, *, toy: bool) -> Iterator[Figure]:
    """A figure with no caption, as a journal wants it. Only a toy run is labelled, so that it cannot pass for real."""
    with drawing(path, width, height) as figure:
        if toy:
            figure.suptitle(SMOKE, color=charts.RED, fontweight="bold")
        yield figure


def draw(item: Item, out: Path, pictures: Any = None) -> None:
    """From the files. An illustration needs its pictures too, and what was not run is not drawn."""
    script = item.script
    if getattr(script, "ILLUSTRATION", False) and not pictures:
        return
    records = read_records(item, out)
    table = read_table(item, out)
    cells = script.cells(table) if hasattr(script, "cells") else None
    if cells:
        remarks = [legend(item)] if item.studies and records else []
        _write_cells(item, out, cells, remarks + notes(item, records))
    if not records:
        return
    width, height = (10.5, 0.24 * len(cells) + 0.3) if cells else script.SIZE
    with plain_picture(path_of(item, out, "png"), width, height, toy=_is_toy(records)) as figure:
        if cells:
            charts.table(figure.add_subplot(), cells)
        else:
            script.draw(figure, Result(table, pictures or {}))
            if not pictures or getattr(script, "HAS_CHART", False):
                charts.also_as_pdf(figure, path_of(item, out, "pdf"))


def _cache_bytes(study: Study, tier: Tier) -> int:
    """For one seed: the signatures, the Gram matrices and the layers."""
    benchmark = BENCHMARKS[study.benchmark]
    n = benchmark.n_images
    if pool := study.protocol(tier).pool:
        n = min(n, pool * (2 if benchmark.multilabel else benchmark.n_classes))
    shared = {}
    for method in study.methods.values():
        for number, channel in enumerate(channels := method.channels(tier)):
            shared[channel, method.decomposer, number * method.repeats // len(channels)] = channel
    layers = n * _LAYER_BYTES if any(channel.scale for channel in shared.values()) else 0
    return layers + sum(4 * n * (2 * (channel.encoder.length or 0) + n) for channel in shared.values())


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _time(item: Item, part: str, tier: Tier | None, n_seeds: int) -> str:
    """Processor time where it was recorded, since other work on the machine changes it least."""
    if (record := read_records(item, FIGURES).get(part)) is None:
        return "never timed"
    runs = [record]
    repeats = 1
    if study := item.studies.get(part):
        runs = [json.loads(path.read_bytes()) for path in (FIGURES / study.id).glob(f"{record['tier']}-*.json")]
        repeats = n_seeds or study.seeds
    clock, unit = ("cpu_seconds", " of CPU") if all("cpu_seconds" in run for run in runs) else ("seconds", "")
    # A seed records only the work that the cache lacked, so the slowest is the best guess for an empty cache.
    times = [run[clock] for run in runs]
    text = _duration(max(times) + (repeats - 1) * np.median(times)) + unit
    if tier is None or tier == record["tier"] or not item.studies:
        return text
    return f"{'under' if TIERS.index(tier) < TIERS.index(record['tier']) else 'over'} {text}"


def estimate(item: Item, parts: Sequence[str], tier: Tier | None, n_seeds: int = 0) -> str:
    """For so many seeds, or by default for all of them. With no tier, each part has its committed one."""
    if tier == "smoke":
        return "seconds"
    times = " + ".join(_time(item, part, tier, n_seeds) for part in parts)
    disk = sum(_cache_bytes(study, tier or study.tier) for part, study in item.studies.items() if part in parts)
    return f"{times}, {disk / 1e9:.0f} GB" if disk else times
