"""The view of kernel weights: the student's own, beside those of column generation."""

from functools import cache
from typing import Any

import numpy as np

from .._validation import Array
from ..learning.mkl import KernelWeights, learn_kernel_weights
from ..optimality import kernel_weights_gap
from ..plotting.style import BLUE, GREEN, ORANGE
from .drawing import chart
from .view import Picture, Scene, Slider, View

_SIZES, _ROUNDS = [20, 12, 16], 15
_CHANNELS = ("sees A\nclearly", "sees B\nfaintly", "sees\nnothing")


@cache
def _problem() -> tuple[Array, Array, KernelWeights, list[Array]]:
    """Three Gram matrices with a trace of 1, the labels, the solution, and the channels' shares after each round."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], _SIZES)
    signals = np.array([2.0 * (y == 0), 0.8 * (y == 1), 0 * y])
    features = signals[..., None] + rng.standard_normal((3, len(y), 30))
    grams = np.array([X @ X.T / np.square(X).sum() for X in features - features.mean(axis=1, keepdims=True)])
    rounds: list[Array] = []
    learned = learn_kernel_weights(grams, y, engine="numpy", callback=lambda _, shares: rounds.append(shares[1:]))
    return grams, y, learned, [shares / shares.sum() for shares in rounds]


def _mixture(grams: Array, shares: Array) -> bytes:
    def draw(axes: Any) -> None:
        axes.imshow(np.tensordot(shares, grams, 1), cmap="PuOr_r", vmin=-0.015, vmax=0.015)
        middles = np.cumsum(_SIZES) - np.divide(_SIZES, 2) - 0.5
        axes.set(xticks=middles, yticks=middles, xticklabels=list("ABC"), yticklabels=list("ABC"))

    return chart(draw)


def show_weights(first: int, second: int, third: int, rounds: int) -> Scene:
    if not first + second + third:
        raise ValueError("all three weights are zero; give at least one channel some weight")
    grams, y, learned, history = _problem()
    yours, rounds = np.divide([first, second, third], first + second + third), min(rounds, len(history))
    gap, shares = kernel_weights_gap(list(grams), y, yours), history[rounds - 1]
    cost, (best, bound) = learned.objective / (1 - gap), learned.history[rounds - 1]

    def draw_shares(axes: Any) -> None:
        axes.bar(np.arange(3) - 0.2, yours, 0.4, color=GREEN, label="yours")
        axes.bar(np.arange(3) + 0.2, shares, 0.4, color=BLUE, label=f"round {rounds}")
        axes.set(xticks=range(3), xticklabels=_CHANNELS, ylabel="share", ylim=(0, 1))
        axes.legend()

    def draw_rounds(axes: Any) -> None:
        bests, bounds = np.transpose(learned.history[:rounds])
        axes.plot(range(1, rounds + 1), bests, ".-", color=BLUE, label="best J")
        axes.plot(range(1, rounds + 1), bounds, ".-", color=ORANGE, label="bound")
        axes.axhline(cost, color=GREEN, linestyle="--", label="your J")
        axes.set(xlabel="round", xlim=(0, len(history) + 1), xticks=range(0, len(history) + 1, 5))
        axes.set_ylim(0, 1.1 * max(cost, learned.history[0][0]))
        axes.legend(loc="lower right")

    ending = ", which is its last" if rounds == len(history) else ""
    return Scene(
        f"Your weights have a cost J of {cost:,.0f}. By round {rounds}{ending}, column generation has reached "
        f"{best:,.0f}, and has proved that no weights cost less than {bound:,.0f}.",
        [
            Picture("yours", _mixture(grams, yours), "Your mixture of the Gram matrices. Orange means alike."),
            Picture("shares", chart(draw_shares), "Your shares, beside the best that column generation has found."),
            Picture("rounds", chart(draw_rounds), "The least cost found so far, and the lower bound on it."),
            Picture("learned", _mixture(grams, shares), f"The mixture after round {rounds}."),
        ],
        "import numpy as np\nimport decompext as dx\n\n"
        f"rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], {_SIZES})\n"
        "signals = np.array([2.0 * (y == 0), 0.8 * (y == 1), 0 * y])\n"
        "features = signals[..., None] + rng.standard_normal((3, len(y), 30))\n"
        "grams = [X @ X.T / np.square(X).sum() for X in features - features.mean(axis=1, keepdims=True)]\n"
        "rounds = []\n"
        'learned = dx.learn_kernel_weights(grams, y, engine="numpy", callback=lambda _, m: rounds.append(m[1:]))\n'
        f"shares = rounds[{rounds - 1}] / rounds[{rounds - 1}].sum()\n"
        f"your_cost = learned.objective / (1 - dx.kernel_weights_gap(grams, y, {[first, second, third]}))",
        {"shares": shares, "your_cost": np.array(cost)},
    )


WEIGHTS = View(
    name="weights",
    title="Kernel weights",
    introduction="A channel's Gram matrix, or kernel, says how alike it finds each pair of images. The classifier "
    "trains on a weighted sum of them. Here three made-up channels look at 48 samples of the classes A, B and C.",
    equations=(r"J = \sum_j z_j^T M^{-1} z_j", r"M = \theta_0 I + \sum_l \theta_l\, G_l"),
    symbols="Each G is a Gram matrix, and each z marks the members of one class. The cost J is small when the sum M "
    "tells the classes apart (Fang, Eq. 15 to 19). Your weights are given the best share of the identity, I.",
    suggestions=(
        "Before you look at the later rounds, find the lowest J that you can by hand.",
        "Give all the weight to the channel that sees A clearly. The mixture then cannot tell B from C.",
        "Press the play button under the last slider. Each round adds one constraint to a linear program, which "
        "raises the bound until it meets the best J.",
    ),
    lesson=7,
    show=show_weights,
    controls={
        "first": Slider("Your weight for the channel that sees A clearly", 0, 100, 1, 60),
        "second": Slider("For the one that sees B faintly", 0, 100, 1, 10),
        "third": Slider("For the one that sees nothing", 0, 100, 1, 30),
        "rounds": Slider("Round of column generation", 1, _ROUNDS, 1, 3, plays=True),
    },
    uses_image=False,
)
