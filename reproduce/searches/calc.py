"""Choose the reading of CALC, and its lost parameters, inside Caltech-101's development set (20 images per class).

All candidates share one codebook of 1,024 words, k = 10 and r = 17. Early rounds are cheap: each uses 32 of the
classes, with half of their images for training.

1. A random candidate for each of the 270 ways to combine the neighbours, the scaling, the reweighting, Eq. 12's
   maximum and leaving out, and a second for the better half of them, on one group of classes.
2. The best of those, and the best under each single choice, on two more groups.
3. Two generations of 40 variations of the best so far; the best twelve of each go on to all three groups.
   The second keeps to the readings that count a patch in its own context, as Sec. 6.4 of the paper requires.
4. The best four of that kind on four folds of all 102 classes, whose mean picks the winner.

Only a candidate in which context acts can win. Shuffling an image's patches must change the median code by a tenth
or more, and it must score 95% or more on the planted set. Each score is appended to calc.csv as it arrives, so an
interrupted search resumes. calc_readings.py then compares the readings on fresh folds.
"""

import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import decompext as dx
from decompext.data.splits import Split, fold_splits

from ..xiao2014.planted import KINDS, on_tiles, planted_images
from .calc_trials import SAMPLES, WORDS, Row, Trials, describe_development_set, learn_words, logged

Settings = dict[str, Any]
LOG = Path(__file__).with_suffix(".csv")
GROUP = 32  # classes
GROUPS = ["group0", "group1", "group2"]
FOLDS = ["fold0", "fold1", "fold2", "fold3"]
CHOICES: dict[str, tuple[Any, ...]] = {
    "neighbours": ("all", "other-patches", "other-words"),
    "scaling": ("row-max", "row-sum", "matrix-max"),
    "reweighting": ("none", "entropy", "stretched"),
    "weighting": ("descriptor", "image", "class", "word", "training"),
    "leave_out": (False, True),
    "closeness": ("exponential", "linear", "relative"),
    "mixed": (False, True),
    "power": (0.5, 1.0),
}
# Each number is drawn log-uniformly from its range. The readings make R differ in size by many orders of magnitude,
# so sigma_c is searched as `reach`, a multiple of the templates' mean stored strength.
RANGES = {"lam": (0.1, 3), "sigma": (0.1, 2), "beta": (0.1, 0.9), "reach": (0.1, 10)}
TEMPERATURES = (0.25, 1.0, 4.0)
TEMPLATE_SETTINGS = ("neighbours", "scaling", "temperature", "stretch")


def two_digits(number: float) -> float:
    return float(f"{number:.2g}")


def draw(rng: np.random.Generator) -> Settings:
    choices = {name: options[rng.integers(len(options))] for name, options in CHOICES.items()}
    numbers = {name: two_digits(np.exp(rng.uniform(*np.log(span)))) for name, span in RANGES.items()}
    return choices | numbers | {"temperature": TEMPERATURES[rng.integers(3)]}


def retune(settings: Settings, rng: np.random.Generator) -> Settings:
    """The same reading, with other numbers."""
    numbers = {name: two_digits(settings[name] * np.exp(rng.normal(0, 0.6))) for name in RANGES}
    temperature = TEMPERATURES[rng.integers(3)] if rng.random() < 0.3 else settings["temperature"]
    return settings | numbers | {"beta": float(np.clip(numbers["beta"], 0.1, 0.9)), "temperature": temperature}


def vary(settings: Settings, rng: np.random.Generator) -> Settings:
    """Other numbers, and on average one choice drawn again."""
    return retune(settings, rng) | {
        name: new for name, new in draw(rng).items() if name in CHOICES and rng.random() < 0.15
    }


def template_settings(settings: Settings) -> Settings:
    """The parameters of `CALC` that decide a candidate's templates."""
    temperature = None if settings["reweighting"] == "none" else settings["temperature"]
    values = settings["neighbours"], settings["scaling"], temperature, settings["reweighting"] == "stretched"
    return dict(zip(TEMPLATE_SETTINGS, values, strict=True))


def as_calc(settings: Settings, mean_strength: Callable[[Settings], float]) -> dx.CALC:
    """The candidate, with `reach` turned into sigma_c."""
    templates = template_settings(settings)
    rest = {name: value for name, value in settings.items() if name not in ("reweighting", "reach")}
    sigma_c = two_digits(settings["reach"] * mean_strength(templates))
    return dx.CALC(**rest | templates, alpha=round(1 - settings["beta"], 2), sigma_c=sigma_c)


