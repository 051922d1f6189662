"""The marks of the authors' CALC: what their prose says that their templates and their w looked like.

A reading that shows these marks is more likely to be theirs. Each mark is one number here.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage, sparse
from skimage.transform import resize
from sklearn.metrics import roc_auc_score

import decompext as dx
from decompext._validation import Array
from decompext.coding.calc.solve import LocatedDescriptors

# We fixed these limits before measuring. The paper gives no numbers.
LIGHT, REMOVED, SEPARATED = 0.25, 0.25, 0.7
# What counts as white, the share of the rim that must be white, and the least and most that the object may cover.
_WHITE, _WHITE_RIM, _OBJECT_AREA = 0.94, 0.8, (0.2, 0.7)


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


def largest_w(calc: dx.CALC, descriptors: dx.Descriptors) -> Array:
    """Each patch's w for the class that it matches best, which is the one that max pooling sees."""
    located = calc.prepare(descriptors)
    assert isinstance(located, LocatedDescriptors)
    return calc.weights(located, located.near[:, 0]).max(axis=1)


class Scene(NamedTuple):
    """An image, and which of its patches are known to lie on the object and on clutter."""

    descriptors: dx.Descriptors
    on_object: Array
    on_clutter: Array


def w_marks(calc: dx.CALC, scene: Scene) -> tuple[float, float, float]:
    """The mean w on the object, the mean w on the clutter, and the third mark, their separation (Sec. 5 and Fig. 4).

    That is the chance that a patch of the object has a higher w than a patch of the clutter. It is 0.5 if w cannot
    tell them apart.
    """
    w = largest_w(calc, scene.descriptors)
    either = scene.on_object | scene.on_clutter
    return w[scene.on_object].mean(), w[scene.on_clutter].mean(), roc_auc_score(scene.on_object[either], w[either])


def silhouette(pixels: Array) -> Array | None:
    """Which pixels are the object's, if it was photographed on plain white and leaves room for clutter."""
    white = pixels >= _WHITE
    if np.r_[white[0], white[-1], white[:, 0], white[:, -1]].mean() < _WHITE_RIM:
        return None
    # Opening removes the specks that JPEG leaves in the white.
    inside = ndimage.binary_fill_holes(ndimage.binary_opening(~white))
    return inside if _OBJECT_AREA[0] <= inside.mean() <= _OBJECT_AREA[1] else None


def in_clutter(pixels: Array, inside: Array, background: Array, descriptor: dx.Descriptor) -> Scene:
    """The object's own image, with another photograph in place of its white background.

    The paper's clutter is the background inside an object's image. Our copy of Caltech-101 has no outlines, but here
    they are known. A patch is the object's if most of its pixels are, and is clutter if none is.
    """
    described = descriptor.describe(np.where(inside, pixels, resize(background, pixels.shape)))
    shares = ndimage.uniform_filter(inside.astype(float), descriptor.min_size)
    share = shares[tuple(np.ceil(described.centers).astype(int).T)]
    return Scene(described, share > 0.5, share < 1e-6)


def scene_of(pixels: Array, background: Any, descriptor: dx.Descriptor) -> Scene | None:
    """`in_clutter`, if the object lies on plain white and both it and the clutter have patches of their own."""
    if (inside := silhouette(pixels)) is None:
        return None
    scene = in_clutter(pixels, inside, dx.load_image(background), descriptor)
    return scene if scene.on_object.any() and scene.on_clutter.any() else None
