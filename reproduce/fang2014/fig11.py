"""Fig. 11: the architectures, read from the presets. A mark is one channel, with its own dictionary and kernel."""

import pandas as pd
from matplotlib.figure import Figure

import decompext as dx

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.studies import Tier

PRESETS = ("arch1", "arch2", "arch3", "arch4", "arch5", "arch1-learned", "arch3-learned", "arch5-learned")
SIZE = (10, 4.2)


def compute(tier: Tier) -> Result:
    rows = [(name, c.component, c.descriptor.label) for name in PRESETS for c in dx.get_preset(name)]
    return Result(pd.DataFrame(rows, columns=["preset", "component", "descriptor"]))


def draw(figure: Figure, result: Result) -> None:
    table, axes = result.table, figure.add_subplot(xlabel="component of the image", ylabel="architecture")
    components, together = list(table.component.unique()), table.groupby(["preset", "component"])
    x = table.component.map(components.index) + 0.28 * (together.cumcount() - (together.transform("size") - 1) / 2)
    for (name, rows), style in zip(table.groupby("descriptor", sort=False), charts.styles(), strict=False):
        axes.plot(x[rows.index], rows.preset.map(PRESETS.index), label=name, markersize=8, **style | {"linestyle": ""})
    axes.set_xticks(range(len(components)), components, rotation=45, ha="right")
    axes.set_yticks(range(len(PRESETS)), PRESETS)
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.legend(title="descriptor", loc="center left", bbox_to_anchor=(1, 0.5))
