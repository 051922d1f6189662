"""What Xiao et al.'s prose claims, and the result that tests each claim."""

from functools import partial
from typing import Any

import pandas as pd

from ..harness.studies import Method
from ..harness.verdicts import ConsistentGain, Fact, Gain, Level, MeanGain, Similar, claims_on, ratio_of_means
from . import choices, examples, marks
from .fig04 import WEIGHTINGS
from .fig06 import hardest_classes
from .fig07 import PEAKS
from .readings import KMEANS, KMEANS_CONTROL
from .table2 import REFINED, THREE_SIZES

# What a claim calls each of the two readings that it is put to.
_BOTH = {"CALC": "calc", "CALC on k-means words": KMEANS}
_fact = partial(Fact, codebook=Method("calc").codebook, size=examples.PROTOCOL.sizes[0])


def _clutter_weight(reading: str) -> Fact:
    return _fact(
        lambda rows: rows.separation[rows.weighting == reading].mean(),
        "a patch of the object has the higher w with probability {:.2f}",
        lambda value: value >= marks.SEPARATED,
    )


def _spread(classes: str, rows: pd.DataFrame) -> float:
    """How many times further apart CALC puts look-alike patches than its control does."""
    return ratio_of_means("method", "distance", "calc", "calc-control")(rows[rows.classes == classes])


def _beats(where: str, rival: str, name: str, kind: type[Gain] = Gain, **options: Any) -> dict[str, Gain]:
    return {f"{where}: {who} beats {name}": kind(method, rival, **options) for who, method in _BOTH.items()}


def _over_sizes(where: str) -> dict[str, Gain]:
    control = f"Control, {where}: CALC beats its control, over all training sizes"
    consistent = _beats(where, "llc", "LLC at every training size", ConsistentGain)
    return consistent | {control: MeanGain("calc", "calc-control")}


def _over_codebooks(where: str) -> dict[str, Gain]:
    return {
        f"{where}: {who} beats LLC with {n:,} words": Gain(f"{method} @ {n}", f"llc @ {n}")
        for who, method in _BOTH.items()
        for n in (256, 4096)
    }


def _over_beta(who: str, method: str) -> dict[str, Gain]:
    peak = PEAKS[method]
    gains = {
        f"accuracy rises as context's weight beta goes from 0 to {peak}": (f"{method} @ {peak}", f"{method} @ 0.0"),
        f"accuracy falls as beta goes on from {peak} to 1": (f"{method} @ {peak}", f"{method} @ 1.0"),
        "with w = 1, accuracy falls as beta goes from 0 to 1": ("w = 1 @ 0.0", "w = 1 @ 1.0"),
        "at beta = 0, Eq. 12's w beats w = 1": (f"{method} @ 0.0", "w = 1 @ 0.0"),
    }
    return {f"Caltech-101, {who}: {text}": Gain(*pair) for text, pair in gains.items()}


