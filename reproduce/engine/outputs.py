"""An item's files: <id>.csv (the numbers), .json (how they were made), .png, and .pdf for a chart or
.md and .tex for a table.
"""

import json
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

from decompext.cli.tables import latex_table, write_csv, write_text
from decompext.plotting.style import drawing

from .. import ROOT
from ..pages.blocks import markdown
from . import charts
from .catalogue import Item, Result

FIGURES = ROOT / "figures"
SMOKE = "SMOKE TEST on toy images: these numbers mean nothing"


def path_of(item: Item, out: Path, suffix: str) -> Path:
    return out / f"{item.id}.{suffix}"


def read_records(item: Item, out: Path) -> dict[str, Any]:
    """For each part that has been run: its tier, commit, versions, seed, data, settings and time."""
    path = path_of(item, out, "json")
    return json.loads(path.read_text(encoding="utf-8"))["parts"] if path.exists() else {}


def read_table(item: Item, out: Path) -> pd.DataFrame:
    if read_records(item, out):
        return pd.read_csv(path_of(item, out, "csv"))
    return pd.DataFrame(columns=["part", "tier", "method", "train_per_class", "trial", "label", "score"])


def command_for(item: Item, part: str) -> str:
    return f"python -m reproduce run {item.id} --tier paper" + f" --part {part}" * (len(item.parts) > 1)


def status(item: Item, records: dict[str, Any]) -> str:
    states = {part: records[part]["tier"] if part in records else "not run" for part in item.parts}
    if len(set(states.values())) == 1:
        return states[item.parts[0]]
    return ", ".join(f"{part}: {state}" for part, state in states.items())


def notes(item: Item, records: dict[str, Any]) -> list[str]:
    """What every output says of itself."""
    tiers = {record["tier"] for record in records.values()}
    lines = [f"Tier: {status(item, records)}"] * bool(records) + [SMOKE] * ("smoke" in tiers)
    return lines + [f"Not run: {command_for(item, part)}" for part in item.parts if part not in records]


def write_numbers(item: Item, out: Path, table: pd.DataFrame, records: dict[str, Any]) -> None:
    write_csv(path_of(item, out, "csv"), table)
    described = {"id": item.id, "title": item.title, "status": status(item, records), "parts": records}
    write_text(path_of(item, out, "json"), json.dumps(described, indent=1) + "\n")


def draw(item: Item, out: Path, pictures: Any = None) -> None:
    """From the files. An illustration is redrawn only when its pictures are given."""
    script, records, table = item.script, read_records(item, out), read_table(item, out)
    if getattr(script, "ILLUSTRATION", False) and not pictures:
        return
    remarks, cells = notes(item, records), script.cells(table) if hasattr(script, "cells") else None
    if cells:
        write_text(path_of(item, out, "md"), "\n\n".join([item.title, markdown(cells), *remarks]) + "\n")
        comments = "".join(f"% {line}\n" for line in (item.title, *remarks))
        write_text(path_of(item, out, "tex"), comments + latex_table(cells))
    width, height = (9.5, 0.24 * len(cells) + 0.3) if cells else script.SIZE
    with drawing(path_of(item, out, "png"), width, height + 0.5 + 0.15 * len(remarks)) as figure:
        figure.suptitle(textwrap.fill(item.title, int(12 * width)), fontsize=10)
        figure.supxlabel("\n".join(remarks), fontsize=8, color="#444444")
        if cells:
            charts.table(figure.add_subplot(), cells)
        elif records:
            script.draw(figure, Result(table, pictures or {}))
            if not pictures:
                charts.also_as_pdf(figure, path_of(item, out, "pdf"))
        else:
            charts.not_run(figure.add_subplot())
