"""What the replication found, in sentences for the README. Every number in them is computed from the predictions."""

from typing import Any

import pandas as pd

from decompext.learning.metrics import Difference

from ..fang2014.architectures import BLUR
from ..harness import outputs
from ..harness.items import Item
from ..harness.predictions import interval_text, paired
from ..harness.verdicts import FAILS, HOLDS, MEASURED, NOT_RUN, UNDECIDED
from .claims import UNOBTAINABLE

_LARGEST_GAIN = "Caltech-256: decomposing helps Fisher vectors at 30"


def _claim(claims: pd.DataFrame, start: str, verdict: str) -> Any:
    """The first claim whose text starts so. A sentence is true only for one verdict, so any other is an error."""
    claim = next(claims[claims.claim.str.startswith(start)].itertuples())
    if claim.verdict != verdict:
        raise ValueError(f"{claim.claim!r} is now {claim.verdict}, not {verdict}: rewrite reproduce/pages/findings.py")
    return claim


def _gain(claim: Any) -> str:
    return interval_text(Difference(claim.estimate, claim.low, claim.high, 0))


def _share_of_blur() -> float:
    """Its gain over the plain image, as a share of TV-L1's on the same splits."""
    rows = outputs.read_table(Item("fang2014/table2"), outputs.FIGURES)
    blur_over_image = paired(rows, BLUR, "arch2").score.mean()
    return blur_over_image / (blur_over_image + paired(rows, "arch4", BLUR).score.mean())


def _layers(claims: pd.DataFrame) -> str:
    scenes = _claim(claims, "15-Scenes: SIFT on the layers (arch4) beats two", "confirmed")
    _claim(claims, "Caltech-101: SIFT on the layers", "confirmed")
    best = _claim(claims, "Caltech-101: the best accuracy", MEASURED)
    fisher = _claim(claims, "15-Scenes, standing in for VOC 2007", "confirmed")
    fisher_objects = _claim(claims, f"Caltech-101, standing in for {_LARGEST_GAIN}", "confirmed")
    published = _claim(claims, _LARGEST_GAIN, NOT_RUN).published
    learned = _claim(claims, "15-Scenes, learned features at 100: the layers (arch5) beat both", "confirmed")
    _claim(claims, "Caltech-101, learned features: the layers (arch5) always beat both", UNDECIDED)
    return (
        f"**Fang's layers help SIFT.** On 15-Scenes they gain {_gain(scenes)} over the plain image, where the paper "
        f"reports {scenes.published:g}. On Caltech-101 they help at every training size, and his best architecture "
        f"scores {best.estimate:.2f}% [{best.low:.2f}, {best.high:.2f}], against the paper's {best.published:g}%. "
        f"With Fisher vectors they gain {_gain(fisher)} on 15-Scenes and {_gain(fisher_objects)} on Caltech-101. "
        f"The paper's much larger gain of {published:g} is on Caltech-256, which we could not get. "
        f"With features learned from pixels they gain {_gain(learned)} on 15-Scenes, "
        "and a small study on Caltech-101 is undecided."
    )


def _blur(claims: pd.DataFrame) -> str:
    scenes = _claim(claims, "Control, 15-Scenes: TV-L1's layers", "confirmed")
    rof_scenes = _claim(claims, "Control, 15-Scenes: with each at its best scales, TV-L1 beats ROF", "confirmed")
    materials = _claim(claims, "Control, KTH-TIPS: TV-L1's layers", "reversed")
    rof = _claim(claims, "Control, KTH-TIPS: with each at its best scales, TV-L1 beats ROF", "reversed")
    rof_objects = _claim(claims, "Control, Caltech-101: with each at its best scales, TV-L1 beats ROF", "confirmed")
    objects = _claim(claims, "Control, Caltech-101: with each at its best scales, TV-L1 beats a Gaussian", UNDECIDED)
    fisher = _claim(claims, "Control, 15-Scenes: with Fisher vectors", UNDECIDED)
    fisher_objects = _claim(claims, "Control, Caltech-101: with Fisher vectors", UNDECIDED)
    learned = _claim(claims, "Control, 15-Scenes: with learned features", UNDECIDED)
    return (
        f"**Most of SIFT's gain does not need TV-L1.** Layers made by a Gaussian blur give {_share_of_blur():.0%} of "
        f"it on 15-Scenes, where TV-L1 leads by {_gain(scenes)}. On Caltech-101, with each at its best scales, "
        f"TV-L1 has no measurable lead over the blur: {_gain(objects)}. It has none with Fisher vectors either: "
        f"{_gain(fisher)} on 15-Scenes and {_gain(fisher_objects)} on Caltech-101. "
        f"Nor does it have one with learned features on 15-Scenes: {_gain(learned)}. "
        f"On the materials of KTH-TIPS, which the paper does not use, TV-L1 loses to the blur: {_gain(materials)}. "
        "The paper argues against ROF, an older decomposition. With each at its best scales, TV-L1 beats ROF on "
        f"15-Scenes, {_gain(rof_scenes)}, and on Caltech-101, {_gain(rof_objects)}, "
        f"but loses to it on KTH-TIPS, {_gain(rof)}."
    )


