"""Not in the paper: the layers' gains on 15-Scenes, under the choices that Fang leaves open.

His code builds on ScSPM's, whose SIFT filter and gamma differ from the ones that we validated. Equal weights replace
the kernel learning by the mean of the channels' Gram matrices. There are 100 training and 40 test images per class.
"""

from typing import Any

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.predictions import mean_interval, paired
from ..harness.studies import SECOND_PROTOCOL, Method, Protocol, Study

# Each differs from the one before in one thing.
INGREDIENTS: dict[str, dict[str, Any]] = {
    "our filter and gamma": {},
    "ScSPM's filter and our gamma": {"gradient": "difference"},
    "ScSPM's filter and gamma": {"gradient": "difference", "gamma": 0.3},
}
CHOICES = {
    f"{ingredients}, {weights} weights": (changes, weights == "equal")
    for ingredients, changes in INGREDIENTS.items()
    for weights in ("learned", "equal")
}
# What is described, the architectures on the layers and on the image, and the published gain.
COMPARISONS = (("SIFT", "arch4", "arch2", 2.20), ("SIFT and LBP", "arch5", "arch3", 3.32))
PRESETS = ("arch2", "arch3", "arch4", "arch5")
METHODS = {
    f"{preset}, {choice}": Method(preset, changes, equal_weights=is_equal)
    for choice, (changes, is_equal) in CHOICES.items()
    for preset in PRESETS
}
REDUCED = Protocol(sizes=(100,), test_per_class=40, trials=5, pool=140)
STUDIES = {
    "scene15": Study(
        "fang2014", "scene15", METHODS, "choices", first_seed=SECOND_PROTOCOL, tier="reduced", reduced=REDUCED
    )
}
SIZE = (13, 3.8)


def draw(figure: Figure, result: Result) -> None:
    table = result.table
    left, *right = figure.subplots(1, 1 + len(COMPARISONS), sharey=True)
    looks = charts.accuracies_by_choice(left, table, PRESETS, CHOICES)
    for axes, (described, layered, plain, published) in zip(right, COMPARISONS, strict=True):
        gains = {each: mean_interval(paired(table, f"{layered}, {each}", f"{plain}, {each}")) for each in CHOICES}
        charts.intervals(axes, gains, **looks[layered])
        axes.axvline(0, color="black", linewidth=0.8)
        axes.axvline(published, color=charts.GREY, linestyle="--", label="published" if axes is right[0] else None)
        axes.set(title=f"{described}: {layered} over {plain}", xlabel=charts.GAIN)
    right[1].sharex(right[0])
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
