"""Where a file's tags would hide the picture that it stores.

Programs label any fourth band as opacity, even infrared, and microscopes save their display's colour table with the
measured intensities.
"""

from dataclasses import replace

import numpy as np

from .._messages import advice
from .._validation import Array
from .raster import Raster, sampled

DISPLAY_TABLE_NOTE = "the stored intensities are read, without the colour table that tints them for display"


def left_out_note(n_colors: int) -> str:
    return f"band {n_colors} (counting from 0) is not opacity, and is left out" + advice(
        ". To read it, choose", bands=n_colors
    )


def without_false_opacity(raster: Raster) -> Raster:
    """The raster without its last band, if that is a measurement or padding."""
    if raster.alpha is None or raster.alpha.dtype.kind == "b":
        return raster
    alpha = raster.alpha
    if alpha.dtype.itemsize == 2 and (largest := int(sampled(alpha).max().astype(np.int64))) in (255, 1023, 4095):
        opaque = largest  # opacity of fewer bits than its type has
    else:
        opaque = 1 if alpha.dtype.kind == "f" else raster.white or np.iinfo(alpha.dtype).max
    if not _can_be_opacity(raster, alpha, opaque):
        return replace(raster, alpha=None, notes=(*raster.notes, left_out_note(raster.samples.shape[2])))
    if alpha.dtype.kind in "iu" and opaque < (raster.white or np.iinfo(alpha.dtype).max):
        return replace(raster, alpha=None if (alpha == opaque).all() else alpha > opaque // 2)
    return raster


def _can_be_opacity(raster: Raster, alpha: Array, opaque: float) -> bool:
    colors = sampled(raster.samples)
    opacity = sampled(alpha)
    if (colors == colors[0, 0]).all():  # the band holds the whole picture
        return True
    if not alpha.any():
        return False
    if raster.premultiplied and np.mean(colors > opacity) > 0.1:  # colours times an opacity cannot exceed it
        return False
    visible = opacity[opacity > 0]
    if visible.size == 0 or visible.min() == visible.max():
        return True
    # Real opacity is full over much of what is visible, unless that is only thin strokes on an empty background.
    thin_strokes = visible.size < opacity.size / 2 and visible.max() == opaque
    return bool(np.mean(visible >= opaque) > 0.1 or thin_strokes)


def is_display_table(palette: Array) -> bool:
    """Whether rows of RGB run smoothly through many colours. The palette of a photograph jumps from row to row."""
    colors = palette.astype(np.float64)
    if (colors == colors[:, :1]).all() or len(np.unique(colors, axis=0)) < 64:
        return False
    distance = np.abs(np.diff(colors, axis=0)).sum()
    return bool(distance <= 5 * np.ptp(colors, axis=0).sum())


def is_tint(palette: Array) -> bool:
    """Whether 256 rows of RGB rise evenly from black to one colour other than grey."""
    if len(palette) != 256 or np.ptp(palette[-1]) == 0:
        return False
    return bool(np.abs(np.linspace(0, palette[-1], 256) - palette).max() <= 1)
