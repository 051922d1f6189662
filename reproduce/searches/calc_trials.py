"""Scoring many CALCs on the same images, whose patches are located among the words only once."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import decompext as dx
from decompext._parallel import thread_map
from decompext._validation import Array
from decompext.coding.calc.solve import LocatedDescriptors
from decompext.coding.codebook import kmeans
from decompext.data.splits import Split
from decompext.experiments.outcome import train_and_score
from decompext.experiments.prepared import PreparedImages
from decompext.learning.labels import as_targets
from decompext.parts import dense

Row = dict[str, Any]
WORDS, SAMPLES = 1024, 100_000  # of the codebook, and that it is learned from


def describe_development_set(every: int = 1) -> tuple[list[dx.Descriptors], pd.Series]:
    """The images of every class, or of every second or third one, starting with the background class."""
    table = dx.load_benchmark("caltech101").query("development")
    sift = dx.get_preset("calc")[0].descriptor
    table = table[table.label.isin(sorted(set(table.label))[::every])]
    described = thread_map(lambda path: sift.describe(dx.load_image(path, max_size=300)), table.path, -1)
    return list(described), table.label


def learn_words(described: Sequence[dx.Descriptors], n_words: int, n_samples: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    share = -(-n_samples // len(described))
    return kmeans(np.vstack([rng.permutation(dense(each.values))[:share] for each in described]), n_words, rng)


def logged(path: Path, keys: list[str], measure: Callable[..., list[Row]], jobs: Iterable[Any]) -> list[Row]:
    """Run the jobs that the file lacks, and return all its rows. A job is its values of `keys`.

    Rows are saved as they arrive, so an interrupted search resumes.
    """
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    done = {tuple(row[key] for key in keys) for row in rows}

    def timed(job: Any) -> list[Row]:
        start = time.thread_time()
        measured = measure(*job)
        spent = {"cpu_seconds": round((time.thread_time() - start) / len(measured), 2)}
        return [dict(zip(keys, job, strict=True)) | row | spent for row in measured]

    for new in thread_map(timed, [job for job in dict.fromkeys(jobs) if job not in done], -1):
        rows += new
        pd.DataFrame(rows).round(3).to_csv(path, index=False)
    return rows


class Trials:
    """Labelled images and one codebook. Each method runs on one thread, so that candidates can run side by side."""

    def __init__(self, described: Sequence[dx.Descriptors], labels: Any, words: Array) -> None:
        self.targets = as_targets(labels)[1]
        self.words = words
        self.labels = self.targets.argmax(axis=1)
        locating = self._on_words(dx.CALC())
        self.located = PreparedImages([locating.prepare(each)] for each in described)

    def _on_words(self, calc: dx.CALC) -> dx.CALC:
        return replace(calc, n_atoms=len(self.words)).with_arrays({"codebook": self.words})

    def fit(self, calc: dx.CALC, train: Array) -> dx.CALC:
        """What `calc.fit` would learn from these training images, given these words."""
        return self.located.relearned(self._on_words(calc), self.targets, train)

    def correct(self, fitted: dx.CALC, split: Split) -> Array:
        """Whether each test image is classified correctly. Only the classes in the split take part."""
        images = np.concatenate(split)
        targets = self.targets[images][:, self.targets[images].any(axis=0)]
        train, test = np.split(np.arange(len(images)), [len(split[0])])
        outcome = train_and_score([self.located.gram(fitted, images, 1)], targets, (train, test), n_jobs=1)
        return outcome.predicted == targets[test].argmax(axis=1)

    def change(self, fitted: dx.CALC, test: Array) -> float:
        """How much context acts: the median change in a code, in eight images, when their patches are shuffled."""
        rng = np.random.default_rng(0)
        changes = []
        for image in test[:: len(test) // 8]:
            located = self.located.images[image][0]
            assert isinstance(located, LocatedDescriptors)
            order = rng.permutation(len(located.near))
            shuffled = replace(
                located, values=located.values[order], near=located.near[order], distances=located.distances[order]
            )
            before, after = (fitted.transform(each).data.reshape(each.near.shape) for each in (located, shuffled))
            moved = np.linalg.norm(after - before[order], axis=1)
            changes.append(moved / np.maximum(np.linalg.norm(before[order], axis=1), 1e-30))
        return round(float(np.median(np.concatenate(changes))), 3)
