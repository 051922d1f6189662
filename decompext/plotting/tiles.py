"""A large image's classes, drawn over it."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .._validation import Array
from ..pipeline.tile_map import EMPTY, NONE, UNKNOWN, TileMap
from .style import PALETTE, new_figure, short

_MOST_NAMED = 30
_NO_CLASS = {UNKNOWN: (1.0, 1.0, 1.0), NONE: (0.6, 0.6, 0.6), EMPTY: (0.0, 0.0, 0.0)}


def class_colours(found: TileMap) -> Array:
    """(entries of `shares`, 3) in 8 bits. A class has the same colour in every image."""
    n = len(found.classes)
    if n < len(PALETTE):
        colours = to_rgba_array(PALETTE[:n])
    else:
        colours = colormaps["tab10"](range(n)) if n <= 10 else colormaps["turbo"](np.arange(1, n + 1) * 0.382 % 1)
    others = [_NO_CLASS[name] for name in found.shares.index[n:]]
    return np.rint(255 * np.vstack([colours[:, :3], *others])).astype(np.uint8)


def overlay_figure(found: TileMap) -> Figure:
    height, width = found.tops[-1] + found.tile_shape[0], found.lefts[-1] + found.tile_shape[1]
    colours = class_colours(found)
    shares = found.shares
    present = np.argsort(-shares.to_numpy(), kind="stable")[: min(np.count_nonzero(shares), _MOST_NAMED)]
    with new_figure(11, np.clip(8 * height / width + 0.6, 0.25 * len(present) + 1.5, 11)) as figure:
        axes = figure.add_subplot(xlabel="pixels", ylabel="pixels")
        extent = (0, width, height, 0)
        axes.imshow(found.preview, cmap="gray", extent=extent)
        numbers = found.class_map(step=max(1, max(height, width) // max(found.preview.shape)))
        axes.imshow(colours[numbers], alpha=0.5, extent=extent, interpolation="nearest")
        marks = [Patch(facecolor=colours[number] / 255, edgecolor="black") for number in present]
        names = [f"{shares.iloc[number]:.1%}  {short(shares.index[number])}" for number in present]
        title = "share of the area"
        if np.count_nonzero(shares) > _MOST_NAMED:
            title += f" (largest {_MOST_NAMED})"
        if found.multilabel:
            title += ";\nonly the best label is drawn"
        figure.legend(marks, names, loc="outside right upper", title=title, frameon=False)
    return figure
