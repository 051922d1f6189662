"""A study's finished seeds on disk. Each is a piece: its predictions, and a .json that says how they were made."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from decompext.reporting.tables import write_text

from .predictions import Predictions, joined, load_predictions
from .studies import TIERS, Study, Tier


class Pieces(NamedTuple):
    """The finished seeds of the highest tier that has any."""

    tier: Tier
    records: dict[int, dict[str, Any]]  # by seed
    predictions: Predictions


def _path(study: Study, out: Path, tier: Tier, seed: int) -> Path:
    return out / study.id / f"{tier}-seed{seed}.npz"


def write_piece(study: Study, out: Path, predictions: Predictions, record: dict[str, Any]) -> None:
    path = _path(study, out, record["tier"], record["seed"])
    write_text(path.with_suffix(".json"), json.dumps(record, indent=1) + "\n")
    predictions.save(path)


def read_pieces(study: Study, out: Path, only: Sequence[int] = ()) -> Pieces | None:
    """Only the protocol's own seeds are read, so no verdict can be changed by running more."""
    for tier in reversed(TIERS):
        seeds = [seed for seed in study.seeds_at(tier) if not only or seed in only]
        paths = {seed: path for seed in seeds if (path := _path(study, out, tier, seed)).exists()}
        if paths:
            records = {seed: json.loads(path.with_suffix(".json").read_bytes()) for seed, path in paths.items()}
            return Pieces(tier, records, joined(map(load_predictions, paths.values())))
    return None


def with_neighbour(study: Study, out: Path) -> Pieces | None:
    """The study's pieces, with the methods of the study that it stands beside, if that was run at the same tier."""
    own = read_pieces(study, out)
    other = study.beside and read_pieces(study.beside, out)
    if not (own and other and own.tier == other.tier):
        return own
    return own._replace(predictions=joined([other.predictions, own.predictions]))
