"""Pictures of a decomposition, and of one solve."""

import os
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from skimage.transform import resize

from .._validation import Array
from ..decomposition.hierarchy import Decomposition
from ..decomposition.tvl1 import TVL1Result
from ..store.atomic import PathLike, atomic_file
from .style import BLUE, FORMATS, new_figure, save_figure

_THUMBNAIL = 400
_ACROSS = 6


def _thumbnail(layer: Array) -> Array:
    ratio = max(layer.shape[:2]) / _THUMBNAIL
    if ratio <= 1:
        return layer
    coarse = layer[:: int(ratio / 2) or 1, :: int(ratio / 2) or 1]
    return resize(coarse, [max(1, round(side / ratio)) for side in layer.shape[:2]])


def _gain(texture: Array) -> int:
    return int(np.clip(round(0.5 / max(np.quantile(np.abs(texture), 0.995), 1e-3)), 1, 50))


def _for_display(structures: Array, textures: Array, channel_axis: int | None) -> tuple[Array, Array]:
    """Layers (scales, ...) with their colours last, and stretched to [0, 1] if the image lies outside that range.

    Unless there are three colours, their mean is shown.
    """
    if channel_axis is not None:
        structures, textures = (np.moveaxis(each, channel_axis % 3 + 1, -1) for each in (structures, textures))
        if structures.shape[-1] != 3:
            structures, textures = structures.mean(axis=-1), textures.mean(axis=-1)
    image = structures[0] + textures[0]
    low = image.min()
    span = np.ptp(image) or 1
    return (
        (structures, textures) if low > -0.01 and image.max() < 1.01 else ((structures - low) / span, textures / span)
    )


def solve_figure(solved: TVL1Result) -> Figure:
    """The image, its two parts, and how the gap to the optimum closed."""
    (structure,), (texture,) = _for_display(solved.structure[None], solved.texture[None], solved.channel_axis)
    gain = _gain(texture)
    panels = {"image": structure + texture, "structure": structure, f"texture, gain {gain}": 0.5 + gain * texture}
    with new_figure(10, 2.8) as figure:
        *pictures, gaps = figure.subplots(1, 4)
        for axes, (title, pixels) in zip(pictures, panels.items(), strict=True):
            axes.set(title=title, xticks=[], yticks=[])
            axes.imshow(np.clip(_thumbnail(pixels), 0, 1), cmap="gray", vmin=0, vmax=1)
        for colour in sorted({check.channel for check in solved.history}):
            own = [(check.iteration, max(check.gap, 1e-12)) for check in solved.history if check.channel == colour]
            gaps.plot(*np.array(own).T, ".-", color=BLUE)
        gaps.set(title="gap to the optimal energy", xlabel="iteration", yscale="log")
        gaps.yaxis.set_major_formatter("{x:g}")
        gaps.yaxis.set_minor_formatter("")
    return figure


def save_result(path: PathLike, plot: Callable[[], Figure], **arrays: Array) -> None:
    """Write a result's arrays, or its picture, as the path's suffix asks."""
    suffix = os.path.splitext(path)[1][1:].lower()
    if suffix in FORMATS:
        save_figure(plot(), path)
    elif suffix == "npz":
        with atomic_file(path) as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
    else:
        raise ValueError(f"path must end in .npz for the arrays, or in .png, .pdf or .svg for a picture: {path}")


def contact_sheet(image: Array, layers: Decomposition, path: PathLike) -> None:
    save_figure(layers_figure(layers, image), path)


def layers_figure(layers: Decomposition, image: Array | None = None) -> Figure:
    """Structures above their textures. Each texture is amplified, by the stated gain, to be visible.

    A structure's title says what has left it: discs narrower than 4 / lam pixels, and bars narrower than 2 / lam.
    """
    structures, textures = layers.structures, layers.textures
    if image is None:
        structures, textures = _for_display(structures, textures, layers.channel_axis)
        image = structures[0] + textures[0]
    count = len(layers.lambdas)
    aspect = np.clip(image.shape[0] / image.shape[1], 0.3, 2)
    columns = 1 + min(count, _ACROSS)
    rows = 2 * -(-count // _ACROSS)
    panels = {(0, 0): (_thumbnail(image), "image")}
    for k, (structure, texture, lam) in enumerate(zip(structures, textures, layers.lambdas, strict=True)):
        row = 2 * (k // _ACROSS)
        column = 1 + k % _ACROSS
        texture = _thumbnail(texture)
        gain = _gain(texture)
        panels[row, column] = (
            _thumbnail(structure),
            f"structure {k + 1}, λ = {lam:.3g}\nno spots < {4 / lam:.3g} px,\nno lines < {2 / lam:.3g} px",
        )
        panels[row + 1, column] = 0.5 + gain * texture, f"texture {k + 1}, gain {gain}"
    with new_figure(1.9 * columns, rows * (1.85 * aspect + 0.5)) as figure:
        grid = figure.add_gridspec(rows, columns)
        for place, (pixels, title) in panels.items():
            axes = figure.add_subplot(grid[place], title=title, xticks=[], yticks=[])
            axes.imshow(np.clip(pixels, 0, 1), cmap="gray", vmin=0, vmax=1)
    return figure
