"""The view of how CALC codes one patch, beside its control."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib.patches import Circle
from scipy.spatial.distance import cdist

from .._validation import Array
from ..coding.assignment import VQ
from ..coding.calc.encoder import CALC
from ..data.datasets import load_dataset
from ..descriptors.sift import SIFT
from ..images.reading import load_image
from ..parts import Descriptors, dense
from ..plotting.style import BLUE, ORANGE
from .drawing import chart, drawn_over
from .sources import Source
from .view import PLACE, Picture, Scene, Slider, View

_WORDS, _K, _STEP = 16, 5, 8
_SIFT = SIFT(step=_STEP, floor=0.5)


@cache
def _training() -> tuple[list[tuple[Descriptors, str]], Array]:
    """The demo set's training crops, described and labelled, and the words that k-means finds in them."""
    train = load_dataset("demo").query("split == 'train'")
    labelled = [(_SIFT.describe(load_image(path)), label) for path, label in zip(train.path, train.label, strict=True)]
    samples = np.vstack([dense(each.values) for each, _ in labelled])
    return labelled, VQ(n_atoms=_WORDS).fit(samples).arrays["codebook"]


@lru_cache(maxsize=4)
def _coders(radius: int, beta: float) -> list[CALC]:
    """CALC and its control."""
    labelled, words = _training()
    calc = CALC(n_atoms=_WORDS, k=_K, radius=radius, lam=0.3, alpha=1 - beta, beta=beta, weighting="image")
    return [each.with_arrays(each.count_templates(words, labelled)) for each in (calc, replace(calc, control=True))]


