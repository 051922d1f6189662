"""Messages and progress, on standard error."""

import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from .._progress import notify_once, watching
from .wording import as_flags

_LINE_EVERY = 15  # seconds between progress lines, where there is no terminal to draw a bar on
_logger = logging.getLogger("decompext")
_bars: Any = None
_quiet = False
_heard: dict[str, int] = {}  # each message of this run, with its level


def say(message: str) -> None:
    print(as_flags(message), file=sys.stderr, flush=True)


def set_quiet(quiet: bool) -> None:
    """Quiet keeps warnings and errors."""
    global _quiet
    _quiet = quiet


def messages(level: int) -> list[str]:
    """This run's messages of that level or above, for a report to repeat. It includes those that --quiet hid."""
    return [as_flags(message) for message, own in _heard.items() if own >= level]


class _SayOnce(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in _heard:
            _heard[message] = record.levelno
            if record.levelno >= logging.WARNING or not _quiet:
                say(message)


@contextmanager
def reporting() -> Iterator[None]:
    handler, level = _SayOnce(), _logger.level
    _logger.addHandler(handler)
    _logger.setLevel(logging.INFO)
    set_quiet(False)
    _heard.clear()
    notify_once.cache_clear()
    for library in ("tifffile", "imagecodecs"):  # our own message already names the file and the cause
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), watching(_watch):
            warnings.showwarning = lambda message, *_, **__: _logger.warning("Warning: %s", message)
            yield
    finally:
        if _bars is not None:
            _bars.stop()
        _logger.removeHandler(handler)
        _logger.setLevel(level)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the fraction done."""
    global _bars
    if _quiet or not _logger.isEnabledFor(logging.INFO):
        yield lambda done: None
    elif sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        if outermost := _bars is None:
            name = bars.TextColumn("{task.description}", markup=False)
            columns = name, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn(), "left"
            _bars = bars.Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
            )
            _bars.start()
        shown, task = _bars, _bars.add_task(description, total=1)
        try:
            yield lambda done: shown.update(task, completed=done)
        finally:
            shown.remove_task(task)
            if outermost:
                shown.stop()
                _bars = None
    else:
        start = last = time.monotonic()

        def line(done: float) -> None:
            nonlocal last
            if 0 < done < 1 and (now := time.monotonic()) - last > _LINE_EVERY:
                last = now
                say(f"{description}: {done:.0%}, {timedelta(seconds=round((now - start) * (1 / done - 1)))} left")

        yield line


def _watch(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    with progress(description) as report:
        for done, item in enumerate(items, 1):
            report(done / total)
            yield item
