"""Do the report's intervals cover what they claim to? python -m reproduce coverage --measures

An image of a simulated data set is a point: its class's centre, plus its specimen's offset, plus noise. A
nearest-centre classifier is trained on each split, so that the trials depend on each other as real ones do.
A measure's true value is what those same classifiers reach on very many new specimens.

The control treats every prediction as independent, and differs in nothing else. Writes measures.csv.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from decompext._validation import Array
from decompext.data.splits import fold_splits, per_class_splits
from decompext.experiments.class_metrics import measure

RESULTS = Path(__file__).with_suffix(".csv")
N_FEATURES = 10
# For each kind of data: the specimens of each class, and the images of each specimen.
DATA = {
    "3 classes, 60 images": ((30, 20, 10), 1),
    "3 classes, 24 specimens": ((10, 8, 6), 5),
    "10 classes, 50 specimens": ((5,) * 10, 3),
}
SPLITS = ("5 folds", "5 draws")
DISTANCES = (2.2, 3.6)  # of the classes' centres from the origin, in standard deviations: a hard task and an easy one
SHARED = 0.6  # the share of an image's variance that it has in common with its specimen
_NEW_IMAGES = 60  # for each test image, to find the true values


def _true_values(labels: Array, scores: Array) -> dict[tuple[object, str], float]:
    values: dict[tuple[object, str], float] = {}
    for name in range(scores.shape[1]):
        truth = labels == name
        called = scores.argmax(axis=1) == name
        n = truth.sum()
        hits = (truth & called).sum()
        own = {
            "sensitivity": hits / n,
            "specificity": (~called[~truth]).mean(),
            "precision": hits / called.sum(),
            "f1": 2 * hits / (n + called.sum()),
            "auc": (rankdata(scores[:, name])[truth].sum() - n * (n + 1) / 2) / (n * (~truth).sum()),
        }
        for metric, value in own.items():
            values[name, metric] = value
            values["mean", metric] = values.get(("mean", metric), 0) + value / scores.shape[1]
    return values | {("mean", "overall_accuracy"): (scores.argmax(axis=1) == labels).mean()}


def one_data_set(data: str, design: str, distance: float, rng: np.random.Generator) -> Iterator[tuple]:
    """For each way of resampling and each measure: whether its interval covers the true value, and its width."""
    counts, per_specimen = DATA[data]
    classes = list(range(len(counts)))
    centres = distance * np.eye(len(counts), N_FEATURES)
    groups = np.repeat(np.arange(sum(counts)), per_specimen)
    labels = np.repeat(classes, counts)[groups]
    seed = int(rng.integers(2**31))
    X = centres[labels] + rng.normal(0, SHARED**0.5, (sum(counts), N_FEATURES))[groups]
    X += rng.normal(0, (1 - SHARED) ** 0.5, X.shape)
    if design == "5 folds":
        splits = fold_splits(labels, 5, groups=groups if per_specimen > 1 else None, random_state=seed)
    else:
        splits = per_class_splits(labels, 3 * per_specimen, trials=5, groups=groups, random_state=seed)

    scores, new_labels, new_scores = [], [], []
    for train, test in splits:
        learned = [X[train][labels[train] == name].mean(axis=0) for name in classes]
        new_labels.append(labels[test].repeat(_NEW_IMAGES))
        new = centres[new_labels[-1]] + rng.standard_normal((len(new_labels[-1]), N_FEATURES))
        scores.append(-cdist(X[test], learned))
        new_scores.append(-cdist(new, learned))
    truth = _true_values(np.concatenate(new_labels), np.concatenate(new_scores))

    tested = np.concatenate([test for _, test in splits])
    pooled = np.concatenate(scores)
    rows = pd.DataFrame({"image": tested, "label": labels[tested], "predicted": pooled.argmax(axis=1)})
    rows[[f"score_{name}" for name in classes]] = pooled
    ours = rows.assign(group=groups[tested]) if per_specimen > 1 else rows
    for resampling, table in (("report", ours), ("control", rows.assign(image=range(len(rows))))):
        for name, metric, _, low, high, _ in measure(table, classes).dropna().itertuples(index=False):
            kind = f"mean {metric}" if name == "mean" and metric != "overall_accuracy" else metric
            yield resampling, kind, low <= truth[name, metric] <= high, high - low


def simulate(n_data_sets: int, designs: Sequence[tuple[str, str, float]] = ()) -> pd.DataFrame:
    """For each design and measure: the share of the intervals that cover the true value, and their mean width."""
    rng = np.random.default_rng(0)
    columns = ["data", "splits", "distance", "resampling", "measure"]
    rows = [
        (*design, *found)
        for design in designs or product(DATA, SPLITS, DISTANCES)
        for _ in range(n_data_sets)
        for found in one_data_set(*design, rng)
    ]
    return pd.DataFrame(rows, columns=[*columns, "covers", "width"]).groupby(columns, sort=False).mean().reset_index()


def main() -> None:
    table = simulate(100)
    table.to_csv(RESULTS, index=False, float_format="%.3f")
    shown = table.pivot_table("covers", "measure", ["resampling", "data", "splits", "distance"])
    print(shown.T.round(2).to_string())
