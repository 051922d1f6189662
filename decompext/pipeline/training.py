"""From Gram matrices to trained SVMs (Fang, Sec. IV-C). The classifier and every experiment train through here.

A channel's Gram matrix holds the dot product of every two training images' signatures.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from .._messages import advice, warn
from .._progress import stage
from .._validation import Array
from ..data.splits import Split, stratified_subset
from ..learning.calibration import fit_calibration
from ..learning.mkl import KERNEL_SUBSET, learn_kernel_weights
from ..learning.svm import train_one_against_all, weights_mattered
from ..store.spill import SpilledSignatures
from .model import Head

VERSION = 3  # rises when the same Gram matrices and labels would give other scores; the cache's keys hold it
# The solver only approaches a share of zero. One this small moves a score by about as much as LIBSVM's own tolerance.
LEAST_SHARE = 1e-3


class Grams(Protocol):
    """The training images' Gram matrices. They may be stored already, or be computed when they are asked for."""

    @property
    def n_channels(self) -> int: ...

    def separate(self, rows: Array) -> Sequence[Array]:
        """Each channel's matrix, among these training images."""

    def combined(self, scales: Array) -> Array:
        """The channels' matrices times their scales, added up, among all the training images."""


class TrainingSettings(NamedTuple):
    C: float = 10.0
    seed: int = 0  # draws the images that the kernel weights see, if there are too many
    multilabel: bool = False
    folds: list[Split] | None = None  # if given, each training image also gets scores from SVMs that did not see it
    class_weight: str | None = None  # "balanced" makes a class weigh as much as all the rest, in its own SVM
    probability: bool = False  # whether probabilities are fitted to those held-out scores
    weigh: bool = True  # if not, the SVMs train on the mean of the Gram matrices


class Machine(NamedTuple):
    """An image's scores are (its row of the combined Gram matrix) @ coefficients.T + intercepts."""

    shares: Array  # (channels,): each one's part of the combined matrix's trace
    scales: Array  # (channels,): what each one's matrix is multiplied by
    coefficients: Array  # (classes, training images)
    intercepts: Array
    calibration: Array  # (2, classes), or (0, classes) with no probabilities
    constant: bool  # whether all training images had the same signatures, so that nothing could be learned
    held_out: Array | None  # (training images, classes): the out-of-fold scores, if there were folds


def train_machine(grams: Grams, targets: Array, settings: TrainingSettings, n_jobs: int | None) -> Machine:
    """Weigh the channels (Eq. 15-19), then train one SVM for each class on their weighted sum."""
    shares = scales = np.full(grams.n_channels, 1 / grams.n_channels)
    if settings.weigh and grams.n_channels > 1:
        subset = kernel_subset(targets, settings.seed)
        separate = grams.separate(subset)
        with stage("Weighing kernels"):
            learned = learn_kernel_weights(separate, targets[subset])
        shares, scales = learned.shares, learned.scales
        del separate
    gram = grams.combined(scales)
    if constant := bool(np.ptp(gram) <= 1e-6 * gram.max()):
        warn(
            "every training image has the same signature, so the model's scores are constant: "
            "the images may be blank, or a setting such as gamma may leave no codes"
        )

    train_svms = partial(train_one_against_all, C=settings.C, class_weight=settings.class_weight, n_jobs=n_jobs)
    coefficients, intercepts = train_svms(gram, targets)
    if settings.class_weight and not weights_mattered(coefficients, targets, settings.C):
        warn(
            f"the balanced class weights changed nothing, since at C = {settings.C:g} no training image "
            "violates the margin" + advice(": lower C for them to act, as with", C=settings.C / 10)
        )
    calibration = np.empty((0, targets.shape[1]))
    scores = None
    if settings.folds is not None:
        scores = np.empty(targets.shape)
        for train, held_out in settings.folds:
            dual, bias = train_svms(gram[np.ix_(train, train)], targets[train])
            scores[held_out] = gram[np.ix_(held_out, train)] @ dual.T + bias
        if settings.probability:
            calibration = fit_calibration(scores, targets, settings.multilabel)
    return Machine(shares, scales, coefficients, intercepts, calibration, constant, scores)


def kernel_subset(targets: Array, seed: int) -> Array:
    """The images that the kernel weights see: a sample stratified by each image's rarest class.

    It holds a member and a non-member of every class.
    """
    members = targets == 1
    rarest = np.where(members.any(axis=1), (members / members.sum(axis=0)).argmax(axis=1), -1)
    subset = stratified_subset(rarest, KERNEL_SUBSET, seed)
    missed = [side.argmax(axis=0)[~side[subset].any(axis=0)] for side in (members, targets == 0)]
    return np.unique(np.concatenate([subset, *missed]))


def fold_into_head(machine: Machine, signatures: SpilledSignatures, least_share: float = 0) -> Head:
    """The Gram matrices are linear, so each SVM's sum over training images can be done once, ahead of time.

    A channel with less than `least_share` gets weights of zero, and its mean part of each score goes to the intercept.
    """
    weights = np.zeros((len(machine.intercepts), sum(signatures.lengths)), np.float32)
    intercepts = machine.intercepts.copy()
    needed = machine.shares >= min(least_share, machine.shares.max())
    first = 0
    for channel, scale in enumerate(machine.scales):
        coefficients = (scale * machine.coefficients).astype(np.float32)
        for X in signatures.blocks(channel):
            if needed[channel]:
                weights[:, first : first + X.shape[1]] = coefficients @ X
            else:
                intercepts += coefficients @ (X @ X.mean(axis=0))
            first += X.shape[1]
    shares = machine.shares if needed.all() else needed * machine.shares / machine.shares[needed].sum()
    return Head(weights, intercepts, shares, machine.calibration)
