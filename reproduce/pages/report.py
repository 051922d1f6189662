"""The generated parts of the README and the docs, from committed predictions and numbers alone."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from decompext.reporting.tables import write_csv, write_text

from .. import ROOT
from ..harness import outputs
from ..harness.items import Item, item_ids
from ..harness.verdicts import claims_table
from . import advice, claims, context, sections
from .blocks import fill
from .findings import findings
from .forest import draw_forest
from .intervals import coverage_table, measures_table


def generated(judged: pd.DataFrame) -> Iterator[tuple[Path, str, str]]:
    """Each page, the name of a place in it, and what belongs there. `judged` is the table of claims."""
    docs = ROOT / "docs"
    yield ROOT / "README.md", "findings", findings(judged)
    yield from ((docs / "replication.md", name, text) for name, text in claims.blocks(judged).items())
    yield docs / "replication.md", "studies", claims.studies_table()
    yield docs / "replication.md", "scales", claims.scales_table()
    yield from ((ROOT / page, name, text) for page, name, text in advice.blocks())
    yield docs / "report.md", "coverage", coverage_table()
    yield docs / "report.md", "measures", measures_table()
    yield docs / "gallery.md", "gallery", sections.gallery()
    yield docs / "equations.md", "equations", sections.equations()
    yield docs / "equations.md", "functions", sections.functions_to_verify()
    yield from ((docs / "context.md", name, text) for name, text in context.blocks().items())


def write_report(out: Path | None) -> None:
    """Rebuild all that follows from the predictions. With another folder, the verdicts go beside its charts."""
    out = out or outputs.FIGURES
    for item in map(Item, item_ids()):
        outputs.gather(item, out)
        outputs.draw(item, out)
    judged = claims_table(out)
    write_csv(out / "claims.csv", judged)
    draw_forest(judged, out)
    if out.resolve() != outputs.FIGURES.resolve():
        write_text(out / "replication.md", "\n\n".join(claims.blocks(judged).values()) + "\n")
        return
    for page, name, text in generated(judged):
        fill(page, name, text)
