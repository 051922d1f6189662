"""Choose CALC's lost parameters, and give penalised LLC an equal search: python -m reproduce.searches.calc

Everything happens inside Caltech-101's development set (20 images a class), with one codebook, k = 10
and r = 17. Each method gets the same rounds on the same splits:

1. 120 random candidates, then 64 variations of the best 8, on one half-and-half split;
2. the best 40 on that split reversed;
3. the best 10 on four folds, whose mean picks the winner.

Four fresh folds then compare the winners with the matched control, and with CALC changed in one way at
a time. Each score is appended to calc.csv as it arrives, so an interrupted search resumes.
"""

import json
import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from decompext._parallel import pinned, thread_map
from decompext._validation import Array
from decompext.coding.atoms import Atoms, as_codes
from decompext.coding.codebook import kmeans, nearest_words
from decompext.coding.context import WEIGHTINGS, context_penalty, match_weights, strongest_codes
from decompext.coding.llc import affine_solve, local_covariances, locality_adaptor
from decompext.coding.templates import build_templates, context_match, neighbour_offsets, neighbour_words
from decompext.data.benchmarks import load_benchmark
from decompext.data.images import load_image
from decompext.data.splits import fold_splits
from decompext.descriptors.sift import dense_sift
from decompext.learning.labels import as_targets
from decompext.learning.svm import train_one_against_all
from decompext.parts import Descriptors, dense
from decompext.pooling import pyramid_signature

Settings = dict[str, Any]
LOG = Path(__file__).with_suffix(".csv")
WORDS, K, RADIUS, JOBS = 1024, 10, 17, -1
TYPICAL_ENTROPY = 5  # of a column, in nats: reweighting shrinks R by about exp(-5 / t), and sigma_c follows it


class Image(NamedTuple):
    """What coding needs that no candidate changes."""

    descriptors: Descriptors
    near: Array
    covariances: Array
    distances: Array
    offsets: Array


def draw(method: str, rng: np.random.Generator) -> Settings:
    def between(low: float, high: float) -> float:
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")

    settings = {"lam": between(0.03, 3), "sigma": between(0.03, 3), "power": [1.0, 0.5][rng.integers(2)]}
    if method == "llc":
        return settings
    temperature = [None, 4.0, 2.0, 1.0][rng.integers(4)]
    return settings | {
        "beta": round(rng.uniform(0.1, 0.9), 2),
        "temperature": temperature,
        "sigma_c": between(0.05 * shrinkage(temperature), 5 * shrinkage(temperature)),
        "weighting": WEIGHTINGS[rng.integers(4)],
    }


def shrinkage(temperature: float | None) -> float:
    return 1 if temperature is None else np.exp(-TYPICAL_ENTROPY / temperature)


def vary(settings: Settings, rng: np.random.Generator) -> Settings:
    varied = dict(settings)
    for name in ("lam", "sigma", "sigma_c", "beta"):
        if name in varied:
            varied[name] = float(f"{varied[name] * np.exp(rng.normal(0, 0.6)):.2g}")
    return varied | ({"beta": float(np.clip(varied["beta"], 0.1, 0.9))} if "beta" in varied else {})


def probes(winner: Settings) -> dict[str, Settings]:
    """The winner, changed in one way at a time."""
    changed: dict[str, Settings] = {f"weighting={name}": {"weighting": name} for name in WEIGHTINGS}
    changed |= {f"beta={beta}": {"beta": beta} for beta in (0.0, 1.0)}
    changed["shuffled labels in the templates"] = {"templates": "shuffled"}
    changed["weighting=image, held-out templates"] = {"weighting": "image", "templates": "held out"}
    return {name: winner | change for name, change in changed.items() if winner | change != winner}


