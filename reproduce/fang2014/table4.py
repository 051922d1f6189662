"""Table IV: accuracy on Caltech-256, with Fisher vectors too."""

import pandas as pd

from ..harness.studies import Study, presets
from .architectures import comparison, studies

STUDIES = studies("caltech256") | {
    "fisher": Study("fang2014", "caltech256", presets("fisher", "fisher-decomposed"), "fisher", curve=True)
}


def cells(table: pd.DataFrame) -> list[list[str]]:
    return comparison(table, STUDIES, n_sizes=2)
