"""The contents of report.html. Every cell is plain text here, and the template escapes it."""

import base64
import io
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from PIL import Image

from .._messages import counted, span, without_advice
from .._validation import Array
from ..experiments.class_metrics import METRICS, confusion_counts, is_right, mean_label
from ..experiments.tabulating import MISTAKES_EXPLAINED
from ..plotting.explanation import EVIDENCE_COLOURS, colour_limit, overlaid
from ..plotting.names import distinct_short
from .contents import MethodResults, Report
from .methods import design, methods_paragraph
from .record import versions
from .tables import summary_cells

# The page stays small whatever the data, since the CSV files hold everything.
_MOST_ROWS, _MOST_SPECIMENS, _MOST_CONFUSIONS, _MOST_MESSAGES, _LARGEST_PICTURE = 400, 40, 15, 30, 320
_HEADINGS = ["Sensitivity (%)", "Specificity (%)", "Precision (%)", "F1 (%)", "AUC"]


class Estimate(NamedTuple):
    """A cell that holds a figure and, in smaller type, its interval or the counts behind it."""

    value: str
    detail: str


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    footer: Sequence[Any] = ()


def _estimate(value: float, low: float, high: float, metric: str = "") -> Estimate:
    def shown(fraction: float) -> str:
        return f"{fraction:.3f}" if metric == "auc" else f"{100 * fraction:.1f}"

    if np.isnan(value):
        return Estimate("undefined", "")
    return Estimate(shown(value), "[undefined]" if np.isnan(low) else f"[{shown(low)}, {shown(high)}]")


def _estimates(found: MethodResults) -> dict[tuple[Any, str], Estimate]:
    rows = found.metrics[["class", "metric", "value", "low", "high"]].itertuples(index=False)
    return {(name, metric): _estimate(value, low, high, metric) for name, metric, value, low, high in rows}


def _share(right: Any) -> str:
    return f"{right.sum():,} of {len(right):,}"


def _address(content: bytes) -> str:
    kind = "png" if content.startswith(b"\x89PNG") else "jpeg" if content.startswith(b"\xff\xd8") else "svg+xml"
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _photograph(pixels: Array) -> str:
    picture = Image.fromarray(np.rint(255 * np.clip(pixels, 0, 1)).astype(np.uint8))
    picture.thumbnail((_LARGEST_PICTURE, _LARGEST_PICTURE))
    picture.save(buffer := io.BytesIO(), "jpeg", quality=90)
    return _address(buffer.getvalue())


def _headline(report: Report) -> Table:
    mean = mean_label(report.provenance.classes)
    rows = []
    for found in report.methods:
        cells = _estimates(found)
        if report.multilabel:
            first = [f"{report.summary.loc[found.name, 'mean']:.2f}", cells[mean, "sensitivity"]]
        else:
            first = [_share(is_right(found.rows)), cells[mean, "overall_accuracy"], cells[mean, "sensitivity"]]
        rows.append([found.name, *first, cells[mean, "f1"], cells[mean, "auc"]])
    header = ["Predictions right", "Overall accuracy (%)", "Balanced accuracy (%)"]
    header = ["Mean average precision (%)", "Mean sensitivity (%)"] if report.multilabel else header
    return Table(["Method", *header, "Mean F1 (%)", "Mean AUC"], rows)


def _data(report: Report) -> Table:
    provenance = report.provenance
    splits = report.result.splits
    tested = np.unique(np.concatenate([test for _, test in splits]))
    columns: dict[str, Any] = {"Images": lambda members: f"{members.sum():,}"}
    if (groups := provenance.groups) is not None:
        columns[f"{report.unit.capitalize()}s"] = lambda members: f"{len(set(groups[members])):,}"
    if provenance.protocol["kind"] != "saved_model":
        columns["Trained on, in a trial"] = lambda members: span(members[train].sum() for train, _ in splits)
        columns["Tested on, in any trial"] = lambda members: f"{members[tested].sum():,}"

    def row(name: Any, members: Any) -> list[Any]:
        return [name, *(count(np.asarray(members)) for count in columns.values())]

    shown = provenance.classes[:_MOST_ROWS]
    rows = [
        row(name, provenance.labels[name] == 1 if report.multilabel else provenance.labels == name) for name in shown
    ]
    return Table(["Class", *columns], rows, row("All", np.ones(len(provenance.paths), bool)))


