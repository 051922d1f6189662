"""Table II: accuracy on 15-Scenes, with controls that the paper lacks."""

import pandas as pd

from ..harness.studies import SECOND_PROTOCOL, Method, Study
from . import fig13
from .architectures import CONTROLS, LEARNED, LEARNED_BLUR, comparison
from .layerings import blur_hierarchy

_LEARNED = LEARNED | {LEARNED_BLUR: Method("arch5-learned", decomposer=blur_hierarchy)}
STUDIES = fig13.STUDIES | {
    "controls": Study("fang2014", "scene15", CONTROLS, "controls", beside=fig13.STUDIES["hand-crafted"]),
    "learned-full": Study("fang2014", "scene15", _LEARNED, "learned-full", first_seed=SECOND_PROTOCOL),
}


def cells(table: pd.DataFrame) -> list[list[str]]:
    return comparison(table, STUDIES)
