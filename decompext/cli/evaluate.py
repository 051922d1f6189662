"""`evaluate`."""

from typing import Annotated, Any

import typer

from .common import options
from .common.results import check_results, show_results


def evaluate(
    data: options.Data,
    preset: Annotated[list[str] | None, typer.Option(help="Repeat it to compare presets on the same splits.")] = None,
    baseline: Annotated[str | None, typer.Option(help="The preset to compare with; by default the first.")] = None,
    train_per_class: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Draw this many training images per class. Repeat it for a learning curve."),
    ] = None,
    test_per_class: Annotated[int | None, typer.Option(min=1, help="Test on at most this many per class.")] = None,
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
    groups: options.Groups = None,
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
    from ..experiments import evaluation
    from ..experiments.protocol import choose_splits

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
    sizes = sorted(set(train_per_class or ()))
    drawing = {"test_per_class": test_per_class, "trials": trials}
    recipe = choose_splits(table, train_per_class=max(sizes, default=None), folds=folds, **drawing)
    running: dict[str, Any] = {"groups": groups, "seeds": seeds, "random_state": seed, "skip_bad": skip_bad}
    running["explain_mistakes"] = bool(out)
    if len(sizes) > 1:
        result = evaluation.learning_curve(classifiers, table, train_per_class=sizes, **drawing, **running)
    else:
        result = evaluation.evaluate(classifiers, table, cv=recipe, **running)
    show_results(result, baseline, out, json_file)
