"""What Fang's prose claims, and the result that tests each claim."""

from functools import partial

import numpy as np
import pandas as pd

from ..harness.verdicts import ConsistentGain, Fact, Gain, LargestGain, Level, claims_on, ratio_of_means
from . import choices, decompositions, fig08
from .architectures import BLUR, LEARNED_BLUR, MANY_DICTIONARIES
from .fisher import BLURRED
from .layerings import GAUSSIAN, ROF, TVL1
from .pretrained import BOTH, IMAGE, LAYERS


def _spread_over_contrast(model: str, rows: pd.DataFrame) -> float:
    return rows[rows.model == model].groupby(["lam", "radius"]).share_kept.agg(np.ptp).max()


def _seventh_texture(rows: pd.DataFrame) -> float:
    norms = rows.pivot(index="image", columns="k", values="texture_norm")
    return (norms[7] / norms[1]).max()


def _adaptive_over_fixed(start: str) -> Fact:
    def ratio(rows: pd.DataFrame) -> float:
        curves = np.log(rows.pivot(index="iteration", columns="steps", values="excess_energy"))
        return np.exp((curves[f"adaptive, {start}"] - curves[f"fixed, {start}"]).mean())

    return Fact(ratio, "{:.2f} times the excess energy, over 1,000 iterations", lambda value: value < 0.9)


def _learned(where: str) -> dict[str, Gain]:
    return {
        f"{where}, learned features: the layers (arch5) always beat {rival} on the image (arch{n})": ConsistentGain(
            "arch5-learned", f"arch{n}-learned"
        )
        for n, rival in ((1, "large patches"), (3, "both patch sizes"))
    }


def _fisher(where: str, missing: str, sizes: tuple[int, ...]) -> dict[str, Gain]:
    """The published gains are on other images, so ours are not compared with them in size."""
    gains = {
        f"{where}, standing in for {missing}: decomposing helps Fisher vectors at {size}": Gain(
            "fisher-decomposed", "fisher", size=size
        )
        for size in sizes
    }
    control = f"Control, {where}: with Fisher vectors, TV-L1's layers beat a Gaussian blur's"
    return gains | {control: Gain("fisher-decomposed", BLURRED)}


def _at_best_scales(where: str, size: int | None = None) -> dict[str, Gain]:
    names = decompositions.NAMES
    return {
        f"Control, {where}: with each at its best scales, TV-L1 beats {rival}": Gain(
            names[TVL1], names[kind], size=size
        )
        for kind, rival in ((ROF, "ROF"), (GAUSSIAN, "a Gaussian blur"))
    }


_UNDER_EACH_CHOICE = {
    f"15-Scenes, with {choice}: the layers help {described}": Gain(f"{layered}, {choice}", f"{plain}, {choice}", gain)
    for described, layered, plain, gain in choices.COMPARISONS
    for choice in choices.CHOICES
}
_SIFT = "SIFT on the layers (arch4) beats two SIFTs on the image (arch2)"
_LBP = "SIFT and LBP on the layers (arch5) beat them on the image (arch3)"
_BLUR = "TV-L1's layers (arch4) beat a Gaussian blur's"

