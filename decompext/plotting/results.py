"""Charts of an evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from .._validation import Array
from ..experiments.class_metrics import class_views, confusion_counts
from .names import distinct_short
from .style import BLUE, GREEN, ORANGE, PALETTE, new_figure, short

_POINTS = 400  # a curve of more points is thinned to this many
_NAMED = 5  # among many classes, so many get a colour of their own


def _draw_confusion(axes: Any, counts: pd.DataFrame, title: str, inches: float) -> None:
    shares = 100 * counts.div(counts.sum(axis=1), axis=0).fillna(0).to_numpy()
    count = len(counts)
    axes.set(title=title, xlabel="predicted class", ylabel="true class")
    axes.figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=100), label="% of the true class", shrink=0.7)
    if (size := min(9, 50 * inches / count)) >= 3:
        axes.set_xticks(range(count), distinct_short(counts.columns).values(), rotation=90, fontsize=size)
        axes.set_yticks(range(count), distinct_short(counts.index).values(), fontsize=size)
    for row, column in np.argwhere(shares >= 0.5) if count <= 2.75 * inches else ():
        colour = "white" if shares[row, column] > 50 else "black"
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color=colour, fontsize=8)


def confusion_matrix(counts: pd.DataFrame, title: str) -> Figure:
    """From counts, with true classes in rows."""
    side = min(3.5 + 0.25 * len(counts), 14)
    with new_figure(side + 1, side) as figure:
        _draw_confusion(figure.add_subplot(), counts, title, side)
    return figure


def _thinned(x: Array, y: Array) -> Array:
    """(points, 2), evenly spaced along the curve, so that its steep start keeps its shape."""
    length = np.r_[0, np.hypot(np.diff(x), np.diff(y)).cumsum()]
    kept = np.unique(length.searchsorted(np.linspace(0, length[-1], _POINTS)))
    return np.c_[x, y][kept] if len(x) > _POINTS else np.c_[x, y]


def class_curves(rows: pd.DataFrame, classes: Sequence[Any]) -> list[tuple[Any, float, Array, Array]]:
    """For each class that has them: its name, its AUC, and the points of its ROC and precision-recall curves."""
    curves = []
    for name, truth, _, scores, _ in class_views(rows, classes):
        truth, scores = truth[np.isfinite(scores)], scores[np.isfinite(scores)]
        if truth.any() and not truth.all():
            false_alarms, found, _ = roc_curve(truth, scores)
            precision, recall, _ = precision_recall_curve(truth, scores, drop_intermediate=True)
            # Steps, since a straight line between two points of this curve would overstate the precision.
            steps = _thinned(recall.repeat(2)[1:-1], precision.repeat(2)[:-2])
            curves.append((name, auc(false_alarms, found), _thinned(false_alarms, found), steps))
    return curves


def _draw_curves(roc: Any, precision: Any, curves: list[tuple[Any, float, Array, Array]]) -> None:
    roc.set(title="ROC", xlabel="1 - specificity", ylabel="sensitivity")
    precision.set(title="Precision and recall", xlabel="recall (sensitivity)", ylabel="precision")
    roc.plot([0, 1], [0, 1], ":", color="grey", linewidth=0.8)
    named, rest = curves, []
    if len(curves) > len(PALETTE):
        ranked = sorted(curves, key=lambda curve: curve[1])
        named, rest = ranked[:_NAMED], ranked[_NAMED:]
    for axes, which in ((roc, 2), (precision, 3)):
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
        lines = [np.asarray(curve[which]) for curve in rest]
        axes.add_collection(grey := LineCollection(lines, colors="#c4c4c4", linewidths=0.6, rasterized=len(rest) > 30))
        dashes = ["-", "--", "-."] * 3
        handles = [
            axes.plot(*np.transpose(curve[which]), dash, color=colour, linewidth=1.4)[0]
            for curve, colour, dash in zip(named, PALETTE, dashes, strict=False)
        ]
    shortened = distinct_short((curve[0] for curve in curves), 22)
    names = [f"{shortened[name]} (AUC {area:.3f})" for name, area, _, _ in named]
    if rest:
        handles = [*handles, grey]
        names = [*names, f"the other {len(rest)}, with higher AUCs"]
    if named:
        # A name that starts with an underscore would be left out of the legend, so each starts with a space.
        roc.legend(handles, [f" {name}" for name in names], loc="lower right", fontsize=7.5, handletextpad=0.3)


def roc_and_precision_recall(curves: list[tuple[Any, float, Array, Array]], title: str) -> Figure:
    with new_figure(7.6, 4.05) as figure:
        figure.suptitle(title)
        roc, precision = figure.subplots(1, 2)
        _draw_curves(roc, precision, curves)
    return figure


def overview(predictions: pd.DataFrame, classes: Sequence[Any]) -> Figure:
    """A row for each method: its confusion matrix, if each image has one label, and its curves."""
    methods = predictions.groupby("method", sort=False)
    n_columns = 2 + ("predicted" in predictions)
    with new_figure(4.2 * n_columns, 4 * methods.ngroups) as figure:
        grid = figure.subplots(methods.ngroups, n_columns, squeeze=False)
        for (method, rows), (*first, roc, precision) in zip(methods, grid, strict=True):
            for axes in first:
                _draw_confusion(axes, confusion_counts(rows), short(method), 3.5)
            _draw_curves(roc, precision, class_curves(rows, classes))
            roc.set_title(f"{short(method)}: ROC")
    return figure


def kernel_weights(weights: pd.DataFrame, words: Mapping[str, str], title: str) -> Figure:
    """The mean share of each channel, and its standard deviation over the trials."""
    shares = weights.groupby("channel", sort=False)["share"].agg(["mean", "std"]) * 100
    colours = [{"s": BLUE, "t": ORANGE}.get(name[0], GREEN) for name in shares.index]
    spread = None if shares["std"].isna().all() else shares["std"].fillna(0)
    with new_figure(7.6, 0.9 + 0.22 * len(shares)) as figure:
        axes = figure.add_subplot(title=title, xlabel="share of the combined kernel (%)")
        axes.barh([words.get(name, name) for name in shares.index], shares["mean"], xerr=spread, color=colours)
        axes.set(xlim=(0, None), ylim=(len(shares) - 0.4, -0.6))
    return figure


def learning_curve(points: pd.DataFrame, title: str) -> Figure:
    """From a row for each method and train_per_class, with its balanced_accuracy, low and high."""
    sizes = sorted(set(points["train_per_class"]))
    methods = points.groupby("method", sort=False)
    with new_figure(6, 3.6) as figure:
        axes = figure.add_subplot(title=title, xlabel="training images per class", ylabel="balanced accuracy (%)")
        for number, (method, own) in enumerate(methods):
            shift = 1.02 ** (number - (methods.ngroups - 1) / 2)  # so that the methods' bars do not hide each other
            bars = np.abs(own[["low", "high"]].to_numpy().T - own["balanced_accuracy"].to_numpy())
            style: Any = {"color": PALETTE[number % len(PALETTE)], "marker": "os^Dv"[number % 5], "capsize": 3}
            axes.errorbar(own["train_per_class"] * shift, own["balanced_accuracy"], bars, label=short(method), **style)
        axes.set_xscale("log")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
        axes.grid(axis="y", color="#e4e4e4")
        axes.legend(loc="lower right")
    return figure


def mistakes(pictures: Sequence[Array | None], rows: pd.DataFrame, n_mistaken: int, title: str) -> Figure:
    """`rows` are the worst mistakes, among those on `n_mistaken` images."""
    names = distinct_short(sorted({*rows["label"], *rows["predicted"]}), 20)
    which = f"{len(rows)} of {n_mistaken:,} misclassified images, by margin" if len(rows) else "no mistakes"
    columns = int(np.clip(len(rows), 3, 6))
    n_rows = max(1, -(-len(rows) // columns))
    with new_figure(2.1 * columns, 0.5 + 2.4 * n_rows) as figure:
        figure.suptitle(f"{title}: {which}")
        # A fixed grid, since laying out two dozen axes would take longer than all the other charts together.
        figure.set_layout_engine("none")
        bottom, top = 0.45 / figure.get_figheight(), 1 - 0.75 / figure.get_figheight()
        grid = figure.add_gridspec(n_rows, columns, left=0.01, right=0.99, bottom=bottom, top=top, hspace=0.5)
        for place, (picture, row) in enumerate(zip(pictures, rows.itertuples(), strict=True)):
            axes = figure.add_subplot(grid[place], xticks=[], yticks=[])
            if picture is not None:
                axes.imshow(np.clip(picture, 0, 1))
            axes.set_title(f"{names[row.label]}\ntaken for {names[row.predicted]}", fontsize=8)
            axes.set_xlabel(f"margin {row.margin:.2f}\n…{short(row.path[-26:])}", fontsize=7)
    return figure
