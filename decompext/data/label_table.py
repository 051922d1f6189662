"""A labels CSV, as people type it and spreadsheets save it."""

import csv
import logging
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from .folders import composed, first_few, is_image_name
from .splits import SPLIT_NAMES

_REQUIRED = ("path", "label")
_COLUMNS = (*_REQUIRED, "group", "split")
_log = logging.getLogger("decompext")


def read_label_table(file: str) -> pd.DataFrame:
    """Columns path, label[, group][, split], as text, in the file's order. Paths are relative to it."""
    rows = _rows_from_header(_read_lines(file), file)
    _, header = next(rows)
    positions = _column_positions(header, file)
    records: dict[int, dict[str, str]] = {}
    for line, cells in rows:
        if not any(cells) or cells == header:  # tables that were joined repeat their header
            continue
        if any(cells[len(header) :]):
            raise ValueError(
                f"{file}, line {line}: more cells than the header has; "
                "put quotes around a value that contains the separator"
            )
        cells += [""] * (len(header) - len(cells))
        records[line] = {column: cells[position] for column, position in positions.items()}
    if not records:
        raise ValueError(f"{file}: there are no rows below the header")

    columns = [name for name in positions if name in _REQUIRED or any(r[name] for r in records.values())]
    folder = Path(file).parent
    table = {
        line: {name: _parsed(record[name], name, folder, f"{file}, line {line}") for name in columns}
        for line, record in records.items()
    }
    _check_repeats(table, file)
    return pd.DataFrame(list(table.values()))


def _read_lines(file: str) -> list[str]:
    advice = "not UTF-8 text. Give a folder of images, or save the table as CSV in UTF-8"
    try:
        with open(file, encoding="utf-8-sig") as stream:
            lines = stream.readlines()
    except UnicodeDecodeError:
        raise ValueError(f"{file}: {advice}") from None
    except OSError as error:
        raise type(error)(f"{file}: {error.strerror}") from None
    if any("\0" in line for line in lines):
        raise ValueError(f"{file}: {advice}")
    return lines


def _rows_from_header(lines: list[str], file: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number and its cells, starting with the header."""
    skipped, separator = _find_header(lines, file)
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            # A stray quote in any column would swallow the rows below it, as far as the next quote.
            later_lines = [later for cell in cells for later in cell.split("\n")[1:]]
            if any(is_image_name(part.strip('" ')) for part in separator.join(later_lines).split(separator)):
                raise csv.Error("a quote is left open, so that one cell runs on into the rows below")
            yield line, [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{file}, line {line}: {error}") from None


def _find_header(lines: list[str], file: str) -> tuple[int, str]:
    """The first line that names both required columns, and the separator under which it does."""
    for index, line in enumerate(lines):
        for separator in ",;\t|":
            if {cell.strip().strip('"').strip().lower() for cell in line.split(separator)} >= {*_REQUIRED}:
                return index, separator
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise ValueError(f"{file}: the file is empty")
    if first.startswith("<"):
        raise ValueError(f"{file}: a web page, not a table. Download the file itself, not the page about it")
    raise ValueError(f"{file}: no header names the columns path and label; the first line is {first[:80]!r}")


def _column_positions(header: list[str], file: str) -> dict[str, int]:
    names = [cell.lower() for cell in header]
    for name in _COLUMNS:
        if names.count(name) > 1:
            raise ValueError(f"{file}: the header has {names.count(name)} columns named {name}")
        if name in _REQUIRED and name not in names:
            raise ValueError(f"{file}: the header has no column named {name}; check its quotes")
    if unused := [cell for cell in header if cell and cell.lower() not in _COLUMNS]:
        _log.info("%s: only %s are read, and not %s", file, ", ".join(_COLUMNS), first_few(unused, 8))
    return {name: names.index(name) for name in _COLUMNS if name in names}


def _parsed(cell: str, column: str, folder: Path, where: str) -> str:
    if not cell:
        raise ValueError(f"{where}: the {column} is empty; fill it in or delete the row")
    if "\n" in cell:
        raise ValueError(f"{where}: the {column} runs over several lines; check its quotes")
    if column == "path":
        return str(folder / cell.replace("\\", "/"))
    if column == "split":
        if cell.lower() not in SPLIT_NAMES:
            raise ValueError(f"{where}: the split must be train or test, not {cell!r}")
        return SPLIT_NAMES[cell.lower()]
    return composed(cell).replace("\N{NO-BREAK SPACE}", " ")  # names that look alike are one name


def _check_repeats(table: dict[int, dict[str, str]], file: str) -> None:
    first_lines: dict[str, int] = {}
    repeats = []
    for line, row in table.items():
        first = first_lines.setdefault(row["path"], line)
        if table[first]["label"] != row["label"]:
            raise ValueError(
                f"{file}, lines {first} and {line}: {row['path']} is labelled both "
                f"{table[first]['label']!r} and {row['label']!r}; keep one"
            )
        if first != line:
            repeats.append(str(line))
    if repeats:
        _log.info("%s: an image is listed again, and so counts twice, on line %s", file, first_few(repeats))