class Search:
    def __init__(self) -> None:
        described, labels = describe_development_set()
        self.trials = Trials(described, labels, learn_words(described, WORDS, SAMPLES, seed=0))
        self.splits = dict(zip(FOLDS, fold_splits(labels, 4, random_state=1), strict=True))
        shuffled_classes = np.random.default_rng(0).permutation(labels.nunique())
        for number, name in enumerate(GROUPS):
            members = np.flatnonzero(np.isin(self.trials.labels, shuffled_classes[number * GROUP :][:GROUP]))
            train, test = fold_splits(self.trials.labels[members], 2, random_state=0)[0]
            self.splits[name] = members[train], members[test]
        images, planted_labels = planted_images(40, seed=0)
        tiled = list(map(on_tiles(dx.get_preset("calc")[0]).descriptor.describe, images))
        self.planted = Trials(tiled, planted_labels, learn_words(tiled, KINDS, 3000, seed=0))
        self.mean_strength = cache(self._mean_strength)

    def _mean_strength(self, split: str, **reading: Any) -> float:
        return float(self.trials.fit(dx.CALC(**reading), self.splits[split][0]).array("strengths").mean())

    def calc_for(self, settings: Settings, split: str = "fold0") -> dx.CALC:
        """The planted set gets the sigma_c that would be shipped, which is that of the first fold."""
        measured_on = split if split in GROUPS else "fold0"
        return as_calc(settings, lambda templates: self.mean_strength(measured_on, **templates))

    def measure(self, name: str, settings: str) -> list[Row]:
        split: Split = (np.arange(20), np.arange(20, 80)) if name == "planted" else self.splits[name]
        trials = self.planted if name == "planted" else self.trials
        fitted = trials.fit(self.calc_for(json.loads(settings), name), split[0])
        accuracy = round(100 * trials.correct(fitted, split).mean(), 3)
        return [{"accuracy": accuracy, "change": trials.change(fitted, split[1])}]

    def means(self, candidates: Sequence[Settings], splits: Sequence[str], column: str = "accuracy") -> Any:
        """Each candidate's mean over the splits. What the log lacks is measured first."""
        jobs = [(split, json.dumps(settings)) for settings in candidates for split in splits]
        log = {(row["split"], row["settings"]): row for row in logged(LOG, ["split", "settings"], self.measure, jobs)}
        return np.reshape([log[job][column] for job in jobs], (len(candidates), len(splits))).mean(axis=1)

    def ranked(self, candidates: Iterable[Settings], splits: Sequence[str]) -> list[Settings]:
        distinct = list({json.dumps(settings): settings for settings in candidates}.values())
        return [distinct[i] for i in np.argsort(-self.means(distinct, splits), kind="stable")]

    def best_acting(self, candidates: Iterable[Settings], splits: Sequence[str], count: int) -> list[Settings]:
        """The most accurate candidates among those in which context acts."""

        def acts(settings: Settings) -> bool:
            changes_codes = self.means([settings], splits, "change")[0] >= 0.1
            return changes_codes and self.means([settings], ["planted"])[0] >= 95

        return list(itertools.islice(filter(acts, self.ranked(candidates, splits)), count))

    def first_round(self) -> list[Settings]:
        rng = np.random.default_rng(0)
        crossed = list(CHOICES)[:5]
        readings = [dict(zip(crossed, each, strict=True)) for each in itertools.product(*list(CHOICES.values())[:5])]
        # Uneven values of w cost much less under a square root, so every reading's first try has one.
        first = self.ranked([draw(rng) | reading | {"power": 0.5} for reading in readings], GROUPS[:1])
        return first + [draw(rng) | {name: each[name] for name in crossed} for each in first[: len(first) // 2]]

    def finalists(self) -> list[Settings]:
        rng = np.random.default_rng(1)
        drawn = self.ranked(self.first_round(), GROUPS[:1])
        pool = self.best_acting(drawn, GROUPS[:1], 28)
        for name, options in CHOICES.items():
            for option in options:
                pool += self.best_acting([each for each in drawn if each[name] == option], GROUPS[:1], 1)
        children = [vary(parent, rng) for parent in self.best_acting(pool, GROUPS, 10) for _ in range(4)]
        pool += self.best_acting(children, GROUPS[1:2], 12)
        # Sec. 6.4 says that R is diagonal for a small radius and has equal rows for a large one. Both are true only
        # if a patch counts in its own context, and without that a small radius would give w = 0 everywhere.
        faithful = [each for each in pool if each["neighbours"] == "all"]
        parents = self.best_acting(faithful, GROUPS, 5) + self.best_acting(pool, GROUPS, 5)
        children = [vary(parent, rng) | {"neighbours": "all"} for parent in parents for _ in range(4)]
        return self.best_acting(faithful + self.best_acting(children, GROUPS[2:], 12), GROUPS, 4)

    def winner(self) -> Settings:
        return self.best_acting(self.finalists(), FOLDS, 1)[0]


def main() -> None:
    search = Search()
    print(search.calc_for(search.winner()))
    log = pd.read_csv(LOG)
    print(f"{log.cpu_seconds.sum() / 60:.0f} CPU-minutes in {len(log)} trials")
