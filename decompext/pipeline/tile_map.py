"""From tiles' scores to a map of a large image.

The tiles' edges cut the image into rectangles, called cells here, each of which lies in the same tiles throughout. A
cell gets the class with the highest mean score over those tiles, so the map is computed once a cell and not a pixel.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from .._validation import Array
from ..data.own_output import marked_png
from ..store.atomic import PathLike, atomic_file

UNKNOWN = "(unknown)"


def _edges(starts: Array, side: int) -> Array:
    return np.union1d(starts, starts + side)


def _summed(values: Array, starts: Array, side: int) -> Array:
    """Along the first axis: for each cell, the sum of the values of the tiles that cover it."""
    begins, running = _edges(starts, side)[:-1], np.cumsum(np.insert(values, 0, 0, axis=0), axis=0, dtype=np.float64)
    return running[starts.searchsorted(begins, "right")] - running[starts.searchsorted(begins - side, "right")]


@dataclass(frozen=True, eq=False, repr=False)
class TileMap:
    """A large image's classes, piece by piece, as `ImageClassifier.predict_tiles` gives them.

    Attributes
    ----------
    classes : ndarray of shape (classes,)
        The labels, in the order of the scores.
    scores : ndarray of shape (rows, columns, classes)
        Each tile's scores.
    unknown : ndarray of shape (rows, columns), or None
        Whether each tile is like no class, if that was asked.
    tops, lefts : ndarray
        Where each row and each column of tiles starts, in pixels from the upright image's top left corner.
    tile_shape : tuple of int
        A tile's height and width.
    preview : ndarray
        The grey image, shrunk for drawing.
    """

    classes: Array
    scores: Array
    unknown: Array | None
    tops: Array
    lefts: Array
    tile_shape: tuple[int, int]
    preview: Array

    def __repr__(self) -> str:
        most = f"{self.shares.max():.0%} of the area is {str(self.shares.idxmax())!r}"
        return f"<TileMap of {len(self.tops)} x {len(self.lefts)} tiles: {most}>"

    @property
    def table(self) -> pd.DataFrame:
        """A row for each tile, in reading order: its best class and that score, and its position."""
        columns: dict[str, Any] = {"label": self.classes[self.scores.argmax(axis=2)], "score": self.scores.max(axis=2)}
        columns |= {} if self.unknown is None else {"unknown": self.unknown}
        columns |= dict(zip(("top", "left"), np.meshgrid(self.tops, self.lefts, indexing="ij"), strict=True))
        table = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
        return table.assign(height=self.tile_shape[0], width=self.tile_shape[1])

    @property
    def _edges(self) -> tuple[Array, Array]:
        return _edges(self.tops, self.tile_shape[0]), _edges(self.lefts, self.tile_shape[1])

    def _over_cells(self, values: Array) -> Array:
        return _summed(_summed(values, self.tops, self.tile_shape[0]).T, self.lefts, self.tile_shape[1]).T

    @cached_property
    def _cells(self) -> Array:
        best = self._over_cells(self.scores[..., 0])
        numbers = np.zeros(best.shape, np.min_scalar_type(len(self.classes)))
        for number in range(1, len(self.classes)):
            score = self._over_cells(self.scores[..., number])
            numbers[score > best], best = number, np.maximum(score, best)
        if self.unknown is not None:
            numbers[self._over_cells(self.unknown - 0.5) > 0] = len(self.classes)
        return numbers

    def class_map(self, step: int = 1) -> Array:
        """Each pixel's class, as a position in `shares`.

        Parameters
        ----------
        step : int
            Take only every so many pixels, for a smaller map.

        Returns
        -------
        ndarray of unsigned integers, of shape (H, W) at a step of 1
            Where tiles overlap, the class with the highest mean score; or unknown, if most of them are.
        """
        rows, columns = (edges.searchsorted(np.arange(0, edges[-1], step), "right") - 1 for edges in self._edges)
        return self._cells[:, columns][rows]

    @cached_property
    def shares(self) -> pd.Series:
        """Each class's share of the image's area. With `unknown`, the last entry is that of "(unknown)"."""
        names = [*self.classes, *[UNKNOWN] * (self.unknown is not None)]
        areas = np.bincount(self._cells.ravel(), np.outer(*map(np.diff, self._edges)).ravel(), len(names))
        return pd.Series(areas / areas.sum(), pd.Index(names, name="label"), name="share")

    def plot(self) -> Any:
        """Draw the classes over the image, with a legend that gives their shares.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and its ``savefig`` writes it.
        """
        from ..plotting.tiles import overlay_figure

        return overlay_figure(self)

    def save(self, path: PathLike) -> None:
        """Write the class map as a PNG of the image's own size, in which each pixel holds its class's number.

        Parameters
        ----------
        path : path
            The file to write. Up to 256 numbers come with a palette, in the colours of `plot`.
        """
        from ..plotting.tiles import class_colours

        picture = Image.fromarray(self.class_map())
        if picture.mode == "L":
            picture.putpalette(class_colours(self).tobytes())
        with atomic_file(path) as file:
            picture.save(file, "png", compress_level=1, pnginfo=marked_png())
