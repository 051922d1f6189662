"""`train` and `predict`."""

import csv
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .console import set_quiet
from .guards import check_outputs
from .tables import as_text

if TYPE_CHECKING:
    from .._validation import Array
    from ..pipeline.model_file import Model


def train(
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    preset: Annotated[str | None, typer.Option(help="See `decompext presets`.")] = None,
    settings: options.Settings = None,
    columns: options.Columns = None,
    label_separator: options.LabelSeparator = None,
    exclude: options.Exclude = None,
    probability: Annotated[bool, typer.Option("--probability", help="Also calibrate probabilities.")] = False,
    class_weight: options.ClassWeight = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    skip_bad: options.SkipBad = False,
    partial: options.Partial = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a model. If the data has a split, only its training side is used."""
    from ..data.suspects import report_leaks, report_masks
    from ..learning.labels import as_targets
    from ..pipeline.base import plan_extractor

    set_quiet(quiet)
    (classifier,) = options.build_classifiers(
        [preset] if preset else None,
        settings,
        probability=probability,
        class_weight=class_weight,
        random_state=seed,
        n_jobs=jobs,
        cache=options.cache_choice(cache, no_cache),
        scheduler=scheduler,
    ).values()
    table, log = options.load_table(data, partial, columns, label_separator, exclude), logging.getLogger("decompext")
    check_outputs([out], options.files_of(table))
    report_masks(table)
    report_leaks(table)
    if "split" in table and (held_out := table["split"] != "train").any():
        if held_out.all():
            raise ValueError("the split column marks no image as train")
        log.info("Leaving out the %d images of the test split", held_out.sum())
        table = table[~held_out]
    as_targets(options.labels_of(table))
    plans = [plan_extractor(classifier)]
    images, skipped = options.usable_images(list(table["path"]), plans, jobs, scheduler, skip_bad)
    table = options.without_rows(table, skipped)
    classifier.fit(images, options.labels_of(table), table.get("group")).save(out)
    log.info("Wrote %s: %d classes, from %d images", out, len(classifier.classes_), len(table))


def predict(
    model: options.ModelFile,
    paths: options.Images,
    probability: Annotated[bool, typer.Option("--probability", help="Add the label's probability.")] = False,
    settings: options.StorageSettings = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    jobs: options.Jobs = -1,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    skip_bad: options.SkipBad = False,
    quiet: options.Quiet = False,
) -> None:
    """Print CSV: path,label,score,runner_up,margin. Uses a cache only if given one."""
    from ..data.datasets import find_images
    from ..pipeline.prediction import score_images
    from ..pipeline.workers import open_workers

    set_quiet(quiet)
    trained = options.open_model(model, settings, cache, no_cache)
    if probability and not len(trained.head.calibration):
        raise ValueError(f"{model} has no probabilities: train it with --probability")
    found = find_images(paths, columns=options.parse_columns(columns), exclude=exclude)
    images, skipped = options.usable_images(found, [trained.extractor], jobs, scheduler, skip_bad, judge_range=False)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    names = (path for row, path in enumerate(found) if row not in skipped)
    writer.writerow(["path", "label", "score", "runner_up", "margin", *["probability"] * probability])
    with open_workers(jobs, scheduler) as workers:
        for scores, name in zip(score_images(trained, images, workers), names, strict=True):
            writer.writerows(map(as_text, [name, *row]) for row in _rows(trained, scores, probability))
            sys.stdout.flush()


def _rows(model: "Model", scores: "Array", probability: bool) -> Iterator[list[Any]]:
    """With many labels, each class that scores above zero gets a row; the best gets one in any case."""
    from ..learning.calibration import probabilities

    ranking = (-scores).argsort(kind="stable")
    n_rows = max(1, (scores > 0).sum()) if model.multilabel else 1
    for best, second in zip(ranking[:n_rows], [*ranking[1:], None], strict=False):
        rival = ["", ""] if second is None else [model.classes[second], f"{scores[best] - scores[second]:.6f}"]
        row = [model.classes[best], f"{scores[best]:.6f}", *rival]
        if probability:
            row.append(f"{probabilities(scores, model.head.calibration, model.multilabel)[best]:.6f}")
        yield row
