"""What an experiment is made of: methods, a benchmark, and a paper's protocol at each tier."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import decompext as dx
from decompext.pipeline.channels import with_changes, with_scales
from decompext.pipeline.extraction import Decomposer

from .papers import Paper

Tier = Literal["smoke", "reduced", "paper"]
TIERS: tuple[Tier, ...] = ("smoke", "reduced", "paper")
C = 10.0  # the SVMs' penalty in every experiment (Fang, Sec. V-B)


class Protocol(NamedTuple):
    """How a benchmark is split, and how often."""

    sizes: tuple[int, ...]  # training images a class
    test_per_class: int | None  # None: all the rest
    trials: int
    pool: int | None = None  # images a class that take part at all; for VOC, images a side


REDUCED = {
    "scene15": Protocol((20, 40, 60), 40, 3, 110),
    "caltech101": Protocol((5, 15, 30), 15, 3, 45),
    "caltech256": Protocol((15, 30), 15, 3, 45),
    "voc2007": Protocol((0,), None, 1, 1000),
}
SMOKE = Protocol((3, 4), None, 2)


@dataclass(frozen=True)
class Method:
    """A preset, with some of its parts' parameters changed."""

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

    def classifier(self, tier: Tier) -> dx.ImageClassifier:
        return dx.ImageClassifier(self.channels(tier), decomposer=self.decomposer, C=C)


def presets(*names: str, **changes: Any) -> dict[str, Method]:
    return {name: Method(name, changes) for name in names}


@dataclass(frozen=True)
class Study:
    """Methods that are compared on the same splits."""

    paper: str
    benchmark: str
    methods: Mapping[str, Method]
    curve: bool = False  # every training size, not only the largest
    by_class: bool = False
    reduced: Protocol | None = None  # in place of the benchmark's usual reduced tier

    def protocol(self, tier: Tier) -> Protocol:
        published = Paper(self.paper).module("protocol").PROTOCOLS[self.benchmark]
        reduced = self.reduced or REDUCED.get(self.benchmark, published)
        chosen = {"smoke": SMOKE, "reduced": reduced, "paper": published}[tier]
        return chosen if self.curve else chosen._replace(sizes=chosen.sizes[-1:])
