"""The readings of CALC that follow the paper's prose, and the settings that are tried for each.

The prose rules out some of `CALC`'s variants. Sec. 6.4 says that R is diagonal for a small radius and has equal rows
for a large one, so a patch counts in its own context and each row is scaled alone. Sec. 4.1 always reweights. Nothing
suggests scaling w within a word, or leaving an image out of its template.
"""

from itertools import product
from typing import Any

import numpy as np

from ...xiao2014.readings import Settings, two_digits

_REWEIGHTINGS: list[Settings] = [
    {"entropy": "unnormalised", "temperature": 1.0, "stretch": False},
    *({"entropy": "normalised", "temperature": t, "stretch": s} for t in (0.25, 1.0, 4.0) for s in (False, True)),
]
# These choices decide the marks, and no other setting has any effect on them.
READINGS: list[Settings] = [
    {"words": words, "scaling": scaling, **reweighting, "weighting": weighting}
    for words, scaling, reweighting, weighting in product(
        ("k-means", "sparse"), ("row-max", "row-sum"), _REWEIGHTINGS, ("descriptor", "image", "class", "training")
    )
]
BETAS = (0.0, 0.1, 0.25, 0.5, 0.75, 1.0)
MIXED_BETAS = BETAS[1:-1]  # the paper's own CALC has both kinds of locality
START: Settings = {"closeness": "exponential", "mixed": False, "power": 0.5, "lam": 0.3, "sigma": 0.3, "reach": 1.0}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "closeness": ("exponential", "linear", "relative"),
    "mixed": (False, True),
    "power": (0.5, 1.0),
}
_RANGES = {"lam": (0.03, 3), "sigma": (0.03, 2), "reach": (0.1, 10)}  # each is drawn log-uniformly


def reading_of(settings: Settings) -> Settings:
    return {name: settings[name] for name in READINGS[0]}


def at_beta(settings: Settings, beta: float) -> Settings:
    """With alpha + beta = 1, as in the paper's Fig. 7."""
    return settings | {"alpha": round(1 - beta, 2), "beta": beta}


def random_settings(count: int) -> list[Settings]:
    """The same for every reading, so that none is luckier than another. A longer list starts with a shorter one."""
    rng = np.random.default_rng(0)
    drawn = []
    for _ in range(count):
        choices = {name: options[rng.integers(len(options))] for name, options in _CHOICES.items()}
        numbers = {name: two_digits(np.exp(rng.uniform(*np.log(span)))) for name, span in _RANGES.items()}
        drawn.append(at_beta(choices | numbers, MIXED_BETAS[rng.integers(len(MIXED_BETAS))]))
    return drawn
