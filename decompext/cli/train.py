"""`train`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from .common import options
from .common.guards import check_outputs


def train(
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    preset: Annotated[str | None, typer.Option(help="See `decompext presets`.")] = None,
    settings: options.Settings = None,
    augment: options.Augment = None,
    columns: options.Columns = None,
    label_separator: options.LabelSeparator = None,
    exclude: options.Exclude = None,
    groups: options.Groups = None,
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
    from ..experiments.inputs import training_side

    (classifier,) = options.build_classifiers(
        [preset] if preset else None,
        settings,
        probability=probability,
        augment=options.parse_augment(augment),
        class_weight=class_weight,
        random_state=seed,
        n_jobs=jobs,
        cache=options.cache_choice(cache, no_cache),
        scheduler=scheduler,
    ).values()
    table = options.load_table(data, partial, columns, label_separator, exclude)
    log = logging.getLogger("decompext")
    check_outputs([out], options.files_of(table))
    images, labels, specimens = training_side(classifier, table, groups, skip_bad)
    classifier.fit(images, labels, specimens).save(out)
    log.info("Wrote %s: %d classes, from %d images", out, len(classifier.classes_), len(images))
