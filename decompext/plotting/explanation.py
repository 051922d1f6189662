"""A picture of an explanation."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from .._validation import Array
from ..pipeline.explanation import Explanation
from .style import BLUE, ORANGE, new_figure, short

EVIDENCE_COLOURS = ["#004C80", "#56B4E9", "white", "#F5B53C", "#C24A00"]  # from against a class to for it
EVIDENCE = LinearSegmentedColormap.from_list("evidence", EVIDENCE_COLOURS)
_ACROSS = 4
_SLIGHT = 0.005  # smaller contributions would each be shown as 0.00, so they share one bar
_FAINT = 0.05  # a channel whose map never reaches this share of the colour scale would show as an empty panel


def colour_limit(maps: list[Array]) -> float:
    """The end of one colour scale for all of these maps. A few extreme pixels are allowed to pass it."""
    return max([1e-12, *(float(np.quantile(np.abs(each), 0.995)) for each in maps)])


def overlaid(layer: Array, evidence: Array, limit: float) -> Array:
    """(H, W, 3): the layer in pale greys, tinted by its evidence as if seen through coloured glass."""
    grey = layer.mean(axis=2) if layer.ndim == 3 else layer
    low, high = np.quantile(grey, [0.005, 0.995])
    pale = 0.45 + 0.55 * np.clip((grey - low) / max(high - low, 1e-6), 0, 1)
    return pale[..., None] * EVIDENCE(0.5 + evidence / (2 * limit))[..., :3]


def _picture(axes: Any, pixels: Array, title: str, size: int = 10) -> None:
    axes.imshow(np.clip(pixels, 0, 1), cmap="gray", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize=size)


def _bars(axes: Any, terms: list[tuple[str, float]], score: float) -> None:
    names, values = zip(*terms, strict=True)
    bars = axes.barh(range(len(terms)), values, color=[ORANGE if value > 0 else BLUE for value in values])
    axes.bar_label(bars, fmt="%+.2f", padding=3, fontsize=8)
    axes.set_yticks(range(len(terms)), names)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(title=f"These add up to the score of {score:+.2f}", ylim=(len(terms) - 0.4, -0.6))
    axes.use_sticky_edges = False
    axes.margins(x=0.15)
    axes.spines[["top", "right"]].set_visible(False)


def explanation_figure(found: Explanation) -> Figure:
    """The image and its combined evidence; then the terms of the score; then the channels that have something to show.

    A map is multiplied by its number of pixels. Its colour then gives what the score would gain if the whole image
    were like that spot, whatever the image's size.
    """
    words = {name: found.descriptions.get(name, name) for name in found.maps}
    maps = {name: each * each.size for name, each in found.maps.items() if each is not None}
    total = sum(maps.values(), np.zeros(found.image.shape))
    limit = colour_limit([total, *maps.values()])
    by_size = found.contributions.abs().sort_values(ascending=False, kind="stable").index
    shown = [name for name in by_size if name in maps and colour_limit([maps[name]]) > _FAINT * limit]
    shown = shown if len(shown) > 1 else []  # one channel alone would repeat the combined evidence
    slight = found.contributions[found.contributions.abs() < _SLIGHT]
    slight = slight if len(slight) > 1 else slight[:0]
    terms = [(words[name], found.contributions[name]) for name in by_size if name not in slight]
    terms += [(f"{len(slight)} channels that hardly count", slight.sum())] if len(slight) else []
    terms.append(("Baseline, the same for every image", found.intercept))

    aspect = np.clip(found.image.shape[0] / found.image.shape[1], 0.3, 1.3)
    n_rows = -(-len(shown) // _ACROSS)
    heights = [4 * aspect + 0.4, 0.22 * len(terms) + 0.8, *([n_rows * (2.2 * aspect + 0.55) + 0.3] if shown else [])]
    with new_figure(10, sum(heights) + 0.3) as figure:
        figure.suptitle(f"Why “{short(found.label, 60)}” scores {found.score:+.2f}", fontsize=13)
        grid = figure.add_gridspec(len(heights), height_ratios=heights)
        top, middle, *bottom = (figure.add_subfigure(grid[row]) for row in range(len(heights)))
        plain, *combined = top.subplots(1, 1 + bool(maps), squeeze=False)[0]
        _picture(plain, found.layers.get("color", found.image), "The image")
        for axes in combined:
            of_some = f", from {len(maps)} of the {len(words)} channels" if len(maps) < len(words) else ""
            _picture(axes, overlaid(found.image, total, limit), f"Where the evidence lies{of_some}")
            scale = ScalarMappable(Normalize(-limit, limit), EVIDENCE)
            top.colorbar(scale, ax=axes, shrink=0.85, label="against  ←  evidence  →  for")
        _bars(middle.add_subplot(), terms, found.score)
        for below in bottom:
            faint = f" ({len(maps) - len(shown)} more are too faint to see)" if len(shown) < len(maps) else ""
            below.suptitle(f"Each channel's evidence, over the layer that it sees, on the same colour scale{faint}")
            for place, name in enumerate(shown, 1):
                title = "\n".join(textwrap.fill(line, 38) for line in words[name].split(": ", 1))
                pixels = overlaid(found.layers[name.partition("-")[0]], maps[name], limit)
                _picture(below.add_subplot(n_rows, min(len(shown), _ACROSS), place), pixels, title, 8)
    return figure
