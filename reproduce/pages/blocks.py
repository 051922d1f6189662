"""Generated parts of the docs. Each stands between <!-- name --> and <!-- /name -->."""

import re
from pathlib import Path


def filled(page: str, name: str, text: str) -> str:
    block = re.compile(f"(<!-- {re.escape(name)} -->\n).*?(<!-- /{re.escape(name)} -->)", re.DOTALL)
    if not block.search(page):
        raise ValueError(f"the page has no place for {name!r}")
    return block.sub(lambda found: f"{found[1]}\n{text}\n\n{found[2]}", page)


def fill(path: Path, name: str, text: str) -> None:
    path.write_text(filled(path.read_text(encoding="utf-8"), name, text), encoding="utf-8")
