"""What `check` prints, and the files that it writes."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from .._messages import first_few, lines
from ..data.audit import DatasetCheck
from ..data.datasets import labels_of
from ..data.groups.grouping import label_names
from ..images.inspection import ImageInfo
from ..images.value_range import by_storage, range_in_use
from ..store.atomic import replacing_files
from .tables import plain_table, write_csv

FILES = ("grouped_labels.csv", "findings.csv", "contact_sheet.png", "copies_sheet.png")
_LINES_SHOWN = 20
_ROWS_DRAWN, _PICTURES_IN_A_ROW = 120, 8


def as_text_report(found: DatasetCheck) -> str:
    table = found.table.drop(columns="group") if found._grouping.groups is None else found.table
    infos = found._images.infos
    labels = label_names(labels_of(table))
    counts = _class_counts(table)
    overview = [["Images:", f"{len(table):,} in {len(counts):,} classes"]]
    if "label" not in table:
        overview[0][1] += "; an image can have several"
    if "group" in table:
        overview.append(["Groups:", f"{table['group'].nunique():,}"])
    if "split" in table:
        overview.append(["Sides:", ", ".join(f"{n:,} {side}" for side, n in Counter(table["split"]).items())])
    overview += _formats([info for info in infos if not info.problem])
    cells = [["class", *counts], *([str(name), *map(str, row)] for name, *row in counts.itertuples())]
    more = f"\nand {len(counts) - _ROWS_DRAWN:,} more classes" if len(counts) > _ROWS_DRAWN else ""
    sections = [plain_table(overview), plain_table(cells[: 1 + _ROWS_DRAWN], numbers=True) + more]

    def described(rows: list[int]) -> str:
        notes = [labels] if len({labels[row] for row in rows}) > 1 else []
        notes += [table["split"].array] if "split" in table and len(rows) > 1 else []
        return first_few([infos[row].name + "".join(f" ({each[row]})" for each in notes) for row in rows], 5)

    lists = {"Images that cannot be used": list(found.problems.values()), "Classes": _class_faults(counts)}
    lists["Groups on both sides of the split"] = _on_both_sides(table) if found._grouping.has_specimens else []
    lists |= {title: list(map(described, sets)) for title, sets in found._suspects + found._copies}
    for title, found_lines in lists.items():
        if found_lines:
            shown = found_lines[:_LINES_SHOWN]
            if len(found_lines) > len(shown):
                shown.append(f"and {len(found_lines) - len(shown):,} more")
            sections.append(lines([f"{title} ({len(found_lines):,}):", *shown], "\n  "))
    if not any(lists.values()):
        sections.append("No unusable images, masks or copies were found.")
    return lines(sections, "\n\n")


def _on_both_sides(table: pd.DataFrame) -> list[str]:
    if "split" not in table:
        return []
    n_sides = table.groupby("group", sort=False)["split"].nunique()
    return [str(group) for group in n_sides.index[n_sides > 1]]


def _class_counts(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each class: its images, its groups, and its images on each side."""
    if "label" in table:
        members = table
    else:
        classes = table.attrs["classes"]
        rows, columns = np.nonzero(table[classes].to_numpy() == 1)
        members = table.drop(columns=classes).iloc[rows].assign(label=np.array(classes)[columns]).reset_index()
    counts = members.groupby("label").size().to_frame("images")
    if "group" in table:
        counts["groups"] = members.groupby("label")["group"].nunique()
    for side in ("train", "test") if "split" in table else ():
        counts[side] = (members["split"] == side).groupby(members["label"]).sum()
    return counts


def _class_faults(counts: pd.DataFrame) -> list[str]:
    faults = ["there is only one class, and classifying needs two"] if len(counts) == 1 else []
    for name, row in counts.iterrows():
        if row.get("train") == 0:
            faults.append(f"{name} has no training image")
        elif row.get("groups", row["images"]) == 1:
            unit = "group" if "groups" in row else "image"
            faults.append(f"{name} has a single {unit}, so it cannot be both trained and tested on")
    return faults


