"""Pictures of one method's evaluation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._validation import Array
from ..store.atomic import PathLike
from .style import BLUE, GREEN, ORANGE, drawing, short


def confusion_matrix(confusion: pd.DataFrame, title: str, path: PathLike) -> None:
    """From counts, with true classes in rows."""
    shares, count = 100 * confusion.div(confusion.sum(axis=1), axis=0).fillna(0).to_numpy(), len(confusion)
    side = min(3.5 + 0.25 * count, 18)
    with drawing(path, side + 1, side) as figure:
        axes = figure.add_subplot(title=title, xlabel="predicted class", ylabel="true class")
        figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=100), label="% of the true class", shrink=0.7)
        if count <= 300:
            size = min(9, 900 / count)
            axes.set_xticks(range(count), map(short, confusion.columns), rotation=90, fontsize=size)
            axes.set_yticks(range(count), map(short, confusion.index), fontsize=size)
        for row, column in np.argwhere(shares >= 0.5) if count <= 30 else ():
            colour = "white" if shares[row, column] > 50 else "black"
            axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color=colour, fontsize=8)


def kernel_weights(weights: pd.DataFrame, title: str, path: PathLike) -> None:
    """The mean share of each channel, and its standard deviation over the trials."""
    shares = weights.groupby("channel", sort=False)["share"].agg(["mean", "std"]).fillna(0) * 100
    colours = [{"s": BLUE, "t": ORANGE}.get(name[0], GREEN) for name in shares.index]
    with drawing(path, 6, 1.2 + 0.26 * len(shares)) as figure:
        axes = figure.add_subplot(title=title, xlabel="share of the combined kernel (%)")
        axes.barh(shares.index, shares["mean"], xerr=shares["std"], color=colours)
        axes.set_xlim(left=0)
        axes.invert_yaxis()


def mistakes(pictures: Sequence[Array], rows: pd.DataFrame, title: str, path: PathLike) -> None:
    columns = int(np.clip(len(rows), 3, 6))
    n_rows = max(1, -(-len(rows) // columns))
    with drawing(path, 2.1 * columns, 0.4 + 2.4 * n_rows) as figure:
        figure.suptitle(f"{title}: mistakes, the most confident first" if len(rows) else f"{title}: no mistakes")
        for place, (picture, row) in enumerate(zip(pictures, rows.itertuples(), strict=True), 1):
            axes = figure.add_subplot(n_rows, columns, place, xticks=[], yticks=[])
            axes.imshow(np.clip(picture, 0, 1))
            axes.set_title(f"{short(row.label)}\ntaken for {short(row.predicted, 20)}", fontsize=8)
            axes.set_xlabel(f"margin {row.margin:.2f}\n…{short(row.path[-26:])}", fontsize=7)
