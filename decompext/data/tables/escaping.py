"""Users' text in the tables that we write. A spreadsheet would run =1+1; behind an apostrophe it is text."""

import re
from typing import Any

# Text that has its own apostrophes before a formula gets one more, so that reading can always remove one.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    """The text for which `as_text` gives this cell."""
    return cell[1:] if cell and as_text(cell[1:]) == cell else cell
