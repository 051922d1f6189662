"""What `verbose=True` shows: one line for each stage, which is rewritten in place in a terminal or a notebook."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

_REWRITE_EVERY = 0.5  # seconds


def progress_line(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    start = last = time.monotonic()

    def show(done: int, remark: str, end: str = "") -> None:
        print(f"\r{description}: {done:,} of {total:,}{remark:<20}", end=end, file=sys.stderr, flush=True)

    show(0, "")
    for done, item in enumerate(items, 1):
        now = time.monotonic()
        if done == total:
            show(done, f", in {timedelta(seconds=round(now - start))}", "\n")
        elif now - last > _REWRITE_EVERY:
            last = now
            show(done, f", {timedelta(seconds=round((now - start) * (total / done - 1)))} left")
        yield item
