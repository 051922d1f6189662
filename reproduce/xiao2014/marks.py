"""The marks of the authors' CALC: what their prose says that their templates and their w looked like.

A reading that shows these marks is more likely to be theirs. Each mark is one number here.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

import decompext as dx
from decompext._validation import Array
from decompext.coding.codebook import nearest_words
from decompext.parts import dense

# We fixed these limits before measuring. The paper gives no numbers.
LIGHT, REMOVED, SEPARATED = 0.25, 0.25, 0.7
CLUTTER = "BACKGROUND_Google"


def shown(row: Any) -> tuple[bool, bool, bool]:
    """Whether a row of measurements shows light columns, their removal, and a w that is higher on the object."""
    return row.lightness >= LIGHT, row.weight_of_lightest <= REMOVED, row.separation >= SEPARATED


def template(calc: dx.CALC, q: int) -> sparse.csr_array:
    """R[q], (words, words)."""
    own = slice(*calc.array("class_starts")[q : q + 2])
    places = np.divmod(calc.array("pairs")[own], calc.n_atoms)
    return sparse.csr_array((calc.array("strengths")[own], places), shape=(calc.n_atoms,) * 2)


def unweighted(calc: dx.CALC) -> dx.CALC:
    """The same reading without Eq. 13-15, to be fitted to the same words and images."""
    return replace(calc, temperature=None, weighting="one", leave_out=False)


def column_marks(before: sparse.csr_array, after: sparse.csr_array) -> tuple[float, float]:
    """Two marks of one class's template, from before and after reweighting (Sec. 4.1 and Fig. 3).

    Lightness is the mean of the lightest column, over the rows in use, as a share of the template's largest entry:
    1 would be a white stripe. The second mark is the weight that this column is given, as a share of the median
    column's weight: 0 would remove it and leave the rest, and 1 treats it like any other.
    """
    sums = before.sum(axis=0)
    rows_in_use = np.count_nonzero(before.sum(axis=1))
    weights = after.sum(axis=0)[sums > 0] / sums[sums > 0]
    return float(sums.max() / rows_in_use / before.max()), float(weights[sums[sums > 0].argmax()] / np.median(weights))


def median_column_marks(before: dx.CALC, after: dx.CALC) -> Array:
    """The median of `column_marks` over the classes."""
    classes = range(len(before.array("class_starts")) - 1)
    return np.median([column_marks(template(before, q), template(after, q)) for q in classes], axis=0)


def beside(thing: dx.Descriptors, clutter: dx.Descriptors) -> tuple[dx.Descriptors, Array, Array]:
    """Two images' grids side by side, which patches are the object's, and which are the clutter's.

    Caltech-101's objects are centred, so the middle half of the first image, down and across, stands for the object.
    """
    rows = min(thing.grid[0], clutter.grid[0])
    width = thing.grid[1]
    grids = [
        dense(each.values).reshape(*each.grid, -1)[(each.grid[0] - rows) // 2 :][:rows] for each in (thing, clutter)
    ]
    values = np.hstack(grids)
    step = thing.centers[1, 1] - thing.centers[0, 1]
    row, column = np.indices(values.shape[:2]).reshape(2, -1)
    on_object = (abs(row - (rows - 1) / 2) <= thing.grid[0] / 4) & (abs(column - (width - 1) / 2) <= width / 4)
    centers = step * np.c_[row, column] + step
    grid = (rows, values.shape[1])
    shape = int(step * (grid[0] + 1)), int(step * (grid[1] + 1))
    return dx.Descriptors(values.reshape(len(row), -1), centers, grid, shape), on_object, column >= width


def largest_w(calc: dx.CALC, descriptors: dx.Descriptors) -> Array:
    """Each patch's w for the class that it matches best, which is the one that max pooling sees."""
    return calc.weights(descriptors, nearest_words(descriptors.values, calc.codebook, 1)[:, 0]).max(axis=1)


def w_marks(calc: dx.CALC, things: Sequence[dx.Descriptors], clutter: Sequence[dx.Descriptors]) -> Array:
    """Three numbers for each new image of an object, set beside an image of clutter (Fig. 4).

    They are the mean w on the object, the mean w on the clutter, and their separation: the chance that a patch of
    the object has a higher w than a patch of the clutter, which is 0.5 if w cannot tell them apart.
    """
    marks = []
    for number, thing in enumerate(things):
        scene, on_object, on_clutter = beside(thing, clutter[number % len(clutter)])
        w = largest_w(calc, scene)
        either = on_object | on_clutter
        marks.append((w[on_object].mean(), w[on_clutter].mean(), roc_auc_score(on_object[either], w[either])))
    return np.array(marks)
