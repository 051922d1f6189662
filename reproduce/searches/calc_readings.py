"""Compare the readings of CALC on fresh folds: python -m reproduce search calc, after the search itself.

The folds, and the codebook, are new draws from the development set, and played no part in choosing `calc`.

calc_marks.csv has the marks (xiao2014/marks.py) of every way to build the templates, under each maximum of Eq. 12.
calc_readings.csv has `calc` changed in one way at a time, and `llc-ridge`, each beside its own control.
It uses every second class, 51 in all. A row is one halving of their images:
each half trains once, on 10 images per class, and is tested on once.
"""

import itertools
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import decompext as dx
from decompext._validation import Array
from decompext.coding.calc.algorithm2 import refine_unlabelled
from decompext.coding.calc.variants import Weighting
from decompext.data.splits import fold_splits
from decompext.parts import dense, parameters

from ..xiao2014 import marks
from . import calc as search
from .calc_trials import SAMPLES, WORDS, Trials, describe_development_set, learn_words, logged

MARKS, READINGS = (Path(__file__).with_name(f"calc_{name}.csv") for name in ("marks", "readings"))
HALVINGS, REFINING_SAMPLES = 1, 30_000
REWEIGHTINGS = [(None, False), *itertools.product(search.TEMPERATURES, (False, True))]
ALL_TEMPLATES = [
    json.dumps(dict(zip(search.TEMPLATE_SETTINGS, (*first, *last), strict=True)))
    for *first, last in itertools.product(search.CHOICES["neighbours"], search.CHOICES["scaling"], REWEIGHTINGS)
]
# One change to `calc` each. A change that `calc` already has is passed over.
CHANGES: list[dict[str, Any]] = [
    *({"weighting": name} for name in (*search.CHOICES["weighting"], "one")),
    *({name: option} for name in ("neighbours", "scaling", "closeness") for option in search.CHOICES[name]),
    {"temperature": None, "stretch": False},
    {"temperature": 1.0, "stretch": False},
    {"temperature": 1.0, "stretch": True},
    *({name: option} for name in ("mixed", "leave_out") for option in (False, True)),
    {"refine": True},
    {"refine": "unlabelled"},
    {"shuffled": True},
]


