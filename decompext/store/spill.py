"""Training signatures and Gram matrices, in temporary files that vanish with the process."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np

from .._validation import Array

BLOCK = 8192  # columns that are read at a time


@contextmanager
def _naming_the_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror} (set TMPDIR to move it)", tempfile.gettempdir()) from error


class SpilledSignatures:
    """n rows of float32 for each channel: written an image at a time, read a block of columns at a time."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows
        self.lengths: list[int] = []
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  (closed on leaving the context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._file.close()

    def _blocks_of(self, channel: int) -> Iterator[tuple[int, int, int]]:
        """(offset in the file, first column in the channel, width)."""
        before = sum(self.lengths[:channel])
        length = self.lengths[channel]
        for first in range(0, length, BLOCK):
            yield 4 * self.n_rows * (before + first), first, min(BLOCK, length - first)

    def _write(self, offset: int, array: Array) -> None:
        self._file.seek(offset)
        remaining = np.ascontiguousarray(array, np.float32).data.cast("B")
        with _naming_the_folder():
            while remaining:
                remaining = remaining[self._file.write(remaining) :]

    def write(self, row: int, signatures: Sequence[Array]) -> None:
        lengths = [len(signature) for signature in signatures]
        self.lengths = self.lengths or lengths
        if lengths != self.lengths:
            raise ValueError(f"signatures must be of one length for all images, not {self.lengths} and {lengths}")
        for channel, signature in enumerate(signatures):
            for offset, first, width in self._blocks_of(channel):
                self._write(offset + 4 * row * width, signature[first : first + width])

    def blocks(self, channel: int) -> Iterator[Array]:
        for offset, _, width in self._blocks_of(channel):
            self._file.seek(offset)
            yield np.fromfile(self._file, np.float32, self.n_rows * width).reshape(self.n_rows, width)


def spilled(matrix: Array) -> Array:
    """The float32 matrix, mapped from a temporary file, so that the system may drop it from memory."""
    with _naming_the_folder(), tempfile.TemporaryFile() as file:
        file.write(np.ascontiguousarray(matrix, np.float32).data)
        file.flush()
        return np.memmap(file, np.float32, "r", 0, matrix.shape)
