"""Lets a caller watch long loops and hear notices; the library itself never prints."""

import functools
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Watcher = Callable[[Iterable[Any], str, int], Iterable[Any]]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def track(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    watcher = _watcher.get()
    return items if watcher is None else watcher(items, description, total)


@functools.cache
def notify_once(message: str) -> None:
    """Log a notice the first time only, since every fold of a search would otherwise repeat it."""
    logging.getLogger("decompext").warning(message)