CLAIMS = [
    *claims_on(
        "fang2014/table2",
        "hand-crafted",
        {
            f"15-Scenes: {_SIFT}": Gain("arch4", "arch2", 2.20),
            "15-Scenes: SIFT on the layers (arch4) beats one SIFT on the image (arch1)": Gain("arch4", "arch1", 3.27),
            "15-Scenes: two SIFTs (arch2) always beat one (arch1)": ConsistentGain("arch2", "arch1"),
            "15-Scenes: the largest gain of two SIFTs over one": LargestGain("arch2", "arch1", 1.26),
            "15-Scenes: SIFT and LBP on the layers (arch5) beat one SIFT (arch1)": Gain("arch5", "arch1", 8.87),
            f"15-Scenes: {_LBP}": Gain("arch5", "arch3", 3.32),
            "15-Scenes: the best accuracy (taken to be arch5's)": Level("arch5", 88.07, 100),
        },
    ),
    *claims_on(
        "fang2014/table2",
        "controls",
        {
            "Control, 15-Scenes: the layers (arch4) beat 12 dictionaries on the image": Gain(
                "arch4", MANY_DICTIONARIES
            ),
            f"Control, 15-Scenes: {_BLUR}": Gain("arch4", BLUR),
        },
    ),
    *claims_on("fang2014/choices", "scene15", _UNDER_EACH_CHOICE),
    *claims_on("fang2014/fig13", "learned", _learned("15-Scenes")),
    *claims_on(
        "fang2014/table2",
        "learned-full",
        {
            "15-Scenes, learned features at 100: the layers (arch5) beat large patches on the image (arch1)": Gain(
                "arch5-learned", "arch1-learned"
            ),
            "15-Scenes, learned features at 100: the layers (arch5) beat both patch sizes on the image (arch3)": Gain(
                "arch5-learned", "arch3-learned"
            ),
            "Control, 15-Scenes: with learned features, TV-L1's layers beat a Gaussian blur's": Gain(
                "arch5-learned", LEARNED_BLUR
            ),
        },
    ),
    *claims_on(
        "fang2014/fig14",
        "hand-crafted",
        {
            f"Caltech-101: {_SIFT} at every size": ConsistentGain("arch4", "arch2"),
            f"Caltech-101: {_LBP} at every size": ConsistentGain("arch5", "arch3"),
            "Caltech-101: the best accuracy (taken to be arch5's)": Level("arch5", 78.96, 30),
            "Caltech-101: arch5 is almost 6 points over ScSPM's published 73.2": Level("arch5", 5.76, 30, over=73.2),
        },
    ),
    *claims_on("fang2014/fig14", "learned", _learned("Caltech-101")),
    *claims_on(
        "fang2014/materials",
        "kth-tips",
        {
            f"Not in the paper, KTH-TIPS: {_SIFT}": Gain("arch4", "arch2", size=20),
            f"Not in the paper, KTH-TIPS: {_LBP}": Gain("arch5", "arch3", size=20),
            f"Control, KTH-TIPS: {_BLUR}": Gain("arch4", BLUR, size=20),
        },
    ),
    *claims_on("fang2014/decompositions", "scene15", _at_best_scales("15-Scenes")),
    *claims_on("fang2014/decompositions", "kth-tips", _at_best_scales("KTH-TIPS", size=20)),
    *claims_on("fang2014/decompositions", "caltech101", _at_best_scales("Caltech-101")),
    *claims_on("fang2014/fisher", "scene15", _fisher("15-Scenes", "VOC 2007", (100,))),
    *claims_on("fang2014/fisher", "caltech101", _fisher("Caltech-101", "Caltech-256", (15, 30))),
    *claims_on(
        "fang2014/pretrained",
        "scene15",
        {
            "Not in the paper, 15-Scenes: a pretrained network does better on the layers": Gain(LAYERS, IMAGE),
            "Not in the paper, 15-Scenes: the layers add to a pretrained network on the image": Gain(BOTH, IMAGE),
        },
    ),
    *claims_on(
        "fang2014/table4",
        "hand-crafted",
        {
            f"Caltech-256: {_SIFT}": Gain("arch4", "arch2", 4.5, 15),
            f"Caltech-256: {_LBP}": Gain("arch5", "arch3", 4, 15),
        },
    ),
    *claims_on(
        "fang2014/table4",
        "learned",
        {
            "Caltech-256, learned features: arch5 beats arch1": Gain("arch5-learned", "arch1-learned", 5.9, 15),
            "Caltech-256, learned features: arch5 beats arch3": Gain("arch5-learned", "arch3-learned", 4.1, 15),
            "Caltech-256: the best accuracy at 15 per class": Level("arch5-learned", 38.74, 15),
            "Caltech-256: the best accuracy at 30 per class": Level("arch5-learned", 46.84, 30),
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
                partial(_spread_over_contrast, "TV-L1"),
                "contrast changes the share kept by at most {:.2f}",
                lambda value: value < 0.05,
            ),
            "What ROF keeps of a shape depends on its contrast": Fact(
                partial(_spread_over_contrast, "ROF"),
                "contrast changes the share kept by up to {:.2f}",
                lambda value: value >= 0.05,
            ),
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
                codebook=f"{fig08.N_ATOMS} atoms",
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
]

HEADLINE = CLAIMS[0]
