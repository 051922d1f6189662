"""Threads whose results do not depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is pinned along with numpy's)
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_holders = 0
_limits: Any = None


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):  # another thread may hold the lock at the moment of a fork
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def pinned(*, openmp: bool = False) -> Iterator[None]:
    """Hold BLAS to one thread, since its thread count changes the order of sums.

    BLAS's limit is process-wide, so the last holder to leave restores it. OpenMP's limit belongs
    to the calling thread, so code that uses OpenMP (k-means) asks for it where it runs.
    """
    global _holders, _limits
    with _lock:
        if _holders == 0:
            _limits = threadpool_limits(1, user_api="blas")
        _holders += 1
    try:
        if openmp:
            with threadpool_limits(1, user_api="openmp"):
                yield
        else:
            yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limits.restore_original_limits()


def count_workers(n_jobs: int | None) -> int:
    """scikit-learn's convention: None is 1, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of workers, or -1 for all cores; not {n_jobs!r}")
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


def in_order(
    submit: Callable[[Item], Any], items: Iterable[Item], window: Callable[[], int]
) -> Generator[Any, None, None]:
    """Results in input order, with a bounded number of futures in flight."""
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            while len(pending) >= window():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Generator[Result, None, None]:
    """A lazy `map` over worker threads, with BLAS pinned."""
    workers = count_workers(n_jobs)
    with pinned():
        if workers == 1:
            yield from map(function, items)
        else:
            with ThreadPoolExecutor(workers) as pool:
                yield from in_order(lambda item: pool.submit(function, item), items, lambda: 3 * workers)