class Comparison:
    def __init__(self, every: int = 1) -> None:
        self.described, self.labels = describe_development_set(every)
        self.trials = Trials(self.described, self.labels, learn_words(self.described, WORDS, SAMPLES, seed=1))
        self.halvings = [fold_splits(self.labels, 2, random_state=100 + number) for number in range(HALVINGS)]
        self.train, test = self.halvings[0][0]
        self.controls: dict[Any, Array] = {}
        is_clutter = self.labels.to_numpy()[test] == marks.CLUTTER
        self.clutter = [self.described[i] for i in test[is_clutter]]
        # About 50 images, each of another class.
        self.things = [self.described[i] for i in test[~is_clutter][:: 20 // every]]

    def column_marks(self, fitted: dx.CALC, trials: Trials) -> dict[str, float]:
        lightness, weight = marks.median_column_marks(trials.fit(marks.unweighted(fitted), self.train), fitted)
        return {"lightness": lightness, "weight_of_lightest": weight}

    def separation(self, fitted: dx.CALC) -> dict[str, float]:
        return {"separation": marks.w_marks(fitted, self.things, self.clutter)[:, 2].mean()}

    def measure_marks(self, templates: str) -> list[dict[str, Any]]:
        fitted = self.trials.fit(dx.CALC(**json.loads(templates)), self.train)
        columns = self.column_marks(fitted, self.trials)
        # "training" puts the patches in the same order as "image" does, so its mark is the same.
        weightings: tuple[Weighting, ...] = ("descriptor", "image", "class", "word")
        return [{"weighting": name} | columns | self.separation(replace(fitted, weighting=name)) for name in weightings]

    def mean_strength(self, calc: dx.CALC) -> float:
        templates = replace(calc, weighting="one", leave_out=False)
        return float(self.trials.fit(templates, self.train).array("strengths").mean())

    def readings(self) -> dict[str, dx.CALC]:
        calc, ridge = (dx.get_preset(name)[0].encoder for name in ("calc", "llc-ridge"))
        assert isinstance(calc, dx.CALC) and isinstance(ridge, dx.CALC)
        readings = {"calc": calc}
        strength = self.mean_strength(calc)
        for change in CHANGES:
            if (changed := replace(calc, **change)) != calc:
                # sigma_c follows the size of the strengths, so that the templates stay as influential as they were.
                scale = self.mean_strength(changed) / strength if {*change} & {*search.TEMPLATE_SETTINGS} else 1
                name = ", ".join(f"{key}={value}" for key, value in change.items())
                readings[name] = replace(changed, sigma_c=search.two_digits(calc.sigma_c * scale))
        return readings | {"llc-ridge": ridge}

    def with_words_for(self, calc: dx.CALC, train: Array) -> Trials:
        """The images, located among the words that Algorithm 2 makes of the k-means words and this training side."""
        if not calc.refine:
            return self.trials
        rng = np.random.default_rng(0)
        fitted = self.trials.fit(replace(calc, n_samples=REFINING_SAMPLES), train)
        share = REFINING_SAMPLES // len(train)
        samples = np.vstack([rng.permutation(dense(self.described[i].values))[:share] for i in train])
        labelled = [(self.described[i], self.trials.labels[i]) for i in train]
        return Trials(self.described, self.labels, refined(fitted, samples, labelled, rng))

    def measure_reading(self, calc: dx.CALC, halving: int) -> dict[str, Any]:
        correct = np.zeros((2, len(self.labels)))
        row = {}
        for train, test in self.halvings[halving]:
            trials = self.with_words_for(calc, train)
            fitted, control = (trials.fit(replace(calc, control=flag), train) for flag in (False, True))
            # Readings that differ only in w have one control, which is scored once.
            key = calc.refine, calc.penalty, calc.sigma, calc.power, control.array("flat_closeness")[0], test.tobytes()
            if key not in self.controls:
                self.controls[key] = trials.correct(control, (train, test))
            correct[:, test] = trials.correct(fitted, (train, test)), self.controls[key]
            if train is self.train:
                row = self.column_marks(fitted, trials) | self.separation(fitted)
                row["change"] = trials.change(fitted, test)
        # Each class has equally many images, so the error comes from the spread of the gain within the classes.
        variance = pd.Series(correct[0] - correct[1]).groupby(self.trials.labels).var().mean() / len(self.labels)
        accuracy, control_accuracy = 100 * correct.mean(axis=1)
        scores = {"accuracy": accuracy, "control": control_accuracy, "standard_error": 100 * np.sqrt(variance)}
        return scores | row | {"settings": json.dumps(parameters(calc))}


def refined(fitted: dx.CALC, samples: Array, labelled: Any, rng: np.random.Generator) -> Array:
    if fitted.refine != "unlabelled":
        return fitted.refined_words(labelled, rng)
    weights: dict[str, Any] = {"lam": fitted.lam, "alpha": fitted.alpha, "beta": fitted.beta}
    return refine_unlabelled(samples, fitted.codebook.rows, k=fitted.k, **weights).atoms


def main() -> None:
    if not MARKS.exists() or pd.read_csv(MARKS).templates.nunique() < len(ALL_TEMPLATES):
        logged(MARKS, ["templates"], Comparison().measure_marks, [(each,) for each in ALL_TEMPLATES])
    comparison = Comparison(every=2)
    readings = comparison.readings()
    jobs = [(name, halving) for halving in range(HALVINGS) for name in readings]
    logged(READINGS, ["reading", "halving"], lambda name, n: [comparison.measure_reading(readings[name], n)], jobs)
