"""A study compares methods on the same splits of one benchmark, by a paper's protocol at one of three tiers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import decompext as dx
from decompext.coding.codebook import CodebookCoder
from decompext.pipeline.architecture.channels import reads_network, with_changes, with_scales
from decompext.pipeline.extraction import Decomposer

from .papers import Paper

Tier = Literal["smoke", "reduced", "paper"]
TIERS: tuple[Tier, ...] = ("smoke", "reduced", "paper")
FEWEST_SEEDS = 4  # that a verdict may rest on
SECOND_PROTOCOL = 11  # its first seed. The first protocol's seeds start at 1.
C = 10.0  # the SVMs' penalty in every experiment (Fang, Sec. V-B)


def seeds_at(tier: Tier, first: int, count: int) -> range:
    return range(1, 2) if tier == "smoke" else range(first, first + count)


class Protocol(NamedTuple):
    """How a benchmark is split, and how often."""

    sizes: tuple[int, ...]  # training images per class
    test_per_class: int | None  # None: all the rest
    trials: int  # splits that one seed draws, at each size
    pool: int | None = None  # images per class that take part at all; for VOC, images per side


REDUCED = {
    "scene15": Protocol((20, 40, 60), 40, 3, 110),
    "caltech101": Protocol((5, 15, 30), 15, 3, 45),
    "caltech256": Protocol((15, 30), 15, 3, 45),
    "voc2007": Protocol((0,), None, 1, 1000),
}
SMOKE = Protocol((3, 4), None, 2)


class _EqualWeights(dx.ImageClassifier):
    _weighs_channels = False


@dataclass(frozen=True)
class Method:
    """A preset or some channels, with some of the parts' parameters changed."""

    preset: str | tuple[dx.Channel, ...]
    changes: Mapping[str, Any] = field(default_factory=dict)
    repeats: int = 1  # each repeat of a channel learns its own dictionary
    decomposer: Decomposer | None = None
    augment: str | None = None
    equal_weights: bool = False  # the mean of the channels' Gram matrices, in place of Fang's kernel learning

    def channels(self, tier: Tier) -> list[dx.Channel]:
        given = dx.get_preset(self.preset) if isinstance(self.preset, str) else self.preset
        channels = with_changes(given, dict(self.changes)) * self.repeats
        if tier != "smoke":
            return channels
        learner = channels[0].encoder.learner
        n_atoms = max(10, learner.n_atoms // 80) if learner else 10
        return with_changes(with_scales(channels, 2)[:6], {"n_atoms": n_atoms, "n_components": 8})

    @property
    def codebook(self) -> str:
        """The size and kind of what its last channel codes with, on real images."""
        learner = self.channels("paper")[-1].encoder.learner
        if isinstance(learner, dx.CALC) and learner.refine:
            kind = "words by Algorithm 2"
        elif isinstance(learner, dx.CALC | CodebookCoder):
            kind = f"{getattr(learner, 'words', 'k-means')} words"
        else:
            kind = "Gaussians" if isinstance(learner, dx.Fisher) else "atoms"
        return f"{learner.n_atoms:,} {kind}" if learner else ""

    def classifier(self, tier: Tier) -> dx.ImageClassifier:
        kind = _EqualWeights if self.equal_weights else dx.ImageClassifier
        return kind(self.channels(tier), decomposer=self.decomposer, augment=self.augment, C=C)


def presets(*names: str, **changes: Any) -> dict[str, Method]:
    return {name: Method(name, changes) for name in names}


@dataclass(frozen=True)
class Study:
    """Methods that are compared on the same splits. Several items may show one study."""

    paper: str
    benchmark: str
    methods: Mapping[str, Method]
    name: str = ""  # with the paper and the benchmark, it names the folder of the predictions
    seeds: int = FEWEST_SEEDS  # each draws its own set-aside images, dictionaries and splits
    tier: Tier = "paper"  # the tier that we committed to running
    trials: int | None = None  # in place of the protocol's own number of splits
    curve: bool = False  # every training size, not only the largest
    by_class: bool = False  # whether the item's CSV has a row for each class
    reduced: Protocol | None = None  # in place of the benchmark's usual reduced tier
    full: Protocol | None = None  # in place of its paper tier
    beside: "Study | None" = None  # one with the same splits, whose methods these are compared with
    first_seed: int = 1  # seed 0 is left out: the pilot and the searches for settings used it
    awaits: str = ""  # the command of a search for its settings, if that has yet to finish

    @property
    def id(self) -> str:
        return f"{self.paper}/predictions/{self.benchmark}-{self.name}"

    @property
    def uses_network(self) -> bool:
        return any(reads_network(channel) for method in self.methods.values() for channel in method.channels(self.tier))

    def seeds_at(self, tier: Tier) -> range:
        return seeds_at(tier, self.first_seed, self.seeds)

    def whole_protocol(self, tier: Tier) -> Protocol:
        """With every training size, whether or not this study uses them all."""
        published = self.full or Paper(self.paper).module("protocol").PROTOCOLS[self.benchmark]
        reduced = self.reduced or REDUCED.get(self.benchmark, published)
        return {"smoke": SMOKE, "reduced": reduced, "paper": published}[tier]

    def protocol(self, tier: Tier) -> Protocol:
        chosen = self.whole_protocol(tier)
        if self.trials and tier != "smoke":
            chosen = chosen._replace(trials=self.trials)
        return chosen if self.curve else chosen._replace(sizes=chosen.sizes[-1:])
