"""Whole jobs, each raced against the last release. Each side runs in a process of its own, and the two take turns.

The release, the models that it saves and Table II's Gram matrices take minutes to prepare and are not timed. They are
kept in build/races/, which may be deleted.
"""

import io
import json
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import decompext as dx
from decompext._validation import Array
from decompext.coding.fisher.mixture import Mixture, em_step
from decompext.coding.sparse.lasso import lasso_objective
from decompext.parts import dense
from decompext.pipeline.architecture.specs import under, with_channel_arrays

from .. import ROOT
from .processes import measure_command

RELEASE = "29cdafb"
PREPARED = ROOT / "build" / "races"
_PRESETS = ("fusion", "arch4", "arch1-learned")


class Result(NamedTuple):
    seconds: float
    peak_gb: float
    answer: dict[str, Array]


class Contest(NamedTuple):
    """`run` takes the folder that holds one side's code. `judge` takes our answer and the release's."""

    run: Callable[[Path], Result]
    judge: Callable[[Any, Any], tuple[bool, str]]


@contextmanager
def _preparing(folder: Path) -> Iterator[Path]:
    """A folder to fill, which gets its name only once it is whole."""
    PREPARED.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=PREPARED) as scratch:
        (unfinished := Path(scratch, folder.name)).mkdir()
        yield unfinished
        unfinished.rename(folder)


def on_side(code: Path, job: str, *arguments: Any) -> Result:
    with tempfile.TemporaryDirectory(prefix="decompext-") as scratch:
        result = Path(scratch, "result.npz")
        run = measure_command(
            "-P", Path(__file__).with_name("side.py"), job, result, *arguments, env={"PYTHONPATH": str(code)}
        )
        with np.load(result) as saved:
            answer = dict(saved)
    if Path(str(answer.pop("package"))).parents[1] != code:
        raise RuntimeError(f"the job did not run on the code in {code}")
    return Result(float(answer.pop("seconds")), run.peak_gb, answer)


@cache
def sides() -> tuple[Path, Path]:
    """The folders of this checkout and of the release, each with its kernels compiled."""
    if not (release := PREPARED / RELEASE).exists():
        archive = subprocess.run(["git", "archive", RELEASE, "decompext", "reproduce"], cwd=ROOT, capture_output=True)
        if archive.returncode:
            raise FileNotFoundError(f"git cannot give release {RELEASE}: use a clone with its whole history")
        with _preparing(release) as folder, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    for code in (ROOT, release):
        on_side(code, "compile_kernels", *_PRESETS)
    return ROOT, release


def scenes(first: int, count: int, n_classes: int = 15) -> pd.DataFrame:
    """From each class of 15-Scenes' development set, `count` images from place `first` on."""
    table = dx.load_benchmark("scene15").query("development")
    table = table[table.label.isin(table.label.unique()[:n_classes])]
    return table[table.groupby("label").cumcount().between(first, first + count - 1)]


def held_out_costs(preset: str, arrays: dict[str, Array]) -> tuple[list[float], list[float]]:
    """On images that were not learned from: each dictionary's objective, and each mixture's mean log-likelihood."""
    objectives, likelihoods = [], []
    for number, channel in enumerate(dx.get_preset(preset)):
        if not (own := under(f"{number}/", arrays)):  # grey images have no colour channel
            continue
        channel = with_channel_arrays(channel, own)
        coder, rows = channel.encoder.learner, []
        for image, layers in _held_out_images():
            layer = getattr(layers, f"{channel.side}s")[channel.scale - 1] if channel.scale else image
            rows.append(dense(channel.descriptor.describe(layer).values[::11]))
        X = np.vstack(rows)
        if isinstance(coder, dx.Fisher):
            reduced = (X - coder.array("mean")) @ coder.array("projection").T
            likelihoods.append(em_step(reduced, Mixture(*map(coder.array, Mixture._fields)), 0, "numba")[1])
        else:
            assert isinstance(coder, dx.SC | dx.OMP)
            penalty = coder.gamma if isinstance(coder, dx.SC) else 0
            objectives.append(lasso_objective(X, np.ascontiguousarray(coder.atoms.rows), coder.transform(X), penalty))
    return objectives, likelihoods


@cache
def _held_out_images() -> list[tuple[Array, Any]]:
    return [(image, dx.decompose(image)) for image in map(dx.load_image, scenes(2, 1).path)]


def learning(preset: str) -> Contest:
    def judge(*answers: dict[str, Array]) -> tuple[bool, str]:
        (ours, our_mixtures), (theirs, their_mixtures) = (held_out_costs(preset, answer) for answer in answers)
        ratio, said = (
            np.sum(ours) / np.sum(theirs),
            f"held-out objective {np.mean(ours):.4f}; the release's {np.mean(theirs):.4f}",
        )
        if not our_mixtures:
            return ratio < 1.003, said
        likelihood, rival = np.mean(our_mixtures), np.mean(their_mixtures)
        return ratio < 1.003 and likelihood > rival - 0.3, f"{said}. Log-likelihood {likelihood:.1f}; {rival:.1f}"

    files = scenes(0, 2).path
    return Contest(lambda code: on_side(code, "learn", preset, *files), judge)


