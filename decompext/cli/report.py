"""The files that `evaluate` writes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.images import ImageReader
from ..experiments.results import Evaluation
from .tables import latex_table, summary_cells, write_csv, write_text

_MISTAKES_SHOWN = 24
_CHARTS = ("confusion", "kernel_weights", "mistakes")


def figures(result: Evaluation, summary: pd.DataFrame) -> dict[str, Any]:
    """The first method's figures, with every method's under "methods"."""
    methods = {}
    for name, row in summary.iterrows():
        weights = result.kernel_weights[result.kernel_weights["method"] == name]
        methods[name] = {
            f"{result.metric}_mean": row["mean"],
            f"{result.metric}_std": 0.0 if pd.isna(row["std"]) else row["std"],
            f"{result.metric}_by_trial": result.scores.loc[result.scores["method"] == name, result.metric].tolist(),
            "kernel_weights": weights.groupby("channel", sort=False)["share"].mean().to_dict(),
            **{key: None if pd.isna(row[key]) else row[key] for key in summary.columns.drop(["mean", "std"])},
        }
    first = {key: value for key, value in methods[summary.index[0]].items() if key not in summary}
    overall = {"trials": len(result.splits), "baseline": summary.attrs["baseline"], "methods": methods}
    overall |= {"seed_by_trial": result.seeds} if result.seeds else {}
    return {"preset": summary.index[0], **first, **overall}


def report_files(folder: Path, methods: Sequence[str]) -> list[Path]:
    """Every file that `write_report` may write for these methods."""
    tables = ["summary", "per_class", "predictions", "kernel_weights", "splits", "skipped"]
    names = [*(f"{table}.csv" for table in tables), "summary.tex"]
    for suffix in [f"_{method}" for method in methods] if len(methods) > 1 else [""]:
        names += [f"confusion{suffix}.csv", *(f"{chart}{suffix}.png" for chart in _CHARTS)]
    return [folder / name for name in names]


def write_report(
    folder: Path,
    result: Evaluation,
    summary: pd.DataFrame,
    table: pd.DataFrame,
    *,
    skipped: Sequence[dict[str, str]] = (),
    reader: ImageReader | None = None,
) -> None:
    from ..plotting import results as plot

    small = replace(reader or ImageReader(), max_size=200)
    mark = " (partial data)" if table.attrs.get("partial") else ""
    images = table.filter(["path", "label", "group"]).assign(path=table["path"].map(str))
    sides = [
        images.iloc[rows].assign(trial=trial, split=side)
        for trial, split in enumerate(result.splits, 1)
        for side, rows in zip(("train", "test"), split, strict=True)
    ]
    tables = {
        "summary": summary.reset_index(),
        "per_class": result.class_scores,
        "predictions": result.predictions.drop(columns="image"),
        "kernel_weights": result.kernel_weights,
        "splits": pd.concat(sides),
        "skipped": pd.DataFrame(list(skipped), columns=["path", "problem"]),
    }
    for name, rows in tables.items():
        write_csv(folder / f"{name}.csv", rows.assign(partial=True) if mark else rows)
    cells = summary_cells(summary, result.metric)
    cells[0][0] += mark
    write_text(folder / "summary.tex", latex_table(cells))

    for method, predictions in result.predictions.groupby("method", sort=False):
        title, suffix = f"{method}{mark}", f"_{method}" if len(summary) > 1 else ""
        weights = result.kernel_weights[result.kernel_weights["method"] == method]
        plot.kernel_weights(weights, title, folder / f"kernel_weights{suffix}.png")
        if "predicted" not in predictions:
            continue
        classes = sorted({*predictions["label"], *predictions["predicted"]})
        counts = pd.crosstab(predictions["label"], predictions["predicted"])
        counts = counts.reindex(index=classes, columns=classes, fill_value=0)
        write_csv(folder / f"confusion{suffix}.csv", counts.reset_index(names="true class", allow_duplicates=True))
        plot.confusion_matrix(counts, title, folder / f"confusion{suffix}.png")
        wrong = predictions[predictions["label"] != predictions["predicted"]]
        wrong = wrong.sort_values("margin", ascending=False).drop_duplicates("image").head(_MISTAKES_SHOWN)
        sources = table["path"].iloc[wrong["image"]]
        pictures = [small.read(path, color=[True])[0].pixels for path in sources]
        plot.mistakes(pictures, wrong, title, folder / f"mistakes{suffix}.png")
