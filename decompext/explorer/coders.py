"""Two views of coding: the coders side by side in two dimensions, and a dictionary as it is learned."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.util import montage

from .._validation import Array
from ..coding.assignment import LSVQ, SVQ, VQ
from ..coding.llc import LLC
from ..coding.sparse.dictionary import SC, learn_dictionary
from ..coding.sparse.ksvd import ksvd
from ..coding.sparse.omp import omp
from ..plotting.style import BLUE, GREEN, ORANGE
from .drawing import chart, drawn_over, grey
from .sources import Source
from .view import Choice, Picture, Scene, Slider, View

_WORDS = np.array(
    [[-0.7, 0.6], [-0.1, 0.8], [0.6, 0.7], [0.8, 0.1], [0.5, -0.6], [-0.2, -0.8], [-0.8, -0.2], [0.1, 0.3]]
)
_MARKS = {
    "VQ": ("s", "#CC79A7"),
    "SVQ": ("^", ORANGE),
    "LSVQ": ("v", "#D55E00"),
    "SC": ("D", GREEN),
    "OMP": ("P", "#56B4E9"),
    "LLC": ("o", BLUE),
}
_ROUNDS, _ATOMS, _SIDE = 30, 36, 8
_LEARNERS: dict[str, Any] = {"the lasso's online method": learn_dictionary, "K-SVD, with OMP": ksvd}


def show_codes(across: int, down: int, k: int, beta: int, gamma: float) -> Scene:
    x, count = np.array([[round(across / 50 - 1, 2), round(1 - down / 50, 2)]]), len(_WORDS)
    coders = {
        "VQ": VQ(n_atoms=count, engine="numpy"),
        "SVQ": SVQ(n_atoms=count, beta=beta, engine="numpy"),
        "LSVQ": LSVQ(n_atoms=count, beta=beta, k=k, engine="numpy"),
        "LLC": LLC(n_atoms=count, k=k, engine="numpy"),
        "SC": SC(n_atoms=count, gamma=gamma, engine="numpy"),
    }
    found = [coder.with_arrays({"codebook": _WORDS, "dictionary": _WORDS}).transform(x) for coder in coders.values()]
    found.append(omp(x, _WORDS, n_nonzero=k, engine="numpy"))
    names, codes = [*coders, "OMP"], np.vstack([each.toarray() for each in found])
    rebuilt = codes @ _WORDS
    errors = np.linalg.norm(rebuilt - x, axis=1)

    def draw_plane(axes: Any) -> None:
        axes.set(xlim=(-1, 1), ylim=(-1, 1))
        axes.axhline(0, color="0.88", zorder=0.5)
        axes.axvline(0, color="0.88", zorder=0.5)
        for number, word in enumerate(_WORDS):
            axes.text(*word, number, ha="center", va="center", bbox={"boxstyle": "circle", "fc": "0.9", "ec": "0.5"})
        for name, point in zip(names, rebuilt, strict=True):
            marker, colour = _MARKS[name]
            axes.plot(*np.c_[x[0], point], color=colour, marker=marker, markevery=[1], markersize=9, zorder=4)
        axes.plot(*x[0], "kx", markersize=16, markeredgewidth=2, zorder=5)

    def draw_codes(axes: Any) -> None:
        axes.imshow(codes, cmap="PuOr_r", vmin=-1.6, vmax=1.6, aspect="auto")
        for row, column in np.argwhere(np.abs(codes) >= 0.005):
            text = f"{codes[row, column]:.2f}".replace("0.", ".")
            axes.text(column, row, text, ha="center", va="center", fontsize=8.5)
        axes.set(xlabel="word", xticks=range(count), yticks=range(len(names)), yticklabels=names)

    def draw_errors(axes: Any) -> None:
        for row, name in enumerate(names):
            axes.plot([0, errors[row]], [row, row], color=_MARKS[name][1], marker=_MARKS[name][0], markevery=[1], ms=9)
        axes.set(xlabel="distance from the descriptor", yticks=range(len(names)), yticklabels=names)
        axes.set(xlim=(-0.03, max(0.6, 1.1 * errors.max())), ylim=(len(names) - 0.5, -0.5))

    return Scene(
        f"The descriptor is at ({x[0, 0]:g}, {x[0, 1]:g}), and its nearest word is number {codes[0].argmax()}.",
        [
            Picture(
                "plane",
                drawn_over(np.ones((2, 2)), draw_plane),
                "Click or drag to move the descriptor, which is the black cross. The numbers are the words, and each "
                "coloured mark is one coder's reconstruction.",
                clickable=True,
            ),
            Picture("errors", chart(draw_errors), "Each coder's mark, and the error of its reconstruction."),
            Picture("codes", chart(draw_codes), "Each row is one coder's code. A blank is zero, or nearly so."),
        ],
        f"import numpy as np\nimport decompext as dx\n\nwords = np.array({_WORDS.tolist()})\nx = {x.tolist()}\n"
        f"coders = [\n    dx.VQ(n_atoms={count}),\n    dx.SVQ(n_atoms={count}, beta={beta}),\n"
        f"    dx.LSVQ(n_atoms={count}, beta={beta}, k={k}),\n    dx.LLC(n_atoms={count}, k={k}),\n"
        f"    dx.SC(n_atoms={count}, gamma={gamma}),\n]\n"
        'found = [coder.with_arrays({"codebook": words, "dictionary": words}).transform(x) for coder in coders]\n'
        f"found.append(dx.omp(x, words, n_nonzero={k}))\n"
        "codes = np.vstack([code.toarray() for code in found])\nreconstructions = codes @ words",
        {"codes": codes, "reconstructions": rebuilt},
    )


CODES = View(
    name="codes",
    title="Six coders",
    introduction="A coder writes a descriptor x as a code c, with one weight for each word of a codebook B. The "
    "weighted sum of the words, cB, is the reconstruction. Real descriptors have 128 dimensions, and these have two.",
    equations=(
        r"\mathrm{SVQ:}\ \ c_j \propto \exp(-\beta\, |x - b_j|^2)",
        r"\mathrm{LLC:}\ \ \min\ |x - cB|^2,\ \ \Sigma_j\, c_j = 1",
        r"\mathrm{SC:}\ \ \min\ |x - cB|^2 + \gamma\, \Sigma_j\, |c_j|",
    ),
    symbols="Vector quantisation (VQ) puts a 1 at the nearest word, and its soft form (SVQ) spreads that over all the "
    "words. Local soft quantisation (LSVQ) and locality-constrained linear coding (LLC) use only the k nearest. Sparse "
    "coding (SC) pays for each weight. Orthogonal matching pursuit (OMP) picks up to k words, one at a time.",
    suggestions=(
        "Drag the descriptor from one word to the next. VQ's code jumps, while SVQ's changes smoothly.",
        "SC and OMP may use a word on the far side, with a negative weight. LLC keeps to the near ones.",
        "Raise gamma until SC's code is empty. Then set k to 3, at which LLC can rebuild any point of a plane.",
    ),
    lesson=5,
    show=show_codes,
    controls={
        "k": Slider("k, the most words for LSVQ, LLC and OMP", 1, 5, 1, 2),
        "beta": Slider("beta, the sharpness of SVQ and LSVQ", 1, 20, 1, 3),
        "gamma": Slider("gamma, the penalty of SC", 0.05, 1.5, 0.05, 0.3),
        "across": Slider("Across the plane (%)", 0, 100, 1, 30),
        "down": Slider("Down the plane (%)", 0, 100, 1, 62),
    },
    uses_image=False,
)


@lru_cache(maxsize=2)
def _learning(source: Source, method: str) -> tuple[Array, list[Array], tuple[float, ...]]:
    """The samples, the atoms after each round, and the cost before each round."""
    X = sliding_window_view(source.pixels, (_SIDE, _SIDE))[::3, ::3].reshape(-1, _SIDE**2)
    X = (X - X.mean(axis=1, keepdims=True))[X.std(axis=1) > 0.03]
    if len(X) < 2 * _ATOMS:
        raise ValueError(f"{source.name} has too few patches with any contrast to learn a dictionary from")
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    rounds: list[Array] = []
    learned = _LEARNERS[method](X, _ATOMS, n_iter=_ROUNDS, callback=lambda _, atoms: rounds.append(atoms.copy()))
    return X, rounds, learned.history


def _tiles(rows: Array) -> bytes:
    return grey(montage(0.5 + 1.5 * rows.reshape(-1, _SIDE, _SIDE), padding_width=1, fill=1))


def show_dictionary(source: Source, method: str, rounds: int) -> Scene:
    X, history, costs = _learning(source, method)
    learner = _LEARNERS[method]

    def draw_costs(axes: Any) -> None:
        axes.plot(range(1, _ROUNDS + 1), costs, "-o", color=BLUE, markevery=[rounds - 1])
        axes.set(xlabel="round", ylabel="mean cost of a patch")

    return Scene(
        f"The dictionary starts as {_ATOMS} of the image's {len(X):,} patches, drawn at random. In round "
        f"{rounds}, coding a patch costs {costs[rounds - 1]:.3f} on average.",
        [
            Picture("samples", _tiles(X[:: len(X) // _ATOMS][:_ATOMS]), "Some of the patches that it learns from."),
            Picture("atoms", _tiles(history[rounds - 1]), f"The atoms after round {rounds}."),
            Picture(
                "costs",
                chart(draw_costs),
                "The cost is the squared error."
                if learner is ksvd
                else "Each round codes another batch of the patches, so the cost need not fall every time.",
            ),
        ],
        source.code("import numpy as np", f"from {learner.__module__} import {learner.__name__}")
        + f"X = np.lib.stride_tricks.sliding_window_view(image, ({_SIDE}, {_SIDE}))[::3, ::3].reshape(-1, {_SIDE**2})\n"
        "X = (X - X.mean(axis=1, keepdims=True))[X.std(axis=1) > 0.03]\n"
        "X /= np.linalg.norm(X, axis=1, keepdims=True)\nrounds = []\n"
        f"{learner.__name__}(X, {_ATOMS}, n_iter={_ROUNDS}, callback=lambda _, atoms: rounds.append(atoms.copy()))\n"
        f"atoms = rounds[{rounds - 1}]",
        {"atoms": history[rounds - 1]},
    )


DICTIONARY = View(
    name="dictionary",
    title="Learning a dictionary",
    introduction="The words, or atoms, are learned from examples. Each round codes the examples, and then moves the "
    "atoms to fit those codes better. Here the examples are patches of 8 x 8 pixels, so each atom is a small picture.",
    equations=(r"\min_{C,\, D}\ |X - CD|^2 + \gamma \sum |C|", r"\mathrm{with}\ \ |d_j| \leq 1"),
    symbols="The rows of X are the patches, those of C their codes, and those of D the atoms (Fang, Eq. 13). K-SVD has "
    "no penalty, and allows each code five atoms instead.",
    suggestions=(
        "Press the play button under the slider. Noisy patches turn into clean edges and bars within a few rounds.",
        "Choose the brick, and then the grass. The atoms take on the directions that the image has.",
    ),
    lesson=10,
    show=show_dictionary,
    controls={"rounds": Slider("Round", 1, _ROUNDS, 1, 1, plays=True), "method": Choice("Method", tuple(_LEARNERS))},
)
