"""The view of how CALC codes one patch, beside its control."""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.patches import Circle
from scipy.spatial.distance import cdist

from .._validation import Array
from ..plotting.style import BLUE, ORANGE
from .drawing import chart, drawn_over
from .script import Script
from .sources import Source
from .view import PLACE, Maths, Picture, Scene, Slider, View, leaders, listed

_WORDS, _K, _STEP = 16, 5, 8


@lru_cache(maxsize=2)
def _described(source: Source) -> Script:
    """The demo set's training crops, the words that k-means finds in them, and each patch's nearest word."""
    return source.script("import numpy as np").run(
        f"sift = dx.SIFT(patch_size=16, step={_STEP}, floor=0.5)",
        """train = dx.load_dataset("demo").query("split == 'train'")""",
        "labelled = [(sift.describe(dx.load_image(path)), label) for path, label in zip(train.path, train.label)]",
        f"vq = dx.VQ(n_atoms={_WORDS}).fit(np.vstack([each.values for each, _ in labelled]))",
        "described = sift.describe(image)",
        "nearest = vq.transform(described).toarray().argmax(axis=1)",
    )


@lru_cache(maxsize=4)
def _coded(source: Source, radius: int, beta: float) -> Script:
    """Every patch's w, and its code by CALC and by the control."""
    return _described(source).run(
        "",
        "def fitted(control):",
        "    calc = dx.CALC(",
        f"        n_atoms={_WORDS}, k={_K}, radius={radius}, lam=0.3, alpha={1 - beta:g}, beta={beta:g},",
        '        sigma=1.0, sigma_c=1.0, temperature=None, weighting="image", control=control,',
        "    )",
        '    return calc.with_arrays(calc.count_templates(vq.arrays["codebook"], labelled))',
        "",
        "calc, control = fitted(False), fitted(True)",
        "weights = calc.weights(described, nearest)",
        "codes, control_codes = calc.transform(described).toarray(), control.transform(described).toarray()",
    )


def _best_match(classes: list[str], w: Array) -> str:
    best = [classes[q] for q in leaders(w)]
    if len(best) == len(classes):
        return "every class equally"
    return f"{listed(best)} equally well" if len(best) > 1 else f"{best[0]} best"


def show_context(source: Source, radius: int, beta: float, across: int, down: int) -> Scene:
    script = _coded(source, radius, beta)
    centers, labels = script["described"].centers, script["nearest"]
    i = int(cdist([np.multiply([down, across], source.pixels.shape) / 100], centers).argmin())
    script = script.run(f"w, code, control_code = weights[{i}], codes[{i}], control_codes[{i}]")
    w, code, control_code = script["w"], script["code"], script["control_code"]
    classes = list(script["train"].label.unique())
    neighbours = np.flatnonzero(cdist(centers[[i]], centers)[0] <= radius)
    rows = script["calc"].templates.toarray().reshape(_WORDS, _WORDS, -1)[labels[i]].T

    def draw_place(axes: Any) -> None:
        axes.add_patch(Circle(tuple(centers[i, ::-1]), max(radius, 3), fill=False, color=ORANGE, linewidth=2))

    def draw_neighbours(axes: Any) -> None:
        reach = max(radius, 12) + _STEP / 2
        axes.imshow(source.pixels, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        for j in neighbours:
            box = {"boxstyle": "circle,pad=0.1", "fc": ORANGE if j == i else "white", "ec": "none"}
            axes.text(*centers[j, ::-1], labels[j], ha="center", va="center", bbox=box)
        row, column = centers[i]
        axes.set(xlim=(column - reach, column + reach), ylim=(row + reach, row - reach))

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
        axes.bar(np.arange(len(used)) + 0.2, control_code[used], 0.4, color=ORANGE, label="control")
        axes.set(xlabel="word", ylabel="code", xticks=range(len(used)), xticklabels=used)
        axes.margins(y=0.25)
        axes.legend(loc="upper center", ncols=2, columnspacing=0.8, handlelength=1)

    company = f"itself and {len(neighbours) - 1} neighbours" if len(neighbours) > 1 else "only itself"
    return Scene(
        f"This patch's nearest word is number {labels[i]}. Its context is {company}, and matches "
        f"{_best_match(classes, w)}, with w = {w.max():.2f}.",
        [
            Picture("place", drawn_over(source.pixels, draw_place), "Click or tap to pick a patch.", clickable=True),
            Picture(
                "neighbours",
                drawn_over(np.ones((2, 2)), draw_neighbours),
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
        script,
    )


CONTEXT = View(
    name="context",
    title="Context",
    introduction="CALC lets a patch's code depend on the patches around it. For each class it learns a template, which "
    f"says what words occur around what others. These templates have {_WORDS} words, and were counted on crops of "
    "seven photographs.",
    maths=(
        Maths(
            (
                r"w \propto \sum_{j \in N(i)} R[l_i,\, l_j]",
                r"\min\ |w x - c B|^2 + \lambda\, \Sigma_j\, p_j\, c_j^2",
                r"p_j = \alpha\, d_j^2 + \beta\, /\, g_j^2, \qquad \Sigma_j\, c_j = w",
            ),
            "R is a class's template, l is a patch's nearest word, and N is its context. A word pays more if it is far "
            "from the descriptor (d), and less if the template expects it (g). Each word keeps its largest code over "
            "the classes. These are our reconstruction of CALC's Eq. 9 and 12.",
        ),
    ),
    suggestions=(
        "With a radius of 17, compare a patch inside a uniform region with one in clutter. A patch in an unusual "
        "context has a small w, and so a small code. So has one at the image's edge, where it has fewer neighbours.",
        "Set the radius to 0. Each patch is then its own only neighbour, and the templates hold no context.",
        "Set beta to 0. The templates then act only through w, and the code is the control's times the largest w, "
        "wherever the control's is positive. Raise beta to see what else they change.",
    ),
    lesson=6,
    show=show_context,
    controls={
        "radius": Slider("Radius of the context (pixels)", 0, 32, 1, 17),
        "beta": Slider("beta, which is 1 - alpha", 0.0, 1.0, 0.1, 0.5),
        **PLACE,
    },
)
