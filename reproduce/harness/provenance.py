"""What a result records of how it was made, and what would keep another run from giving the same bytes.

A study's record also has a digest of each stage between an image and its scores, so that a check can say where two
runs begin to differ.
"""

import functools
import hashlib
import math
import platform
import re
import subprocess
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is listed with numpy's)
import skimage.data
from llvmlite.binding import get_host_cpu_name
from threadpoolctl import threadpool_info

import decompext as dx
from decompext._rounding import SETTINGS, current_settings, is_supported
from decompext._validation import Array
from decompext.parts import Rows, dense
from decompext.pipeline.architecture.specs import channel_arrays, to_spec
from decompext.pipeline.extraction import Layers
from decompext.store.cache import digest

from .. import ROOT
from .items import WHOLE, Item
from .lab import SEED, Lab, content_digest
from .samples import CREDITS
from .studies import C, Study, Tier

LOCK = ROOT / "requirements.lock"
_LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "scikit-learn", "scikit-image", "pillow", "pandas", "matplotlib")


def _git(*arguments: str) -> str | None:
    """None if there is no git, no repository, or no such commit."""
    try:
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None


def commit() -> str:
    """Marked as dirty if any code has changed since. New results do not count."""
    name = _git("rev-parse", "--short", "HEAD") or "unknown"
    return f"{name}-dirty" if _git("status", "--porcelain", "*.py") else name


def code_changes(record: dict[str, Any]) -> str | None:
    """A notice, unless the code is that which made the record."""
    made_at = record["commit"].removesuffix("-dirty")
    changed = _git("diff", "--name-only", made_at, "--", "*.py", LOCK.name)
    if changed is None:
        return f"The committed result was made at commit {made_at}, which this checkout's history does not hold."
    if changed:
        return f"The code has changed since this result was made. To get its code: git checkout {made_at}"
    return None


def _other_versions(wanted: dict[str, str], source: str) -> list[str]:
    return [
        f"{name} is {version(name)}, and {source} has {wanted[name]}"
        for name in _LIBRARIES
        if name in wanted and version(name) != wanted[name]
    ]


def obstacles(record: dict[str, Any] | None = None) -> list[str]:
    """Why this process may not compute the same bytes as the locked environment, or as the run with this record."""
    if not is_supported():
        return ["this is not x86-64 Linux with AVX2"]
    now = current_settings()
    found = [f"{name} is {now.get(name, 'not set')}" for name, value in SETTINGS.items() if now.get(name) != value]
    if record is None:
        locked = dict(re.findall(r"^([\w-]+)==(\S+)", LOCK.read_text(encoding="utf-8"), re.MULTILINE))
        return found + _other_versions(locked, "the lock (`make locked`)")
    if record.get("rounding") != SETTINGS:
        found.append(f"the committed run let its processor ({record.get('processor')}) choose how to round")
    if record.get("uses_network"):
        found.append("torch, which runs the network, chooses its own code for the processor")
    return found + _other_versions(record["versions"], "the committed run")


@functools.cache
def _images_digest(benchmark: str | None) -> str:
    """Of all the benchmark's files in their order, on which the splits depend too; or of the photographs."""
    if benchmark is None:
        return digest(*(getattr(skimage.data, name)() for name in CREDITS))
    return digest(*map(content_digest, dx.load_benchmark(benchmark).path))


def _record(tier: Tier, seed: int, benchmark: str | None, settings: dict[str, Any]) -> dict[str, Any]:
    benchmark = None if tier == "smoke" else benchmark
    own = {"python": platform.python_version(), "libc": " ".join(platform.libc_ver()), "decompext": dx.__version__}
    blas = (each for each in threadpool_info() if each["user_api"] == "blas")
    return {
        "tier": tier,
        "commit": commit(),
        "lock": hashlib.sha256(LOCK.read_bytes()).hexdigest(),
        "versions": own | {name: version(name) for name in _LIBRARIES},
        "blas": sorted(f"{each['internal_api']} {each['version']} {each.get('architecture')}" for each in blas),
        "rounding": current_settings(),
        "processor": f"{platform.machine()} {get_host_cpu_name()}",
        "seed": seed,
        "data": benchmark or "photographs from scikit-image",
        "images": _images_digest(benchmark),
        "settings": settings,
    }


