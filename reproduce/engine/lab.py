"""Runs a study on the package's experiment engine, and gives its scores as a table."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from decompext.experiments.engine import run_experiment

from .pools import SEED, draw_pool
from .studies import Protocol, Study, Tier


@dataclass(frozen=True)
class Lab:
    """Where studies run, and at which tier. Studies share work through the cache, and resume from it."""

    tier: Tier
    folder: Path  # of the cache
    n_jobs: int | None = -1
    scheduler: Any = None

    def run(self, study: Study, protocol: Protocol | None = None) -> pd.DataFrame:
        """A row for each method, training size and trial, and for each class if the study asks."""
        pool, rows = draw_pool(study.benchmark, protocol or study.protocol(self.tier), self.tier), []
        methods = {name: method.classifier(self.tier) for name, method in study.methods.items()}
        options = {"seed": SEED, "cache": self.folder, "n_jobs": self.n_jobs, "scheduler": self.scheduler}
        outcomes = run_experiment(methods, pool.images, pool.targets, pool.splits, pool.aside, **options)
        for name, (size, trial), outcome in outcomes:
            scores = outcome.class_scores(pool.targets, pool.multilabel)
            logging.getLogger("decompext").info("%s, %d a class, trial %d: %.2f", name, size, trial, scores.mean())
            row = {"benchmark": study.benchmark, "method": name, "train_per_class": size, "trial": trial}
            row |= {"n_train": len(pool.splits[size, trial][0]), "n_test": len(outcome.test)}
            scored = {"label": pool.classes, "score": scores} if study.by_class else {"score": [scores.mean()]}
            rows.append(pd.DataFrame(row | scored))
        return pd.concat(rows, ignore_index=True)
