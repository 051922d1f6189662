"""What Xiao et al.'s prose claims, and the result that tests each claim."""

import pandas as pd

from ..engine.verdicts import Fact, Gain, Level, claims_on, ratio_of_means
from .fig06 import hardest

NOTE = """\
These verdicts are on our reconstruction of CALC. The authors' own formulas may differ.
Read each gain over LLC beside the gain over the matched control. Our LLC peaks at 1,024 words and then loses accuracy
(Fig. 8). The control does not,
[thanks to its ten neighbours and its penalty](results.md#why-llc-falls-with-a-large-codebook).
LLC's published figure in Table 2 used descriptors at three scales, where CALC's protocol has one; even so, Xiao et al.
report only a slight loss from that, and ours is larger."""


def _clutter_weight(reading: str) -> Fact:
    def ratio(rows: pd.DataFrame) -> float:
        own = rows[rows.weighting == reading]
        return own.w_on_the_clutter.mean() / own.w_on_the_object.mean()

    return Fact(ratio, "w on clutter is {:.2f} times w on the object", lambda value: value < 0.5)


CLAIMS = [
    *claims_on(
        "xiao2014/fig05",
        "caltech101",
        {
            "Caltech-101: the gain comes from context (CALC beats its matched control)": Gain("calc", "calc-control"),
            "Caltech-101: CALC beats LLC": Gain("calc", "llc", every_size=True),
            "Control, post hoc: and its matched control": Gain("calc", "calc-control", every_size=True),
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
    *claims_on(
        "xiao2014/fig07",
        "beta",
        {
            "With Eq. 12's w, accuracy first rises with beta": Gain("w by descriptor @ 0.6", "w by descriptor @ 0.0"),
            "and then falls": Gain("w by descriptor @ 0.6", "w by descriptor @ 1.0"),
            "With w = 1, accuracy falls with beta": Gain("w = 1 @ 0.0", "w = 1 @ 0.9"),
            "At beta = 0, w scaled by descriptor beats w = 1": Gain("w by descriptor @ 0.0", "w = 1 @ 0.0"),
            "At beta = 0, w scaled by image beats w = 1": Gain("w by image @ 0.0", "w = 1 @ 0.0"),
        },
    ),
    *claims_on(
        "xiao2014/fig07",
        "radius",
        {f"A radius of 17 beats one of {r}": Gain("calc @ 17", f"calc @ {r}") for r in (4, 33)},
    ),
    *claims_on(
        "xiao2014/fig08",
        "caltech101",
        {f"Caltech-101: CALC beats LLC with {n} words": Gain(f"calc @ {n}", f"llc @ {n}") for n in (256, 4096)}
        | {"Control, post hoc: with no context, it beats LLC with 4096": Gain("calc-control @ 4096", "llc @ 4096")}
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
                ratio_of_means("method", "cosine_of_codes", "calc", "calc-control"),
                "their codes are {:.2f} times as alike as the control's",
                lambda value: value < 0.9,
            )
        },
    ),
    *claims_on(
        "xiao2014/fig03",
        "all",
        {
            "Entropy reweighting makes two classes' templates less alike": Fact(
                ratio_of_means("templates", "cosine_of_classes", "reweighted", "original"),
                "{:.2f} times their cosine",
                lambda value: value < 0.9,
            )
        },
    ),
    *claims_on(
        "xiao2014/fig04",
        "all",
        {
            "w removes clutter, when scaled by image": _clutter_weight("image"),
            "or by descriptor, where the best class's w is 1 by definition": _clutter_weight("descriptor"),
        },
    ),
]

HEADLINE = CLAIMS[0]
