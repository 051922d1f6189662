"""`evaluate`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .console import set_quiet
from .guards import check_outputs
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
    by_seeds: bool = False,
) -> Any:
    """As asked; otherwise the data's own split, a benchmark's protocol, or up to five folds.

    With `by_seeds` it gives the recipe in place of the splits, since each seed draws its own.
    """
    from ..data.benchmarks import BENCHMARKS
    from ..data.splits import fixed_split, fold_splits, per_class_splits
    from ..experiments.seeds import PerClass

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
    if train and by_seeds:
        return PerClass(train, test, trials or 3, table["development"].to_numpy() if "development" in table else None)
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
        folds = int(max(2, min(5, sizes.min() - by_seeds)))
    return folds if by_seeds else fold_splits(table["label"], folds, groups=groups, random_state=seed)


def splits_without_leaks(table: "pd.DataFrame", contents: list[str], *protocol: Any) -> Any:
    """`choose_splits`, but drawn splits keep identical images on one side. `contents` has a key for each image."""
    import numpy as np

    from ..data.copies import groups_with_identical

    splits, (train, _, _, folds, _) = choose_splits(table, *protocol), protocol
    if "label" not in table or ("split" in table and not (train or folds)):
        return splits  # a given split stands, and `evaluate` itself draws the folds for many labels
    if (together := groups_with_identical(contents, table.get("group"))) is None:
        return splits
    if "benchmark" in table.attrs and not folds:
        # The published protocol's training draws stay as they are, and copies of their images are not tested on.
        keys = np.array(contents)
        return [(trained, tested[~np.isin(keys[tested], keys[trained])]) for trained, tested in splits]
    try:
        return choose_splits(table.assign(group=together), *protocol)
    except ValueError:  # too few distinct images for such splits; `evaluate` then warns of those on both sides
        return splits


def evaluate(
    data: options.Data,
    preset: Annotated[list[str] | None, typer.Option(help="Repeat it to compare presets on the same splits.")] = None,
    baseline: Annotated[str | None, typer.Option(help="The preset to compare with; by default the first.")] = None,
    train_per_class: Annotated[int | None, typer.Option(min=1, help="Draw this many training images a class.")] = None,
    test_per_class: Annotated[int | None, typer.Option(min=1, help="Test on at most this many a class.")] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="How many such draws; 3 by default.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Stratified folds that keep groups together.")] = None,
    seeds: Annotated[
        int | None, typer.Option(min=2, help="Repeat with this many sets of dictionaries and splits, to decide a gain.")
    ] = None,
    json_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the figures here.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write tables and pictures here.")] = None,
    settings: options.Settings = None,
    columns: options.Columns = None,
    label_separator: options.LabelSeparator = None,
    exclude: options.Exclude = None,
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
    from ..data.suspects import report_masks
    from ..experiments import evaluation
    from ..pipeline.base import plan_extractor
    from ..store.atomic import check_writable
    from .report import figures, report_files, write_report

    set_quiet(quiet)
    if out:
        check_writable(out, folder=True)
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
    table = options.load_table(data, partial, columns, label_separator, exclude)
    outputs = ([json_file] if json_file else []) + (report_files(out, list(classifiers)) if out else [])
    check_outputs(outputs, options.files_of(table))
    report_masks(table)
    protocol = train_per_class, test_per_class, trials, folds, seed
    choose_splits(table, *protocol, bool(seeds))  # so that an impossible request is refused before images are read
    plans = [plan_extractor(classifier) for classifier in classifiers.values()]
    images, problems = options.usable_images(list(table["path"]), plans, jobs, scheduler, skip_bad)
    skipped = [{"path": str(table["path"].iloc[i]), "problem": problem} for i, problem in problems.items()]
    table = options.without_rows(table, problems)
    splits = choose_splits(table, *protocol, True) if seeds else splits_without_leaks(table, images.digests, *protocol)
    if "label" in table and not (folds or train_per_class or "split" in table or "benchmark" in table.attrs):
        logging.getLogger("decompext").info("Using %d folds", splits if seeds else len(splits))
    labels, groups = options.labels_of(table), table.get("group")
    result = evaluation.evaluate(classifiers, images, labels, cv=splits, groups=groups, seeds=seeds, random_state=seed)
    is_partial, summary = bool(table.attrs.get("partial")), result.summary(baseline)
    print(plain_table(summary_cells(summary, result.metric), numbers=True))
    if is_partial:
        print("PARTIAL: the benchmark is incomplete, so these figures cannot be compared with published ones")
    if json_file:
        record = figures(result, summary) | {"seed": seed, "partial": is_partial, "skipped": skipped}
        write_text(json_file, json.dumps(record, indent=2) + "\n")
    if out:
        write_report(out, result, summary, table, skipped=skipped, reader=images.reader)
        logging.getLogger("decompext").info("Tables and pictures are in %s", out)
