"""`lessons`."""

import json
import re
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import typer

from .tables import write_text


def notebook(script: str) -> dict[str, Any]:
    """A lesson's cells start at `# %%`, or at `# %% [markdown]` for prose in comments."""
    cells: list[dict[str, Any]] = []
    pieces = re.split(r"^# %%( \[markdown\])?\n", script, flags=re.MULTILINE)
    for prose, text in zip(pieces[1::2], pieces[2::2], strict=True):
        cell: dict[str, Any] = {"id": f"cell{len(cells)}", "metadata": {}}
        if prose:
            cell |= {"cell_type": "markdown", "source": re.sub(r"^# ?", "", text, flags=re.MULTILINE).strip()}
        else:
            cell |= {"cell_type": "code", "source": text.strip(), "outputs": [], "execution_count": None}
        cells.append(cell)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells}


def lessons(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")] = Path("decompext-lessons"),
) -> None:
    """Write the lessons as Jupyter notebooks. One that is there already, with your work in it, is kept."""
    for script in sorted(resources.files("decompext.lessons").iterdir(), key=lambda each: each.name):
        if re.fullmatch(r"\d\w+\.py", script.name):
            path = (out / script.name).with_suffix(".ipynb")
            if not (kept := path.exists()):
                write_text(path, json.dumps(notebook(script.read_text(encoding="utf-8")), indent=1) + "\n")
            print(f"{path}{' (kept)' * kept}")
