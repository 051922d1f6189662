"""Validation on four folds of Caltech-101's development set."""

import numpy as np

import decompext as dx
from decompext._validation import Array
from decompext.data.splits import fold_splits
from decompext.learning.labels import as_targets
from decompext.pipeline.channels import with_changes

from ..experiments.lab import class_scores


def caltech_signatures(channels: list[dx.Channel]) -> list[Array]:
    """For channels whose signatures are equally long, and which learn without labels."""
    paths = dx.load_benchmark("caltech101").query("development").path
    signatures = dx.SignatureExtractor(with_changes(channels, {"n_samples": 30_000})).fit_transform(paths)
    return np.split(signatures, len(channels), axis=1)


def caltech_accuracy(signatures: Array) -> float:
    labels = dx.load_benchmark("caltech101").query("development").label
    gram, targets = signatures @ signatures.T, as_targets(labels)[1]
    return round(float(np.mean([class_scores([gram], targets, fold, False, -1) for fold in fold_splits(labels, 4)])), 2)
