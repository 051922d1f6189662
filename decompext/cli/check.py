"""`check`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from .._messages import worded
from .common import options
from .common.console import as_flag
from .common.guards import check_outputs


def check(
    data: options.Data,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write contact sheets here, and a labels table that groups the copies."),
    ] = None,
    columns: options.Columns = None,
    label_separator: options.LabelSeparator = None,
    exclude: options.Exclude = None,
    groups: options.Groups = None,
    settings: options.ReadingSettings = None,
    jobs: options.Jobs = -1,
    partial: options.Partial = False,
    quiet: options.Quiet = False,
) -> None:
    """Show how the data is understood, and name what is suspect. Run it first on new data."""
    from ..data.audit import check_dataset
    from ..reporting.audit import FILES, as_text_report
    from ..store.atomic import check_writable

    log = logging.getLogger("decompext")
    reading = options.reading_settings(settings)
    table = options.load_table(data, partial, columns, label_separator, exclude)
    if out:
        check_writable(out, folder=True)
        check_outputs([out / name for name in FILES], options.files_of(table))
    found = check_dataset(table, groups=groups, n_jobs=jobs, **reading)
    print(worded(as_text_report(found), as_flag), flush=True)
    if out:
        found.save(out)
        log.info("The contact sheets, all the findings and a labels table with the groups are in %s", out)
    else:
        log.info("Add --out DIR for contact sheets, and for a labels table with the groups")
    if found.problems:
        raise typer.Exit(1)
