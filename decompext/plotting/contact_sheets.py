"""Rows of small pictures, which show how a set of images was read."""

from collections.abc import Sequence

import numpy as np

from .._validation import Array
from ..store.atomic import PathLike
from .style import drawing, short

SIDE = 96  # of one picture, in pixels
_GAP, _CAPTION, _NAMES, _TITLE = 8, 18, 150, 36
_DPI = 110

# A row's name, and its pictures, each (H, W, 3) with a caption.
Row = tuple[str, Sequence[tuple[Array, str]]]


def picture_rows(rows: Sequence[Row], title: str, path: PathLike) -> None:
    """The pictures are pasted into one array, because hundreds of separate axes would take a minute to draw."""
    n_columns = max([4, *(len(pictures) for _, pictures in rows)])
    step_across, step_down = SIDE + _GAP, SIDE + _CAPTION
    sheet = np.ones((_TITLE + len(rows) * step_down, _NAMES + n_columns * step_across, 3), np.float32)
    texts: list[tuple[float, float, str, str, int]] = [(_GAP, _TITLE / 2, title, "left", 9)]
    for row, (name, pictures) in enumerate(rows):
        top = _TITLE + row * step_down
        texts.append(
            (_NAMES - _GAP, top + SIDE / 2, "\n".join(short(line, 20) for line in name.split("\n")), "right", 8)
        )
        for column, (pixels, caption) in enumerate(pictures):
            left = _NAMES + column * step_across
            height, width = pixels.shape[:2]
            sheet[top : top + SIDE, left : left + SIDE] = 0.9  # so that a white image shows
            y, x = top + (SIDE - height) // 2, left + (SIDE - width) // 2
            sheet[y : y + height, x : x + width] = np.clip(pixels, 0, 1)
            texts.append((left + SIDE / 2, top + SIDE + _CAPTION / 2 - 1, short(caption, 18), "center", 6))
    with drawing(path, sheet.shape[1] / _DPI, sheet.shape[0] / _DPI) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        axes.imshow(np.uint8(255 * sheet), interpolation="none")
        for across, down, text, alignment, size in texts:
            axes.text(across, down, text, ha=alignment, va="center", fontsize=size)
