"""The folder that `evaluate --out`, `score --out` and `Evaluation.save` write."""

import html
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .._validation import Array
from ..data.tables.escaping import from_text
from ..experiments.class_metrics import confusion_counts, mean_label, specimen_results, worst_mistakes
from ..experiments.provenance import Provenance
from ..experiments.results import Evaluation
from ..experiments.tabulating import MISTAKES_KEPT
from ..plotting import results as charts
from ..plotting.style import rendered, save_figure
from ..store.atomic import replacing_files
from .contents import MethodResults, Report
from .page import as_html
from .tables import latex_table, summary_cells, write_csv, write_text

PAGE = "report.html"
_TABLES = ("summary", "metrics", "per_class", "predictions", "specimens", "kernel_weights", "splits", "skipped")
_CURVE_TABLES = ("learning_curve", "learning_curve_predictions")
_CHARTS = ("confusion", "roc_pr_curves", "kernel_weights", "mistakes")
_PICTURE_SIZE = 240
_LARGEST_TABLE = 20  # a confusion matrix of more classes is shown on the page as a picture


def _suffixes(methods: Sequence[Any]) -> list[str]:
    """What each method adds to its files' names. In Python, a method's name may be anything."""
    names = [re.sub(r"[^\w.+=-]", "_", str(method))[:80] for method in methods]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    return [f"_{name}" for name in names] if len(names) > 1 else [""]


def _chart_files(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}.png", folder / f"{stem}.pdf"]


def report_files(folder: Path, methods: Sequence[Any]) -> list[Path]:
    """Every file that `write_report` may write for these methods."""
    names = [PAGE, "summary.tex", *(f"{table}.csv" for table in _TABLES + _CURVE_TABLES)]
    names += [f"confusion{suffix}.csv" for suffix in _suffixes(methods)]
    stems = ["learning_curve", *(chart + suffix for chart in _CHARTS for suffix in _suffixes(methods))]
    return [folder / name for name in names] + [file for stem in stems for file in _chart_files(folder, stem)]


def _written_here(table: Path, start: str) -> bool:
    if not table.is_file():
        return False
    with open(table, "rb") as file:
        return file.read(len(start)) == start.encode()


def _earlier_report(folder: Path) -> list[Path]:
    """The files of the report that the folder holds, if any. Its page lists them."""
    head = ""
    if (folder / PAGE).is_file():
        with open(folder / PAGE, encoding="utf-8", errors="replace") as page:
            head = page.read(100_000)
    if listed := re.search(r'<meta name="decompext-files" content="(.*?)">', head):
        return [folder / os.path.basename(name) for name in html.unescape(listed[1]).split("/")]
    if "<title>Classification report" not in head or not _written_here(folder / "summary.csv", "method,mean,std,"):
        return []
    # A page of version 0.1.0 has no list, so the report's own tables must tell.
    methods = pd.read_csv(folder / "summary.csv", dtype=str, keep_default_na=False)["method"]
    absent = []
    if not _written_here(folder / "specimens.csv", "method,group,"):
        absent.append("specimens")
    if not _written_here(folder / "learning_curve.csv", "method,train_per_class,"):
        absent += _CURVE_TABLES
    return [file for file in report_files(folder, list(map(from_text, methods))) if file.stem not in absent]


def check_folder(folder: Path, methods: Sequence[Any]) -> None:
    """Refuse, before the work, a folder that has files of the user's under names which every report takes."""
    optional = ("specimens", *_CURVE_TABLES)
    _refuse_users_files(folder, [file.name for file in report_files(folder, methods) if file.stem not in optional])


def _refuse_users_files(folder: Path, names: Sequence[str]) -> None:
    ours = _earlier_report(folder)
    if theirs := [name for name in names if os.path.lexists(folder / name) and folder / name not in ours]:
        raise ValueError(f"this would overwrite {folder / theirs[0]}, which is part of no report; write somewhere else")


def _with_names(predictions: pd.DataFrame) -> pd.DataFrame:
    """An image that was given as an array has no path, so it is named by its position."""
    positions = "images[" + predictions["image"].astype(str) + "]"
    return predictions.assign(path=predictions["path"].astype(object).where(predictions["path"] != "", positions))


def _splits_table(result: Evaluation, provenance: Provenance) -> pd.DataFrame:
    columns = {"label": provenance.labels.to_numpy()} if isinstance(provenance.labels, pd.Series) else {}
    columns |= {} if provenance.groups is None else {"group": provenance.groups}
    images = _with_names(pd.DataFrame({"image": range(len(provenance.paths)), "path": provenance.paths, **columns}))
    sides = [
        images.iloc[rows].assign(trial=trial, split=side)
        for trial, split in enumerate(result.splits, 1)
        for side, rows in zip(("train", "test"), split, strict=True)
    ]
    return pd.concat(sides).drop(columns="image")


