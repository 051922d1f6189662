"""Ending promptly, and leaving nothing behind, when the user or a batch system says to stop."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """Each signal acts as Ctrl-C does, so that temporary folders and a cluster's plugin are removed on the way out."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    # A signal that is ignored, as under nohup, stays ignored. Only the main thread may set a handler.
    in_main = threading.current_thread() is threading.main_thread()
    heeded = [number for number in _SIGNALS if in_main and signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        yield
    except BaseException:
        if not received:
            raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        _exit_now(128 + received[0])


def _exit_now(code: int) -> None:
    """An ordinary exit would wait for every thread that is still learning a dictionary."""
    logging.disable()
    gc.collect()  # finishes the passes over images that were dropped half-way
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)
