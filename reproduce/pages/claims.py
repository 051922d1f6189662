"""The verdicts and the protocol, as tables for docs/replication.md."""

from typing import Any

import pandas as pd

from decompext.data.benchmarks import BENCHMARKS
from decompext.learning.metrics import Difference

from ..fang2014.layerings import COARSENESSES, Layering, best_layerings, searched
from ..harness.items import Item, item_ids
from ..harness.outputs import markdown
from ..harness.predictions import interval_text
from ..harness.studies import Study
from ..harness.verdicts import MEASURED, NOT_RUN

UNOBTAINABLE = ("caltech256", "voc2007")
_SETTING = "Codebook and training images"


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


def _size(claim: Any) -> str:
    return interval_text(Difference(claim.minus_published, claim.low_minus_published, claim.high_minus_published, 0))


def _setting(claim: Any) -> str:
    return "; ".join(filter(None, (claim.codebook, claim.where)))


def _verdict(claim: Any) -> str:
    return "" if claim.verdict == MEASURED else f"**{claim.verdict}**"


def measured(claims: pd.DataFrame) -> str:
    """The claims about accuracy that have been run."""
    cells = [["Claim", _SETTING, "Published", "Ours", "Ours minus published", "Verdict", "Tier"]]
    for claim in claims.dropna(subset="low").itertuples():
        numbers = _published(claim), _ours(claim), _size(claim)
        cells.append([claim.claim, _setting(claim), *numbers, _verdict(claim), _evidence(claim)])
    return markdown(cells, 7) if cells[1:] else "None of these claims has a verdict yet."


def illustrated(claims: pd.DataFrame) -> str:
    """The claims that one number decides."""
    cells = [["Claim", _SETTING, "Ours", "Verdict", "Tier"]]
    for claim in claims[claims.low.isna() & (claims.verdict != NOT_RUN)].itertuples():
        text = f"{claim.claim} ({claim.item})"
        cells.append([text, _setting(claim), claim.measured, _verdict(claim), _evidence(claim)])
    return markdown(cells, 5)


def not_run(claims: pd.DataFrame) -> str:
    """One line for each data set."""
    lines = []
    for data, own in claims[claims.verdict == NOT_RUN].groupby("data", sort=False):
        why = "We could not get the images" if data in UNOBTAINABLE else "Their studies have yet to run"
        title = BENCHMARKS[data].title if data else "Illustrations"
        count = f"{len(own)} claims" if len(own) > 1 else "1 claim"
        lines.append(f"- **{title}**, {count} ({', '.join(own.item.unique())}). {why}.")
    return "\n".join(lines)


def studies_table() -> str:
    """Each study once, under the first item that shows it."""
    cells = [["Item and part", "Data", "Tier", "Training images per class", "Test images per class", "Seeds", "Splits"]]
    first: dict[str, tuple[str, Study]] = {}
    for item in map(Item, item_ids()):
        for part, study in item.studies.items():
            first.setdefault(study.id, (f"`{item.id}`, {part}", study))
    for name, study in first.values():
        if study.benchmark not in UNOBTAINABLE:
            sizes, tested, trials, pool = study.protocol(study.tier)
            test = f"up to {tested}" if tested else f"the rest of {pool}" if pool else "the rest"
            data = BENCHMARKS[study.benchmark].title
            seeds = f"{study.first_seed} to {study.seeds_at(study.tier)[-1]}"
            cells.append([name, data, study.tier, ", ".join(map(str, sizes)), test, seeds, str(trials)])
    return markdown(cells, 6)


def scales_table() -> str:
    """The validation accuracy of each decomposition at each coarseness. The one that its study uses is in bold."""
    cells = [["Data", "Decomposition", *(f"{coarseness:g}" for coarseness in COARSENESSES)]]
    for (benchmark, kind), rows in searched().groupby(["benchmark", "kind"], sort=False):
        if chosen := best_layerings(str(benchmark)):
            numbers = (
                f"**{accuracy:.2f}**" if Layering(str(kind), coarseness) in chosen else f"{accuracy:.2f}"
                for coarseness, accuracy in zip(rows.coarseness, rows.accuracy, strict=True)
            )
            cells.append([BENCHMARKS[str(benchmark)].title, str(kind), *numbers])
    return markdown(cells, 2)


def blocks(claims: pd.DataFrame) -> dict[str, str]:
    """Those of docs/replication.md."""
    by_paper = {str(paper): measured(own) for paper, own in claims.groupby("paper")}
    return by_paper | {"illustrated": illustrated(claims), "not run": not_run(claims)}
