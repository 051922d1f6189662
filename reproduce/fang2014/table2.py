"""Table II: accuracy on 15-Scenes, with two controls that the paper lacks."""

import pandas as pd

from ..harness.studies import Study
from . import fig13
from .architectures import CONTROLS, comparison

STUDIES = fig13.STUDIES | {
    "controls": Study("fang2014", "scene15", CONTROLS, "controls", beside=fig13.STUDIES["hand-crafted"])
}


def cells(table: pd.DataFrame) -> list[list[str]]:
    return comparison(table, STUDIES)
