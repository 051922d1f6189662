"""Table V: average precision on VOC 2007, for Fisher vectors without and with decomposition."""

import pandas as pd

from ..harness.studies import Study, presets
from .protocol import PUBLISHED

METHODS = ("fisher", "fisher-decomposed")
STUDIES = {"voc2007": Study("fang2014", "voc2007", presets(*METHODS), "fisher", by_class=True)}


def cells(table: pd.DataFrame) -> list[list[str]]:
    scores = table.pivot_table(index="label", columns="method", values="score").reindex(columns=METHODS)
    rows = [[str(label), *(f"{score:.1f}" for score in row)] for label, row in scores.iterrows()]
    ours = [f"{score:.1f}" if rows else "not run" for score in scores.mean()]
    published = [str(PUBLISHED["voc2007", name, 0]) for name in METHODS]
    return [["class", *METHODS], *rows, ["mean, ours", *ours], ["mean, published", *published]]
