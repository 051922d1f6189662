"""The drawing that items share."""

import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import cycle, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import ConnectionPatch, Rectangle

from decompext._validation import Array
from decompext.data.benchmarks import BENCHMARKS
from decompext.learning.metrics import Difference
from decompext.store.atomic import atomic_file

from .items import Result
from .papers import papers
from .predictions import mean_interval, paired, seed_means

# Okabe and Ito's colours, with grey for their green so that nothing rests on red against green.
BLUE, ORANGE, GREY, RED, PURPLE, SKY, BLACK = "#0072B2", "#E69F00", "#777777", "#D55E00", "#CC79A7", "#56B4E9", "#000"
# A colour always comes with the same marker and dash, so that a chart can be read in black and white.
_LINES = {
    BLUE: ("o", "-"),
    ORANGE: ("s", "--"),
    GREY: ("D", ":"),
    RED: ("^", "-."),
    PURPLE: ("v", "-."),
    SKY: ("P", "--"),
    BLACK: ("X", "-"),
}
ACCURACY, GAIN = "accuracy (%)", "gain (points)"
BARS = "Bars are 95% intervals over the seeds, and any faint dots are single seeds. Gains are on the same splits."


Looks = Mapping[str, Any]


class Panel(NamedTuple):
    rows: pd.DataFrame
    pairs: Sequence[tuple[str, str]]  # each method whose gain is drawn, with its rival
    x: str = "train_per_class"
    xlabel: str = "training images per class"


def _look(colour: str) -> dict[str, Any]:
    marker, dash = _LINES[colour]
    return {"color": colour, "marker": marker, "linestyle": dash}


def styles() -> Iterator[dict[str, Any]]:
    """For lines that are not methods. When the colours run out, they come again with hollow markers."""
    for fill, colour in cycle(product(("full", "none"), _LINES)):
        yield _look(colour) | {"fillstyle": fill}


def real_name(method: str) -> str:
    """Such as "SIFT on the layers (arch4)". A method that no paper names keeps its own name."""
    preset, comma, variant = method.partition(",")
    for paper in papers():
        if name := paper.get("protocol", "NAMES", {}).get(preset):
            full = f"{name}{comma}{variant}"
            return full if name.lower() == preset else f"{full} ({preset})"
    return method


def means_and_reaches(rows: pd.DataFrame, x: str) -> pd.DataFrame:
    """For each value in the column `x`, the mean score and how far its interval reaches to each side."""
    found = {value: mean_interval(own) for value, own in rows.groupby(x, sort=x != "method")}
    return pd.DataFrame({value: (each.mean, each.high - each.mean) for value, each in found.items()}, ["y", "yerr"]).T


def looks_of(*tables: pd.DataFrame) -> Looks:
    """A colour, marker and dash for each method in these tables. A paper's method has the same ones in every chart."""
    fixed = {name: colour for paper in papers() for name, colour in paper.get("protocol", "COLOURS", {}).items()}
    methods = pd.concat(tables).method.unique()
    taken = [_look(fixed[name]) | {"fillstyle": "full"} for name in methods if name in fixed]
    spare = (look for look in styles() if look not in taken)
    return {name: _look(fixed[name]) if name in fixed else next(spare) for name in methods}


def curves(axes: Axes, panel: Panel, title: str, looks: Looks) -> None:
    """A line for each method."""
    rows, _, x, xlabel = panel
    for name, own in rows.groupby("method", sort=False):
        line = means_and_reaches(own, x)
        axes.errorbar(line.index, **line, label=real_name(name), capsize=3, markersize=4, **looks[name])
    axes.set(title=title, xlabel=xlabel, ylabel=ACCURACY, xticks=rows[x].unique())
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)


def pair_looks(pairs: Sequence[tuple[str, str]], looks: Looks) -> list[Any]:
    """The look of each pair's gain. It is the first method's, or its rival's if that method has several rivals."""
    firsts = [better for better, _ in pairs]
    return [looks[worse if firsts.count(better) > 1 else better] for better, worse in pairs]


