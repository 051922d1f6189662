"""From each trial's answers to an Evaluation's tables."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.splits import Split
from ..learning.labels import targets_among
from .class_metrics import worst_mistakes
from .outcome import Outcome
from .provenance import Provenance, Settings
from .results import Evaluation

MISTAKES_KEPT, MISTAKES_EXPLAINED = 24, 12  # for each method


def _prediction_rows(
    method: str, trial: int, outcome: Outcome, provenance: Provenance, seed: int | None
) -> pd.DataFrame:
    test, scores = outcome.test, outcome.scores
    first = {"method": method, "trial": trial, "image": test, "path": provenance.paths[test]}
    last: dict[str, Any] = {} if provenance.groups is None else {"group": provenance.groups[test]}
    last |= {} if seed is None else {"seed": seed}
    truth = provenance.labels.iloc[test].to_numpy()
    if provenance.labels.ndim == 2:
        columns = zip(provenance.classes, truth.T, scores.T, strict=True)
        frames = [pd.DataFrame(first | {"label": c, "truth": t, "score": s} | last) for c, t, s in columns]
        return pd.concat(frames, ignore_index=True)
    scored = np.flatnonzero(np.isfinite(scores).any(axis=0))
    margin = np.diff(np.sort(scores[:, scored])[:, -2:])[:, 0] if len(scored) else np.nan
    answers = {"label": truth, "predicted": np.array(provenance.classes)[outcome.predicted], "margin": margin}
    return pd.DataFrame(first | answers | last | {f"score_{provenance.classes[k]}": scores[:, k] for k in scored})


def _explain_worst(
    outcome: Outcome, trial: int, worst: pd.DataFrame, provenance: Provenance, images: Sequence[Any]
) -> None:
    """Keep the evidence for a method's worst mistakes so far. This trial's must be found while its model exists."""
    wanted = {(row.method, row.trial, row.image): row for row in worst.itertuples()}
    methods = set(worst["method"])
    provenance.evidence = {
        key: kept for key, kept in provenance.evidence.items() if key[0] not in methods or key in wanted
    }
    for key, row in wanted.items():
        if row.trial != trial or outcome.explain is None:
            continue
        if provenance.labels.ndim == 2:
            found = outcome.explain(images[row.image], row.label)
        else:
            was_learned = np.isfinite(outcome.scores[0, provenance.classes.index(row.label)])
            found = outcome.explain(images[row.image], row.predicted, row.label if was_learned else None)
        if maps := [each for each in found.maps.values() if each is not None]:
            provenance.evidence[key] = found.image, np.array(np.sum(maps, axis=0), np.float32)


def _merged(earlier: Settings, later: Settings) -> Settings:
    """The settings of all the trials. A channel counts if it ran in any, as colour may in only some."""
    if "channels" not in later or not earlier:
        return earlier or later
    channels = {channel["name"]: channel for channel in earlier["channels"] + later["channels"]}
    return earlier | {"channels": list(channels.values())}


def tabulate(
    outcomes: Iterable[tuple[str, int, Outcome]],
    splits: list[Split],
    provenance: Provenance,
    images: Sequence[Any],
    seeds: list[int] | None = None,
    explain_mistakes: bool = False,
) -> Evaluation:
    """Each outcome comes with its method's name and its trial's number, from 1."""
    multilabel = provenance.labels.ndim == 2
    targets = targets_among(provenance.labels, provenance.classes)
    metric = "average_precision" if multilabel else "accuracy"
    class_scores, predictions, weights = [], [], []
    worst: dict[str, pd.DataFrame] = {}
    for method, trial, outcome in outcomes:
        rows = _prediction_rows(method, trial, outcome, provenance, seeds[trial - 1] if seeds else None)
        predictions.append(rows)
        by_class = pd.DataFrame({"label": provenance.classes, metric: outcome.class_scores(targets, multilabel)})
        class_scores.append(by_class if multilabel else by_class.dropna())
        class_scores[-1] = class_scores[-1].assign(method=method, trial=trial)[["method", "trial", "label", metric]]
        weights += [(method, trial, *pair) for pair in outcome.shares.items()]
        provenance.methods[method] = _merged(provenance.methods.get(method, {}), outcome.settings)
        logging.getLogger("decompext").info("%s, trial %d of %d is done", method, trial, len(splits))
        if explain_mistakes and outcome.explain is not None:
            so_far = pd.concat([worst.get(method), rows], ignore_index=True)
            worst[method] = worst_mistakes(so_far, MISTAKES_EXPLAINED)
            _explain_worst(outcome, trial, worst[method], provenance, images)
    shares = pd.DataFrame(weights, columns=["method", "trial", "channel", "share"])
    tables = [pd.concat(class_scores), pd.concat(predictions), shares]
    class_table, table, shares = (each.sort_values("trial", kind="stable", ignore_index=True) for each in tables)
    for _, rows in table.groupby("method", sort=False):
        provenance.mistaken |= {image: images[image] for image in worst_mistakes(rows, MISTAKES_KEPT)["image"]}
    return Evaluation(metric, class_table, table, shares, splits, seeds, provenance)
