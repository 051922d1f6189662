"""The generated parts of the README and the docs, from committed predictions and numbers alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

from decompext.plotting.style import drawing
from decompext.reporting.tables import write_csv, write_text

from .. import ROOT
from ..engine import outputs
from ..engine.catalogue import Item, item_ids
from ..engine.charts import plain_numbers, styles
from ..engine.judging import claims_table
from ..engine.photographs import CREDITS
from ..studies import pretrained
from . import advice, claims, context, results
from .blocks import fill, markdown
from .equations import equation_sections
from .forest import draw_forest
from .intervals import coverage_table, measures_table


def gallery() -> str:
    sections = []
    for item in map(Item, item_ids()):
        records = outputs.read_records(item, outputs.FIGURES)
        waiting = [f"Not run: `{outputs.command_for(item, part)}`" for part in item.parts if part not in records]
        sections.append("\n\n".join([f"## {item.id}", item.title, *outputs.picture(item), *waiting]))
    credits = markdown([["Photograph", "Credit, as scikit-image gives it"], *map(list, CREDITS.items())], 2)
    return "\n\n".join([*sections, "## Credits", credits])


def draw_costs() -> None:
    """Names stand in a column at the right, since many of the points lie close together."""
    runs = results.first_trial()
    kinds = runs.index.map({pretrained.NAME: "pretrained"} | dict.fromkeys(results.DECOMPOSING, "decomposes"))
    with drawing(ROOT / "docs" / "costs.png", 8, 5.5) as figure:
        axes = figure.add_subplot(xscale="log", xlabel="CPU-seconds an image", ylabel="accuracy on 15-Scenes (%)")
        for (kind, own), style in zip(runs.groupby(kinds.fillna("does not decompose")), styles(), strict=False):
            axes.plot(own.cpu_seconds_per_image, own.score, label=kind, **style | {"linestyle": ""})
        line = {"arrowstyle": "-", "color": "#cccccc", "linewidth": 0.6, "relpos": (0, 0.5)}
        for run, height in zip(runs.itertuples(), np.linspace(0.97, 0.03, len(runs)), strict=True):
            point = run.cpu_seconds_per_image, run.score
            axes.annotate(run.Index, point, (1.02, height), textcoords="axes fraction", arrowprops=line, zorder=1)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        plain_numbers(axes.xaxis)
        figure.legend(loc="outside upper left", ncols=3, frameon=False)


def generated(judged: pd.DataFrame) -> Iterator[tuple[Path, str, str]]:
    """Each page, the name of a place in it, and what belongs there. `judged` is the table of claims."""
    docs = ROOT / "docs"
    yield ROOT / "README.md", "headlines", claims.headlines(judged)
    yield ROOT / "README.md", "accuracy", results.fusion_table(with_costs=False)
    yield from ((docs / "replication.md", name, text) for name, text in claims.blocks(judged).items())
    yield docs / "protocol.md", "studies", claims.studies_table()
    yield from ((docs / "choosing.md", name, text) for name, text in advice.blocks().items())
    yield docs / "comparing.md", "coverage", coverage_table()
    yield docs / "report.md", "measures", measures_table()
    yield docs / "gallery.md", "gallery", gallery()
    yield docs / "equations.md", "equations", equation_sections()
    yield docs / "equations.md", "mutation", results.mutation()
    yield from ((docs / "context.md", name, text) for name, text in context.blocks().items())
    yield from ((docs / "results.md", name, text) for name, text in results.results().items())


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
    draw_costs()
    for page, name, text in generated(judged):
        fill(page, name, text)
