"""A picture of an explanation."""

from typing import Any

import numpy as np

from .._validation import Array
from ..pipeline.explanation import Explanation
from ..store.atomic import PathLike
from .style import BLUE, ORANGE, drawing, short

_ACROSS = 6


def _overlay(axes: Any, layer: Array, evidence: Array, limit: float) -> Any:
    axes.imshow(layer, cmap="gray")
    opacity = 0.85 * np.clip(np.abs(evidence) / limit, 0, 1)
    return axes.imshow(evidence, cmap="PuOr_r", vmin=-limit, vmax=limit, alpha=opacity)


def _limit(maps: list[Array]) -> float:
    return max(float(np.quantile(np.abs(maps), 0.998)), 1e-12) if maps else 1.0


def draw_explanation(found: Explanation, path: PathLike) -> None:
    """The whole decision above; below, each channel's layer over its evidence, all on one scale."""
    maps, count = [each for each in found.maps.values() if each is not None], len(found.maps)
    aspect, n_rows = np.clip(found.image.shape[0] / found.image.shape[1], 0.4, 1.6), -(-count // _ACROSS)
    heights = [max(3.4, 0.2 * count + 1), n_rows * (3.8 * aspect + 0.5)]
    with drawing(path, 12, sum(heights)) as figure:
        figure.suptitle(f"{short(found.label, 60)}: score {found.score:+.3f}")
        rows = figure.add_gridspec(2, height_ratios=heights)
        top, bottom = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
        plain, whole, bars = top.subplots(1, 3)
        plain.set(title="image", xticks=[], yticks=[])
        plain.imshow(np.clip(found.layers.get("color", found.image), 0, 1), cmap="gray", vmin=0, vmax=1)
        whole.set(title=f"evidence of {len(maps)} of the {count} channels", xticks=[], yticks=[])
        total = sum(maps, np.zeros(found.image.shape))
        top.colorbar(_overlay(whole, found.image, total, _limit([total])), label="against … for", ticks=[0], shrink=0.8)
        terms = {**found.contributions, "intercept": found.intercept}
        bars.barh(list(terms), list(terms.values()), color=[ORANGE if term > 0 else BLUE for term in terms.values()])
        bars.set(title="these add up to the score", xlabel="contribution")
        bars.invert_yaxis()
        grid, limit = bottom.add_gridspec(2 * n_rows, min(count, _ACROSS)), _limit(maps)
        for number, (name, evidence) in enumerate(found.maps.items()):
            row, column = 2 * (number // _ACROSS), number % _ACROSS
            layer = found.layers[name.partition("-")[0]]
            above, below = (bottom.add_subplot(grid[r, column], xticks=[], yticks=[]) for r in (row, row + 1))
            above.imshow(np.clip(layer, 0, 1) if layer.ndim == 3 else layer, cmap="gray")
            above.set_title(name, fontsize=8)
            if evidence is None:
                below.text(
                    0.5, 0.5, "no map: this encoder\ndoes not say where\nits evidence lies", ha="center", va="center"
                )
            else:
                _overlay(below, found.image, evidence, limit)
