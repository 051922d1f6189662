"""How many images `predict --unknown` flags: of a model's own classes, of classes left out, and of other sets.

Each draw leaves a fifth of the classes out, trains on 20 images of each other class, and tests on 15 a class and on
50 images of each other data set.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import decompext as dx

from .common import classifier, one_split

SETS = ("kth-tips", "scene15", "caltech101")
DRAWS = {
    ("kth-tips", "texture + scales"): 3,
    ("kth-tips", "fusion"): 3,
    ("scene15", "fusion"): 1,
    ("scene15", "pretrained"): 1,
}


def measure(cache: Path) -> pd.DataFrame:
    rows, unseen = [], {name: dx.load_benchmark(name).query("not development") for name in SETS}
    for (benchmark, name), n_draws in DRAWS.items():
        for draw in range(1, n_draws + 1):
            train, test = one_split(benchmark, 20, 15, seed=draw)
            classes = np.random.default_rng(draw).permutation(train.label.unique())
            left_out = classes[: len(classes) // 5]
            train, is_member = train[~train.label.isin(left_out)], ~test.label.isin(left_out)
            model = classifier(name, cache).fit(train.path, train.label)
            kinds = {"members": test[is_member], "left out": test[~is_member]}
            kinds |= {other: unseen[other].sample(50, random_state=draw) for other in SETS if other != benchmark}
            for kind, images in kinds.items():
                rows.append((benchmark, name, draw, kind, len(images), model.predict_unknown(images.path).sum()))
    return pd.DataFrame(rows, columns=["benchmark", "method", "draw", "kind", "images", "flagged"])
