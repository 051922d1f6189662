"""One side of a whole job: python -P side.py JOB RESULT ARGUMENTS...

It runs on whichever copy of the project comes first on PYTHONPATH, so it imports nothing beside it and, but for one
split, uses only public names. RESULT gets the seconds of the timed part, and the answer as named arrays.
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import decompext as dx

Answer = dict[str, Any]
Job = Callable[[], Answer]


def _tiny(preset: str) -> Any:
    """A model that is learned in a moment, and uses all the preset's compiled code."""
    images = list(np.random.default_rng(0).random((4, 72, 80), np.float32))
    return dx.ImageClassifier(preset, n_atoms=16, n_scales=1, n_jobs=1).fit(images, [0, 0, 1, 1])


def compile_kernels(*presets: str) -> Job:
    return lambda: {preset: _tiny(preset).classes_ for preset in presets}


def learn(preset: str, *files: str) -> Job:
    def job() -> Answer:
        channels = dx.SignatureExtractor(preset, n_jobs=1).fit(files).channels_
        parts = {
            f"{i}/{role}": getattr(each, role) for i, each in enumerate(channels) for role in ("descriptor", "encoder")
        }
        return {f"{place}/{name}": array for place, part in parts.items() for name, array in part.arrays.items()}

    _tiny(preset)
    return job


def save_model(preset: str, model: str, *files: str) -> Job:
    dx.ImageClassifier(preset).fit(files, [Path(file).parent.name for file in files]).save(model)
    return dict  # nothing is timed


def score(model: str, *files: str) -> Job:
    classifier = dx.ImageClassifier.load(model).set_params(n_jobs=1)
    classifier.decision_function(files[:1])  # which also computes the dictionaries' Gram matrices
    return lambda: {"scores": classifier.decision_function(files)}


def one_split(folder: str) -> Job:
    """Training from Gram matrices has no public name, so each side is called as its own figures call it."""
    from threadpoolctl import threadpool_limits

    grams = [np.load(path, mmap_mode="r") for path in sorted(Path(folder).glob("gram*.npy"))]
    targets, train, test = (np.load(Path(folder, "split.npz"))[name] for name in ("targets", "train", "test"))
    if Path(dx.__file__).with_name("experiments").is_dir():
        from decompext.experiments.outcome import train_and_score

        def class_scores(*split: Any) -> Any:
            return train_and_score(grams, targets, split, n_jobs=1).class_scores(targets)
    else:
        released = import_module("reproduce.experiments.lab").class_scores

        def class_scores(*split: Any) -> Any:
            return released(grams, targets, split, False, 1)

    threadpool_limits(1)
    class_scores(train[::10], test)
    return lambda: {"accuracies": class_scores(train, test)}


JOBS: dict[str, Callable[..., Job]] = {
    job.__name__: job for job in (compile_kernels, learn, save_model, score, one_split)
}

if __name__ == "__main__":
    name, result, *arguments = sys.argv[1:]
    prepared = JOBS[name](*arguments)
    start = time.perf_counter()
    answer = prepared()
    np.savez(result, seconds=time.perf_counter() - start, package=dx.__file__, **answer)
