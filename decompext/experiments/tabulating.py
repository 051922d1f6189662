"""From each trial's answers to an Evaluation's tables."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._validation import Array
from ..data.splits import Split
from ..learning.labels import is_multilabel
from ..learning.metrics import average_precision, class_accuracies
from .measures import worst_mistakes
from .results import Evaluation
from .study import Study
from .trials import Trial

MISTAKES_KEPT, MISTAKES_EXPLAINED = 24, 12  # for each method


def _prediction_rows(trial: Trial, test: Array, study: Study, seed: int | None) -> tuple[pd.DataFrame, pd.Series]:
    """The trial's rows of the predictions table, and each class's score as a fraction."""
    rows = {"method": trial.method, "trial": trial.split + 1, "image": test, "path": study.paths[test]}
    more = ({} if study.groups is None else {"group": study.groups[test]}) | ({"seed": seed} if seed else {})
    truth, scores = study.labels.iloc[test].to_numpy(), trial.scores
    if trial.predicted is None:
        columns = list(zip(trial.classes, truth.T, np.asarray(scores).T, strict=True))
        frames = [pd.DataFrame(rows | {"label": c, "truth": t, "score": s} | more) for c, t, s in columns]
        return pd.concat(frames, ignore_index=True), pd.Series({c: average_precision(t, s) for c, t, s in columns})
    margin = np.nan if scores is None else np.diff(np.sort(scores)[:, -2:])[:, 0]
    rows |= {"label": truth, "predicted": trial.predicted, "margin": margin} | more
    if scores is not None:
        rows |= {f"score_{name}": column for name, column in zip(trial.classes, scores.T, strict=True)}
    return pd.DataFrame(rows), class_accuracies(truth, trial.predicted)


def _explain_worst(trial: Trial, worst: pd.DataFrame, study: Study, images: Sequence[Any]) -> None:
    """Keep the evidence for the method's worst mistakes so far. This trial's must be found while its model exists."""
    wanted = {(trial.method, row.trial, row.image): row for row in worst.itertuples()}
    study.evidence = {key: kept for key, kept in study.evidence.items() if key[0] != trial.method or key in wanted}
    for key, row in wanted.items():
        if row.trial != trial.split + 1 or trial.explain is None:
            continue
        if trial.predicted is None:
            found = trial.explain(images[row.image], row.label)
        else:
            found = trial.explain(images[row.image], row.predicted, row.label if row.label in trial.classes else None)
        if maps := [each for each in found.maps.values() if each is not None]:
            study.evidence[key] = found.image, np.array(np.sum(maps, axis=0), np.float32)


def tabulate(
    trials: Iterable[Trial], splits: list[Split], study: Study, images: Sequence[Any], seeds: list[int] | None = None
) -> Evaluation:
    metric = "average_precision" if is_multilabel(study.labels) else "accuracy"
    class_scores, predictions, weights = [], [], []
    worst: dict[str, pd.DataFrame] = {}
    for trial in trials:
        name, number = trial.method, trial.split + 1
        rows, by_class = _prediction_rows(trial, splits[trial.split][1], study, seeds[trial.split] if seeds else None)
        predictions.append(rows)
        scores = {"label": by_class.index, metric: 100 * by_class.to_numpy()}
        class_scores.append(pd.DataFrame({"method": name, "trial": number} | scores))
        weights += [(name, number, *pair) for pair in trial.shares.items()]
        logging.getLogger("decompext").info("%s, trial %d: %.2f%%", name, number, 100 * by_class.mean())
        if trial.explain is not None:
            worst[name] = worst_mistakes(pd.concat([worst.get(name), rows], ignore_index=True), MISTAKES_EXPLAINED)
            _explain_worst(trial, worst[name], study, images)
    table = pd.concat(predictions, ignore_index=True)
    for _, rows in table.groupby("method", sort=False):
        study.mistaken |= {image: images[image] for image in worst_mistakes(rows, MISTAKES_KEPT)["image"]}
    shares = pd.DataFrame(weights, columns=["method", "trial", "channel", "share"])
    return Evaluation(metric, pd.concat(class_scores, ignore_index=True), table, shares, splits, seeds, study)