def _curve_tables(provenance: Provenance, summaries: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The learning curve's points, in percent, and the predictions behind them."""
    points, predictions = [], []
    for size, result in provenance.curve.items():
        metrics = result.metrics().set_index("method")
        is_mean = (metrics["class"] == mean_label(provenance.classes)) & (metrics["metric"] == "sensitivity")
        means = metrics.loc[is_mean, ["value", "low", "high"]]
        points.append((100 * means).rename(columns={"value": "balanced_accuracy"}).assign(train_per_class=size))
        predictions.append(_with_names(result.predictions).drop(columns="image").assign(train_per_class=size))
    return summaries.merge(pd.concat(points).reset_index()), pd.concat(predictions)


def _picture(provenance: Provenance, method: str, image: int) -> Array | None:
    try:
        return provenance.reader(method, _PICTURE_SIZE).read(provenance.mistaken[image], color=[True])[0].pixels
    except (ValueError, OSError):  # the file has gone, or another library's classifier was given something else
        return None


def _write_method(folder: Path, suffix: str, found: MethodResults, report: Report) -> None:
    """Write one method's confusion matrix and charts, and keep in `found` those that the page shows."""
    provenance = report.provenance
    title = f"{found.name}{report.mark}"
    weights = report.result.kernel_weights[report.result.kernel_weights["method"] == found.name]
    words = {channel["name"]: channel["sees"] for channel in provenance.methods[found.name].get("channels", ())}
    figures, shown = {}, {}
    if curves := charts.class_curves(found.rows, provenance.classes):
        figures["roc_pr_curves"] = charts.roc_and_precision_recall(curves, title)
        shown["roc_pr_curves"] = "svg"
    if len(weights):
        figures["kernel_weights"] = charts.kernel_weights(weights, words, title)
        shown |= {"kernel_weights": "svg"} if weights["channel"].nunique() > 1 else {}
    if "predicted" in found.rows:
        counts = confusion_counts(found.rows)
        write_csv(folder / f"confusion{suffix}.csv", counts.reset_index(names="true class", allow_duplicates=True))
        figures["confusion"] = charts.confusion_matrix(counts, title)
        figures["mistakes"] = charts.mistakes(found.pictures, found.mistakes, found.n_mistaken, title)
        shown |= {"confusion": "png"} if len(counts) > _LARGEST_TABLE else {}
    for name, figure in figures.items():
        save_figure(figure, *_chart_files(folder, name + suffix))
    found.charts.update({name: rendered(figures[name], form) for name, form in shown.items()})


def write_report(folder: Path, result: Evaluation, provenance: Provenance, summary: pd.DataFrame) -> Path:
    """Write the tables, the charts and the page in place of any earlier report, and return the page's path."""
    with replacing_files(folder, _earlier_report(folder)) as staging:
        _write_files(staging, result, provenance, summary)
        _refuse_users_files(folder, os.listdir(staging))
    return folder / PAGE


def _write_files(folder: Path, result: Evaluation, provenance: Provenance, summary: pd.DataFrame) -> None:
    predictions = _with_names(result.predictions)
    metrics = result.metrics()
    report = Report(result, provenance, summary)
    for name, rows in predictions.groupby("method", sort=False):
        specimens = specimen_results(rows, provenance.classes) if provenance.has_specimens else None
        wrong = worst_mistakes(rows, MISTAKES_KEPT)
        pictures = [_picture(provenance, name, image) for image in wrong["image"]]
        report.methods.append(MethodResults(name, rows, metrics[metrics["method"] == name], specimens, wrong, pictures))
    tables = _tables(report, predictions, metrics)
    _write_tables(folder, tables, report)
    for found, suffix in zip(report.methods, _suffixes(list(summary.index)), strict=True):
        _write_method(folder, suffix, found, report)
    if provenance.curve:
        figure = charts.learning_curve(tables["learning_curve"], f"Learning curve{report.mark}")
        save_figure(figure, *_chart_files(folder, "learning_curve"))
        report.curve = tables["learning_curve"], rendered(figure, "svg")
    write_text(folder / PAGE, as_html(report, [PAGE, *sorted(os.listdir(folder))]))


def _tables(report: Report, predictions: pd.DataFrame, metrics: pd.DataFrame) -> dict[str, pd.DataFrame]:
    result, provenance = report.result, report.provenance
    tables = {
        "summary": report.summary.reset_index(),
        "metrics": metrics,
        "per_class": result.class_scores,
        "predictions": predictions.drop(columns="image"),
        "kernel_weights": result.kernel_weights,
        "splits": _splits_table(result, provenance),
        "skipped": pd.DataFrame(list(provenance.skipped), columns=["path", "problem"]),
    }
    if provenance.has_specimens:
        by_method = {found.name: found.specimens for found in report.methods}
        tables["specimens"] = pd.concat(by_method, names=["method", None]).reset_index(level=0)
    if (curve := result.curve) is not None:
        tables |= dict(zip(_CURVE_TABLES, _curve_tables(provenance, curve), strict=True))
    return tables


def _write_tables(folder: Path, tables: dict[str, pd.DataFrame], report: Report) -> None:
    for name, table in tables.items():
        # Rounded scores could tie, and then an AUC that is worked out from the file would differ from ours.
        digits = 12 if name.endswith("predictions") else 6
        write_csv(folder / f"{name}.csv", table.assign(partial=True) if report.provenance.partial else table, digits)
    cells = summary_cells(report.summary, report.result.metric)
    cells[0][0] += report.mark
    write_text(folder / "summary.tex", latex_table(cells))
