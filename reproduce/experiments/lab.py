"""Runs studies, sharing dictionaries, signatures and Gram matrices between them. Every step resumes."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import decompext as dx
from decompext._validation import Array
from decompext.data.splits import Split
from decompext.learning.metrics import average_precision
from decompext.learning.svm import train_one_against_all
from decompext.pipeline.extraction import Extractor
from decompext.pipeline.head import kernel_subset
from decompext.pipeline.survey import for_workers, looking_once, survey
from decompext.pipeline.workers import Workers, open_workers
from decompext.store.cache import Cache, digest

from .kernels import read_gram, uses_context, with_templates, write_grams
from .pools import SEED, Pool, draw_pool
from .studies import Method, Protocol, Study, Tier

C = 10.0


def class_scores(grams: list[Array], targets: Array, split: Split, multilabel: bool, n_jobs: int | None) -> Array:
    """Train on one side of a split as `ImageClassifier` does, and give each class's score in percent."""
    (train, test), scales = split, np.ones(1)
    if len(grams) > 1:
        subset = train[kernel_subset(targets[train], SEED)]
        scales = dx.learn_kernel_weights([gram[np.ix_(subset, subset)] for gram in grams], targets[subset]).scales

    def combined(rows: Array) -> Array:
        return np.asarray(sum(scale * gram[np.ix_(rows, train)] for scale, gram in zip(scales, grams, strict=True)))

    coefficients, intercepts = train_one_against_all(combined(train), targets[train], C, n_jobs=n_jobs)
    scores, truth = combined(test) @ coefficients.T + intercepts, targets[test]
    if multilabel:
        return 100 * np.array([average_precision(*pair) for pair in zip(truth.T, scores.T, strict=True)])
    return 100 * truth.T @ (scores.argmax(axis=1) == truth.argmax(axis=1)) / truth.sum(axis=0)


@dataclass(frozen=True)
class Lab:
    tier: Tier
    folder: Path  # of the cache
    n_jobs: int | None = -1
    scheduler: Any = None

    @looking_once()
    def run(self, study: Study, protocol: Protocol | None = None) -> pd.DataFrame:
        """A row for each method, training size and trial, and for each class if the study asks."""
        pool, rows = draw_pool(study.benchmark, protocol or study.protocol(self.tier), self.tier), []
        with open_workers(self.n_jobs, self.scheduler) as workers:
            session = _Session(self, replace(pool, images=list(for_workers(pool.images, workers))), workers)
            fitted = {name: session.fit(method) for name, method in study.methods.items()}
            session.share([each for each in fitted.values() if not uses_context(each.channels[0])])
            for name, extractor in fitted.items():
                for (size, trial), split in pool.splits.items():
                    scores = session.scores(extractor, split)
                    logging.getLogger("decompext").info(
                        "%s, %d a class, trial %d: %.2f", name, size, trial, scores.mean()
                    )
                    row = {"benchmark": study.benchmark, "method": name, "train_per_class": size, "trial": trial}
                    row |= {"n_train": len(split[0]), "n_test": len(split[1])}
                    scored = {"label": pool.classes, "score": scores} if study.by_class else {"score": [scores.mean()]}
                    rows.append(pd.DataFrame(row | scored))
        return pd.concat(rows, ignore_index=True)


class _Session:
    """One study's pool of images."""

    def __init__(self, lab: Lab, pool: Pool, workers: Workers) -> None:
        self.lab, self.pool, self.workers, self.cache = lab, pool, workers, Cache(lab.folder)
        self.used = np.unique(np.concatenate([side for split in pool.splits.values() for side in split]))
        reader = Extractor(tuple(dx.get_preset("llc")), 300)
        self.contents = np.zeros(len(pool.images), "U40")
        self.contents[self.used] = [seen.digest for seen in survey(self._images(self.used), reader, workers)]

    def _images(self, rows: Array) -> list[Any]:
        return [self.pool.images[i] for i in rows]

    def _gram_path(self, fingerprint: str | None, rows: Array) -> Path:
        return self.lab.folder / "grams" / f"{digest(fingerprint, self.contents[rows])}.npy"

    def fit(self, method: Method) -> Extractor:
        lab, aside = self.lab, self.pool.aside
        options = {"n_jobs": lab.n_jobs, "random_state": SEED, "cache": lab.folder, "scheduler": self.workers.client}
        estimator = dx.SignatureExtractor(method.channels(lab.tier), decomposer=method.decomposer, **options)
        return replace(estimator.fit(self._images(aside), self.pool.targets[aside])._extractor, cache=self.cache)

    def share(self, extractors: list[Extractor]) -> None:
        """Write the Gram matrices that are lacking, in one pass for each way of decomposing."""
        for decomposer in dict.fromkeys(each.decomposer for each in extractors):
            alike = [each for each in extractors if each.decomposer is decomposer]
            lacking = {
                path: channel
                for each in alike
                for channel, fingerprint in zip(each.channels, each.fingerprints, strict=True)
                if not (path := self._gram_path(fingerprint, self.used)).exists()
            }
            if lacking:
                together = replace(alike[0], channels=tuple(lacking.values()))
                write_grams(together, self._images(self.used), list(lacking), self.workers)

    def scores(self, extractor: Extractor, split: Split) -> Array:
        pool = self.pool
        key = digest("scores", extractor.fingerprints, C, pool.targets, *split, self.contents[np.concatenate(split)])
        if (entry := self.cache.get(key)) is None:
            rows, own = self.used, uses_context(extractor.channels[0])
            if own:
                rows, extractor = np.union1d(*split), with_templates(extractor, pool, split[0], self.workers)
            paths = [self._gram_path(fingerprint, rows) for fingerprint in extractor.fingerprints]
            if own:  # no other split can use these signatures
                write_grams(replace(extractor, cache=Cache(None)), self._images(rows), paths, self.workers)
            within = np.searchsorted(rows, split[0]), np.searchsorted(rows, split[1])
            scores = class_scores(
                list(map(read_gram, paths)), pool.targets[rows], within, pool.multilabel, self.lab.n_jobs
            )
            self.cache.put(key, entry := {"scores": scores})
            for path in paths if own else ():
                path.unlink()
        return entry["scores"]
