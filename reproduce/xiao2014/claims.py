"""What Xiao et al.'s prose claims, and the result that tests each claim."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from ..engine.verdicts import Fact, Finding, Gain, Level, claims_on, ratio_of_means
from . import marks
from .fig04 import WEIGHTINGS
from .fig06 import hardest

NOTE = """\
These verdicts are on our reconstruction of CALC, and the authors' own formulas may differ. [Context](context.md) says
how it was chosen. Read each gain over LLC beside the gain over the control, which is CALC without context.
Figs. 5, 6 and 8 and Table 2 hold results for `llc-ridge`, which uses no context, and have not been run with `calc`.
Fig. 4's clutter comes from only three background images, so its verdicts are weak evidence.
Our LLC peaks at 1,024 words and then loses accuracy (Fig. 8), while `llc-ridge` does not,
[thanks to its ten neighbours and its penalty](results.md#why-llc-falls-with-a-large-codebook).
LLC's published figure in Table 2 used descriptors at three scales, where CALC's protocol has one; even so, Xiao et al.
report only a slight loss from that, and ours is larger."""


def _clutter_weight(reading: str) -> Fact:
    def ratio(rows: pd.DataFrame) -> float:
        own = rows[rows.weighting == reading]
        return own.w_on_the_clutter.mean() / own.w_on_the_object.mean()

    return Fact(ratio, "w on clutter is {:.2f} times w on the object", lambda value: value < 0.5)


def _spread(classes: str, rows: pd.DataFrame) -> float:
    """How many times further apart CALC puts look-alike patches than its control does."""
    return ratio_of_means("method", "distance", "calc", "calc-control")(rows[rows.classes == classes])


def _beta_claims(words: str) -> dict[str, Callable[[pd.DataFrame], Finding]]:
    return {
        f"{words}: accuracy rises from beta = 0 to 0.5": Gain("calc @ 0.5", "calc @ 0.0"),
        f"{words}: accuracy falls from beta = 0.5 to 1": Gain("calc @ 0.5", "calc @ 1.0"),
        f"{words}: with w = 1, accuracy falls as beta rises": Gain("w = 1 @ 0.0", "w = 1 @ 1.0"),
        f"{words}: at beta = 0, Eq. 12's w beats w = 1": Gain("calc @ 0.0", "w = 1 @ 0.0"),
    }


CLAIMS = [
    *claims_on(
        "xiao2014/ladder",
        "caltech101",
        {
            "Caltech-101: the gain comes from context (CALC beats its control)": Gain("calc", "calc-control"),
            "Caltech-101: CALC beats LLC": Gain("calc", "llc"),
            "Control: CALC beats itself with shuffled templates": Gain("calc", "shuffled"),
        },
    ),
    *claims_on(
        "xiao2014/fig05",
        "caltech101",
        {
            "Caltech-101: CALC beats LLC at every training size": Gain("calc", "llc", every_size=True),
            "Control: and its control at every size": Gain("calc", "calc-control", every_size=True),
            "Control, post hoc: `llc-ridge`, with no context, beats LLC": Gain("llc-ridge", "llc", every_size=True),
        },
    ),
    *claims_on(
        "xiao2014/fig05",
        "caltech256",
        {
            "Caltech-256: CALC beats LLC": Gain("calc", "llc", every_size=True),
            "Control: and its matched control": Gain("calc", "calc-control", every_size=True),
        },
    ),
    *claims_on(
        "xiao2014/fig06",
        "caltech101",
        {
            "CALC beats LLC on LLC's ten worst classes": lambda rows: Gain("calc", "llc")(hardest(rows)),
            "Control: and its matched control there": lambda rows: Gain("calc", "calc-control")(hardest(rows)),
        },
    ),
    *claims_on(
        "xiao2014/table2",
        "caltech101",
        {
            "Caltech-101: accuracy with k-means": Level("calc", 74.9, 30),
            "Caltech-101: accuracy with Algorithm 2": Level("calc, Algorithm 2", 75.84, 30),
            "Caltech-101: Algorithm 2 beats k-means": Gain("calc, Algorithm 2", "calc", 0.94),
            "Caltech-101: CALC beats LSVQ": Gain("calc", "lsvq"),
        },
    ),
    *claims_on(
        "xiao2014/table2",
        "scene15",
        {
            "15-Scenes: CALC beats LLC": Gain("calc", "llc"),
            "Control: and its matched control on 15-Scenes": Gain("calc", "calc-control"),
            "15-Scenes: LSVQ beats CALC": Gain("lsvq", "calc"),
        },
    ),
    *claims_on("xiao2014/table2", "caltech256", {"Caltech-256: CALC beats LSVQ": Gain("calc", "lsvq")}),
    *claims_on("xiao2014/fig07", "beta", _beta_claims("Algorithm 2's words")),
    *claims_on("xiao2014/fig07", "beta-kmeans", _beta_claims("Control, k-means words")),
    *claims_on(
        "xiao2014/fig07",
        "radius",
        {f"A radius of 17 beats one of {r}": Gain("calc @ 17", f"calc @ {r}") for r in (4, 33)},
    ),
    *claims_on(
        "xiao2014/fig08",
        "caltech101",
        {f"Caltech-101: CALC beats LLC with {n} words": Gain(f"calc @ {n}", f"llc @ {n}") for n in (256, 4096)}
        | {"Control, post hoc: `llc-ridge` beats LLC with 4096 words": Gain("llc-ridge @ 4096", "llc @ 4096")}
        | {"CALC with 512 words is within a point of LLC with 2,048": Gain("calc @ 512", "llc @ 2048", allowance=1)},
    ),
    *claims_on(
        "xiao2014/fig08",
        "caltech256",
        {f"Caltech-256: CALC beats LLC with {n} words": Gain(f"calc @ {n}", f"llc @ {n}") for n in (256, 4096)},
    ),
    *claims_on(
        "xiao2014/fig01",
        "all",
        {
            "Context gives look-alike patches of different classes different codes": Fact(
                partial(_spread, "different"), "{:.2f} times as far apart as the control's", lambda value: value > 1.1
            ),
            "Control: and it does so more than for look-alikes of one class": Fact(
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
            "The templates have very light columns": Fact(
                lambda rows: rows.lightness.mean(),
                "the lightest has {:.2g} of the largest entry, on average",
                lambda value: value >= marks.LIGHT,
            ),
            "Entropy reweighting sends those columns to near zero": Fact(
                lambda rows: rows[rows.templates == "reweighted"].weight_of_lightest.mean(),
                "the lightest gets {:.3g} times the median weight",
                lambda value: value <= marks.REMOVED,
            ),
            "Entropy reweighting makes two classes' templates less alike": Fact(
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
