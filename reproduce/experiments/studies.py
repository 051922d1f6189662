"""What an experiment is made of: methods, a benchmark, and a paper's protocol at each tier."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

import decompext as dx
from decompext._validation import Array
from decompext.pipeline.channels import with_changes, with_scales
from decompext.pipeline.extraction import Decomposer

Tier = Literal["smoke", "reduced", "paper"]
TIERS: tuple[Tier, ...] = ("smoke", "reduced", "paper")


class Protocol(NamedTuple):
    sizes: tuple[int, ...]  # training images a class
    test_per_class: int | None  # None: all the rest
    trials: int
    pool: int | None = None  # images a class that take part at all; for VOC, images a side


_CALTECH = (5, 10, 15, 20, 25, 30)
# Fang runs 3 trials. CALC runs 10, and tests on all the rest of Caltech-256.
PAPER = {
    ("fang2014", "scene15"): Protocol((20, 40, 60, 80, 100), None, 3),
    ("fang2014", "caltech101"): Protocol(_CALTECH, None, 3),
    ("fang2014", "caltech256"): Protocol((15, 30), 25, 3),
    ("fang2014", "voc2007"): Protocol((0,), None, 1),
    ("xiao2014", "scene15"): Protocol((100,), None, 10),
    ("xiao2014", "caltech101"): Protocol(_CALTECH, None, 10),
    ("xiao2014", "caltech256"): Protocol(_CALTECH, None, 10),
}
REDUCED = {
    "scene15": Protocol((20, 40, 60), 40, 3, 110),
    "caltech101": Protocol((5, 15, 30), 15, 3, 45),
    "caltech256": Protocol((15, 30), 15, 3, 45),
    "voc2007": Protocol((0,), None, 1, 1000),
}
SMOKE = Protocol((3, 4), None, 2)


@dataclass(frozen=True)
class Method:
    preset: str
    changes: Mapping[str, Any] = field(default_factory=dict)
    copies: int = 1  # each copy of a channel learns its own dictionary
    decomposer: Decomposer | None = None

    def channels(self, tier: Tier) -> list[dx.Channel]:
        channels = with_changes(dx.get_preset(self.preset), dict(self.changes)) * self.copies
        if tier != "smoke":
            return channels
        learner = channels[0].encoder.learner
        n_atoms = max(10, learner.n_atoms // 80) if learner else 10
        return with_changes(with_scales(channels, 2)[:6], {"n_atoms": n_atoms, "n_components": 8})


def presets(*names: str, **changes: Any) -> dict[str, Method]:
    return {name: Method(name, changes) for name in names}


def blur_hierarchy(image: Array) -> tuple[Array, Array]:
    """TV-L1 removes discs of radius below 2 / lam. A Gaussian of sigma 1 / lam blurs about the same."""
    structures = np.array([gaussian_filter(image, 10 / 2**k) for k in range(6)])
    return structures, image - structures


blur_hierarchy.cache_key = "1"  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Study:
    """Methods that are compared on the same splits."""

    paper: str
    benchmark: str
    methods: Mapping[str, Method]
    curve: bool = False  # every training size, not only the largest
    by_class: bool = False

    def protocol(self, tier: Tier) -> Protocol:
        chosen = {"smoke": SMOKE, "reduced": REDUCED[self.benchmark], "paper": PAPER[self.paper, self.benchmark]}[tier]
        return chosen if self.curve else chosen._replace(sizes=chosen.sizes[-1:])
