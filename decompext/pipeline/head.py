"""From training signatures to one weight vector for each class (Fang, Sec. IV-C)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold

from .._parallel import thread_map
from .._progress import track
from .._validation import Array
from ..data.splits import Split, fold_splits, stratified_subset
from ..learning.calibration import fit_calibration
from ..learning.mkl import learn_kernel_weights
from ..learning.svm import train_one_against_all
from ..store.spill import SpilledSignatures

VERSION = 1  # rises when the same signatures and labels would give another head
KERNEL_SUBSET = 3200  # the kernel weights cost n^3, so they see no more images than this (Fang, Sec. V-B)
_STRIP = 512


class Head(NamedTuple):
    """scores = weights @ (the signatures, end to end) + intercepts."""

    weights: Array  # (classes, total length); the kernel weights are folded in
    intercepts: Array
    shares: Array
    calibration: Array  # (2, classes), or (0, classes) with no probabilities

    def scores(self, signatures: list[Array]) -> Array:
        signature = np.concatenate(signatures)
        if len(signature) != self.weights.shape[1]:
            raise ValueError(f"the signatures hold {len(signature)} numbers, but the model has {self.weights.shape[1]}")
        return self.weights @ signature + self.intercepts


def gram_matrix(blocks: Iterable[tuple[float, Array]], n: int, dtype: type, n_jobs: int | None) -> Array:
    """The sum of scale X X^T over blocks X of columns. Threads take fixed strips, so sums keep their order."""
    gram: Array = np.zeros((n, n), dtype)
    strips = [(top, min(top + _STRIP, n)) for top in range(0, n, _STRIP)][::-1]
    for scale, X in blocks:

        def add(strip: tuple[int, int], scale: float = scale, X: Array = X) -> None:
            top, bottom = strip
            gram[top:bottom, :bottom] += scale * (X[top:bottom] @ X[:bottom].T)

        list(thread_map(add, strips, n_jobs))
    for top, bottom in strips:
        gram[:top, top:bottom] = gram[top:bottom, :top].T
    return gram


def calibration_splits(
    classes: Array, targets: Array, multilabel: bool, groups: Array | None, seed: int
) -> list[Split]:
    """Up to 5 folds that keep groups together, each of which trains on both sides of every class."""
    units = np.arange(len(targets)) if groups is None else groups
    spread = [min(len(set(units[column == value])) for value in (0, 1)) for column in targets.T]
    if min(spread) < 2:
        what = "images" if groups is None else "groups"
        raise ValueError(f"probabilities need two {what} in each class; {str(classes[np.argmin(spread)])!r} has one")
    folds = min(5, *spread)
    if not multilabel:
        return fold_splits(classes[targets.argmax(axis=1)], folds, groups=groups, random_state=seed)
    for attempt in range(20):
        splitter = (KFold if groups is None else GroupKFold)(folds, shuffle=True, random_state=seed + attempt)
        splits = list(splitter.split(targets, groups=groups))
        if all((targets[train] == value).any(axis=0).all() for train, _ in splits for value in (0, 1)):
            return splits
    raise ValueError("some classes have too few images for probabilities")


def kernel_subset(targets: Array, seed: int) -> Array:
    """Stratified by each image's rarest class, and with a member and a non-member of every class."""
    members = targets == 1
    rarest = np.where(members.any(axis=1), (members / members.sum(axis=0)).argmax(axis=1), -1)
    subset = stratified_subset(rarest, KERNEL_SUBSET, seed)
    missed = [side.argmax(axis=0)[~side[subset].any(axis=0)] for side in (members, targets == 0)]
    return np.unique(np.concatenate([subset, *missed]))


def train_head(
    signatures: SpilledSignatures,
    targets: Array,
    *,
    C: float,
    seed: int = 0,
    folds: list[Split] | None = None,
    multilabel: bool = False,
    n_jobs: int | None = -1,
) -> Head:
    """`folds`, if given, supply the out-of-fold scores that probabilities are fitted to."""
    n, channels, subset = len(targets), range(len(signatures.lengths)), kernel_subset(targets, seed)
    shares = scales = np.ones(1)
    grams = []
    if len(channels) > 1:
        for channel in track(channels, "Building kernels", len(channels)):
            blocks = ((1.0, X[subset]) for X in signatures.blocks(channel))
            grams.append(signatures.spill(gram_matrix(blocks, len(subset), np.float32, n_jobs)))
        (learned,) = [learn_kernel_weights(grams, targets[subset]) for _ in track([0], "Weighing kernels", 1)]
        shares, scales = learned.shares, learned.scales
    if grams and len(subset) == n:
        kernel = np.zeros((n, n))
        for scale, gram in zip(scales, grams, strict=True):
            kernel += scale * np.asarray(gram, np.float64)
        del gram
    else:
        grams.clear()
        used = track(channels, "Building the kernel", len(channels))
        kernel = gram_matrix(((scales[c], X) for c in used for X in signatures.blocks(c)), n, np.float64, n_jobs)
    grams.clear()

    coefficients, intercepts = train_one_against_all(kernel, targets, C, n_jobs=n_jobs)
    calibration = np.empty((0, targets.shape[1]))
    if folds is not None:
        scores = np.empty(targets.shape)
        for train, held_out in folds:
            dual, bias = train_one_against_all(kernel[np.ix_(train, train)], targets[train], C, n_jobs=n_jobs)
            scores[held_out] = kernel[np.ix_(held_out, train)] @ dual.T + bias
        calibration = fit_calibration(scores, targets, multilabel)
    del kernel

    weights, first = np.empty((targets.shape[1], sum(signatures.lengths)), np.float32), 0
    for channel in channels:
        scaled = (scales[channel] * coefficients).astype(np.float32)
        for X in signatures.blocks(channel):
            weights[:, first : first + X.shape[1]] = scaled @ X
            first += X.shape[1]
    return Head(weights, intercepts, shares, calibration)
