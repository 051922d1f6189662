"""What the columns of a labels table mean, and the image, label, group and side that each row gives."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..._messages import advice, first_few, notify
from ..folders import composed, is_image_name, list_folder
from ..splits import SPLIT_NAMES
from .sheets import NoHeader, Sheet, read_sheet

# One image's path, label[, group][, split]. The label is a tuple of names where an image can have several, and
# then "not known" names the classes whose cells are empty.
Record = dict[str, Any]
Columns = Mapping[str, str | Sequence[str]]

# Each role that a column can have, and the names by which Keras, Hugging Face and Roboflow call that column.
_ROLES = {
    "path": ("file_name", "filename", "file_path", "filepath", "image_path"),
    "label": ("class", "labels"),
    "group": (),
    "split": (),
}
_EXAMPLE = advice(", as with", columns={"path": "scan", "label": "diagnosis"})
_NOT_KNOWN = ("", "na", "n/a", "nan")


def read_label_table(file: str, columns: Columns | None = None, label_separator: str | None = None) -> list[Record]:
    """A record for each row, in the file's order. Paths are relative to the file, and everything else stays text."""
    named = _checked_columns(columns)
    sheet = _open(file, named)
    positions = {role: _positions(sheet, role, named) for role in _ROLES}
    for listed in positions.values():
        _check_computed(sheet, listed)
    if not positions["label"]:
        positions["label"] = _class_columns(sheet, positions)
    used = [position for listed in positions.values() for position in listed]
    if positions["path"][0] in positions["label"]:
        raise ValueError(f"{file}: the column {sheet.header[used[0]]} cannot be both the path and the label")
    if unused := [name for position, name in enumerate(sheet.header) if name and position not in used]:
        read = first_few([sheet.header[position] for position in used], 8)
        notify(f"{file}: only {read} are read, and not {first_few(unused, 8)}")

    for role in ("group", "split"):
        if not any(any(sheet.column(position)) for position in positions[role]):
            if role in named:
                raise ValueError(f"{file}: the column {named[role][0]}, which should give the {role}, is empty")
            del positions[role]  # as in a template that was not filled in
    class_columns = positions["label"] if len(positions["label"]) > 1 else []
    _check_has_zeros(sheet, class_columns)
    records: dict[int, Record] = {}
    locate = _locator(file)
    for line, cells in sheet.rows.items():
        try:
            records[line] = {
                role: _labels(sheet.header, cells, listed, label_separator)
                if role == "label"
                else _parsed(cells[listed[0]], role, locate)
                for role, listed in positions.items()
            }
        except ValueError as error:
            raise ValueError(f"{sheet.where(line)}: {error}") from None
        if empty := [position for position in class_columns if cells[position].lower() in _NOT_KNOWN]:
            if empty == class_columns and not os.path.isfile(records[line]["path"]):  # such as a note below the table
                raise ValueError(f"{sheet.where(line)}: it names no file and marks no class; fill it in or delete it")
            records[line]["not known"] = tuple(_text(sheet.header[position]) for position in empty)
    _check_repeats(records, sheet)
    return list(records.values())


def read_paths(file: str, columns: Columns | None = None) -> list[str]:
    """Only the paths that a table lists, for images that have no labels yet."""
    named = _checked_columns(columns)
    sheet = _open(file, named)
    (position,) = _positions(sheet, "path", named)
    locate = _locator(file)
    paths = []
    _check_computed(sheet, [position])
    for line, cells in sheet.rows.items():
        try:
            paths.append(_parsed(cells[position], "path", locate))
        except ValueError as error:
            raise ValueError(f"{sheet.where(line)}: {error}") from None
    return paths


def _checked_columns(columns: Columns | None) -> dict[str, list[str]]:
    """The names that the user gave for each role."""
    if not isinstance(columns, Mapping | None):
        raise ValueError("columns must say which column has which role" + _EXAMPLE)
    named = {}
    for role, names in (columns or {}).items():
        if role not in _ROLES:
            raise ValueError(f"a column's role must be one of {', '.join(_ROLES)}, not {role!r}" + _EXAMPLE)
        named[role] = [str(name) for name in (names if isinstance(names, list | tuple) else [names])]
        if not named[role] or (len(named[role]) > 1 and role != "label"):
            raise ValueError(f"the {role} must be one column, not {len(named[role])}")
    return named


