"""Runs a study on the package's runner."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decompext._validation import Array
from decompext.experiments.runner import run_splits

from .pools import SEED, Pool, draw_pool, images_aside, seed_pool
from .predictions import Key, Predictions
from .studies import Protocol, Study, Tier


@dataclass(frozen=True)
class Lab:
    """Where studies run, and at which tier. Studies share work through the cache, and resume from it."""

    tier: Tier
    folder: Path  # of the cache
    n_jobs: int | None = -1
    scheduler: Any = None

    def pool(self, study: Study, seed: int) -> Pool:
        n_aside = images_aside(study.benchmark, study.whole_protocol(self.tier).sizes[0])
        return seed_pool(study.benchmark, study.protocol(self.tier), self.tier, seed, n_aside)

    def run_seed(self, study: Study, seed: int) -> Predictions:
        """One seed of the study, which is a piece of work that stands alone."""
        return self._predict(study, self.pool(study, seed), seed)

    def run(self, study: Study, protocol: Protocol) -> pd.DataFrame:
        """The scores of the one fixed draw that our own studies use, with a row for each method and split."""
        scores = self._predict(study, draw_pool(study.benchmark, protocol, self.tier), SEED).scores()
        return scores.drop(columns="seed").assign(benchmark=study.benchmark)

    def _predict(self, study: Study, pool: Pool, seed: int) -> Predictions:
        methods = {name: method.classifier(self.tier) for name, method in study.methods.items()}
        answers: dict[str, dict[Key, Array]] = {}
        options = {"seed": seed, "cache": self.folder, "n_jobs": self.n_jobs, "scheduler": self.scheduler}
        for name, split, outcome in run_splits(methods, pool.images, pool.targets, pool.splits, pool.aside, **options):
            logging.getLogger("decompext").info("Seed %d: %s, %d a class, split %d", seed, name, *split)
            answer = outcome.scores.astype(np.float32) if pool.multilabel else outcome.predicted
            answers.setdefault(name, {})[Key(seed, *split)] = answer
        splits = {Key(seed, *name): split for name, split in pool.splits.items()}
        return Predictions(pool.classes.astype(str), pool.targets, splits, answers)