def _best_architecture(claims: pd.DataFrame) -> str:
    scenes = _claim(claims, "15-Scenes: SIFT and LBP on the layers (arch5) beat them", "negligible")
    objects = _claim(claims, "Caltech-101: SIFT and LBP on the layers", "confirmed")
    choices = claims[(claims.item == "fang2014/choices") & (claims.published == scenes.published)]
    largest = _claim(claims, choices.claim[choices.estimate.idxmax()], "confirmed")
    return (
        "**The gain of Fang's best architecture does not replicate on 15-Scenes.** It adds local binary patterns to "
        f"SIFT, and the layers then gain only {_gain(scenes)}, where the paper reports {scenes.published:g}. "
        f"Under {len(choices)} combinations of the settings that he leaves open, the largest gain is {_gain(largest)}. "
        "On Caltech-101 the layers still help at every training size. "
        f"The gain whose interval comes closest to 0 is {_gain(objects)}."
    )


def _context(claims: pd.DataFrame) -> str:
    control = _claim(claims, "Caltech-101: context is what helps", "reversed")
    llc = _claim(claims, "Caltech-101: CALC beats LLC", UNDECIDED)
    kmeans_control = _claim(claims, "Control, Caltech-101: CALC on k-means words beats its own", "negligible")
    kmeans_llc = _claim(claims, "Caltech-101: CALC on k-means words beats LLC", "confirmed")
    scenes = _claim(claims, "15-Scenes: CALC beats LLC", "reversed")
    kmeans_scenes = _claim(claims, "15-Scenes: CALC on k-means words beats LLC", "reversed")
    for mark, verdict in (
        ("The templates have", UNDECIDED),
        ("Entropy reweighting sends", HOLDS),
        ("w removes", FAILS),
    ):
        _claim(claims, mark, verdict)
    return (
        "**Context makes our reconstruction of CALC less accurate.** "
        "On Caltech-101, with 30 training images per class, it scores "
        f"{_gain(control)} against itself with context switched off, and {_gain(llc)} against locality-constrained "
        f"linear coding (LLC), the paper's baseline. A second reading, with k-means words, does beat LLC, by "
        f"{_gain(kmeans_llc)}, but context accounts for {_gain(kmeans_control)} of that. On 15-Scenes both readings "
        f"lose to LLC: {_gain(scenes)} and {_gain(kmeans_scenes)}. This does not refute the "
        "authors' own CALC: of the [three marks](docs/context.md#the-papers-three-marks) by which they describe it, "
        "ours shows one clearly, one marginally, and one not at all."
    )


def _untested(claims: pd.DataFrame) -> str:
    lack_data = claims.data[claims.verdict == NOT_RUN].isin(UNOBTAINABLE)
    if not lack_data.all():
        raise ValueError("A claim whose data we have is now not run: rewrite reproduce/pages/findings.py")
    return f"**{len(lack_data)} claims cannot be tested**, because we could not get Caltech-256 or VOC 2007."


def findings(claims: pd.DataFrame) -> str:
    """A numbered list. `claims` is the table of claims."""
    sentences = (finding(claims) for finding in (_layers, _blur, _best_architecture, _context, _untested))
    return "\n".join(f"{number}. {text}" for number, text in enumerate(sentences, 1))
