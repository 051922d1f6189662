"""A contact sheet of a decomposition."""

import numpy as np
from skimage.transform import resize

from .._validation import Array
from ..decomposition.hierarchy import Decomposition
from ..store.atomic import PathLike
from .style import drawing

_THUMBNAIL = 400
_ACROSS = 6


def _thumbnail(layer: Array) -> Array:
    ratio = max(layer.shape[:2]) / _THUMBNAIL
    if ratio <= 1:
        return layer
    coarse = layer[:: int(ratio / 2) or 1, :: int(ratio / 2) or 1]
    return resize(coarse, [max(1, round(side / ratio)) for side in layer.shape[:2]])


def contact_sheet(image: Array, layers: Decomposition, path: PathLike) -> None:
    """Structures above their textures. Each texture is amplified, by the stated gain, to be visible.

    A structure's title says what has left it: discs narrower than 4 / lam pixels, and bars narrower than 2 / lam.
    """
    count, aspect = len(layers.lambdas), np.clip(image.shape[0] / image.shape[1], 0.3, 2)
    columns, rows = 1 + min(count, _ACROSS), 2 * -(-count // _ACROSS)
    panels = {(0, 0): (_thumbnail(image), "image")}
    for k, (structure, texture, lam) in enumerate(zip(layers.structures, layers.textures, layers.lambdas, strict=True)):
        row, column, texture = 2 * (k // _ACROSS), 1 + k % _ACROSS, _thumbnail(texture)
        gain = np.clip(round(0.5 / max(np.quantile(np.abs(texture), 0.995), 1e-3)), 1, 50)
        panels[row, column] = (
            _thumbnail(structure),
            f"structure {k + 1}, λ = {lam:.3g}\nno spots < {4 / lam:.3g} px,\nno lines < {2 / lam:.3g} px",
        )
        panels[row + 1, column] = 0.5 + gain * texture, f"texture {k + 1}, gain {gain}"
    with drawing(path, 1.9 * columns, rows * (1.85 * aspect + 0.5)) as figure:
        grid = figure.add_gridspec(rows, columns)
        for place, (pixels, title) in panels.items():
            axes = figure.add_subplot(grid[place], title=title, xticks=[], yticks=[])
            axes.imshow(np.clip(pixels, 0, 1), cmap="gray", vmin=0, vmax=1)
