"""`evaluate`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .console import set_quiet
from .tables import plain_table, summary_cells, write_text

if TYPE_CHECKING:
    import pandas as pd


def choose_splits(
    table: "pd.DataFrame",
    train: int | None,
    test: int | None,
    trials: int | None,
    folds: int | None,
    seed: int,
) -> Any:
    """As asked; otherwise the data's own split, a benchmark's protocol, or up to five folds."""
    from ..data.benchmarks import BENCHMARKS
    from ..data.splits import fixed_split, fold_splits, per_class_splits

    log, groups = logging.getLogger("decompext"), table.get("group")
    if folds and (train or test or trials):
        raise ValueError("--folds cannot go with --train-per-class, --test-per-class or --trials")
    if not (train or folds) and (benchmark := BENCHMARKS.get(table.attrs.get("benchmark", ""))):
        train, test = benchmark.train_per_class, test or benchmark.test_per_class
    if not train and (test or trials):
        raise ValueError("--test-per-class and --trials go with --train-per-class")
    if "split" in table:
        if not (train or folds):
            return fixed_split(table["split"])
        log.warning(
            "The data's own split is set aside, since %s was given",
            "--folds" if folds else "--train-per-class",
        )
    if "label" not in table:
        if train:
            raise ValueError("--train-per-class needs one label for each image")
        return folds
    if train:
        return per_class_splits(
            table["label"],
            train,
            test_per_class=test,
            trials=trials or 3,
            random_state=seed,
            groups=groups,
            never_test=table.get("development"),
        )
    if "development" in table and table["development"].any():
        log.warning("Folds also test on the development images, on which the presets' settings were chosen")
    if not folds:
        sizes = table["label"].value_counts() if groups is None else groups.groupby(table["label"]).nunique()
        folds = int(max(2, min(5, sizes.min())))
        log.info("Using %d folds", folds)
    return fold_splits(table["label"], folds, groups=groups, random_state=seed)


def evaluate(
    data: options.Data,
    preset: Annotated[list[str] | None, typer.Option(help="Repeat it to compare presets on the same splits.")] = None,
    baseline: Annotated[str | None, typer.Option(help="The preset to compare with; by default the first.")] = None,
    train_per_class: Annotated[int | None, typer.Option(min=1, help="Draw this many training images a class.")] = None,
    test_per_class: Annotated[int | None, typer.Option(min=1, help="Test on at most this many a class.")] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="How many such draws; 3 by default.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Stratified folds that keep groups together.")] = None,
    json_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the figures here.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write tables and pictures here.")] = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    skip_bad: options.SkipBad = False,
    partial: options.Partial = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure accuracy, as a mean over classes, on images that were not trained on."""
    from ..experiments import evaluation
    from ..pipeline.base import plan_extractor
    from ..store.atomic import check_writable
    from .report import figures, write_report

    set_quiet(quiet)
    for path, is_folder in ((json_file, False), (out, True)):
        if path:
            check_writable(path, folder=is_folder)
    classifiers = options.build_classifiers(
        preset,
        settings,
        random_state=seed,
        n_jobs=jobs,
        cache=options.cache_choice(cache, no_cache),
        scheduler=scheduler,
    )
    if baseline is not None and baseline not in classifiers:
        raise ValueError(f"--baseline must be one of the presets given: {', '.join(classifiers)}")
    table = options.load_table(data, partial)
    splits = choose_splits(table, train_per_class, test_per_class, trials, folds, seed)
    plans = [plan_extractor(classifier) for classifier in classifiers.values()]
    images, problems = options.usable_images(list(table["path"]), plans, jobs, scheduler, skip_bad)
    skipped = [{"path": str(table["path"].iloc[i]), "problem": problem} for i, problem in problems.items()]
    if problems:
        table = options.without_rows(table, problems)
        splits = choose_splits(table, train_per_class, test_per_class, trials, folds, seed)
    labels, groups = options.labels_of(table), table.get("group")
    result = evaluation.evaluate(classifiers, images, labels, cv=splits, groups=groups, random_state=seed)
    is_partial, summary = bool(table.attrs.get("partial")), result.summary(baseline)
    print(plain_table(summary_cells(summary, result.metric), numbers=True))
    if is_partial:
        print("PARTIAL: the benchmark is incomplete, so these figures cannot be compared with published ones")
    if json_file:
        record = figures(result, summary) | {"seed": seed, "partial": is_partial, "skipped": skipped}
        write_text(json_file, json.dumps(record, indent=2) + "\n")
    if out:
        value_range = next(iter(classifiers.values())).value_range
        write_report(out, result, summary, table, skipped=skipped, value_range=value_range)
        logging.getLogger("decompext").info("Tables and pictures are in %s", out)
