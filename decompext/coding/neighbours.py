"""Which descriptors lie beside which on an image's grid. LCSR and CALC both look at neighbours."""

import numpy as np

from .._validation import Array, check_number
from ..parts import Descriptors


def grid_lines(descriptors: Descriptors) -> tuple[Array, Array]:
    """How far each row of the grid lies from the first, and each column."""
    centers = np.reshape(descriptors.centers, (*descriptors.grid, 2))
    lines = centers[:, 0, 0] - centers[0, 0, 0], centers[0, :, 1] - centers[0, 0, 1]
    if any((np.diff(line) <= 0).any() for line in lines):
        raise ValueError(
            "a coder that looks at neighbours needs one grid whose centres increase, unlike Mirrored's or Augmented's"
        )
    return lines


def neighbour_offsets(descriptors: Descriptors, radius: float) -> Array:
    """The (down, right) steps on the grid that stay within the radius (CALC, Eq. 7)."""
    check_number(radius, "radius", allow_zero=True)
    ahead = (side[side <= radius] for side in grid_lines(descriptors))
    down, right = (np.concatenate([-side[:0:-1], side]) for side in ahead)
    return np.argwhere(np.hypot(down[:, None], right) <= radius) - [len(down) // 2, len(right) // 2]


def neighbour_values(grid: Array, offsets: Array) -> Array:
    """(n, offsets): the entry at each neighbour of each point of a grid of integers, or -1 past its edge."""
    rows, columns = grid.shape
    down, right = np.abs(offsets).max(axis=0, initial=0)
    padded = np.full((rows + 2 * down, columns + 2 * right), -1, np.int32)
    padded[down : down + rows, right : right + columns] = grid
    places = (np.arange(rows)[:, None] + down) * padded.shape[1] + np.arange(columns) + right
    return padded.ravel()[places.reshape(-1, 1) + offsets @ [padded.shape[1], 1]]
