"""What every picture shares."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ..images.own_output import MARK
from ..store.atomic import PathLike, atomic_file
from .fonts import use_fonts_for_its_text

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", "#D55E00", "#000000")
FORMATS = ("png", "pdf", "svg")
# Users' text is never read as mathematics or TeX. Journals ask for PDFs with TrueType fonts, which are type 42.
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "font.size": 9, "pdf.fonttype": 42, "svg.hashsalt": "0"}
# Without a date, the same chart gives the same file. The dpi is that of any photographs in it.
_SAVING: Any = {
    "png": {"metadata": {"Software": MARK}},
    "pdf": {"dpi": 220, "metadata": {"CreationDate": None}},
    "svg": {"dpi": 220, "metadata": {"Date": None}},
}


class Chart(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def draw(self, renderer: Any) -> None:
        use_fonts_for_its_text(self)
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure to draw on, of this size in inches."""
    with matplotlib.rc_context(_STYLE):
        yield Chart(figsize=(width, height), dpi=110, layout="constrained")


def rendered(figure: Figure, form: str) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # fonts.py says so once, and not for each letter
        figure.savefig(buffer := io.BytesIO(), format=form, **_SAVING.get(form, {}))
    return buffer.getvalue()


def save_figure(figure: Figure, *paths: PathLike) -> None:
    """Write the figure to each path, in the format that its suffix names."""
    for path in paths:
        form = os.path.splitext(path)[1][1:].lower()
        if form not in FORMATS:
            raise ValueError(f"a picture's name must end in .png, .pdf or .svg, not {os.path.basename(path)!r}")
        content = rendered(figure, form)
        figure.set_layout_engine("none")  # laying out is most of the work, and need not be repeated
        with atomic_file(path) as file:
            file.write(content)


@contextmanager
def drawing(path: PathLike, width: float, height: float) -> Iterator[Figure]:
    """A figure that is saved on leaving."""
    with new_figure(width, height) as figure:
        yield figure
        save_figure(figure, path)


def short(text: Any, length: int = 28) -> str:
    text = str(text).encode(errors="replace").decode()  # a file's name need not be valid Unicode
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"