class Search:
    def __init__(self) -> None:
        table = load_benchmark("caltech101").query("development")
        self.targets = as_targets(table.label)[1]
        self.labels = self.targets.argmax(axis=1)
        described = list(
            thread_map(
                lambda path: dense_sift(load_image(path, max_size=300), step=8, gradient="difference"), table.path, JOBS
            )
        )
        rng = np.random.default_rng(0)
        sample = np.vstack([rng.permutation(dense(each.values))[:49] for each in described])
        codebook = Atoms(kmeans(sample, WORDS, rng))

        def prepare(descriptors: Descriptors) -> Image:
            near = nearest_words(descriptors.values, codebook, K)
            covariances, distances = local_covariances(dense(descriptors.values), codebook.rows, near, lam=1)
            return Image(descriptors, near, covariances, distances, neighbour_offsets(descriptors, RADIUS))

        self.images = list(thread_map(prepare, described, JOBS))
        self.splits = {
            f"{name}{i}": split
            for seed, (name, folds) in enumerate([("half", 2), ("fold", 4), ("fresh", 4)])
            for i, split in enumerate(fold_splits(self.labels, folds, random_state=seed))
        }
        self.context = lru_cache(1)(self._context)
        self.log = pd.read_csv(LOG).to_dict("records") if LOG.exists() else []

    def _context(self, split: str, temperature: float | None, kind: str) -> list[tuple[sparse.csr_array, Array]]:
        """For each image, the templates that it is coded against and its match with them."""
        train = self.splits[split][0]
        labels = np.random.default_rng(0).permutation(self.labels[train]) if kind == "shuffled" else self.labels[train]

        def templates(kept: Array) -> sparse.csr_array:
            classes = [[self.images[i] for i in train[kept & (labels == q)]] for q in np.unique(labels)]
            grids = [[(i.near[:, 0].reshape(i.descriptors.grid), i.offsets) for i in images] for images in classes]
            return build_templates(grids, WORDS, temperature=temperature).tocsr()

        used = [templates(np.ones(len(train), bool))] * len(self.images)
        if kind == "held out":  # no training image meets a template that it helped to make
            for fifth in range(5):
                without = templates(np.arange(len(train)) % 5 != fifth)
                for i in train[fifth::5]:
                    used[i] = without

        def match(i: int) -> tuple[sparse.csr_array, Array]:
            image, words = self.images[i], self.images[i].near[:, 0].copy()
            around = neighbour_words(words.reshape(image.descriptors.grid), image.offsets)
            return used[i], context_match(words, around, used[i], WORDS)

        return list(thread_map(match, range(len(used)), JOBS))

    def signatures(self, s: Settings, split: str) -> Array:
        if "beta" in s:
            context = self.context(split, s["temperature"], s.get("templates", "true"))
            distinct = {id(templates): templates for templates, _ in context}
            penalties = {key: context_penalty(templates.data, s["sigma_c"]) for key, templates in distinct.items()}

        def signature(i: int) -> Array:
            descriptors, near, covariances, distances, _ = self.images[i]
            locality = s["lam"] * (1 - s.get("beta", 0)) * locality_adaptor(distances, s["sigma"]) ** 2
            if "beta" in s:
                (templates, match), pairs = context[i], near[:, :1] * WORDS + near
                w, lam_beta = match_weights(match, s["weighting"]), s["lam"] * s["beta"]
                codes = strongest_codes(covariances, locality, pairs, templates, penalties[id(templates)], lam_beta, w)
            else:
                codes = affine_solve(covariances, locality)
            return pyramid_signature(as_codes(codes, near, WORDS), descriptors, (1, 2, 4), "positive", s["power"])

        return np.array(list(thread_map(signature, range(len(self.images)), JOBS)))

    def score(self, name: str, settings: Settings, split: str) -> float:
        key = {"name": name, "split": split, "settings": json.dumps(settings)}
        for row in self.log:
            if key.items() <= row.items():
                return row["accuracy"]
        start, (train, validation) = time.process_time(), self.splits[split]
        X = self.signatures(settings, split)
        seen = X[train]
        coefficients, intercepts = train_one_against_all(seen @ seen.T, self.targets[train], 10, n_jobs=JOBS)
        predicted = (X[validation] @ (coefficients.astype(np.float32) @ seen).T + intercepts).argmax(axis=1)
        accuracy = round(100 * np.mean(predicted == self.labels[validation]), 3)
        self.log.append(key | {"accuracy": accuracy, "cpu_seconds": round(time.process_time() - start, 1)})
        pd.DataFrame(self.log).to_csv(LOG, index=False)
        return accuracy

    def ranked(self, method: str, candidates: list[Settings], splits: list[str]) -> list[Settings]:
        grouped = sorted(candidates, key=lambda settings: settings.get("temperature") or 0)  # to reuse templates
        means = np.mean([[self.score(method, settings, split) for settings in grouped] for split in splits], axis=0)
        return [grouped[i] for i in np.argsort(-means, kind="stable")]

    def winner(self, method: str) -> Settings:
        rng = np.random.default_rng(0)
        pool = self.ranked(method, [draw(method, rng) for _ in range(120)], ["half0"])
        pool = self.ranked(method, pool + [vary(parent, rng) for parent in pool[:8] for _ in range(8)], ["half0"])
        pool = self.ranked(method, pool[:40], ["half0", "half1"])
        return self.ranked(method, pool[:10], [f"fold{i}" for i in range(4)])[0]


def main() -> None:
    search = Search()
    calc, llc = search.winner("calc"), search.winner("llc")
    control = {name: calc[name] for name in ("lam", "sigma", "power")}
    compared = {"calc": calc, "llc": llc, "control": control} | probes(calc)
    scores = [{name: search.score(name, s, f"fresh{i}") for name, s in compared.items()} for i in range(4)]
    print("calc:", calc, "\npenalised llc:", llc)
    print(pd.DataFrame(scores).mean().round(2).to_string())


if __name__ == "__main__":
    with pinned():
        main()
