"""Where a study runs: the images that it uses, its splits, and the call of the package's runner.

A few images of each class are set aside. They fall on the training side of every split, and all dictionaries
are learned from them alone, so one set of signatures serves every trial and training size.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import decompext as dx
from decompext._messages import Advice, message_of
from decompext._progress import track
from decompext._rounding import SETTINGS, apply_settings, current_settings
from decompext._validation import Array
from decompext._workers import open_workers
from decompext.data.benchmarks import BENCHMARKS
from decompext.data.splits import Split
from decompext.experiments.protocol import PerClass, aside_per_class, draw_seed, untainted
from decompext.experiments.runner import run_splits
from decompext.learning.labels import as_targets
from decompext.store.cache import digest

from .predictions import Key, Predictions
from .studies import Protocol, Study, Tier

SEED = 0
_SMOKE_SIDE = 56


@dataclass(frozen=True, eq=False)
class Pool:
    images: list[Any]
    classes: Array
    targets: Array
    multilabel: bool
    aside: Array
    splits: dict[tuple[int, int], Split]  # by training size and trial


def _table(benchmark: str, tier: Tier) -> pd.DataFrame:
    """Raises FileNotFoundError or ValueError, with how to get it, if the benchmark is missing or incomplete."""
    table = _smoke_table(benchmark == "voc2007") if tier == "smoke" else dx.load_benchmark(benchmark)
    return table.assign(development=table.get("development", False))  # not every benchmark has a development set


def seed_pool(benchmark: str, protocol: Protocol, tier: Tier, seed: int, n_aside: int) -> Pool:
    """What one seed draws, as in `evaluate --seeds`. The pool lists all of the benchmark's images, in its own order.

    A split depends on neither the methods nor the number of trials, so that studies can share splits.
    """
    table = _table(benchmark, tier)
    if "label" not in table:
        return _multilabel_pool(table, protocol, seed)
    used = _taking_part(table, protocol.pool, n_aside, seed)
    labels = table.label.to_numpy()[used]
    never_test = table.development.to_numpy()[used]
    contents = np.array([content_digest(image) for image in table.path])
    splits = {}
    for size in protocol.sizes:
        per_class = PerClass(size, protocol.test_per_class, protocol.trials, never_test)
        drawn = draw_seed(per_class, labels, None, seed, n_aside)
        for trial, (train, test) in enumerate(drawn.splits, 1):
            splits[size, trial] = used[train], untainted((used[train], used[test]), contents)
    return Pool(list(table.path), *as_targets(table.label), False, used[drawn.aside], splits)


def images_aside(benchmark: str, smallest_size: int) -> int:
    """How many images of each class a seed sets aside."""
    return aside_per_class(BENCHMARKS[benchmark].n_classes, smallest_size // 2)


def content_digest(image: Any) -> str:
    return digest(image if isinstance(image, np.ndarray) else np.frombuffer(Path(image).read_bytes(), np.uint8))


def _taking_part(table: pd.DataFrame, per_class: int | None, n_aside: int, seed: int) -> Array:
    """Of each class, development images to set aside, and then as many as possible that may be tested on."""
    table = table.reset_index(drop=True).sample(frac=1, random_state=seed)
    spare = table.development & (table.groupby(["label", "development"]).cumcount() >= n_aside)
    table = table.assign(turn=np.where(table.development, 2 * spare, 1)).sort_values("turn", kind="stable")
    return np.sort(table.index[table.groupby("label").cumcount() < (per_class or len(table))])


def _multilabel_pool(table: pd.DataFrame, protocol: Protocol, seed: int) -> Pool:
    """For VOC, which comes with its split and gives an image many labels."""
    classes, targets = as_targets(table[list(table.attrs["classes"])])
    order = np.random.default_rng(seed).permutation(len(table))
    train, test = (order[table["split"].to_numpy()[order] == side] for side in ("train", "test"))
    aside = np.unique(np.concatenate([train[column == 1][:2] for column in targets[train].T]))
    split = np.union1d(aside, train[: protocol.pool]), np.sort(test[: protocol.pool])
    return Pool(list(table.path), classes, targets, True, aside, {(0, 1): split})


def _smoke_table(multilabel: bool) -> pd.DataFrame:
    """Small crops of the demo's photographs; for many labels, pairs of them side by side."""
    demo = dx.load_dataset("demo").groupby("label").head(6).iloc[:18]
    images = [dx.load_image(path, max_size=_SMOKE_SIDE) for path in demo.path]
    labels = demo.label.to_numpy()
    if not multilabel:
        return pd.DataFrame({"path": pd.Series(images), "label": labels})
    partners = np.random.default_rng(SEED).permutation(len(images))
    table = pd.DataFrame({name: (labels == name) | (labels[partners] == name) for name in np.unique(labels)})
    table.attrs["classes"] = list(table)
    table["path"] = pd.Series([np.hstack([image, images[j]]) for image, j in zip(images, partners, strict=True)])
    table["split"] = np.where(np.arange(len(table)) % 3 == 2, "test", "train")
    return table


@contextmanager
def without_advice_on_size() -> Iterator[None]:
    """The papers fix the images' size, so the library's notice about large images offers nothing that we could do."""

    def is_useful(record: logging.LogRecord) -> bool:
        return not any(isinstance(part, Advice) and part.name == "max_size" for part in message_of(record.msg).parts)

    logging.getLogger("decompext").addFilter(is_useful)
    try:
        yield
    finally:
        logging.getLogger("decompext").removeFilter(is_useful)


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
        return self.predict(study, self.pool(study, seed), seed)

    def predict(self, study: Study, pool: Pool, seed: int) -> Predictions:
        methods = {name: method.classifier(self.tier) for name, method in study.methods.items()}
        answers: dict[str, dict[Key, Array]] = {}
        options = {"seed": seed, "cache": self.folder, "n_jobs": self.n_jobs, "scheduler": self.scheduler}
        outcomes = run_splits(methods, pool.images, pool.targets, pool.splits, pool.aside, **options)
        for name, split, outcome in track(outcomes, f"Seed {seed}", len(methods) * len(pool.splits)):
            answer = outcome.scores.astype(np.float32) if pool.multilabel else outcome.predicted
            answers.setdefault(name, {})[Key(seed, *split)] = answer
        splits = {Key(seed, *name): split for name, split in pool.splits.items()}
        return Predictions(pool.classes.astype(str), pool.targets, splits, answers)


def prepare_workers(scheduler: str) -> None:
    """Give a Dask cluster's workers the same settings for rounding as this process has.

    The libraries read the settings only once, so a worker that lacks them is restarted by its nanny.
    """
    with open_workers(1, scheduler) as workers:
        from distributed import NannyPlugin

        class Rounding(NannyPlugin):  # as a plugin, it also reaches the nannies that join later
            def setup(self, nanny: Any) -> None:
                apply_settings()

        def lacking() -> list[str]:
            return [address for address, found in workers.client.run(current_settings).items() if found != SETTINGS]

        workers.client.register_plugin(Rounding(), name="decompext-rounding")
        if stale := lacking():
            workers.client.restart_workers(stale, raise_for_error=False)
        if stale := lacking():
            raise ValueError(
                f"the worker at {stale[0]} would round differently from this machine. A worker needs x86-64 Linux with "
                f"AVX2, a nanny, and no values of its own for {', '.join(SETTINGS)}"
            )
