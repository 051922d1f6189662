"""Lopsided inputs that the tests share."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import skimage.data
from hypothesis import strategies as st

import decompext as dx

seeds = st.integers(0, 2**32 - 1)


@functools.cache
def _camera():
    return skimage.data.camera() / 255


def photograph(height=23, width=37):
    return _camera()[120::3, 180::3][:height, :width].copy()


def unit_rows(rng, n, length, positive=False):
    rows = rng.random((n, length)) ** 3 if positive else rng.standard_normal((n, length)) * np.linspace(0.5, 2, length)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def grid_of(values, rows, columns, step=8):
    centers = np.argwhere(np.ones((rows, columns))) * step + 7.5
    return dx.Descriptors(values, centers, (rows, columns), (rows * step + 8, columns * step + 8))


def labelled_grids(rng, labels="aabcc", length=6):
    return [(grid_of(unit_rows(rng, 5 * (6 + i), length, True), 5, 6 + i), label) for i, label in enumerate(labels)]


# The steps of algorithm1.py as they stand, with mild numbers. CALC's own defaults suit SIFT with 1,024 words.
PLAIN_CALC = {"lam": 0.3, "alpha": 0.5, "beta": 0.5, "sigma": 1.0, "sigma_c": 1.0, "temperature": None, "power": 1.0}
PLAIN_CALC |= {"weighting": "descriptor", "entropy": "normalised", "words": "k-means"}


def fitted_calc(rng, labelled=None, **parameters):
    labelled = labelled or labelled_grids(rng)
    samples = np.vstack([descriptors.values for descriptors, _ in labelled])
    return dx.CALC(**PLAIN_CALC | {"n_atoms": 12, "k": 4} | parameters).fit(samples, labelled)


def kernel_problem(rng, counts=(9, 5, 7), ranks=(4, 30, 12), signals=(1.0, 0.7, 0.0)):
    """Raw Gram matrices of unequal rank, scale and use, for classes of unequal size."""
    y = np.repeat(np.arange(len(counts)), counts)
    grams = []
    for number, (rank, signal) in enumerate(zip(ranks, signals, strict=True)):
        X = rng.standard_normal((len(y), rank)) + signal * rng.standard_normal((len(counts), rank))[y] + 2
        grams.append(X @ X.T * 10.0**number)
    return grams, y


def textured_images(seed, counts=(6, 4, 5)):
    """Images of different sizes, in three classes of noisy waves."""
    rng, images, labels = np.random.default_rng(seed), [], []
    for label, count in zip(("across", "checks", "down"), counts, strict=True):
        for _ in range(count):
            y, x = np.mgrid[: rng.integers(50, 58), : rng.integers(60, 70)] * rng.uniform(0.5, 0.8) + rng.uniform(0, 6)
            wave = {"across": np.sin(y), "checks": 1.4 * np.sin(y) * np.sin(x), "down": np.sin(x)}[label]
            images.append(np.clip(128 + 60 * wave + x + rng.normal(0, 8, x.shape), 0, 255).astype(np.uint8))
            labels.append(label)
    return images, np.array(labels)


def small(preset="arch4", **parameters):
    return dx.ImageClassifier(preset, **{"n_atoms": 16, "n_scales": 2} | parameters)


def python(*arguments, env=None, **options):
    """Runs another interpreter to its end."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=600, env=os.environ | (env or {}), **options)


def variational_case(space, *, colours=0, coupled=False, holes=False, weighted=False, uneven=False, seed=0):
    """A lopsided image, a multiplier of lam, and the other arguments of `tvl1` or `rof`. Colours are on axis 1."""
    rng = np.random.default_rng(seed)
    shape = (space[0], colours, *space[1:]) if colours else space
    image = 3 * rng.random(shape).cumsum(axis=0) / space[0] + rng.random(shape) - 2
    if colours:
        image[:, 0] *= 0.3
    if holes:
        mask = rng.random(shape) < 0.3
        image = np.ma.masked_array(np.where(mask, np.nan, image), mask)
    weights = rng.choice([0, 0.5, 1, 3], space) if weighted else 1
    spacing = (0.7, 2, 1.3)[: len(space)] if uneven else None
    return image, weights, {"spacing": spacing, "channel_axis": 1 if colours else None, "coupled": coupled}


def touch(*names):
    """Makes files that are not images, each with its own contents."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(os.fsencode(name))
