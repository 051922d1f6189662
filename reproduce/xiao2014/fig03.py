"""Fig. 3: two Caltech-101 classes' templates before and after entropy reweighting, over the commonest words."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import decompext as dx
from decompext.coding.templates import entropy_weights
from decompext.pooling import power_normalise

from ..engine.catalogue import Result
from ..engine.pools import draw_pool
from ..engine.studies import SMOKE, Method, Protocol, Tier

BENCHMARK, SHOWN_WORDS, TEMPERATURE = "caltech101", 40, 2.0
SIZE = (8, 6.6)


def compute(tier: Tier) -> Result:
    pool = draw_pool(BENCHMARK, SMOKE if tier == "smoke" else Protocol((30,), 1, 1), tier)
    train, channels = max(pool.splits.items())[1][0], Method("calc", {"temperature": None}).channels(tier)
    plain = (
        dx.SignatureExtractor(channels).fit([pool.images[i] for i in train], pool.targets[train]).channels_[0].encoder
    )
    assert isinstance(plain, dx.CALC)
    n, names = plain.n_atoms, pool.classes[pd.unique(pool.targets[train].argmax(axis=1))]
    total = plain.templates.sum(axis=1).reshape(n, n)
    common, rows = np.argsort(-total.sum(axis=0), kind="stable")[:SHOWN_WORDS], []
    first, second = (plain.templates[:, [q]].toarray().reshape(n, n) for q in range(2))
    for kind, weights in (("original", 1), ("reweighted", entropy_weights(total, TEMPERATURE))):
        pair = first * weights, second * weights
        cosine = np.dot(*(power_normalise(each.ravel(), 1) for each in pair))
        for name, matrix in zip(names, pair, strict=False):
            shown = matrix[np.ix_(common, common)]
            shown /= shown.max() or 1
            rows += [
                (name, kind, a, b, np.round(value, 3), np.round(cosine, 3)) for (a, b), value in np.ndenumerate(shown)
            ]
    return Result(
        pd.DataFrame(rows, columns=["label", "templates", "word", "neighbour", "strength", "cosine_of_classes"])
    )


def draw(figure: Figure, result: Result) -> None:
    grid = figure.subplots(2, 2)
    for axes, (key, rows) in zip(grid.flat, result.table.groupby(["label", "templates"]), strict=True):
        drawn = axes.imshow(
            rows.pivot(index="word", columns="neighbour", values="strength"), cmap="cividis", vmin=0, vmax=1
        )
        axes.set(title=", ".join(key), xlabel="neighbour's word, commonest first", ylabel="word")
    figure.colorbar(drawn, ax=grid, label="R, over the largest entry shown", shrink=0.7)
