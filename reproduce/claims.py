"""What the papers' prose claims, and the result that tests each claim."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .verdicts import Fact, Finding, Gain, Level
from .xiao2014.fig06 import hardest


class Claim(NamedTuple):
    text: str
    test: Callable[[pd.DataFrame], Finding]
    item: str
    part: str


def _claims(item: str, part: str, tests: dict[str, Callable[[pd.DataFrame], Finding]]) -> list[Claim]:
    return [Claim(text, test, item, part) for text, test in tests.items()]


def _spread_over_contrast(rows: pd.DataFrame) -> float:
    return rows.groupby(["lam", "radius"]).share_kept.agg(np.ptp).max()


def _seventh_texture(rows: pd.DataFrame) -> float:
    norms = rows.pivot(index="image", columns="k", values="texture_norm")
    return (norms[7] / norms[1]).max()


def _adaptive_over_fixed(start: str) -> Fact:
    def ratio(rows: pd.DataFrame) -> float:
        curves = np.log(rows.pivot(index="iteration", columns="steps", values="excess_energy"))
        return np.exp((curves[f"adaptive, {start}"] - curves[f"fixed, {start}"]).mean())

    return Fact(ratio, "{:.2f} times the excess energy, over 1,000 iterations", lambda value: value < 0.9)


def _ratio(key: str, column: str, top: str, bottom: str) -> Callable[[pd.DataFrame], float]:
    return lambda rows: (means := rows.groupby(key)[column].mean())[top] / means[bottom]


def _clutter_weight(reading: str) -> Fact:
    def ratio(rows: pd.DataFrame) -> float:
        own = rows[rows.weighting == reading]
        return own.w_on_the_clutter.mean() / own.w_on_the_object.mean()

    return Fact(ratio, "w on clutter is {:.2f} times w on the object", lambda value: value < 0.5)


_LEARNED = {
    f"Learned features: arch5 beats arch{n}": Gain("arch5-learned", f"arch{n}-learned", every_size=True) for n in (1, 3)
}

FANG = [
    *_claims(
        "fang2014/table2",
        "hand-crafted",
        {
            "15-Scenes: decomposing (arch4) beats the same SIFTs on the image (arch2)": Gain("arch4", "arch2", 2.20),
            "15-Scenes: arch4 beats arch1": Gain("arch4", "arch1", 3.27),
            "15-Scenes: arch2 beats arch1": Gain("arch2", "arch1", 1.26),
            "15-Scenes: arch5 beats arch1": Gain("arch5", "arch1", 8.87),
            "15-Scenes: arch5 beats arch3": Gain("arch5", "arch3", 3.32),
            "15-Scenes: the best accuracy (taken to be arch5's)": Level("arch5", 88.07, 100),
        },
    ),
    *_claims(
        "fang2014/table2",
        "controls",
        {
            "Control: arch4 beats arch2 with as many dictionaries": Gain("arch4", "arch2, 12 dictionaries"),
            "Control: TV-L1 beats a Gaussian blur": Gain("arch4", "arch4, Gaussian blur"),
        },
    ),
    *_claims("fang2014/fig13", "learned", {f"15-Scenes. {text}": test for text, test in _LEARNED.items()}),
    *_claims(
        "fang2014/fig14",
        "hand-crafted",
        {
            "Caltech-101: arch4 beats arch2": Gain("arch4", "arch2", every_size=True),
            "Caltech-101: arch5 beats arch3": Gain("arch5", "arch3", every_size=True),
            "Caltech-101: the best accuracy (taken to be arch5's)": Level("arch5", 78.96, 30),
            "Caltech-101: almost 6 points over plain sparse coding (arch1)": Gain("arch5", "arch1", 5.76),
        },
    ),
    *_claims("fang2014/fig14", "learned", {f"Caltech-101. {text}": test for text, test in _LEARNED.items()}),
    *_claims(
        "fang2014/table4",
        "hand-crafted",
        {
            "Caltech-256: arch4 beats arch2": Gain("arch4", "arch2", 4.5, 15),
            "Caltech-256: arch5 beats arch3": Gain("arch5", "arch3", 4, 15),
        },
    ),
    *_claims(
        "fang2014/table4",
        "learned",
        {
            "Caltech-256, learned: arch5 beats arch1": Gain("arch5-learned", "arch1-learned", 5.9, 15),
            "Caltech-256, learned: arch5 beats arch3": Gain("arch5-learned", "arch3-learned", 4.1, 15),
            "Caltech-256: the best accuracy at 15 a class": Level("arch5-learned", 38.74, 15),
            "Caltech-256: the best accuracy at 30 a class": Level("arch5-learned", 46.84, 30),
        },
    ),
    *_claims(
        "fang2014/table4",
        "fisher",
        {
            "Caltech-256: decomposing helps Fisher vectors at 15": Gain("fisher-decomposed", "fisher", 4.75, 15),
            "Caltech-256: decomposing helps Fisher vectors at 30": Gain("fisher-decomposed", "fisher", 5.05, 30),
        },
    ),
    *_claims(
        "fang2014/table5",
        "voc2007",
        {"VOC 2007: decomposing helps Fisher vectors": Gain("fisher-decomposed", "fisher", 0.8)},
    ),
    *_claims(
        "fang2014/fig03",
        "all",
        {
            "TV-L1 parts shapes by size, whatever their contrast": Fact(
                _spread_over_contrast, "contrast changes the share kept by at most {:.2f}", lambda value: value < 0.05
            )
        },
    ),
    *_claims(
        "fang2014/fig08",
        "all",
        {
            "Structures give plainer atoms than textures": Fact(
                _ratio("source", "total_variation_of_an_atom", "structures", "textures"),
                "{:.2f} times the total variation",
                lambda value: value < 0.9,
            )
        },
    ),
    *_claims(
        "fang2014/fig10",
        "all",
        {
            "Nothing is left past six scales": Fact(
                _seventh_texture, "texture 7 is at most {:.1%} of texture 1", lambda value: value < 0.01
            )
        },
    ),
    *_claims(
        "fang2014/fig12",
        "all",
        {
            "Adaptive steps converge faster than a naive fixed step": _adaptive_over_fixed("naive"),
            "Control: and faster than a tuned fixed step": _adaptive_over_fixed("tuned"),
        },
    ),
    *_claims(
        "fang2014/table1",
        "all",
        {
            "Seconds to decompose a 300x300 image": Fact(
                lambda rows: rows.seconds.iloc[0], "{:.2f}", lambda value: value <= 2.44, 2.44
            )
        },
    ),
]

CALC = [
    *_claims(
        "xiao2014/fig05",
        "caltech101",
        {
            "Caltech-101: the gain comes from context (CALC beats its matched control)": Gain("calc", "calc-control"),
            "Caltech-101: CALC beats LLC": Gain("calc", "llc", every_size=True),
            "Control, post hoc: and its matched control": Gain("calc", "calc-control", every_size=True),
        },
    ),
    *_claims(
        "xiao2014/fig05",
        "caltech256",
        {
            "Caltech-256: CALC beats LLC": Gain("calc", "llc", every_size=True),
            "Control: and its matched control": Gain("calc", "calc-control", every_size=True),
        },
    ),
    *_claims(
        "xiao2014/fig06",
        "caltech101",
        {
            "CALC beats LLC on LLC's ten worst classes": lambda rows: Gain("calc", "llc")(hardest(rows)),
            "Control: and its matched control there": lambda rows: Gain("calc", "calc-control")(hardest(rows)),
        },
    ),
    *_claims(
        "xiao2014/table2",
        "caltech101",
        {
            "Caltech-101: accuracy with k-means": Level("calc", 74.9, 30),
            "Caltech-101: accuracy with Algorithm 2": Level("calc, Algorithm 2", 75.84, 30),
            "Caltech-101: Algorithm 2 beats k-means": Gain("calc, Algorithm 2", "calc", 0.94),
            "Caltech-101: CALC beats LSVQ": Gain("calc", "lsvq"),
        },
    ),
    *_claims(
        "xiao2014/table2",
        "scene15",
        {
            "15-Scenes: CALC beats LLC": Gain("calc", "llc"),
            "Control: and its matched control on 15-Scenes": Gain("calc", "calc-control"),
            "15-Scenes: LSVQ beats CALC": Gain("lsvq", "calc"),
        },
    ),
    *_claims("xiao2014/table2", "caltech256", {"Caltech-256: CALC beats LSVQ": Gain("calc", "lsvq")}),
    *_claims(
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
    *_claims(
        "xiao2014/fig07",
        "radius",
        {f"A radius of 17 beats one of {r}": Gain("calc @ 17", f"calc @ {r}") for r in (4, 33)},
    ),
    *_claims(
        "xiao2014/fig08",
        "caltech101",
        {f"Caltech-101: CALC beats LLC with {n} words": Gain(f"calc @ {n}", f"llc @ {n}") for n in (256, 4096)}
        | {"Control, post hoc: with no context, it beats LLC with 4096": Gain("calc-control @ 4096", "llc @ 4096")}
        | {"CALC with 512 words is within a point of LLC with 2,048": Gain("calc @ 512", "llc @ 2048", allowance=1)},
    ),
    *_claims(
        "xiao2014/fig08",
        "caltech256",
        {f"Caltech-256: CALC beats LLC with {n} words": Gain(f"calc @ {n}", f"llc @ {n}") for n in (256, 4096)},
    ),
    *_claims(
        "xiao2014/fig01",
        "all",
        {
            "Context gives look-alike patches of different classes different codes": Fact(
                _ratio("method", "cosine_of_codes", "calc", "calc-control"),
                "their codes are {:.2f} times as alike as the control's",
                lambda value: value < 0.9,
            )
        },
    ),
    *_claims(
        "xiao2014/fig03",
        "all",
        {
            "Entropy reweighting makes two classes' templates less alike": Fact(
                _ratio("templates", "cosine_of_classes", "reweighted", "original"),
                "{:.2f} times their cosine",
                lambda value: value < 0.9,
            )
        },
    ),
    *_claims(
        "xiao2014/fig04",
        "all",
        {
            "w removes clutter, when scaled by image": _clutter_weight("image"),
            "or by descriptor, where the best class's w is 1 by definition": _clutter_weight("descriptor"),
        },
    ),
]

HEADLINES = {"Fang": FANG[0], "CALC": CALC[0]}
