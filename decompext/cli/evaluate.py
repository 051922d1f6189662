"""`evaluate`."""

import logging
from typing import Annotated, Any

import typer

from . import options
from .console import messages, set_quiet
from .outcome import check_results, record_data, show_results
from .protocols import choose_splits, describe_splits, splits_without_leaks


def evaluate(
    data: options.Data,
    preset: Annotated[list[str] | None, typer.Option(help="Repeat it to compare presets on the same splits.")] = None,
    baseline: Annotated[str | None, typer.Option(help="The preset to compare with; by default the first.")] = None,
    train_per_class: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Draw this many training images a class. Repeat it for a learning curve."),
    ] = None,
    test_per_class: Annotated[int | None, typer.Option(min=1, help="Test on at most this many a class.")] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="How many such draws; 3 by default.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Stratified folds that keep groups together.")] = None,
    seeds: Annotated[
        int | None, typer.Option(min=2, help="Repeat with this many sets of dictionaries and splits, to decide a gain.")
    ] = None,
    json_file: options.JsonFile = None,
    out: options.ReportFolder = None,
    settings: options.Settings = None,
    augment: options.Augment = None,
    columns: options.Columns = None,
    label_separator: options.LabelSeparator = None,
    exclude: options.Exclude = None,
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
    """Measure accuracy, as a mean over classes, on images that were not trained on."""
    from ..data.suspects import report_masks
    from ..experiments import evaluation
    from ..experiments.results import study_of
    from ..pipeline.base import plan_extractor

    set_quiet(quiet)
    log, sizes = logging.getLogger("decompext"), sorted(set(train_per_class or ()))
    classifiers = options.build_classifiers(
        preset,
        settings,
        augment=options.parse_augment(augment),
        class_weight=class_weight,
        random_state=seed,
        n_jobs=jobs,
        cache=options.cache_choice(cache, no_cache),
        scheduler=scheduler,
    )
    if baseline is not None and baseline not in classifiers:
        raise ValueError(f"--baseline must be one of the presets given: {', '.join(classifiers)}")
    table = options.load_table(data, partial, columns, label_separator, exclude)
    check_results(out, json_file, list(classifiers), options.files_of(table))
    report_masks(table)
    asked: list[int | None] = [*sizes] or [None]
    protocols = {size: (size, test_per_class, trials, folds, seed) for size in asked}
    for protocol in protocols.values():  # so that an impossible request is refused before images are read
        choose_splits(table, *protocol, bool(seeds))
    plans = [plan_extractor(classifier) for classifier in classifiers.values()]
    images, problems = options.usable_images(list(table["path"]), plans, jobs, scheduler, skip_bad)
    skipped, table = options.skipped_rows(table, problems), options.without_rows(table, problems)
    chosen = {
        size: choose_splits(table, *protocol, True) if seeds else splits_without_leaks(table, images.digests, *protocol)
        for size, protocol in protocols.items()
    }
    notices, largest = messages(logging.INFO), asked[-1]
    if "label" in table and not (folds or sizes or "split" in table or "benchmark" in table.attrs):
        log.info("Using %d folds", chosen[None] if seeds else len(chosen[None]))

    labelled, results = (classifiers, images, options.labels_of(table)), {}
    shared: dict[str, Any] = {"groups": table.get("group"), "seeds": seeds, "random_state": seed}
    for size, splits in chosen.items():
        if len(sizes) > 1:
            log.info("Training on %d images a class", size)
        results[size] = evaluation.evaluate(
            *labelled, cv=splits, explain_mistakes=bool(out) and size == largest, **shared
        )
    result, study = results[largest], study_of(results[largest])
    study.protocol |= describe_splits(table, largest, test_per_class, folds, len(result.splits) // (seeds or 1))
    study.curve = {size: results[size] for size in sizes} if len(sizes) > 1 else {}
    record_data(result, data, table, skipped, notices)
    show_results(result, baseline, out, json_file)
