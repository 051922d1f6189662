"""Pictures of a decomposition, and of one solve."""

import os
from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from skimage.transform import resize

from .._validation import Array
from ..decomposition.hierarchy import Decomposition
from ..decomposition.result import TVL1Result
from ..store.atomic import PathLike, atomic_file
from .style import FORMATS, PALETTE, new_figure, save_figure

_THUMBNAIL = 400
_ACROSS = 6
_INPUTS = {1: "signal", 2: "image", 3: "volume, middle slices"}

Size = tuple[float, float]


def _thumbnail(layer: Array, spacing: tuple[float, ...]) -> Array:
    """A picture of at most `_THUMBNAIL` pixels a side, in which lengths are true to the spacing."""
    sides = np.array(layer.shape[:2]) * spacing / min(spacing)
    ratio = sides.max() / _THUMBNAIL
    if ratio <= 1 and spacing[0] == spacing[1]:
        return layer
    shape = [max(1, round(side / max(ratio, 1))) for side in sides]
    down, across = (max(1, have // (2 * want)) for have, want in zip(layer.shape, shape, strict=False))
    return resize(layer[::down, ::across], shape)


def _middle_slices(volume: Array, spacing: tuple[float, ...]) -> Array:
    """The middle slice across the first axis, with the other two below it and beside it. NaN lies between them."""
    lengths = np.array(volume.shape[:3]) * spacing
    pixel = max(min(spacing), (lengths[0] + lengths[1:].max()) / _THUMBNAIL)
    depth, height, width = (max(1, round(length / pixel)) for length in lengths)
    z, y, x = (side // 2 for side in volume.shape[:3])
    gap = 1 + (depth + width) // 50
    sheet = np.full((height + gap + depth, width + gap + depth, *volume.shape[3:]), np.nan)
    sheet[:height, :width] = resize(volume[z], (height, width), order=0)
    sheet[-depth:, :width] = resize(volume[:, y], (depth, width), order=0)
    sheet[:height, -depth:] = resize(volume[:, :, x].swapaxes(0, 1), (height, depth), order=0)
    return sheet


def _flattened(layer: Array, result: Decomposition | TVL1Result) -> Array:
    """What is drawn of a layer: a signal, or a small picture. Unless there are three colours, it has their mean."""
    if result.channel_axis is not None:
        layer = np.moveaxis(layer, result.channel_axis, -1)
    if len(result.spacing) == 1:
        return layer
    picture = (_thumbnail if len(result.spacing) == 2 else _middle_slices)(layer, result.spacing)
    return picture.mean(axis=-1) if picture.ndim == 3 and picture.shape[-1] != 3 else picture


def _gain(texture: Array) -> int:
    return int(np.clip(round(0.5 / max(np.nanquantile(np.abs(texture), 0.995), 1e-3)), 1, 50))


class _Painter:
    """Draws the layers of one result, all on one scale of greys. That is [0, 1] unless the image lies outside it."""

    def __init__(self, result: Decomposition | TVL1Result, image: Array, stretch: bool = True) -> None:
        self.result = result
        is_usual = not stretch or (image.min() > -0.01 and image.max() < 1.01)
        self.low = 0 if is_usual else image.min()
        self.span = 1 if is_usual else np.ptp(image) or 1
        self.image = _flattened(image, result)

    def draw(self, axes: Axes, layer: Array | None, title: str, *, signed: bool = False) -> None:
        """The image itself if there is no layer. A signed layer is amplified, by the stated gain, to be visible."""
        values = self.image if layer is None else _flattened(layer, self.result)
        if len(self.result.spacing) == 1:
            axes.plot(np.arange(len(values)) * self.result.spacing[0], values, linewidth=1)
            axes.set(title=title)
            return
        if signed:
            gain = _gain(values / self.span)
            title = f"{title}, gain {gain}"
            values = 0.5 + gain * values / self.span
        else:
            values = (values - self.low) / self.span
        axes.set(title=title, xticks=[], yticks=[])
        axes.imshow(np.nan_to_num(values, nan=1).clip(0, 1), cmap="gray", vmin=0, vmax=1)
        axes.set_frame_on(len(self.result.spacing) == 2)


def _given_axes(axes: Any, shape: tuple[int, ...], figsize: Size | None) -> Array:
    if figsize is not None:
        raise ValueError("give axes or figsize, and not both")
    given = np.asarray(axes, object)
    if given.size != np.prod(shape) or not all(isinstance(each, Axes) for each in given.flat):
        raise ValueError(f"axes must be {' by '.join(map(str, shape))} matplotlib Axes")
    return given.reshape(shape)


def solve_figure(solved: TVL1Result, axes: Any = None, figsize: Size | None = None) -> Figure:
    """The image, its two parts, and how the gap to the optimum closed."""
    if axes is not None:
        return _draw_solve(solved, _given_axes(axes, (4,), figsize))
    with new_figure(*figsize or (10, 2.8)) as figure:
        return _draw_solve(solved, figure.subplots(1, 4))


def _draw_solve(solved: TVL1Result, axes: Any) -> Figure:
    painter = _Painter(solved, solved.structure + solved.texture)
    painter.draw(axes[0], None, _INPUTS[len(solved.spacing)])
    painter.draw(axes[1], solved.structure, "structure")
    painter.draw(axes[2], solved.texture, "texture", signed=True)
    gaps = axes[3]
    colours = sorted({check.channel for check in solved.history})
    for colour, ink in zip(colours, cycle(PALETTE)):
        own = [(check.iteration, max(check.gap, 1e-12)) for check in solved.history if check.channel == colour]
        gaps.plot(*np.array(own).T, ".-", color=ink, label=f"colour {colour}" if len(colours) > 1 else "proved gap")
    if len(colours) <= len(PALETTE):
        gaps.legend()
    gaps.set(title="gap to the optimal energy", xlabel="iteration", ylabel="share of the energy", yscale="log")
    gaps.yaxis.set_major_formatter("{x:g}")
    gaps.yaxis.set_minor_formatter("")
    return gaps.figure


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


def contact_sheet(layers: Decomposition, path: PathLike) -> None:
    """The caller has already put black at 0 and white at 1."""
    save_figure(layers_figure(layers, stretch=False), path)


def _structure_title(layers: Decomposition, k: int) -> str:
    """It says what has left a TV-L1 structure. A shape leaves once its boundary over its size exceeds lam."""
    lam = layers.lambdas[k]
    if lam.ndim:
        return f"structure {k + 1}, λ ≤ {lam.max():.3g}"
    title = f"structure {k + 1}, λ = {lam:.3g}"
    n_axes = len(layers.spacing)
    if layers.model == "rof" or n_axes == 1:
        return title
    unit = " px" if set(layers.spacing) == {1} else ""
    return f"{title}\nno spots < {2 * n_axes / lam:.3g}{unit},\nno lines < {2 * (n_axes - 1) / lam:.3g}{unit}"


def layers_figure(layers: Decomposition, axes: Any = None, figsize: Size | None = None, stretch: bool = True) -> Figure:
    """Structures above their textures."""
    count = len(layers.lambdas)
    painter = _Painter(layers, layers.structures[0] + layers.textures[0], stretch)

    def draw_scale(k: int, above: Axes, below: Axes) -> None:
        painter.draw(above, layers.structures[k], _structure_title(layers, k))
        painter.draw(below, layers.textures[k], f"texture {k + 1}", signed=True)

    if axes is not None:
        given = _given_axes(axes, (2, count), figsize)
        for k in range(count):
            draw_scale(k, *given[:, k])
        return given[0, 0].figure
    aspect = 0.7 if len(layers.spacing) == 1 else np.clip(painter.image.shape[0] / painter.image.shape[1], 0.3, 2)
    columns = 1 + min(count, _ACROSS)
    rows = 2 * -(-count // _ACROSS)
    with new_figure(*figsize or (1.9 * columns, rows * (1.85 * aspect + 0.5))) as figure:
        grid = figure.add_gridspec(rows, columns)
        painter.draw(figure.add_subplot(grid[0, 0]), None, _INPUTS[len(layers.spacing)])
        for k in range(count):
            row = 2 * (k // _ACROSS)
            column = 1 + k % _ACROSS
            draw_scale(k, figure.add_subplot(grid[row, column]), figure.add_subplot(grid[row + 1, column]))
    return figure
