"""KTH-TIPS with 5 and 20 training images a class, over ten splits; and trained on its middle scale alone."""

from pathlib import Path

import pandas as pd
from sklearn.metrics import balanced_accuracy_score

import decompext as dx

from ...harness.studies import Protocol
from .common import classifier, method, over_two_seeds

METHODS = ("fusion", "texture", "texture + scales")


def measure(cache: Path) -> pd.DataFrame:
    drawn = over_two_seeds("kth-tips", {name: method(name) for name in METHODS}, Protocol((5, 20), None, 5), cache)
    table, rows = dx.load_benchmark("kth-tips"), []
    train, test = table.query("scale == 5"), table.query("scale != 5 and not development")
    for name in METHODS:
        predicted = classifier(name, cache).fit(train.path, train.label).predict(test.path)
        score = 100 * balanced_accuracy_score(test.label, predicted)
        rows.append(
            {"task": "scale 5 alone", "method": name, "n_train": len(train), "n_test": len(test), "score": score}
        )
    return pd.concat([drawn.assign(task=drawn.train_per_class.astype(str) + " a class"), pd.DataFrame(rows)])
