"""What a result records of how it was made."""

import platform
import subprocess
from importlib.metadata import version
from typing import Any

from llvmlite.binding import get_host_cpu_name

from decompext.pipeline.specs import to_spec

from .. import ROOT
from .catalogue import WHOLE, Item
from .pools import SEED
from .studies import C, Study, Tier

_LIBRARIES = ("decompext", "numpy", "scipy", "numba", "scikit-learn", "scikit-image")


def commit() -> str:
    """Marked as dirty if any code has changed since. New results do not count."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout.strip()

    try:
        return (git("describe", "--always") or "unknown") + "-dirty" * bool(git("status", "--porcelain", "*.py"))
    except FileNotFoundError:
        return "unknown"


def _record(tier: Tier, seed: int, benchmark: str | None, settings: dict[str, Any]) -> dict[str, Any]:
    """The processor matters: dictionary learning magnifies rounding, so another one learns other atoms."""
    return {
        "tier": tier,
        "commit": commit(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        "processor": f"{platform.machine()} {get_host_cpu_name()}",
        "seed": seed,
        "data": benchmark if benchmark and tier != "smoke" else "photographs from scikit-image",
        "settings": settings,
    }


def of_script(item: Item, tier: Tier) -> dict[str, Any]:
    """An item with no studies has its script's constants as its settings."""
    looks = ("SIZE", "HAS_CHART")
    constants = {name: value for name, value in vars(item.script).items() if name.isupper() and name not in looks}
    plain = {name: value for name, value in constants.items() if isinstance(value, str | int | float | tuple)}
    return _record(tier, SEED, item.benchmark(WHOLE), plain)


def settings_of(study: Study, tier: Tier) -> dict[str, Any]:
    methods = {
        name: {
            "preset": method.preset if isinstance(method.preset, str) else None,
            "channels": len(channels := method.channels(tier)),
            "last_channel": to_spec(channels[-1]),
            "decomposer": getattr(method.decomposer, "__name__", "TV-L1"),
        }
        for name, method in study.methods.items()
    }
    return study.protocol(tier)._asdict() | {"C": C, "methods": methods}


def of_seed(study: Study, tier: Tier, seed: int) -> dict[str, Any]:
    return _record(tier, seed, study.benchmark, settings_of(study, tier))
