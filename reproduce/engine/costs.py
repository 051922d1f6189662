"""Rough costs of an item, for planning. The rates are for one slow core; a recent one is up to three times as fast."""

from decompext.data.benchmarks import BENCHMARKS
from decompext.experiments.engine import uses_context
from decompext.pipeline.channels import reads_network

from .catalogue import Item
from .studies import Study, Tier

_DECOMPOSING = 0.9  # seconds an image
_CODING = {"SC": 0.07, "OMP": 0.7, "Fisher": 0.05, "CALC": 0.05, "LSC": 0.15, "LCSR": 0.2}  # for each channel
_OTHER_CODING, _NETWORK = 0.02, 0.3
_LAYER_BYTES = 6 * 4 * 256**2
_OPERATIONS = 5e10  # a second, in a matrix product
_ILLUSTRATION = 40


def study_cost(study: Study, tier: Tier) -> tuple[float, float]:
    """CPU-seconds for all the seeds, and bytes of disk for one, with nothing in the cache."""
    benchmark, protocol = BENCHMARKS[study.benchmark], study.protocol(tier)
    n = min(
        benchmark.n_images, (protocol.pool or benchmark.n_images) * (2 if benchmark.multilabel else benchmark.n_classes)
    )
    n_splits, shared, seconds, disk = len(protocol.sizes) * protocol.trials, {}, 0.0, 0.0
    for method in study.methods.values():
        for number, channel in enumerate(channels := method.channels(tier)):
            shared[channel, method.decomposer, number * method.copies // len(channels)] = channel
        seconds += n_splits * 0.1 * benchmark.n_classes * (1 + len(channels) / 6)
    for channel in shared.values():
        length, passes = channel.encoder.length or 0, n_splits if uses_context(channel) else 1
        coding = _CODING.get(type(channel.encoder.learner).__name__, _OTHER_CODING)
        coding += _NETWORK * reads_network(channel) / 2  # two channels share each run
        seconds += passes * n * (coding + n * length / _OPERATIONS)
        disk += 4 * n * (2 * length + n)
    decomposed = any(channel.scale for channel in shared.values())
    return study.seeds * seconds + decomposed * n * _DECOMPOSING, disk + decomposed * n * _LAYER_BYTES


def estimate(item: Item, tier: Tier) -> str:
    if tier == "smoke":
        return "seconds"
    costs = [study_cost(study, tier) for study in item.studies.values()] or [(_ILLUSTRATION, 0)]
    seconds, disk = map(sum, zip(*costs, strict=True))
    return f"{seconds / 3600:.1f} CPU-h, {disk / 1e9:.0f} GB" if disk else "about a minute"
