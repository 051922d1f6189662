"""The progress of long work, on standard error. Nothing is shown outside a `showing_progress` block."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, TypeVar

Item = TypeVar("Item")
Report = Callable[[float], None]  # takes the fraction that is done

_LINE_EVERY = 15  # seconds between lines, where there is no terminal to draw a bar on


class _Display:
    """Bars in a terminal, and otherwise a line from time to time."""

    def __init__(self, summaries: bool) -> None:
        self.summaries = summaries
        self.bars = _new_bars() if sys.stderr.isatty() else None

    @contextmanager
    def stage(self, description: str) -> Iterator[Report]:
        start = time.monotonic()
        with _bar(self.bars, description) if self.bars else nullcontext(_lines(description, start)) as report:
            yield report
        if self.summaries:
            _say(f"{description}: done in {_clock(time.monotonic() - start)}")


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


def _new_bars() -> Any:
    from rich import console, progress

    name = progress.TextColumn("{task.description}", markup=False)
    columns = name, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn(), "left"
    terminal = console.Console(stderr=True)
    return progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=sys.stdout.isatty())


@contextmanager
def _bar(bars: Any, description: str) -> Iterator[Report]:
    bars.start()
    task = bars.add_task(description, total=1)
    try:
        yield lambda done: bars.update(task, completed=done)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


def _lines(description: str, start: float) -> Report:
    last = start
    first: tuple[float, float] | None = None  # the pace counts from the first report, which may follow a long set-up

    def report(done: float) -> None:
        nonlocal first, last
        now = time.monotonic()
        first = first or (now, done)
        if first[1] < done < 1 and now - last > _LINE_EVERY:
            last = now
            _say(f"{description}: {done:.0%}, {_clock((now - first[0]) * (1 - done) / (done - first[1]))} left")

    return report


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextmanager
def showing_progress(wanted: bool, *, summaries: bool = True) -> Iterator[None]:
    """With `summaries`, each stage leaves a line that says how long it took. An enclosing block's display stays."""
    if not wanted or _display.get() is not None:
        yield
        return
    token = _display.set(display := _Display(summaries))
    try:
        yield
    finally:
        _display.reset(token)
        if display.bars is not None:  # an interruption can leave a loop unfinished, and the cursor hidden
            display.bars.stop()


@contextmanager
def stage(description: str) -> Iterator[Report]:
    display = _display.get()
    with nullcontext(lambda _: None) if display is None else display.stage(description) as report:
        yield report


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    with stage(description) as report:
        for done, item in enumerate(items, 1):
            report(done / total)
            yield item
