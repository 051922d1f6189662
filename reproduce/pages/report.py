"""The generated parts of the README and the docs, from committed numbers alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.ticker import LogLocator

from decompext.plotting.style import drawing

from .. import ROOT
from ..engine import outputs
from ..engine.catalogue import Item, item_ids
from ..engine.charts import plain_numbers, styles
from ..engine.papers import papers
from ..engine.photographs import CREDITS
from ..engine.verdicts import NOT_RUN, Claim, Finding
from ..studies import pretrained
from . import context, results
from .blocks import fill, markdown
from .equations import equation_sections
from .intervals import coverage_table, measures_table


def judge(claim: Claim, out: Path) -> tuple[Finding, str]:
    """The finding and its tier."""
    rows = outputs.read_table(Item(claim.item), out).query("part == @claim.part")
    finding = claim.test(rows) if len(rows) else Finding()
    return finding, "" if finding.verdict == NOT_RUN else rows.tier.iloc[0]


def _published(claim: Claim) -> str:
    figure = getattr(claim.test, "published", None)
    return "" if figure is None else f"{figure:g}"


def claim_table(listed: list[Claim], out: Path) -> str:
    cells = [["Claim", "Published", "Ours", "Tier", "Verdict", "From"]]
    for claim in listed:
        finding, tier = judge(claim, out)
        verdict = finding.verdict if finding.verdict == NOT_RUN else f"**{finding.verdict}**"
        cells.append([claim.text, _published(claim), finding.ours, tier, verdict, claim.item])
    return markdown(cells, 6)


def claim_sections(out: Path) -> str:
    blocks = []
    for paper in papers():
        if claims := paper.get("claims", "CLAIMS", []):
            blocks += [f"## {paper.name}", paper.get("claims", "NOTE", ""), claim_table(claims, out)]
    return "\n\n".join(filter(None, blocks))


def headlines(out: Path) -> str:
    cells = [["Paper", "Claim", "Published gain", "Ours, with a 95% interval", "Verdict"]]
    for paper in papers():
        if claim := paper.get("claims", "HEADLINE", None):
            finding, published = judge(claim, out)[0], _published(claim) or "not stated"
            cells.append([paper.name, claim.text, published, finding.ours, f"**{finding.verdict}**"])
    return markdown(cells, 5)


def gallery() -> str:
    sections = []
    for item in map(Item, item_ids()):
        records = outputs.read_records(item, outputs.FIGURES)
        shown = [f"![{item.id}](../figures/{item.id}.png)"] * bool(records)
        waiting = [f"Not run: `{outputs.command_for(item, part)}`" for part in item.parts if part not in records]
        sections.append("\n\n".join([f"## {item.id}", item.title, *shown, *waiting]))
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


def generated() -> Iterator[tuple[Path, str, str]]:
    """Each page, the name of a place in it, and what belongs there."""
    docs, out = ROOT / "docs", outputs.FIGURES
    yield ROOT / "README.md", "headlines", headlines(out)
    yield ROOT / "README.md", "accuracy", results.fusion_table(with_costs=False)
    yield docs / "replication.md", "claims", claim_sections(out)
    yield docs / "comparing.md", "coverage", coverage_table()
    yield docs / "report.md", "measures", measures_table()
    yield docs / "gallery.md", "gallery", gallery()
    yield docs / "equations.md", "equations", equation_sections()
    yield docs / "equations.md", "mutation", results.mutation()
    yield from ((docs / "context.md", name, text) for name, text in context.blocks().items())
    yield from ((docs / "results.md", name, text) for name, text in results.results().items())


def write_report(out: Path | None) -> None:
    """With another folder, its charts are redrawn and its verdicts go beside them."""
    for item in map(Item, item_ids()):
        outputs.draw(item, out or outputs.FIGURES)
    if out is not None and out.resolve() != outputs.FIGURES.resolve():
        (out / "replication.md").write_text(claim_sections(out) + "\n", encoding="utf-8")
        return
    draw_costs()
    for page, name, text in generated():
        fill(page, name, text)