def _key(name: str) -> str:
    return _text(name).strip().lower()


def _text(cell: str) -> str:
    """Names that look alike on the screen become the same name."""
    return composed(cell).replace("\N{NO-BREAK SPACE}", " ")


def _open(file: str, named: dict[str, list[str]]) -> Sheet:
    def score(cells: list[str]) -> int:
        """A header must name the path. Naming the label too is better, and our own names are better than others."""
        keys = set(map(_key, cells))
        points = {}
        for role in ("path", "label"):
            own_name = _key(named.get(role, [role])[0])
            points[role] = 3 if own_name in keys else 2 * (role not in named and not keys.isdisjoint(_ROLES[role]))
        return points["path"] and points["path"] + points["label"] + (len(keys - {""}) > 1)

    try:
        return read_sheet(file, score)
    except NoHeader as error:
        found = f"the first line is {str(error)[:80]!r}"
        if "path" in named:
            raise ValueError(f"{file}: no header has a column named {named['path'][0]}; {found}") from None
        raise ValueError(
            f"{file}: no header names the columns path and label; {found}. "
            "Add a header, or say which columns they are" + _EXAMPLE
        ) from None


def _positions(sheet: Sheet, role: str, named: dict[str, list[str]]) -> list[int]:
    """Where a role's columns are: those that the user named, else the one with the role's name or another usual one."""
    keys = list(map(_key, sheet.header))
    header = first_few([name for name in sheet.header if name], 12)
    if role in named:
        wanted = list(dict.fromkeys(map(_key, named[role])))
    else:
        free = set(keys) - {_key(name) for names in named.values() for name in names}
        wanted = [role] if role in free else [name for name in _ROLES[role] if name in free]
        if len(wanted) > 1:
            raise ValueError(
                f"{sheet.file}: {' and '.join(wanted)} could each be the {role}"
                + advice("; choose one, as with", columns={role: wanted[0]})
            )
    for name in wanted or (["path"] if role == "path" else []):
        if name not in keys or not wanted:
            raise ValueError(f"{sheet.file}: the header has no column named {name} for the {role}; it has {header}")
        if keys.count(name) > 1:
            raise ValueError(f"{sheet.file}: the header has {keys.count(name)} columns named {name}")
    return [keys.index(name) for name in wanted]


def _class_columns(sheet: Sheet, positions: dict[str, list[int]]) -> list[int]:
    """With no column of labels, each column that has no other role must mark one class with 0 or 1."""
    taken = {position for listed in positions.values() for position in listed}
    others = [position for position, name in enumerate(sheet.header) if name and position not in taken]
    _check_computed(sheet, others)
    first_filled: dict[int, tuple[int, str]] = {}
    for line, cells in sheet.rows.items():
        for position in others:
            if cells[position].lower() not in _NOT_KNOWN:
                first_filled.setdefault(position, (line, cells[position]))
    others = sorted(first_filled)
    names = [sheet.header[position] for position in others]
    unticked = [position for position in others if _tick(first_filled[position][1]) is None]
    if len(others) < 2 or unticked:
        cause = ""
        example = names[0] if names else "diagnosis"
        if unticked:
            example = sheet.header[unticked[0]]
            line, cell = first_filled[unticked[0]]
            cause = f", nor does each hold 0 or 1 for a class ({example} is {cell!r} on {sheet.unit} {line})"
        raise ValueError(
            f"{sheet.file}: no column is named label or class{cause}"
            + advice(". Say which holds the labels, as with", columns={"label": example})
        )
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{sheet.file}: the header has {names.count(repeated[0])} columns named {repeated[0]}")
    notify(f"{sheet.file}: each of the columns {first_few(names, 8)} marks a class")
    return others


def _check_computed(sheet: Sheet, positions: list[int]) -> None:
    for position in filter(sheet.lacks_values, positions):
        raise ValueError(
            f"{sheet.file}: the column {sheet.header[position]} has formulas with no stored values. "
            "Open the workbook in a spreadsheet program and save it, which stores them"
        )