def paired_gains(axes: Axes, panel: Panel, looks: Looks) -> None:
    """Each pair's first method over its second, which shows differences that the curves hide. A dot is one seed."""
    rows, pairs, x, xlabel = panel
    for (better, worse), look in zip(pairs, pair_looks(pairs, looks), strict=True):
        gains = paired(rows, better, worse)
        for value, own in gains.groupby(x):
            axes.plot(np.full(own.seed.nunique(), value), seed_means(own), ".", color=look["color"], alpha=0.3)
        line = means_and_reaches(gains, x)
        axes.errorbar(line.index, **line, label=f"{better} over {worse}", capsize=3, markersize=4, **look)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel=xlabel, ylabel=GAIN, xticks=rows[x].unique())
    axes.grid(alpha=0.3)
    # The legend stands above the panel, where it cannot cover a gain or the line at 0.
    axes.legend(fontsize=8, loc="lower center", bbox_to_anchor=(0.5, 1), borderaxespad=0, frameon=False)


def paired_panels(figure: Any, panels: Mapping[str, Panel], *, log: bool = False, alike: bool = True) -> None:
    """For each title, the accuracies above the paired gains. A panel that was not run is left out.

    Panels that are `alike` share their scale of accuracy. The gains always share theirs.
    """
    ran = {title: panel for title, panel in panels.items() if len(panel.rows)}
    looks = looks_of(*(panel.rows for panel in ran.values()))
    grid = figure.subplots(2, len(ran), sharex="col", squeeze=False, height_ratios=[3, 2])
    for row in grid if alike else grid[1:]:
        for axes in row[1:]:
            axes.sharey(row[0])
    for (above, below), (title, panel) in zip(grid.T, ran.items(), strict=True):
        if log:
            below.set_xscale("log", base=2)
            plain_numbers(below.xaxis)
        curves(above, panel, title, looks)
        paired_gains(below, panel, looks)
        above.label_outer()
        above.tick_params(labelleft=not alike or above is grid[0, 0])
        below.label_outer()


def by_benchmark(figure: Any, table: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> None:
    """`paired_panels`, for an item that runs the same methods in parts named after their benchmarks."""
    parts = table.groupby("part", sort=False)
    paired_panels(figure, {BENCHMARKS[part].title: Panel(rows, pairs) for part, rows in parts}, alike=False)
    for row, side in zip(np.reshape(figure.axes, (2, -1)), ("upper", "lower"), strict=True):
        for axes in row:
            axes.get_legend().remove()
        marks, names = row[0].get_legend_handles_labels()
        figure.legend(marks, names, loc=f"outside {side} center", ncols=2, frameon=False, fontsize=9)


def intervals(axes: Axes, found: Mapping[str, Difference], shift: float = 0, **look: Any) -> None:
    """A row for each name, with its mean and interval. A `shift`, in rows, keeps several calls' intervals apart."""
    means, reaches = zip(*((each.mean, each.high - each.mean) for each in found.values()), strict=True)
    names = [textwrap.fill(name, 50) for name in found]
    look = _look(BLACK) | {"marker": "o"} | look | {"linestyle": ""}
    axes.yaxis.update_units(names)
    axes.errorbar(means, axes.convert_yunits(names) + shift, xerr=reaches, capsize=3, markersize=5, **look)
    axes.grid(alpha=0.3)


def accuracies_by_choice(axes: Axes, table: pd.DataFrame, presets: Sequence[str], choices: Collection[str]) -> Looks:
    """For methods named "preset, choice": a row for each choice, with the presets in order. Returns their looks."""
    looks = looks_of(table.assign(method=table.method.str.partition(",")[0]))
    shifts = (np.arange(len(presets)) - (len(presets) - 1) / 2) * 0.7 / len(presets)
    for preset, shift in zip(presets, shifts, strict=True):
        found = {choice: mean_interval(table[table.method == f"{preset}, {choice}"]) for choice in choices}
        intervals(axes, found, shift, label=real_name(preset), **looks[preset])
    axes.set(xlabel=ACCURACY)
    axes.invert_yaxis()
    return looks


def also_as_pdf(figure: Any, path: Path) -> None:
    """With no date in it, so that the same chart is always the same file."""
    with atomic_file(path) as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})


def bars(axes: Axes, rows: pd.DataFrame, title: str) -> None:
    found = means_and_reaches(rows, "method")
    colours = [look["color"] for look in looks_of(rows).values()]
    axes.bar(found.index, found.y, yerr=found.yerr.fillna(0), color=colours, capsize=3)
    axes.set(title=title, ylabel=ACCURACY)
    axes.tick_params("x", labelrotation=45)


