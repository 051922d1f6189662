"""Candidates' Gram matrices on the two development sets, and how they are scored."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

import decompext as dx
from decompext._validation import Array
from decompext.learning.labels import as_targets
from decompext.learning.mkl import centred
from decompext.pipeline.extraction import Extractor
from decompext.pipeline.fitting import fit_channels
from decompext.pipeline.survey import survey
from decompext.pipeline.workers import Workers
from decompext.store.cache import Cache, digest

from ...experiments.kernels import read_gram, write_grams

BENCHMARKS = ("scene15", "caltech101")
RIDGE, SOFTNESS = 0.05, 0.03


def standardised(gram: Array) -> Array:
    """Centred, with a mean diagonal of 1."""
    return ((gram := centred(gram)) / gram.diagonal().mean()).astype(np.float32)


class Development:
    def __init__(self, benchmark: str, folder: Path) -> None:
        table = dx.load_benchmark(benchmark).query("development")
        self.benchmark, self.folder, self.paths, self.labels = benchmark, folder, list(table.path), table.label
        self.targets = as_targets(table.label)[1]

    def grams(self, candidates: dict[str, dx.Channel]) -> dict[str, Array]:
        """A grey set has none for the colour channels."""
        if self.benchmark == "scene15":
            candidates = {name: channel for name, channel in candidates.items() if channel.component != "color"}
        extractor, workers = Extractor(tuple(candidates.values()), 300, cache=Cache(self.folder)), Workers()
        paths = [
            self.folder / "grams" / f"{digest(self.benchmark, extractor.identity(c))}.npy" for c in extractor.channels
        ]
        if lacking := {path: c for path, c in zip(paths, extractor.channels, strict=True) if not path.exists()}:
            extractor, sampled = (
                replace(extractor, channels=tuple(lacking.values())),
                self.paths[:: len(self.paths) // 150],
            )
            fitted = fit_channels(extractor, sampled, survey(sampled, extractor, workers), None, 0, workers)
            kept = Cache(self.folder if extractor.depth else None)  # for the layers' sake
            write_grams(replace(extractor, channels=fitted, cache=kept), self.paths, list(lacking), workers)
        return {name: standardised(read_gram(path)) for name, path in zip(candidates, paths, strict=True)}

    def left_out(self, kernel: Array) -> tuple[float, float]:
        """Kernel ridge regression's accuracy with one image left out, which uses every image and costs one inversion.

        The second figure counts a near miss or a near hit as about a half, and so is less noisy.
        """
        # The constant stands for an intercept. Without it, centring would give the left-out label away.
        inverse = np.linalg.inv(kernel + 1 + RIDGE * np.eye(len(kernel)))
        scores = self.targets - inverse @ self.targets / inverse.diagonal()[:, None]
        margins = scores[self.targets == 1] - np.where(self.targets == 1, -np.inf, scores).max(axis=1)
        return round(100 * float(np.mean(margins > 0)), 2), round(100 * float(np.mean(expit(margins / SOFTNESS))), 2)