def _formats(infos: Sequence[ImageInfo]) -> list[list[str]]:
    if not infos:
        return []
    sides = [info.stored_side for info in infos]
    n_color = sum(bool(info.color_digest) for info in infos)
    sizes = f"{min(sides)} to {max(sides)}" if min(sides) < max(sides) else str(sides[0])
    sizes += f" pixels on the longer side (median {np.median(sides):.0f})"
    if n_shrunk := sum(info.shrinkage > 1 for info in infos):
        sizes += f"; {n_shrunk:,} are shrunk to {max(max(info.shape) for info in infos)}"
    lines = [["Sizes:", sizes], ["Colour:", f"{n_color:,} in colour, {len(infos) - n_color:,} grey"]]
    for levels in by_storage([info.levels for info in infos]).values():
        low, high = range_in_use(levels)
        first = levels[0]
        ranges = f"using {low:g} to {high:g}, with black at {first.black:g} and white at {first.white:g}"
        lines.append(["Values:", f"{len(levels):,} of {first.kind}, {ranges}"])
    return lines


def write_files(folder: Path, found: DatasetCheck) -> None:
    table = found.table
    paths = pd.DataFrame({"path": [_relative(info.name, folder) for info in found._images.infos]})
    with replacing_files(folder, ()) as staging:
        grouped, findings, contact_sheet, copies_sheet = (staging / name for name in FILES)
        write_csv(grouped, paths.join(labels_of(table)).join(table.filter(["split", "group"])))
        write_csv(findings, found.findings)
        _draw_sheets(found, contact_sheet, copies_sheet)


def _draw_sheets(found: DatasetCheck, contact_sheet: Path, copies_sheet: Path) -> None:
    from ..plotting.contact_sheets import SIDE, Row, picture_rows
    from ..plotting.names import distinct_short

    labels = label_names(labels_of(found.table))
    shortened = distinct_short(sorted(set(labels)), 20)
    infos = found._images.infos
    labels = [shortened[label] for label in labels]
    reader = replace(found._images.reader, max_size=SIDE)

    def drawn(name: str, rows: Sequence[int]) -> Row:
        rows = [row for row in rows if not infos[row].problem]
        if len(rows) > _PICTURES_IN_A_ROW:
            rows = [rows[place] for place in np.linspace(0, len(rows) - 1, _PICTURES_IN_A_ROW).astype(int)]
        pictures = [reader.read(found._images[row], color=[True])[0].pixels for row in rows]
        return name, list(zip(pictures, [os.path.basename(infos[row].name) for row in rows], strict=True))

    classes = sorted(pd.Series(labels).groupby(labels).indices.items())
    shown = [drawn(f"{label}\n{len(rows):,} images", list(rows)) for label, rows in classes[:_ROWS_DRAWN]]
    picture_rows(shown, _title("A sample of each class, as it is read", len(classes)), contact_sheet)
    copies = [rows for _, listed in found._copies for rows in listed]
    shown = [drawn("\n".join(sorted({labels[row] for row in rows})[:4]), rows) for rows in copies[:_ROWS_DRAWN]]
    picture_rows(shown, _title("Copies, the most serious first" if copies else "No copies", len(copies)), copies_sheet)


def _title(title: str, n_rows: int) -> str:
    return title + (f" (the first {_ROWS_DRAWN} of {n_rows:,})" if n_rows > _ROWS_DRAWN else "")


def _relative(path: str, folder: Path) -> str:
    """The path from the folder, so that the table and the images can be moved together."""
    whole = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    try:
        relative = Path(os.path.relpath(whole, os.path.realpath(folder))).as_posix()
    except ValueError:  # on Windows, the image is on another drive
        return whole
    return (
        relative if relative.startswith("../") else f"./{relative}"
    )  # a name such as -1.png would look like a formula
