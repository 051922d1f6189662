"""The head of a model: one weight vector for each class, which turns an image's signatures into its scores."""

from typing import NamedTuple

import numpy as np

from .._validation import Array
from ..store.spill import SpilledSignatures
from .training import Machine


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


def fold_into_head(machine: Machine, signatures: SpilledSignatures) -> Head:
    """The Gram matrices are linear, so each SVM's sum over training images can be done once, ahead of time."""
    weights, first = np.empty((len(machine.intercepts), sum(signatures.lengths)), np.float32), 0
    for channel, scale in enumerate(machine.scales):
        coefficients = (scale * machine.coefficients).astype(np.float32)
        for X in signatures.blocks(channel):
            weights[:, first : first + X.shape[1]] = coefficients @ X
            first += X.shape[1]
    return Head(weights, machine.intercepts, machine.shares, machine.calibration)
