"""What Fang's prose claims, and the result that tests each claim."""

import numpy as np
import pandas as pd

from ..engine.verdicts import Fact, Gain, Level, claims_on, ratio_of_means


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


_LEARNED = {
    f"Learned features: arch5 beats arch{n}": Gain("arch5-learned", f"arch{n}-learned", every_size=True) for n in (1, 3)
}

CLAIMS = [
    *claims_on(
        "fang2014/table2",
        "hand-crafted",
        {
            "15-Scenes: SIFT on the layers (arch4) beats SIFT on the image (arch2)": Gain("arch4", "arch2", 2.20),
            "15-Scenes: arch4 beats arch1": Gain("arch4", "arch1", 3.27),
            "15-Scenes: arch2 beats arch1": Gain("arch2", "arch1", 1.26),
            "15-Scenes: arch5 beats arch1": Gain("arch5", "arch1", 8.87),
            "15-Scenes: arch5 beats arch3": Gain("arch5", "arch3", 3.32),
            "15-Scenes: the best accuracy (taken to be arch5's)": Level("arch5", 88.07, 100),
        },
    ),
    *claims_on(
        "fang2014/table2",
        "controls",
        {
            "Control: arch4 beats arch2 with as many dictionaries": Gain("arch4", "arch2, 12 dictionaries"),
            "Control: TV-L1 beats a Gaussian blur": Gain("arch4", "arch4, Gaussian blur"),
        },
    ),
    *claims_on("fang2014/fig13", "learned", {f"15-Scenes. {text}": test for text, test in _LEARNED.items()}),
    *claims_on(
        "fang2014/fig14",
        "hand-crafted",
        {
            "Caltech-101: arch4 beats arch2": Gain("arch4", "arch2", every_size=True),
            "Caltech-101: arch5 beats arch3": Gain("arch5", "arch3", every_size=True),
            "Caltech-101: the best accuracy (taken to be arch5's)": Level("arch5", 78.96, 30),
            "Caltech-101: almost 6 points over plain sparse coding (arch1)": Gain("arch5", "arch1", 5.76),
        },
    ),
    *claims_on("fang2014/fig14", "learned", {f"Caltech-101. {text}": test for text, test in _LEARNED.items()}),
    *claims_on(
        "fang2014/table4",
        "hand-crafted",
        {
            "Caltech-256: arch4 beats arch2": Gain("arch4", "arch2", 4.5, 15),
            "Caltech-256: arch5 beats arch3": Gain("arch5", "arch3", 4, 15),
        },
    ),
    *claims_on(
        "fang2014/table4",
        "learned",
        {
            "Caltech-256, learned: arch5 beats arch1": Gain("arch5-learned", "arch1-learned", 5.9, 15),
            "Caltech-256, learned: arch5 beats arch3": Gain("arch5-learned", "arch3-learned", 4.1, 15),
            "Caltech-256: the best accuracy at 15 a class": Level("arch5-learned", 38.74, 15),
            "Caltech-256: the best accuracy at 30 a class": Level("arch5-learned", 46.84, 30),
        },
    ),
    *claims_on(
        "fang2014/table4",
        "fisher",
        {
            "Caltech-256: decomposing helps Fisher vectors at 15": Gain("fisher-decomposed", "fisher", 4.75, 15),
            "Caltech-256: decomposing helps Fisher vectors at 30": Gain("fisher-decomposed", "fisher", 5.05, 30),
        },
    ),
    *claims_on(
        "fang2014/table5",
        "voc2007",
        {"VOC 2007: decomposing helps Fisher vectors": Gain("fisher-decomposed", "fisher", 0.8)},
    ),
    *claims_on(
        "fang2014/fig03",
        "all",
        {
            "TV-L1 parts shapes by size, whatever their contrast": Fact(
                _spread_over_contrast, "contrast changes the share kept by at most {:.2f}", lambda value: value < 0.05
            )
        },
    ),
    *claims_on(
        "fang2014/fig08",
        "all",
        {
            "Structures give plainer atoms than textures": Fact(
                ratio_of_means("source", "total_variation_of_an_atom", "structures", "textures"),
                "{:.2f} times the total variation",
                lambda value: value < 0.9,
            )
        },
    ),
    *claims_on(
        "fang2014/fig10",
        "all",
        {
            "Nothing is left past six scales": Fact(
                _seventh_texture, "texture 7 is at most {:.1%} of texture 1", lambda value: value < 0.01
            )
        },
    ),
    *claims_on(
        "fang2014/fig12",
        "all",
        {
            "Adaptive steps converge faster than a naive fixed step": _adaptive_over_fixed("naive"),
            "Control: and faster than a tuned fixed step": _adaptive_over_fixed("tuned"),
        },
    ),
    *claims_on(
        "fang2014/table1",
        "all",
        {
            "Seconds to decompose a 300x300 image": Fact(
                lambda rows: rows.seconds.iloc[0], "{:.2f}", lambda value: value <= 2.44, 2.44
            )
        },
    ),
]

HEADLINE = CLAIMS[0]
