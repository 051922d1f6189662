"""The one compilation policy.

Jitted code calls jitted code only in its own file, because Numba's cache notices edits file by file.
Inner loops run from 0 over slices: an index that might be negative keeps a loop from vectorising.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, fastmath: set[str], **options: Any) -> Function:
    """Compile on first use, and keep the machine code where a cache can be written.

    No flag here assumes away NaN or infinity.
    """
    options |= {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # a read-only install with no writable home
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    return _compile(function, {"contract", "nsz"})


def inline(function: Function) -> Function:
    """A helper that is pasted into the kernels that call it, so that a call costs nothing."""
    return _compile(function, {"contract", "nsz"}, inline="always")


def summing(function: Function) -> Function:
    """A kernel that may reorder its sums, which vectorises them. Its loops must write to no array.

    A loop that writes is compiled twice, and its scalar form is taken when its arrays happen to lie close
    in memory. Were the two free to order a sum differently, results could change from run to run.
    """
    return _compile(function, {"contract", "nsz", "reassoc"})


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def whole_vectors(length: int, lanes: int = 16) -> int:
    """The length, rounded up so that a vectorised loop has no scalar tail."""
    return -(-length // lanes) * lanes
