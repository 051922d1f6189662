"""The verdicts and the protocol, as tables for the README and the docs."""

from typing import Any

import pandas as pd

from decompext.data.benchmarks import BENCHMARKS
from decompext.learning.metrics import Difference

from ..harness.items import Item, item_ids
from ..harness.outputs import markdown
from ..harness.papers import Paper
from ..harness.predictions import interval_text
from ..harness.studies import Study
from ..harness.verdicts import NOT_RUN, UNDECIDED

UNOBTAINABLE = ("caltech256", "voc2007")


def _published(claim: Any) -> str:
    return "" if pd.isna(claim.published) else f"{claim.published:g}"


def _ours(claim: Any) -> str:
    is_accuracy = claim.estimate > 30 and not claim.direction
    return interval_text(Difference(claim.estimate, claim.low, claim.high, 0), "" if is_accuracy else "+")


def _evidence(claim: Any) -> str:
    if pd.isna(claim.seeds):
        return f"{claim.tier}; deterministic"
    planned = f" of {claim.planned_seeds}" if claim.seeds < claim.planned_seeds else ""
    return f"{claim.tier}, {claim.seeds}{planned} seeds"


def _verdict(claim: Any) -> str:
    size = {"matches": "size matches", UNDECIDED: "size undecided"}.get(claim.size, claim.size)
    return f"**{claim.verdict}**; {size}" if claim.direction and claim.size else f"**{claim.verdict}**"


def measured(claims: pd.DataFrame) -> str:
    """The claims about accuracy that have a verdict."""
    cells = [["Claim", "Published", "Ours", "Verdict", "Tier"]]
    for claim in claims.dropna(subset="low").itertuples():
        where = f" ({claim.where})" if claim.where else ""
        cells.append([claim.claim + where, _published(claim), _ours(claim), _verdict(claim), _evidence(claim)])
    return markdown(cells, 5) if cells[1:] else "None of these claims has a verdict yet."


def illustrated(claims: pd.DataFrame) -> str:
    """The claims that one number decides."""
    cells = [["Claim", "Ours", "Verdict", "Tier"]]
    for claim in claims[claims.low.isna() & (claims.verdict != NOT_RUN)].itertuples():
        cells.append([f"{claim.claim} ({claim.item})", claim.where, _verdict(claim), _evidence(claim)])
    return markdown(cells, 4)


def not_run(claims: pd.DataFrame) -> str:
    """One line for each data set."""
    lines = []
    for data, own in claims[claims.verdict == NOT_RUN].groupby("data", sort=False):
        why = "We could not get the images" if data in UNOBTAINABLE else "Fewer than 4 seeds have been run"
        title = BENCHMARKS[data].title if data else "Illustrations"
        count = f"{len(own)} claims" if len(own) > 1 else "1 claim"
        lines.append(f"- **{title}**, {count} ({', '.join(own.item.unique())}). {why}.")
    return "\n".join(lines)


def headlines(claims: pd.DataFrame) -> str:
    cells = [["Paper", "Claim", "Published gain", "Ours, with a 95% interval", "Verdict", "Tier"]]
    for claim in claims[claims.headline].itertuples():
        row = [Paper(claim.paper).name, claim.claim, _published(claim) or "not stated", _ours(claim), _verdict(claim)]
        cells.append([*row, "" if claim.verdict == NOT_RUN else _evidence(claim)])
    return markdown(cells, 6)


def studies_table() -> str:
    """Each study once, under the first item that shows it."""
    cells = [["Item and part", "Data", "Tier", "Training images per class", "Test images per class", "Seeds x splits"]]
    first: dict[str, tuple[str, Study]] = {}
    for item in map(Item, item_ids()):
        for part, study in item.studies.items():
            first.setdefault(study.id, (f"`{item.id}`, {part}", study))
    for name, study in first.values():
        if study.benchmark not in UNOBTAINABLE:
            sizes, tested, trials, pool = study.protocol(study.tier)
            test = f"up to {tested}" if tested else f"the rest of {pool}" if pool else "the rest"
            data = BENCHMARKS[study.benchmark].title
            cells.append([name, data, study.tier, ", ".join(map(str, sizes)), test, f"{study.seeds} x {trials}"])
    return markdown(cells, 5)


def blocks(claims: pd.DataFrame) -> dict[str, str]:
    """Those of docs/replication.md."""
    by_paper = {str(paper): measured(own) for paper, own in claims.groupby("paper")}
    rest = {"illustrated": illustrated(claims), "not run": not_run(claims)}
    return {"headlines": headlines(claims)} | by_paper | rest