def _check_has_zeros(sheet: Sheet, class_columns: list[int]) -> None:
    """Some people mark only the classes that are present. Their empty cells cannot be told from unknown ones."""
    marks = {_tick(cell) for position in class_columns for cell in sheet.column(position)}
    if marks == {True, None}:
        raise ValueError(
            f"{sheet.file}: the classes' columns hold 1 but never 0. An empty cell means that it is not known, "
            "so put 0 wherever a class is absent"
        )


def _tick(cell: str) -> bool | None:
    """Whether a cell says 1 or 0, in any spelling. None if it says neither."""
    try:
        return {0.0: False, 1.0: True}.get(float(cell))
    except ValueError:
        return {"false": False, "true": True}.get(cell.lower())


def _labels(header: list[str], cells: list[str], positions: list[int], separator: str | None) -> str | tuple[str, ...]:
    if len(positions) > 1:
        for position in positions:
            if _tick(cells[position]) is None and cells[position].lower() not in _NOT_KNOWN:
                raise ValueError(f"the column {header[position]} must hold 0 or 1, not {cells[position]!r}")
        return tuple(_text(header[position]) for position in positions if _tick(cells[position]))
    cell = cells[positions[0]]
    if separator is None:
        return _text(_filled(cell, "label"))
    names = {name.strip() for name in _text(cell).split(separator)} - {""}
    return tuple(sorted(_filled(name, "label") for name in names))


def _filled(cell: str, role: str) -> str:
    if not cell:
        raise ValueError(f"the {role} is empty; fill it in or delete the row")
    if "\n" in cell:
        raise ValueError(f"the {role} runs over several lines; check its quotes")
    return cell


def _parsed(cell: str, role: str, locate: Callable[[str], str]) -> str:
    _filled(cell, role)
    if role == "path":
        return locate(cell)
    if role == "split":
        if cell.lower() not in SPLIT_NAMES:
            raise ValueError(f"the split must be train, validation or test, not {cell!r}")
        return SPLIT_NAMES[cell.lower()]
    return _text(cell)


def _locator(file: str) -> Callable[[str], str]:
    """A function from a cell to the file that it names, which adds the suffix if the table leaves it out."""
    base = Path(file).parent

    @functools.cache
    def spellings(folder: Path) -> dict[str, str]:
        return {composed(name): name for name in (os.listdir(folder) if os.path.isdir(folder) else ())}

    def as_on_disk(path: Path) -> Path:
        """The table and the disk may store the accents of any folder or file in different ways."""
        if str(path).isascii() or os.path.lexists(path) or path == path.parent:
            return path
        folder = as_on_disk(path.parent)
        return folder / spellings(folder).get(composed(path.name), path.name)

    @functools.cache
    def images_by_stem(folder: Path) -> dict[str, list[str]]:
        images = defaultdict(list)
        for name in map(os.path.basename, list_folder(str(folder))[0] if os.path.isdir(folder) else ()):
            images[composed(os.path.splitext(name)[0])].append(name)
        return images

    def locate(cell: str) -> str:
        path = as_on_disk(base / cell.replace("\\", "/"))
        if is_image_name(cell) or os.path.isfile(path):
            return str(path)
        names = images_by_stem(path.parent).get(composed(path.name), [path.name])
        if len(names) > 1:
            raise ValueError(f"{cell} could be {' or '.join(names)}; add the suffix")
        return str(path.parent / names[0])

    return locate


def _check_repeats(records: dict[int, Record], sheet: Sheet) -> None:
    first_lines: dict[str, int] = {}
    repeats = []
    for line, record in records.items():
        first = first_lines.setdefault(record["path"], line)
        if records[first]["label"] != record["label"]:
            raise ValueError(
                f"{sheet.file}, {sheet.unit}s {first} and {line}: {record['path']} is labelled both "
                f"{records[first]['label']!r} and {record['label']!r}; keep one"
            )
        if first != line:
            repeats.append(str(line))
    if repeats:
        where = f"{sheet.unit} {first_few(repeats)}"
        notify(f"{sheet.file}: an image is listed again, and so counts twice, on {where}")
