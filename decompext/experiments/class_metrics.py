"""The measures that papers report, from one method's rows of the predictions table, with all of its trials pooled."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from .._validation import Array
from .bootstrap import draw_weights, effective_count, interval, resampled_auc, weighted_counts, widened

METRICS = ("sensitivity", "specificity", "precision", "f1", "auc")


class ClassView(NamedTuple):
    """The predictions as one class sees them: is this image a member, or not?"""

    name: Any
    truth: Array
    called: Array
    scores: Array  # NaN where the method gave none
    units: Array  # the number of each prediction's specimen or, without groups, of its image


class _Estimate(NamedTuple):
    value: float = np.nan
    resampled: Array | None = None  # None if there can be no interval
    n_units: float = 0.0
    note: str = ""  # why something is undefined


def is_right(rows: pd.DataFrame) -> pd.Series:
    """With many labels, a row is one decision about one class, and rows whose truth is unknown are left out."""
    if "predicted" in rows:
        return rows["label"].astype(object) == rows["predicted"].astype(object)
    return ((rows["score"] > 0) == (rows["truth"] == 1))[rows["truth"].notna()]


def _units(rows: pd.DataFrame) -> Array:
    return pd.factorize(rows["group" if "group" in rows else "image"], use_na_sentinel=False)[0]


def class_views(rows: pd.DataFrame, classes: Sequence[Any]) -> Iterator[ClassView]:
    units = _units(rows)
    numbered = pd.Index(classes)
    labels = numbered.get_indexer(rows["label"])
    if "predicted" in rows:
        predicted = numbered.get_indexer(rows["predicted"])
        none = np.full(len(rows), np.nan)
        for number, name in enumerate(classes):
            scores = np.asarray(rows.get(f"score_{name}", none), float)
            yield ClassView(name, labels == number, predicted == number, scores, units)
    else:
        truth, scores = rows["truth"].to_numpy(float), rows["score"].to_numpy(float)
        for number, name in enumerate(classes):
            own = (labels == number) & np.isfinite(truth)
            yield ClassView(name, truth[own] == 1, scores[own] > 0, scores[own], units[own])


def _class_estimates(view: ClassView, weights: Array, unit: str) -> dict[str, _Estimate]:
    _, truth, called, scores, units = view
    if not len(truth):
        return dict.fromkeys(METRICS, _Estimate(note="undefined: the class has no test image"))
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, called, labels=[1, 0], average=None, zero_division=np.nan
    )
    true_no, false_yes, false_no, true_yes = weighted_counts(2 * truth + called, 4, units, weights)
    members, others, callers = (effective_count(units[side]) for side in (truth, ~truth, called))
    found = {}
    with np.errstate(invalid="ignore"):  # 0 / 0 arises only in measures that are then marked as undefined
        found["sensitivity"] = _Estimate(recall[0], true_yes / (true_yes + false_no), members)
        found["specificity"] = _Estimate(recall[1], true_no / (true_no + false_yes), others)
        found["precision"] = _Estimate(precision[0], true_yes / (true_yes + false_yes), callers)
        resampled = 2 * true_yes / (2 * true_yes + false_yes + false_no)
        found["f1"] = _Estimate(f1[0], resampled, effective_count(units[truth | called]))
    found["auc"] = _Estimate(note="undefined: the method gives no score for this class")
    truth, scores, units = (each[np.isfinite(scores)] for each in (truth, scores, units))
    if truth.any() and not truth.all():
        resampled = resampled_auc(truth, scores, units, weights)
        found["auc"] = _Estimate(roc_auc_score(truth, scores), resampled, min(members, others))

    if not callers:
        found["precision"] = _Estimate(note="undefined: the class was never predicted")
    for count, whose, needed_by in (
        (others, "the other classes have", ("specificity", "auc")),
        (members, "the class has", ("sensitivity", "precision", "f1", "auc")),
    ):
        for metric in needed_by:
            if count == 0:
                found[metric] = _Estimate(note=f"undefined: {whose} no test image")
            elif count == 1 and found[metric].resampled is not None:
                found[metric] = _Estimate(found[metric].value, note=f"interval undefined: {whose} one {unit}")
    return found


def _mean(estimates: list[_Estimate], most_units: float, unit: str) -> _Estimate:
    defined = [each for each in estimates if np.isfinite(each.value)]
    if not defined:
        return _Estimate(note="undefined for every class")
    value = float(np.mean([each.value for each in defined]))
    resampled = [widened(each.value, each.resampled, each.n_units) for each in defined if each.resampled is not None]
    notes = (
        [f"over the {len(defined)} of {len(estimates)} classes where it is defined"]
        if len(defined) < len(estimates)
        else []
    )
    if len(resampled) < len(defined):
        return _Estimate(value, note="; ".join([*notes, f"interval undefined: a class has one {unit}"]))
    # A mean of K proportions, of n_k units each, is as precise as one proportion of K^2 / sum(1 / n_k) units.
    n_units = len(defined) ** 2 / sum(1 / each.n_units for each in defined)
    return _Estimate(value, np.array(resampled).mean(axis=0), min(n_units, most_units), "".join(notes))


def _overall(right: Array, units: Array, weights: Array, unit: str) -> _Estimate:
    if (n_units := effective_count(units)) == 1:
        return _Estimate(right.mean(), note=f"interval undefined: there is one {unit}")
    counts = weighted_counts(right.astype(int), 2, units, weights)
    return _Estimate(right.mean(), counts[1] / counts.sum(axis=0), n_units)


def mean_label(classes: Sequence[Any]) -> str:
    """What stands for all the classes in the table of measures. It is never the name of one of them."""
    label = "mean"
    while label in map(str, classes):
        label = f"({label})"
    return label


def measure(rows: pd.DataFrame, classes: Sequence[Any]) -> pd.DataFrame:
    """Each class's measures and their means, as fractions: class, metric, value, low, high and note."""
    units = _units(rows)
    unit = "specimen" if "group" in rows else "test image"
    mean = mean_label(classes)
    weights = draw_weights(units.max() + 1)
    found = {view.name: _class_estimates(view, weights, unit) for view in class_views(rows, classes)}
    found[mean] = {
        metric: _mean([each[metric] for each in found.values()], effective_count(units), unit) for metric in METRICS
    }
    if "predicted" in rows and len(classes) == 2:  # the two AUCs are one figure, so their mean is no more precise
        found[mean]["auc"] = found[classes[1]]["auc"]
    if "predicted" in rows:
        found[mean]["overall_accuracy"] = _overall(is_right(rows).to_numpy(), units, weights, unit)
    table = [
        (name, metric, value, *((np.nan, np.nan) if resampled is None else interval(value, resampled, n_units)), note)
        for name, estimates in found.items()
        for metric, (value, resampled, n_units, note) in estimates.items()
    ]
    return pd.DataFrame(table, columns=["class", "metric", "value", "low", "high", "note"])


