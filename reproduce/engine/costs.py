"""What an item costs: the time that its committed runs took, and the disk that its cache needs."""

import json
from collections.abc import Sequence

import numpy as np

from decompext.data.benchmarks import BENCHMARKS

from .catalogue import Item
from .outputs import FIGURES, read_records
from .studies import TIERS, Study, Tier

_LAYER_BYTES = 6 * 4 * 256**2


def _cache_bytes(study: Study, tier: Tier) -> int:
    """For one seed: the signatures, the Gram matrices and the layers."""
    benchmark, pool = BENCHMARKS[study.benchmark], study.protocol(tier).pool
    n = min(benchmark.n_images, (pool or benchmark.n_images) * (2 if benchmark.multilabel else benchmark.n_classes))
    shared = {}
    for method in study.methods.values():
        for number, channel in enumerate(channels := method.channels(tier)):
            shared[channel, method.decomposer, number * method.copies // len(channels)] = channel
    layers = n * _LAYER_BYTES if any(channel.scale for channel in shared.values()) else 0
    return layers + sum(4 * n * (2 * (channel.encoder.length or 0) + n) for channel in shared.values())


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _time(item: Item, part: str, tier: Tier | None, n_seeds: int) -> str:
    """Processor time where it was recorded, since other work on the machine changes it least."""
    if (record := read_records(item, FIGURES).get(part)) is None:
        return "never timed"
    runs, repeats = [record], 1
    if study := item.studies.get(part):
        runs = [json.loads(path.read_bytes()) for path in (FIGURES / study.id).glob(f"{record['tier']}-*.json")]
        repeats = n_seeds or study.seeds
    clock, unit = ("cpu_seconds", " of CPU") if all("cpu_seconds" in run for run in runs) else ("seconds", "")
    text = _duration(repeats * np.mean([run[clock] for run in runs])) + unit
    if tier is None or tier == record["tier"] or not item.studies:
        return text
    return f"{'under' if TIERS.index(tier) < TIERS.index(record['tier']) else 'over'} {text}"


def estimate(item: Item, parts: Sequence[str], tier: Tier | None, n_seeds: int = 0) -> str:
    """For so many seeds, or by default for all of them. With no tier, each part has its committed one."""
    if tier == "smoke":
        return "seconds"
    times = " + ".join(_time(item, part, tier, n_seeds) for part in parts)
    disk = sum(_cache_bytes(study, tier or study.tier) for part, study in item.studies.items() if part in parts)
    return f"{times}, {disk / 1e9:.0f} GB" if disk else times