def coding(preset: str) -> Contest:
    """Both sides open one model, which the release saved. The step from a signature to its scores takes no time."""
    if not (folder := PREPARED / preset).exists():
        with _preparing(folder) as unfinished:
            on_side(sides()[1], "save_model", preset, unfinished / "model.dxm", *scenes(0, 2).path)
    files = scenes(2, 1).path

    def run(code: Path) -> Result:
        result = on_side(code, "score", folder / "model.dxm", *files)
        return result._replace(seconds=result.seconds / len(files))

    def judge(ours: dict[str, Array], theirs: dict[str, Array]) -> tuple[bool, str]:
        furthest = np.abs(ours["scores"] - theirs["scores"]).max()
        return furthest < 5e-3, f"a saved model's scores agree to {furthest:.0e}"

    return Contest(run, judge)


def one_split() -> Contest:
    """A split's time does not depend on how the signatures were made, so small dictionaries and images stand in."""
    if not (folder := PREPARED / "table2").exists():
        table, rng = dx.load_benchmark("scene15"), np.random.default_rng(0)
        extractor = dx.SignatureExtractor("arch5", n_atoms=128, max_size=72).fit(scenes(0, 2).path)
        train = np.sort(table.reset_index().groupby("label").sample(100, random_state=rng).index)
        with _preparing(folder) as unfinished:
            for number, X in enumerate(np.split(extractor.transform(table.path), len(extractor.channels_), axis=1)):
                np.save(unfinished / f"gram{number:02}.npy", X @ X.T)
            targets, test = pd.get_dummies(table.label).to_numpy(float), np.setdiff1d(np.arange(len(table)), train)
            np.savez(unfinished / "split.npz", targets=targets, train=train, test=test)

    def judge(*answers: dict[str, Array]) -> tuple[bool, str]:
        ours, theirs = (answer["accuracies"].mean() for answer in answers)
        return abs(ours - theirs) < 0.3, f"accuracy {ours:.2f}; the release's {theirs:.2f}"

    return Contest(lambda code: on_side(code, "one_split", folder), judge)


def evaluation() -> Contest:
    """The command as a user types it, on all cores and with an empty cache. Its start-up is part of its time."""
    images = scenes(0, 5, n_classes=12)

    def run(code: Path) -> Result:
        with tempfile.TemporaryDirectory(prefix="decompext-") as scratch:
            for path, label in zip(images.path, images.label, strict=True):
                (place := Path(scratch, "images", label)).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, place)
            arguments = [
                place.parent,
                "--preset",
                "fusion",
                "--folds",
                5,
                "--json",
                figures := Path(scratch, "figures.json"),
            ]
            arguments += ["--cache", Path(scratch, "cache"), "--quiet"]
            ran = measure_command("-P", "-m", "decompext", "evaluate", *arguments, env={"PYTHONPATH": str(code)})
            return Result(ran.seconds, ran.peak_gb, json.loads(figures.read_text(encoding="utf-8")))

    def judge(*answers: Any) -> tuple[bool, str]:
        ours, theirs = (answer["accuracy_mean"] for answer in answers)
        # Other dictionaries change a few of the 60 predictions.
        return ours > theirs - 7, f"accuracy {ours:.1f}; the release's {theirs:.1f}"

    return Contest(run, judge)


class Job(NamedTuple):
    title: str
    target: float
    rounds: int
    prepare: Callable[[], Contest]


JOBS = {
    "learn-fusion": Job("Learning dictionaries: `fusion`", 2, 3, partial(learning, "fusion")),
    "learn-arch4": Job("Learning dictionaries: `arch4`", 2, 1, partial(learning, "arch4")),
    "learn-arch1-learned": Job("Learning dictionaries: `arch1-learned`", 4, 1, partial(learning, "arch1-learned")),
    "code-fusion": Job("Image to signature: `fusion`", 1.5, 3, partial(coding, "fusion")),
    "code-arch4": Job("Image to signature: `arch4`", 1.5, 3, partial(coding, "arch4")),
    "code-arch1-learned": Job("Image to signature: `arch1-learned`", 2, 3, partial(coding, "arch1-learned")),
    "split": Job("One more split of Table II, from its Gram matrices", 3, 3, one_split),
    "evaluate": Job("`evaluate`: five folds of 60 images with `fusion`", 2.5, 1, evaluation),
}


def run_job(job: Job) -> dict[str, Any]:
    contest = job.prepare()
    ours, theirs = zip(*([contest.run(code) for code in sides()] for _ in range(job.rounds)), strict=True)
    agreed, measure = contest.judge(ours[0].answer, theirs[0].answer)
    if not agreed:
        return {"answers": f"not equally good: {measure}"}
    our_times, their_times = (np.array([result.seconds for result in side]) for side in (ours, theirs))
    low, ratio, high = np.quantile(their_times / our_times, [0, 0.5, 1])
    row = {"answers": measure, "ours": np.median(our_times), "theirs": np.median(their_times), "rounds": job.rounds}
    row |= {"ratio": ratio, "low": low, "high": high}
    return row | {"our_gb": max(each.peak_gb for each in ours), "their_gb": max(each.peak_gb for each in theirs)}