def confusion_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """True classes in rows, and predicted ones in columns."""
    classes = sorted({*rows["label"], *rows["predicted"]})
    return pd.crosstab(rows["label"], rows["predicted"]).reindex(index=classes, columns=classes, fill_value=0)


def specimen_results(rows: pd.DataFrame, classes: Sequence[Any]) -> pd.DataFrame:
    """For each group and label: its images, its predictions, how many were right, and one verdict for them all.

    The verdict is the class with the highest mean score or, from a method without scores, the commonest prediction.
    With many labels, a row covers all of a group's decisions, and has no verdict.
    """
    right = is_right(rows)
    rows, keys = rows.loc[right.index], ["group", "label"] if "predicted" in rows else ["group"]
    grouped = rows[[*keys, "image"]].assign(right=right).groupby(keys, dropna=False)
    table = grouped.agg(images=("image", "nunique"), predictions=("right", "size"), right=("right", "sum"))
    if "predicted" in rows:
        scores = rows.reindex(columns=[f"score_{name}" for name in classes]).set_axis(list(classes), axis=1)
        if scores.isna().all(axis=None):
            scores = pd.get_dummies(rows["predicted"])
        table["predicted"] = scores.groupby([rows[key] for key in keys], dropna=False).mean().idxmax(axis=1)
    return table.reset_index()


def worst_mistakes(rows: pd.DataFrame, limit: int) -> pd.DataFrame:
    """The wrong predictions, the most confident first, with each image once."""
    right = is_right(rows)
    wrong = rows.loc[right.index[~right]]
    confidence = wrong["margin"] if "predicted" in rows else wrong["score"].abs()
    return wrong.loc[confidence.sort_values(ascending=False, kind="stable").index].drop_duplicates("image").head(limit)