def show(axes: Axes, pixels: Array, title: str = "", *, signed: bool = False) -> Axes:
    """A texture (`signed`) is stretched, with zero at mid-grey."""
    if signed:
        pixels = 0.5 + 0.5 * pixels / max(float(np.quantile(np.abs(pixels), 0.995)), 0.01)
    axes.imshow(np.clip(pixels, 0, 1), cmap="gray", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize=8)
    return axes


def layer_rows(grid: Any, image: Array, layers: Any, name: str) -> None:
    """Two rows of axes: the image and its structures, above the textures."""
    show(grid[0, 0], image, name)
    grid[1, 0].axis("off")
    for k, (structure, texture) in enumerate(zip(layers.structures, layers.textures, strict=True), 1):
        show(grid[0, k], structure, f"structure {k}")
        show(grid[1, k], texture, f"texture {k}", signed=True)


def side_by_side(figure: Any, result: Result) -> None:
    for axes, (title, pixels) in zip(figure.subplots(1, len(result.pictures)), result.pictures.items(), strict=True):
        show(axes, pixels, title)


def gallery(figure: Any, result: Result) -> None:
    """Each photograph beside its layers."""
    pictures = result.pictures
    n_scales = len(next(iter(pictures.values()))[1].lambdas)
    grid = figure.subplots(2 * len(pictures), n_scales + 1)
    for row, (name, (image, layers)) in enumerate(pictures.items()):
        layer_rows(grid[2 * row : 2 * row + 2], image, layers, name)


def arrow(
    start: Axes, end: Axes, leaves: tuple[float, float] = (1, 0.5), meets: tuple[float, float] = (0, 0.5)
) -> None:
    line = ConnectionPatch(leaves, meets, start.transAxes, end.transAxes, arrowstyle="-|>", shrinkA=2, shrinkB=2)
    line.set_in_layout(False)
    start.figure.add_artist(line)


def mosaic(atoms: Array) -> Array:
    """Square atoms side by side, each stretched about mid-grey."""
    side = round(atoms.shape[1] ** 0.5)
    across = int(np.ceil(len(atoms) ** 0.5))
    stretched = 0.5 + 0.5 * atoms / np.abs(atoms).max(axis=1, keepdims=True)
    tiles = np.ones((across**2, side + 1, side + 1))
    tiles[: len(atoms), :side, :side] = stretched.reshape(-1, side, side)
    return tiles.reshape(across, across, side + 1, side + 1).swapaxes(1, 2).reshape(across * (side + 1), -1)


def table(axes: Axes, cells: Sequence[Sequence[str]]) -> None:
    axes.axis("off")
    widths = np.array([max(map(len, column)) + 3 for column in zip(*cells, strict=True)])
    drawn = axes.table(cells, cellLoc="right", colWidths=list(widths / widths.sum()), bbox=(0, 0, 1, 1))  # type: ignore[arg-type]
    drawn.auto_set_font_size(False)
    for (row, column), cell in drawn.get_celld().items():
        cell.PAD = 0.02
        cell.visible_edges = "B" if row in (0, len(cells) - 1) else ""
        cell.set_text_props(fontsize=8, fontweight="bold" if row == 0 else "normal", ha="right" if column else "left")


def score_cell(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "not run"
    mean = f"{rows.score.mean():.2f}"
    return f"{mean} ± {rows.score.std():.2f}" if len(rows) > 1 else mean


def at_largest_size(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.train_per_class == rows.train_per_class.max()]


def plain_numbers(axis: Axis) -> None:
    """A log axis labels itself in TeX, which `drawing` does not read; a short one labels its minor ticks too."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def swept(rows: pd.DataFrame) -> pd.DataFrame:
    """For methods named "line @ value": the line as the method, and the value in a column of its own."""
    names = [name.partition(" @ ") for name in rows.method]
    return rows.assign(method=[name[0] for name in names], value=[float(name[2]) for name in names])


def zoom(
    whole: Axes, close: Axes, pixels: Array, patch: tuple[float, float, float], title: str, **options: Any
) -> None:
    """Outline a patch on one axes, and show it enlarged on another. Its top, left and side are shares of the image."""
    top, left, side = (round(share * len(pixels)) for share in patch)
    whole.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, fill=False, edgecolor=ORANGE, linewidth=2))
    show(close, pixels[top : top + side, left : left + side], title, **options)
    close.spines[:].set(color=ORANGE, linewidth=2)
