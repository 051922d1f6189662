"""Generated parts of the docs. Each stands between <!-- name --> and <!-- /name -->."""

import re
from collections.abc import Sequence
from pathlib import Path


def markdown(rows: Sequence[Sequence[str]], n_text: int = 1) -> str:
    """A table whose first row is its head. Columns after the first `n_text` hold numbers."""
    rule = ["---"] * n_text + ["--:"] * (len(rows[0]) - n_text)
    return "\n".join("| " + " | ".join(row) + " |" for row in (rows[0], rule, *rows[1:]))


def filled(page: str, name: str, text: str) -> str:
    block = re.compile(f"(<!-- {re.escape(name)} -->\n).*?(<!-- /{re.escape(name)} -->)", re.DOTALL)
    if not block.search(page):
        raise ValueError(f"the page has no place for {name!r}")
    return block.sub(lambda found: f"{found[1]}\n{text}\n\n{found[2]}", page)


def fill(path: Path, name: str, text: str) -> None:
    path.write_text(filled(path.read_text(encoding="utf-8"), name, text), encoding="utf-8")
