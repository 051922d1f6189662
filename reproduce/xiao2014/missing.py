"""A chart of CALC says so when its committed rows lack CALC itself."""

import pandas as pd
from matplotlib.axes import Axes


def note_missing_calc(axes: Axes, rows: pd.DataFrame) -> None:
    if len(rows) and not rows.method.str.startswith("calc").any():
        note = "calc and calc-control: not run. llc-ridge uses no context."
        axes.set_title("\n".join(filter(None, [axes.get_title(), note])), fontsize=9)
