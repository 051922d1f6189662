"""`check`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from . import options
from .console import set_quiet
from .guards import check_outputs


def check(
    data: options.Data,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write contact sheets here, and a labels table that groups the copies."),
    ] = None,
    columns: options.Columns = None,
    label_separator: options.LabelSeparator = None,
    exclude: options.Exclude = None,
    settings: options.ReadingSettings = None,
    jobs: options.Jobs = -1,
    partial: options.Partial = False,
    quiet: options.Quiet = False,
) -> None:
    """Show how the data is understood, and name what is suspect. Run it first on new data."""
    from ..pipeline.base import plan_extractor
    from ..pipeline.checking import reading_warnings
    from ..pipeline.classifier import ImageClassifier
    from ..pipeline.examination import examine
    from ..pipeline.workers import open_workers
    from ..store.atomic import check_writable
    from . import check_report

    set_quiet(quiet)
    log, plan = logging.getLogger("decompext"), plan_extractor(ImageClassifier(**options.reading_settings(settings)))
    table = options.load_table(data, partial, columns, label_separator, exclude)
    if out:
        check_writable(out, folder=True)
        check_outputs([out / name for name in check_report.FILES], options.files_of(table))
    with open_workers(jobs, None) as workers:
        found = examine(table, plan, workers)
    print(check_report.as_text_report(table, found), flush=True)
    for warning in reading_warnings(found.images):
        log.warning("Warning: %s", warning)
    if out:
        check_report.write_files(out, table, found)
        log.info("The contact sheets, all the findings and a labels table that groups the copies are in %s", out)
    else:
        log.info("Add --out DIR for contact sheets, and for a labels table in which copies share a group")
    if found.problems:
        raise typer.Exit(1)
