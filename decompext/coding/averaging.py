"""Average pooling of the descriptors themselves, for features that need no dictionary, such as a network's."""

from dataclasses import dataclass

import numpy as np

from .._validation import Array
from ..parts import Descriptors, Encoder, as_rows, dense
from ..pooling import Levels, count_cells, level_shapes, power_normalise, pyramid_cells


@dataclass(frozen=True, kw_only=True)
class Average(Encoder):
    """The mean descriptor in each cell of a spatial pyramid, end to end, at length 1. It is in neither paper.

    Parameters
    ----------
    levels : tuple
        The levels of the spatial pyramid. Each is n for n x n cells, or (rows, columns).

    Examples
    --------
    >>> described = Descriptors(np.array([[6.0, 0.0], [0.0, 8.0]]), np.array([[0, 0], [0, 1]]), (1, 2), (1, 2))
    >>> Average().encode(described).round(2).tolist()
    [0.6, 0.8]
    """

    levels: Levels = (1,)

    def __post_init__(self) -> None:
        level_shapes(self.levels)

    def _shares(self, descriptors: Descriptors) -> Array:
        """(cells, descriptors): how much each descriptor counts in each cell's mean."""
        cells = pyramid_cells(descriptors, self.levels)
        inside = (cells == np.arange(count_cells(self.levels))[:, None, None]).any(axis=2)
        return inside / np.maximum(inside.sum(axis=1, keepdims=True), 1)

    def encode(self, descriptors: Descriptors) -> Array:
        return power_normalise((self._shares(descriptors) @ dense(as_rows(descriptors))).ravel(), 1)

    def evidence(self, descriptors: Descriptors, weights: Array) -> Array:
        X = dense(as_rows(descriptors))
        shares = self._shares(descriptors)
        return (shares * (weights.reshape(len(shares), -1) @ X.T)).sum(axis=0) / (np.linalg.norm(shares @ X) or 1)