def _trials(report: Report) -> Table:
    """Each trial's figure, from which the mean that the command prints follows."""
    result = report.result
    measure = "average precision" if report.multilabel else "balanced accuracy"
    scores = result.scores.set_index(["method", "trial"])[result.metric]
    numbers = range(1, len(result.splits) + 1)
    columns: list[list[Any]] = [["Trial", *numbers, "Mean ± SD" + (" of the seeds' means" if result.seeds else "")]]
    columns += [["Seed", *result.seeds, ""]] if result.seeds else []
    for found in report.methods:
        right = is_right(found.rows)
        mean, std = report.summary.loc[found.name, ["mean", "std"]]
        shares = {trial: f"({_share(own)} right)" for trial, own in right.groupby(found.rows["trial"])}
        cells = [Estimate(f"{scores[found.name, n]:.2f}", "" if report.multilabel else shares[n]) for n in numbers]
        heading = f"{found.name} (%)" if len(report.methods) > 1 else f"{measure.capitalize()} (%)"
        columns.append([heading, *cells, f"{mean:.2f} ± {std:.2f}"])
    header, *rows, footer = zip(*columns, strict=True)
    return Table(header, rows[:_MOST_ROWS], footer)


def _curve(points: pd.DataFrame) -> Table:
    rows = [
        [
            row.method,
            row.train_per_class,
            _estimate(row.balanced_accuracy / 100, row.low / 100, row.high / 100),
            f"{row.mean:.2f}" + (f" ± {row.std:.2f}" if np.isfinite(row.std) else ""),
        ]
        for _, own in points.groupby("method", sort=False)
        for row in own.itertuples()
    ]
    return Table(["Method", "Training images per class", "Balanced accuracy (%)", "Mean ± SD over trials (%)"], rows)


def _measures(found: MethodResults, report: Report) -> Table:
    cells = _estimates(found)
    classes = report.provenance.classes
    rows = found.rows
    counts = (rows[rows["truth"] == 1] if report.multilabel else rows)["label"].value_counts()
    body = [
        [name, f"{counts.get(name, 0):,}", *(cells[name, each] for each in METRICS)] for name in classes[:_MOST_ROWS]
    ]
    return Table(
        ["Class", "n", *_HEADINGS], body, ["Mean", "", *(cells[mean_label(classes), each] for each in METRICS)]
    )


def _notes(found: MethodResults) -> list[str]:
    noted = found.metrics[found.metrics["note"] != ""].groupby(["class", "note"], sort=False)["metric"]
    names = {"f1": "F1", "auc": "AUC", "overall_accuracy": "overall accuracy"}
    return _first([f"{name} ({', '.join(names.get(m, m) for m in own)}): {note}." for (name, note), own in noted])


def _first(messages: Sequence[str]) -> list[str]:
    more = [f"And {len(messages) - _MOST_MESSAGES:,} more."] if len(messages) > _MOST_MESSAGES else []
    return [message if len(message) < 3000 else f"{message[:3000]}…" for message in messages[:_MOST_MESSAGES]] + more


def _confusions(counts: pd.DataFrame) -> Table:
    """The commonest, for a matrix that is too large to read."""
    wrong = counts.to_numpy() * ~np.eye(len(counts), dtype=bool)
    places = [divmod(place, len(counts)) for place in np.argsort(-wrong, axis=None, kind="stable")[:_MOST_CONFUSIONS]]
    rows = [
        [counts.index[true], counts.columns[taken], f"{wrong[true, taken]:,} of {counts.iloc[true].sum():,}"]
        for true, taken in places
        if wrong[true, taken]
    ]
    return Table(["True class", "Taken for", "Predictions"], rows)


def _specimens(table: pd.DataFrame) -> dict[str, Any]:
    worst = table.iloc[np.argsort(table["right"] / table["predictions"], kind="stable")[:_MOST_SPECIMENS]]
    columns = {"Specimen": worst["group"], "Class": worst.get("label"), "Images": worst["images"]}
    columns["Predictions right"] = [f"{row.right:,} of {row.predictions:,}" for row in worst.itertuples()]
    verdicts = ""
    if "predicted" in table:
        verdicts = _share(is_right(table))
        columns["Verdict"] = [
            f"{row.predicted}" + (" (wrong)" if row.predicted != row.label else "") for row in worst.itertuples()
        ]
    columns = {heading: cells for heading, cells in columns.items() if cells is not None}
    shown = Table(list(columns), list(zip(*columns.values(), strict=True)))
    return {"table": shown, "count": len(table), "verdicts": verdicts, "mixed": table["group"].duplicated().any()}


