"""Choose the channels of `fusion`: python -m reproduce.searches.fusion CACHE [CANDIDATE...]

Everything happens inside the two development sets. Each candidate's Gram matrix is computed once and kept in
CACHE. Channels are then added one at a time, while that raises the mean of the two sets' accuracies by at least
0.2 points. Accuracy here is kernel ridge regression's with one image left out, on the mean kernel: it uses every
image and costs one inversion. Writes fusion.csv.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import decompext as dx
from decompext._parallel import pinned
from decompext._validation import Array
from decompext.learning.labels import as_targets
from decompext.learning.mkl import centred
from decompext.pipeline.workers import Workers
from decompext.store.cache import Cache, digest

from ..experiments.kernels import read_gram, write_grams

BENCHMARKS, LEAST_GAIN, RIDGE = ("scene15", "caltech101"), 0.2, 0.05


def fisher(n_components: int) -> dx.Fisher:
    return dx.Fisher(n_atoms=128, n_components=n_components, n_samples=20_000, levels=(1,))


def root_sift(size: int) -> dx.SIFT:
    return dx.SIFT(patch_size=size, floor=1.0, root=True)


_LLC = dx.Pooled(dx.LLC(k=10, lam=0.66, sigma=0.81, n_samples=30_000), sign="positive", power=1.0)
CANDIDATES = {f"fisher-sift{n}": dx.Channel("original", dx.Located(root_sift(n)), fisher(64)) for n in (12, 24, 40)}
CANDIDATES |= {
    "fisher-lbp": dx.Channel("original", dx.Located(dx.LBP()), fisher(48)),
    "fisher-color": dx.Channel("color", dx.Located(dx.ColorStatistics(step=6)), fisher(32)),
    "llc-sift24": dx.Channel("original", root_sift(24), _LLC),
    "llc-sift16": dx.Channel("original", root_sift(16), _LLC),
    "fisher-structure-sift24": dx.Channel("structure3", dx.Located(root_sift(24)), fisher(64)),
    "fisher-texture-sift12": dx.Channel("texture3", dx.Located(dx.SIFT(patch_size=12, root=True)), fisher(64)),
    "fisher-texture-lbp": dx.Channel("texture3", dx.Located(dx.LBP()), fisher(48)),
}


def development_grams(benchmark: str, names: list[str], folder: Path) -> tuple[dict[str, Array], Array]:
    """Centred, with a mean diagonal of 1. A grey set has none for the colour channels."""
    table = dx.load_benchmark(benchmark).query("development")
    learned_from = table.path[:: len(table) // 200]  # no labels are used
    extractor = dx.SignatureExtractor([CANDIDATES[name] for name in names], cache=folder).fit(learned_from)._extractor
    kept = [name for name in names if extractor.sees_color or CANDIDATES[name].component != "color"]
    fingerprints = replace(extractor, cache=Cache(folder)).fingerprints
    paths = [folder / "grams" / f"{digest(benchmark, fingerprint)}.npy" for fingerprint in fingerprints]
    if lacking := {path: channel for path, channel in zip(paths, extractor.channels, strict=True) if not path.exists()}:
        write_grams(replace(extractor, channels=tuple(lacking.values())), list(table.path), list(lacking), Workers())
    grams = {name: centred(read_gram(path)) for name, path in zip(kept, paths, strict=True)}
    return {name: gram / gram.diagonal().mean() for name, gram in grams.items()}, as_targets(table.label)[1]


def left_out_accuracy(grams: list[Array], targets: Array) -> float:
    # The constant stands for an intercept. Without it, centring would give the left-out label away.
    inverse = np.linalg.inv(np.mean(grams, axis=0) + 1 + RIDGE * np.eye(len(targets)))
    predicted = targets - inverse @ targets / inverse.diagonal()[:, None]
    return round(100 * float(np.mean(predicted.argmax(axis=1) == targets.argmax(axis=1))), 2)


def main(cache: str, *given: str) -> None:
    names = list(given or CANDIDATES)
    sets = {benchmark: development_grams(benchmark, names, Path(cache)) for benchmark in BENCHMARKS}
    chosen: list[str] = []
    rows, best = [], 0.0
    while len(chosen) < len(names):
        means = {}
        for name in (name for name in names if name not in chosen):
            scores = {
                benchmark: left_out_accuracy(own, targets)
                if (own := [grams[n] for n in [*chosen, name] if n in grams])
                else 0
                for benchmark, (grams, targets) in sets.items()
            }
            rows.append({"chosen": " ".join(chosen), "added": name} | scores)
            means[name] = float(np.mean(list(scores.values())))
        pd.DataFrame(rows).to_csv(Path(__file__).with_suffix(".csv"), index=False)
        winner = max(means, key=lambda name: means[name])
        if means[winner] < best + LEAST_GAIN:
            break
        chosen, best = [*chosen, winner], means[winner]
    print(*chosen, best)


if __name__ == "__main__":
    with pinned():
        main(*sys.argv[1:])
