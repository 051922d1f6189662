"""Table III: accuracy on Caltech-101."""

import pandas as pd

from .architectures import comparison, studies

STUDIES = studies("caltech101")


def cells(table: pd.DataFrame) -> list[list[str]]:
    return comparison(table, STUDIES)
