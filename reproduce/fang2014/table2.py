"""Table II: accuracy on 15-Scenes, with two controls that the paper lacks."""

import pandas as pd

from ..engine.studies import Study
from .architectures import CONTROLS, comparison, studies

STUDIES = studies("scene15", curve=False) | {"controls": Study("fang2014", "scene15", CONTROLS)}


def cells(table: pd.DataFrame) -> list[list[str]]:
    return comparison(table, STUDIES)
