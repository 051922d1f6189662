"""Every claim of every paper with its finding, as one table: figures/claims.csv."""

from pathlib import Path

import pandas as pd

from . import outputs
from .catalogue import Item
from .papers import papers
from .pieces import Pieces, with_neighbour
from .verdicts import NOT_RUN, Claim, Finding, with_holm


def _judge(claim: Claim, out: Path, read: dict[str, Pieces | None]) -> tuple[Finding, str]:
    """The finding and its tier. `read` keeps each study's predictions for its other claims."""
    item = Item(claim.item)
    if not item.studies:
        rows = outputs.read_table(item, out)
        return (claim.test(rows), rows.tier.iloc[0]) if len(rows) else (Finding(), "")
    study = item.studies[claim.part]
    if study.id not in read:
        read[study.id] = with_neighbour(study, out)
    return (claim.test(pieces.predictions), pieces.tier) if (pieces := read[study.id]) else (Finding(), "")


def claims_table(out: Path) -> pd.DataFrame:
    """docs/protocol.md describes the columns."""
    read: dict[str, Pieces | None] = {}
    listed = [(paper, claim) for paper in papers() for claim in paper.get("claims", "CLAIMS", [])]
    findings, tiers = map(list, zip(*(_judge(claim, out, read) for _, claim in listed), strict=True))
    headlines = [row for row, (paper, claim) in enumerate(listed) if claim is paper.get("claims", "HEADLINE", None)]
    for row, corrected in zip(headlines, with_holm([findings[row] for row in headlines]), strict=True):
        findings[row] = corrected
    rows = []
    for row, ((paper, claim), found, tier) in enumerate(zip(listed, findings, tiers, strict=True)):
        item = Item(claim.item)
        rows.append(
            {
                "paper": paper.id,
                "claim": claim.text,
                "headline": row in headlines,
                "published": getattr(claim.test, "published", None),
                "estimate": found.ours.mean,
                "low": found.ours.low,
                "high": found.ours.high,
                "seeds": found.seeds or None,
                "planned_seeds": item.studies[claim.part].seeds if item.studies else found.seeds or None,
                "tier": "" if found.verdict == NOT_RUN else tier,
                "direction": found.direction,
                "size": found.size,
                "verdict": found.verdict,
                "low_on_new_images": found.on_new_images.low,
                "high_on_new_images": found.on_new_images.high,
                "where": found.where,
                "data": item.benchmark(claim.part) or "",
                "item": claim.item,
            }
        )
    return pd.DataFrame(rows).astype({"published": float, "seeds": "Int64", "planned_seeds": "Int64"})