CLAIMS = [
    *claims_on(
        "xiao2014/ladder",
        "caltech101",
        {
            "Caltech-101: context is what helps (CALC beats its control, which has none)": Gain("calc", "calc-control"),
            "Control, Caltech-101: CALC on k-means words beats its own control": Gain(KMEANS, KMEANS_CONTROL),
            **_beats("Caltech-101", "llc", "LLC"),
        },
    ),
    *claims_on(
        "xiao2014/ladder",
        "rungs",
        {"Control, Caltech-101: CALC beats itself with templates from shuffled classes": Gain("calc", "shuffled")},
    ),
    *claims_on(
        "xiao2014/choices",
        "caltech101",
        {
            f"Control, Caltech-101: context helps with {name}": Gain(f"calc, {name}", f"calc-control, {name}")
            for name in choices.READINGS
        },
    ),
    *claims_on("xiao2014/fig05", "caltech101", _over_sizes("Caltech-101")),
    *claims_on("xiao2014/fig05", "caltech256", _over_sizes("Caltech-256")),
    *claims_on(
        "xiao2014/fig06",
        "caltech101",
        {
            **_beats("Caltech-101", "llc", "LLC on LLC's ten worst classes", among=hardest_classes),
            "Control, Caltech-101: CALC beats its control on those classes": Gain(
                "calc", "calc-control", among=hardest_classes
            ),
            "Control, Caltech-101: CALC on k-means words beats its control on them": Gain(
                KMEANS, KMEANS_CONTROL, among=hardest_classes
            ),
        },
    ),
    *claims_on(
        "xiao2014/table2",
        "caltech101",
        {
            "Caltech-101: CALC's accuracy with k-means words": Level(KMEANS, 74.9, 30),
            "Caltech-101: CALC's accuracy with Algorithm 2's words": Level(REFINED, 75.84, 30),
            "Caltech-101: LLC's accuracy with three sizes of SIFT": Level(THREE_SIZES, 73.44, 30),
            "Caltech-101: Algorithm 2's words beat those of k-means": Gain(REFINED, KMEANS, 0.94),
            **_beats("Caltech-101", "lsvq", "localised soft assignment (LSVQ)"),
        },
    ),
    *claims_on(
        "xiao2014/table2",
        "scene15",
        {
            **_beats("15-Scenes", "llc", "LLC"),
            "Control, 15-Scenes: CALC beats its control": Gain("calc", "calc-control"),
            **{f"15-Scenes: LSVQ beats {who}": Gain("lsvq", method) for who, method in _BOTH.items()},
        },
    ),
    *claims_on("xiao2014/table2", "caltech256", _beats("Caltech-256", "lsvq", "LSVQ")),
    *claims_on("xiao2014/fig07", "beta-calc", _over_beta("CALC", "calc")),
    *claims_on("xiao2014/fig07", "beta", _over_beta("CALC on Algorithm 2's words", KMEANS)),
    *claims_on(
        "xiao2014/fig07",
        "radius",
        {
            f"Caltech-101, {who}: a context of radius 17 beats one of {r}": Gain(f"{method} @ 17", f"{method} @ {r}")
            for who, method in _BOTH.items()
            for r in (4, 33)
        },
    ),
    *claims_on(
        "xiao2014/fig08",
        "caltech101",
        _over_codebooks("Caltech-101")
        | {
            f"Caltech-101: {who}, with 512, does as well as LLC with 2,048": Similar(f"{method} @ 512", "llc @ 2048")
            for who, method in _BOTH.items()
        },
    ),
    *claims_on("xiao2014/fig08", "caltech256", _over_codebooks("Caltech-256")),
    *claims_on(
        "xiao2014/fig01",
        "all",
        {
            "Context gives look-alike patches of different classes different codes": _fact(
                partial(_spread, "different"), "{:.2f} times as far apart as the control's", lambda value: value > 1.1
            ),
            "Control: and it does so more than for look-alikes of one class": _fact(
                lambda rows: _spread("different", rows) / _spread("the same", rows),
                "{:.2f} times as much",
                lambda value: value > 1.1,
            ),
        },
    ),
    *claims_on(
        "xiao2014/fig03",
        "all",
        {
            "The templates have very light columns": _fact(
                lambda rows: rows.lightness.mean(),
                "the lightest has {:.2g} of the largest entry, on average",
                lambda value: value >= marks.LIGHT,
            ),
            "Entropy reweighting sends those columns to near zero": _fact(
                lambda rows: rows[rows.templates == "reweighted"].weight_of_lightest.mean(),
                "the lightest gets {:.3g} times the median weight",
                lambda value: value <= marks.REMOVED,
            ),
            "Entropy reweighting makes two classes' templates less alike": _fact(
                ratio_of_means("templates", "cosine_of_classes", "reweighted", "original"),
                "{:.2f} times their cosine",
                lambda value: value < 0.9,
            ),
        },
    ),
    *claims_on(
        "xiao2014/fig04",
        "all",
        {f"w removes clutter, when it is scaled by {name}": _clutter_weight(name) for name in WEIGHTINGS},
    ),
]

HEADLINE = CLAIMS[0]