def _mistakes(found: MethodResults, report: Report) -> dict[str, Any]:
    right = is_right(found.rows)
    records = found.mistakes.head(MISTAKES_EXPLAINED).to_dict("records")
    evidence = [report.provenance.evidence.get((found.name, row["trial"], row["image"])) for row in records]
    limit = colour_limit([each[1] * each[1].size for each in evidence if each])
    cards = []
    for row, picture, maps in zip(records, found.pictures, evidence, strict=False):

        def scored(name: Any, row: dict[str, Any] = row) -> str:
            score = row.get(f"score_{name}", np.nan)
            return f"{name}" if np.isnan(score) else f"{name} ({score:+.2f})"

        same = found.rows["image"].eq(row["image"]) & found.rows["label"].eq(row["label"])
        if report.multilabel:
            what = f"{row['label']} ({row['score']:+.2f}) was {'missed' if row['truth'] else 'wrongly given'}"
        else:
            what = f"{scored(row['label'])} taken for {scored(row['predicted'])}"
        details = [os.path.join(*os.path.normpath(row["path"]).split(os.sep)[-2:])]
        details += [] if np.isnan(row.get("margin", np.nan)) else [f"margin {row['margin']:.2f}"]
        details += [f"specimen {row['group']}"] if report.provenance.has_specimens else []
        details += [f"wrong in {_share(~right[same])} trials"] if same.sum() > 1 else []
        pictures = [picture, overlaid(maps[0], maps[1] * maps[1].size, limit) if maps else None]
        cards.append(
            {"what": what, "details": details, "pictures": [_photograph(p) for p in pictures if p is not None]}
        )
    summary = f"{_share(~right)} predictions were wrong, on {counted(found.n_mistaken, 'image')}"
    if len(cards) < found.n_mistaken:
        summary += f". Only {len(cards)} of those images are shown"
    return {"cards": cards, "summary": summary, "limit": f"{limit:.2g}" if any(evidence) else ""}


def _method(found: MethodResults, report: Report) -> dict[str, Any]:
    counts = None if report.multilabel else confusion_counts(found.rows)
    return {
        "name": found.name,
        "measures": _measures(found, report),
        "notes": _notes(found),
        "charts": {name: _address(content) for name, content in found.charts.items()},
        "counts": counts,
        "headings": None if counts is None else list(distinct_short(counts.columns, 26).values()),
        "confusions": _confusions(counts) if "confusion" in found.charts else None,
        "specimens": None if found.specimens is None else _specimens(found.specimens),
        "mistakes": _mistakes(found, report),
        "settings": report.provenance.methods[found.name],
    }


def as_html(report: Report, files: Sequence[str]) -> str:
    """`files` are all those of the report, which a later one in the same folder will replace."""
    provenance = report.provenance
    paragraph, references = methods_paragraph(report)
    header, *compared = summary_cells(report.summary, report.result.metric)
    header = ["Method", "Mean (%)", "SD", *(each if each == "p" else each.capitalize() for each in header[3:])]
    if len(report.result.splits) == 1:  # one split gives no spread
        header, *compared = ([*row[:2], *row[3:4]] for row in (header, *compared))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("decompext.reporting", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.tests["estimate"] = lambda cell: isinstance(cell, Estimate)
    return (
        environment.get_template("report.html")
        .render(
            report=report,
            files=files,
            provenance=provenance,
            title=os.path.basename(os.path.normpath(provenance.source)).strip(".") if provenance.source else "",
            extent=f"{counted(len(provenance.paths), 'image')}; {design(report)}",
            n_trials=len(report.result.splits),
            retested=report.methods[0].rows.duplicated(["image", "label"]).any(),
            most_rows=_MOST_ROWS,
            sides=span(provenance.sides) if provenance.sides else "",
            warnings=_first(list(map(without_advice, provenance.notices))),
            headline=_headline(report),
            data=_data(report),
            trials=_trials(report),
            comparison=Table(header, compared) if len(report.methods) > 1 else None,
            curve=(_curve(report.curve[0]), _address(report.curve[1])) if report.curve else None,
            methods=[_method(found, report) for found in report.methods],
            colours=", ".join(EVIDENCE_COLOURS),
            paragraph=paragraph,
            references=references,
            versions=versions(),
        )
        .lstrip()
    )