def of_script(item: Item, tier: Tier) -> dict[str, Any]:
    """An item with no studies has its script's constants as its settings."""
    looks = ("SIZE", "HAS_CHART", "ONLY_TIMES")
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
        | ({"equal_weights": True} if method.equal_weights else {})
        for name, method in study.methods.items()
    }
    return study.protocol(tier)._asdict() | {"C": C, "methods": methods}


def of_seed(study: Study, tier: Tier, seed: int) -> dict[str, Any]:
    return _record(tier, seed, study.benchmark, settings_of(study, tier)) | {"uses_network": study.uses_network}


STAGES = ("layers", "descriptors", "dictionaries", "signatures", "scores")
_N_SUMS = 8
_N_IMAGES = 3  # that are followed through the stages
_N_PATCHES = 128  # of each such image


class Summary:
    """A digest, which tells whether two lists of arrays differ, and a few sums, which tell roughly by how much.

    Each value goes into a random one of the sums, with a random sign. On average that keeps the distance between two
    lists (it is a count sketch).
    """

    def __init__(self) -> None:
        self.hashed = hashlib.sha256()
        self.sums = np.zeros(_N_SUMS)
        self.rng = np.random.RandomState(0)  # its numbers are the same in every version of numpy

    def add(self, arrays: Iterable[Array]) -> None:
        for array in arrays:
            values = np.asarray(array, np.float64).ravel()
            self.hashed.update(values.data)
            if array.dtype.kind == "f":  # whole numbers are indices, whose size means nothing
                bins = np.bincount(self.rng.randint(2 * _N_SUMS, size=values.size), values, 2 * _N_SUMS)
                self.sums += bins[:_N_SUMS] - bins[_N_SUMS:]

    def as_record(self) -> dict[str, Any]:
        return {"digest": self.hashed.hexdigest()[:16], "sums": self.sums.tolist()}


def relative_distance(old: dict[str, Any], new: dict[str, Any]) -> float:
    """Between two summaries' arrays, as a share of the old ones' size. The sums cannot show less than 1e-16."""
    return max(math.dist(new["sums"], old["sums"]) / math.hypot(*old["sums"]), 1e-16)


def _some_patches(descriptors: Rows) -> Array:
    """All of a large image's descriptors could take gigabytes."""
    return dense(descriptors[:: 1 + descriptors.shape[0] // _N_PATCHES])


def summarise_stages(study: Study, lab: Lab, seed: int) -> dict[str, dict[str, Any]]:
    """Train each method on a few of the seed's images, and follow some images through it.

    A full run trains on the set-aside images, so these are the run's own dictionaries, which are in the cache by now.
    The smoke tier sets aside too few to train on, so it takes a whole training side, and follows every image.
    """
    pool = lab.pool(study, seed)
    train, test = pool.splits[max(pool.splits)]
    followed = pool.images
    if lab.tier != "smoke":
        train = pool.aside
        followed = [pool.images[i] for i in test[:_N_IMAGES]]
    labels = pool.targets[train] if pool.multilabel else pool.targets[train].argmax(axis=1)
    summaries = {stage: Summary() for stage in STAGES}
    for method in study.methods.values():
        classifier = method.classifier(lab.tier).set_params(random_state=seed, cache=lab.folder, n_jobs=lab.n_jobs)
        extractor = classifier.fit([pool.images[i] for i in train], labels).extractor_
        for image in followed:
            layers = Layers(extractor, image)
            summaries["layers"].add(map(layers.of, extractor.channels))
            summaries["descriptors"].add(_some_patches(layers.describe(each).values) for each in extractor.channels)
            summaries["signatures"].add(extractor.signatures_of(layers))
        for channel in extractor.channels:
            summaries["dictionaries"].add(array for _, array in sorted(channel_arrays(channel).items()))
        summaries["scores"].add([classifier.decision_function(followed)])
    return {stage: summary.as_record() for stage, summary in summaries.items()}