def show_context(source: Source, radius: int, beta: float, across: int, down: int) -> Scene:
    (labelled, words), (calc, control) = _training(), _coders(radius, beta)
    classes, described = list(dict.fromkeys(label for _, label in labelled)), _SIFT.describe(source.pixels)
    centers, labels = described.centers, cdist(dense(described.values), words).argmin(axis=1)
    i = int(cdist([np.multiply([down, across], source.pixels.shape) / 100], centers).argmin())
    neighbours = np.flatnonzero(cdist(centers[[i]], centers)[0] <= radius)
    rows = calc.templates.toarray().reshape(_WORDS, _WORDS, -1)[labels[i]].T
    w = calc.weights(described, labels)[i]
    code, control_code = (each.transform(described).toarray()[i] for each in (calc, control))

    def draw_place(axes: Any) -> None:
        axes.add_patch(Circle(tuple(centers[i, ::-1]), max(radius, 3), fill=False, color=ORANGE, linewidth=2))

    def draw_neighbours(axes: Any) -> None:
        reach = max(radius, 12) + _STEP
        for j in neighbours:
            box = {"boxstyle": "circle,pad=0.15", "fc": ORANGE if j == i else "white", "ec": "none", "alpha": 0.85}
            axes.text(*centers[j, ::-1], labels[j], ha="center", va="center", bbox=box, fontsize=min(12, 330 / reach))
        row, column = centers[i]
        axes.set(xlim=(column - reach, column + reach), ylim=(row + reach, row - reach), aspect="equal")

    def draw_rows(axes: Any) -> None:
        drawn = axes.imshow(rows, cmap="cividis", vmin=0, vmax=1, aspect="auto")
        present = np.unique(labels[neighbours])
        axes.plot(present, np.full(len(present), -0.75), "v", color="black", markersize=5, clip_on=False)
        axes.set(xlabel="the neighbour's word", yticks=range(len(classes)), yticklabels=classes)
        axes.set(xticks=range(0, _WORDS, 3), ylim=(len(classes) - 0.5, -0.5))
        axes.figure.colorbar(drawn, ticks=[0, 1])

    def draw_weights(axes: Any) -> None:
        axes.barh(classes, w, color=BLUE)
        axes.set(xlabel="w", xlim=(0, 1), ylim=(len(classes) - 0.5, -0.5))

    def draw_codes(axes: Any) -> None:
        used = np.flatnonzero((code != 0) | (control_code != 0))
        axes.bar(np.arange(len(used)) - 0.2, code[used], 0.4, color=BLUE, label="CALC")
        axes.bar(np.arange(len(used)) + 0.2, control_code[used], 0.4, color=ORANGE, label="the control")
        axes.set(xlabel="word", ylabel="code", xticks=range(len(used)), xticklabels=used)
        axes.margins(y=0.25)
        axes.legend()

    company = f"itself and {len(neighbours) - 1} neighbours" if len(neighbours) > 1 else "only itself"
    best = "every class equally" if np.ptp(w) < 1e-6 else f"{classes[w.argmax()]} best"
    return Scene(
        f"This patch's nearest word is number {labels[i]}. Its context is {company}, and matches "
        f"{best}, with w = {w.max():.2f}.",
        [
            Picture("place", drawn_over(source.pixels, draw_place), "Click or drag to pick a patch.", clickable=True),
            Picture(
                "neighbours",
                drawn_over(source.pixels, draw_neighbours),
                "The patch, in orange, and its neighbours. Each number is a patch's nearest word.",
            ),
            Picture(
                "templates",
                chart(draw_rows),
                f"Row {labels[i]} of each class's template: how strongly each word occurs around word {labels[i]}. "
                "Triangles mark the words that are around this patch.",
            ),
            Picture("weights", chart(draw_weights), "How well the neighbours match each class's row."),
            Picture("codes", chart(draw_codes), "The patch's code. The control is CALC with context switched off."),
        ],
        source.code("import numpy as np") + f"sift = dx.SIFT(step={_STEP}, floor={_SIFT.floor})\n"
        """train = dx.load_dataset("demo").query("split == 'train'")\n"""
        "labelled = [(sift.describe(dx.load_image(path)), label) for path, label in zip(train.path, train.label)]\n"
        f'words = dx.VQ(n_atoms={_WORDS}).fit(np.vstack([each.values for each, _ in labelled])).arrays["codebook"]\n\n'
        "def code_of_patch(control):\n"
        f"    calc = dx.CALC(n_atoms={_WORDS}, k={_K}, radius={radius}, lam=0.3, alpha={1 - beta:g}, beta={beta:g}, "
        'weighting="image", control=control)\n'
        "    calc = calc.with_arrays(calc.count_templates(words, labelled))\n"
        f"    return calc.transform(sift.describe(image)).toarray()[{i}]\n\n"
        "code, control_code = code_of_patch(False), code_of_patch(True)",
        {"code": code, "control_code": control_code},
    )


CONTEXT = View(
    name="context",
    title="Context",
    introduction="CALC lets a patch's code depend on the patches around it. For each class it learns a template, which "
    f"says what words occur around what others. These templates have {_WORDS} words, and were counted on crops of "
    "seven photographs.",
    equations=(
        r"w \propto \sum_{j \in N(i)} R[l_i,\, l_j]",
        r"\min\ |w x - c B|^2 + \lambda\, \Sigma_j\, p_j\, c_j^2",
        r"p_j = \alpha\, d_j^2 + \beta\, /\, g_j^2, \qquad \Sigma_j\, c_j = w",
    ),
    symbols="R is a class's template, l is a patch's nearest word, and N is its context. A word pays more if it is far "
    "from the descriptor (d), and less if the template expects it (g). Each word keeps its largest code over the "
    "classes. These are our reconstruction of CALC's Eq. 9 and 12.",
    suggestions=(
        "Compare a patch inside a uniform region with one in clutter. A patch in an unusual context has a small w, "
        "and so a small code.",
        "Set the radius to 0. Each patch is then its own only neighbour, and the templates hold no context.",
        "Move beta, and see how little the code's shape changes. Most of the difference from the control is w.",
    ),
    lesson=6,
    show=show_context,
    controls={
        "radius": Slider("Radius of the context (pixels)", 0, 32, 1, 17),
        "beta": Slider("beta, which is 1 - alpha", 0.0, 1.0, 0.1, 0.5),
        **PLACE,
    },
)
