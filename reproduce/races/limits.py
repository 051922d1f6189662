"""Large jobs and interrupted ones. Each function gives rows of (what, measured, limit)."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from decompext._parallel import pinned
from decompext.pipeline.model import fold_into_head
from decompext.pipeline.signatures import SignatureGrams
from decompext.pipeline.training import TrainingSettings, train_machine
from decompext.store.cache import Cache
from decompext.store.spill import SpilledSignatures

from .processes import measure, start, write_crops
from .scaling import Row


def train_at_caltech256_size() -> None:
    """18 channels of 21,504 numbers, which carry a little of their class."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(256), 30)
    centres, noise = rng.random((256, 21504), np.float32), rng.random(1 << 24, np.float32) ** 3
    with pinned(), SpilledSignatures(len(labels)) as spilled:
        for row, label in enumerate(labels):
            starts = rng.integers(len(noise) - 21504, size=18)
            spilled.write(
                row, [(noise[at : at + 21504] + 0.01 * c * centres[label]) / 60 for c, at in enumerate(starts)]
            )
        fold_into_head(train_machine(SignatureGrams(spilled, -1), np.eye(256)[labels], TrainingSettings(), -1), spilled)


def large_training(scratch: Path) -> Iterator[Row]:
    run = measure("train", module=__name__)
    yield (
        "Training on 7,680 generated signatures: 256 classes, 18 channels",
        f"{run.peak_gb:.1f} GB, {run.seconds / 60:.0f} min",
        "12 GB",
    )


def many_predictions(scratch: Path) -> Iterator[Row]:
    few, many = (write_crops(scratch / str(count), count, 32) for count in (1000, 10_000))
    measure(
        "train", few, "--out", scratch / "llc.dxm", "--preset", "llc", "--set", "n_atoms=64", "--no-cache", "--quiet"
    )
    peaks = [measure("predict", scratch / "llc.dxm", folder, "--quiet").peak_gb for folder in (few, many)]
    yield (
        "`predict` on 1,000 images, and on 10,000",
        " and ".join(f"{1000 * peak:.0f} MB" for peak in peaks),
        "the same",
    )


def killed_runs(scratch: Path) -> Iterator[Row]:
    """An entry that is written again is a new file, so its inode shows whether finished work was redone."""
    train = ["train", write_crops(scratch / "killed", 24, 40), "--preset", "arch4", "--set", "n_atoms=16", "--quiet"]
    measure(*train, "--cache", scratch / "whole", "--out", scratch / "expected")
    total, same, redone = len(list(Cache(scratch / "whole").entries())), 0, 0
    for number, moment in enumerate(np.random.default_rng(0).integers(1, total, 20)):
        cache, model = scratch / f"cache{number}", scratch / f"model{number}"
        process = start(*train, "--cache", cache, "--out", model)
        while process.poll() is None and len(list(Cache(cache).entries())) < moment:
            time.sleep(0.003)
        process.kill()
        process.wait()
        finished = {path: path.stat().st_ino for path in cache.rglob("*.dxc")}
        measure(*train, "--cache", cache, "--out", model)
        same += model.read_bytes() == (scratch / "expected").read_bytes()
        redone += sum(path.stat().st_ino != inode for path, inode in finished.items())
    yield (
        "`train` resumed after kill -9 at 20 random moments",
        f"{same} identical models, {redone} entries redone",
        "20, 0",
    )


if __name__ == "__main__" and sys.argv[1:] == ["train"]:
    train_at_caltech256_size()
