"""What a pipeline's jobs need, so that one that cannot fit is refused before it starts."""

import shutil
import tempfile
from collections.abc import Sequence

from ...learning.mkl import KERNEL_SUBSET
from ...store.spill import BLOCK
from .channels import Channel

_SPARSE_ROW = 8000  # the most numbers, indices included, that a long sparse descriptor holds in practice


def signature_length(channels: Sequence[Channel]) -> int:
    return sum(channel.encoder.length or 0 for channel in channels)


def extraction_needs(channels: Sequence[Channel], shape: tuple[int, int], n_workers: int) -> dict[str, float]:
    """What the workers hold while each is at work on an image of this shape."""
    layers = 4 * shape[0] * shape[1] * (12 + 2 * max(channel.scale for channel in channels))
    descriptors = max(
        4 * (channel.descriptor.count(shape) or 0) * (2 * min(channel.descriptor.length or 0, _SPARSE_ROW) + 128)
        for channel in channels
    )
    return {"lower max_size, raise step, or use fewer jobs": n_workers * (layers + descriptors)}


def fitting_needs(
    channels: Sequence[Channel], shape: tuple[int, int], n_images: int, n_workers: int
) -> dict[str, float]:
    dictionaries = [0]
    samples = 0
    for channel in channels:
        if (learner := channel.encoder.learner) is not None:
            length = channel.descriptor.length or 0
            count = channel.descriptor.count(shape) or 0
            dictionaries.append(4 * learner.n_atoms * (length + learner.n_atoms))
            samples += 4 * min(learner.n_samples, count * n_images) * min(length, _SPARSE_ROW)
    return extraction_needs(channels, shape, n_workers) | {
        "lower n_atoms": sum(dictionaries) + 2 * min(n_workers, len(channels)) * max(dictionaries),
        "lower n_samples": samples,
    }


def head_needs(channels: Sequence[Channel], n_images: int, n_classes: int, n_grams: float) -> dict[str, float]:
    """`n_grams` counts the combined Gram matrix, and the parts of it that folds or ignored labels cut out."""
    seen = min(n_images, KERNEL_SUBSET)
    weighing = 8 * seen * (3 * seen + (len(channels) + 1) * n_classes) * (len(channels) > 1)
    return {
        "train on fewer images": max(8 * n_grams * n_images**2, weighing)
        + 8 * n_images * BLOCK
        + 24 * n_images * n_classes,
        "use fewer channels, or lower n_atoms": 4 * n_classes * signature_length(channels),
    }


def check_disk(channels: Sequence[Channel], n_images: int) -> None:
    needed = 4 * n_images * signature_length(channels) + 4 * len(channels) * min(n_images, KERNEL_SUBSET) ** 2
    folder = tempfile.gettempdir()
    if needed > (free := shutil.disk_usage(folder).free):
        raise OSError(
            f"the training signatures need {needed / 1e9:.2f} GB of disk and {folder} has {free / 1e9:.2f} GB: "
            "free some space, set TMPDIR to a larger disk, or use fewer images or channels"
        )
