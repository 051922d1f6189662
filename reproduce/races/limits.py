"""Large jobs and interrupted ones. Each function gives rows of (what, measured, limit)."""

import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import decompext as dx
from decompext._parallel import pinned
from decompext.coding.calc.templates import WordGrid
from decompext.pipeline.signatures import SignatureGrams
from decompext.pipeline.training import TrainingSettings, fold_into_head, train_machine
from decompext.store.cache import Cache
from decompext.store.spill import SpilledSignatures

from .inputs import photograph, write_crops
from .processes import run_command, run_function
from .scaling import Row
from .timing import interleaved


def train_at_caltech256_size() -> None:
    """18 channels of 21,504 numbers, which carry a little of their class."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(256), 30)
    centres = rng.random((256, 21504), np.float32)
    noise = rng.random(1 << 24, np.float32) ** 3
    with pinned(), SpilledSignatures(len(labels)) as spilled:
        for row, label in enumerate(labels):
            starts = rng.integers(len(noise) - 21504, size=18)
            signatures = [(noise[at : at + 21504] + 0.01 * c * centres[label]) / 60 for c, at in enumerate(starts)]
            spilled.write(row, signatures)
        fold_into_head(train_machine(SignatureGrams(spilled, -1), np.eye(256)[labels], TrainingSettings(), -1), spilled)


def large_training(scratch: Path) -> Iterator[Row]:
    run = run_function(train_at_caltech256_size)
    what = "Training on 7,680 generated signatures: 256 classes, 18 channels"
    yield what, f"{run.peak_gb:.1f} GB, {run.seconds / 60:.0f} min", "12 GB"


def many_predictions(scratch: Path) -> Iterator[Row]:
    few, many = (write_crops(scratch / str(count), count, 32) for count in (1000, 10_000))
    model = scratch / "llc.dxm"
    run_command("train", few, "--out", model, "--preset", "llc", "--set", "n_atoms=64", "--no-cache", "--quiet")
    peaks = [f"{1000 * run_command('predict', model, folder, '--quiet').peak_gb:.0f} MB" for folder in (few, many)]
    yield "`predict` on 1,000 images, and on 10,000", " and ".join(peaks), "the same"


def killed_runs(scratch: Path) -> Iterator[Row]:
    """An entry that is written again is a new file, so its inode shows whether finished work was redone."""
    crops = str(write_crops(scratch / "killed", 24, 40))
    train = ["train", crops, "--preset", "arch4", "--set", "n_atoms=16", "--quiet"]
    run_command(*train, "--cache", scratch / "whole", "--out", scratch / "expected")
    total = len(list(Cache(scratch / "whole").entries()))
    same = redone = 0
    for number, moment in enumerate(np.random.default_rng(0).integers(1, total, 20)):
        cache, model = scratch / f"cache{number}", scratch / f"model{number}"
        arguments = [*train, "--cache", str(cache), "--out", str(model)]
        process = subprocess.Popen([sys.executable, "-m", "decompext", *arguments], stdout=subprocess.DEVNULL)
        while process.poll() is None and len(list(Cache(cache).entries())) < moment:
            time.sleep(0.003)
        process.kill()
        process.wait()
        finished = {path: path.stat().st_ino for path in cache.rglob("*.dxc")}
        run_command(*arguments)
        same += model.read_bytes() == (scratch / "expected").read_bytes()
        redone += sum(path.stat().st_ino != inode for path, inode in finished.items())
    what = "`train` resumed after kill -9 at 20 random moments"
    yield what, f"{same} identical models, {redone} entries redone", "20, 0"


def generated_calc(n_classes: int, n_words: int) -> tuple[dx.CALC, dx.Descriptors]:
    """The `calc` preset. Its training images' words are drawn directly, which spares only the search for them.

    There are 30 images per class. Every word is as likely as any other, so the templates are far fuller than real ones.
    """
    (channel,) = dx.get_preset("calc")
    rng = np.random.default_rng(0)
    assert isinstance(channel.encoder, dx.CALC)
    calc = replace(channel.encoder, n_atoms=n_words)
    described = channel.descriptor.describe(photograph())
    words = rng.random((n_words, 128), np.float32) ** 3
    words /= np.linalg.norm(words, axis=1, keepdims=True)
    grids = rng.integers(n_words, size=(n_classes, 30, *described.grid), dtype=np.int32)
    classes = [[WordGrid(described, grid, calc.radius, calc.neighbours) for grid in own] for own in grids]
    return calc.with_arrays(calc.count_grids(words, classes)), described


def use_large_templates() -> None:
    calc, described = generated_calc(257, 4096)
    calc.encode(described)


def calc_costs(scratch: Path) -> Iterator[Row]:
    calc, described = generated_calc(102, 1024)
    words = calc.codebook.rows
    control = replace(calc, control=True)
    control = control.with_arrays(control.count_templates(words, [(described, 0)]))
    llc = dx.LLC(k=calc.k, lam=calc.lam, sigma=calc.sigma).with_arrays({"codebook": words})
    pooled_llc = dx.Pooled(llc, sign="positive", power=calc.power)
    jobs = [partial(each.encode, described) for each in (calc, control, pooled_llc)]
    for job in jobs:
        job()
    with_context, without, penalised = 1e3 * np.median(interleaved(jobs, 31), axis=1)
    yield "CALC codes a 300x300 image against 102 classes", f"{with_context:.0f} ms", "50 ms"
    yield "CALC's control codes it, as a multiple of penalised LLC's time", f"{without / penalised:.2f}x", "1x"
    run = run_function(use_large_templates)
    what = "Templates for 257 classes and 4,096 words, built and used"
    yield what, f"{run.peak_gb:.1f} GB, {run.seconds:.0f} s", "4 GB"
