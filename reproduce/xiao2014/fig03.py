"""Fig. 3: the templates of Caltech-101's background and accordion classes, before and after entropy reweighting.

They are counted as `calc` counts them, from 30 images per class. The picture shows the 48 words with the lightest
columns in these two classes, for the first seed. The paper draws strong entries light. Here they are dark, on a
logarithmic scale, so its "very light columns" are dark vertical stripes. The verdicts are measured on all the words,
for every seed.
"""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from decompext.pooling import power_normalise

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import SECOND_PROTOCOL, Tier
from . import examples, marks

BENCHMARK = examples.BENCHMARK
CLASSES = (examples.BACKGROUND, "accordion")
SHOWN_WORDS = 48
SIZE = (8, 6.4)


@examples.over_seeds
def compute(tier: Tier, seed: int) -> Result:
    caltech = examples.fitted(tier, seed)
    rows = []
    names = caltech.template_order[:2] if tier == "smoke" else CLASSES
    before, after = (
        [marks.template(calc, caltech.template_order.index(name)) for name in names]
        for calc in (caltech.calc(temperature=None), caltech.calc())
    )
    n_kept = SHOWN_WORDS if seed in (1, SECOND_PROTOCOL) else 1  # only the first seed is drawn
    lightest = np.argsort(-(before[0] + before[1]).sum(axis=0), kind="stable")[:n_kept]
    for kind, pair in (("original", before), ("reweighted", after)):
        cosine = np.dot(*(power_normalise(each.toarray().ravel(), 1) for each in pair))
        for name, matrix, original in zip(names, pair, before, strict=True):
            shown = matrix.toarray()[np.ix_(lightest, lightest)]
            measured = np.round([cosine, *marks.column_marks(original, matrix)], 3)
            strengths = np.ndenumerate(np.round(shown / (shown.max() or 1), 3))
            rows += [(name, kind, a, b, value, *measured) for (a, b), value in strengths]
    columns = ["label", "templates", "word", "neighbour", "strength"]
    return Result(pd.DataFrame(rows, columns=[*columns, "cosine_of_classes", "lightness", "weight_of_lightest"]))


def draw(figure: Figure, result: Result) -> None:
    grid = figure.subplots(2, 2)
    for axes, (key, rows) in zip(
        grid.flat, result.table.query("seed == seed.min()").groupby(["label", "templates"]), strict=True
    ):
        strengths = rows.pivot(index="word", columns="neighbour", values="strength")
        drawn = axes.imshow(strengths.clip(lower=1e-3), cmap="Blues", norm=LogNorm(1e-3, 1))
        axes.set(title=", ".join(key), xlabel="neighbour's word, strongest column first", ylabel="word")
        axes.label_outer()
    bar = figure.colorbar(drawn, ax=grid, label="R, over the largest entry shown", shrink=0.7)
    charts.plain_numbers(bar.ax.yaxis)
