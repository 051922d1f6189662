"""What every picture shares."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ..store.atomic import PathLike, atomic_file

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"


@contextmanager
def drawing(path: PathLike, width: float, height: float) -> Iterator[Figure]:
    """A figure that is saved on leaving. Users' text is never read as mathematics or TeX."""
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):
        figure = Figure(figsize=(width, height), dpi=110, layout="constrained")
        yield figure
        with atomic_file(path) as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # once for each letter of another script
            figure.savefig(file, format="png")


def short(text: Any, length: int = 28) -> str:
    text = str(text).encode(errors="replace").decode()  # a file's name need not be valid Unicode
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"
