"""Messages on standard error, with their advice in the command line's own terms."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..._messages import Advice, Message, log_once, message_of, worded

_SETTINGS = ("max_size", "value_range", "bands", "plane", "C", "weights")


def as_flag(advice: Advice) -> str:
    name, value = advice.name, advice.value
    flag = f"--{name.replace('_', '-')}"
    if name in _SETTINGS:
        flag = f"--set {name}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
    elif name == "columns":
        flag += " " + _quoted(",".join(f"{role}={column}" for role, column in value.items()))
    elif name == "tile":
        flag = f"predict --tile {value}"
    elif value is not True:
        flag = " ".join(f"{flag} {_quoted(each)}" for each in (value if isinstance(value, list) else [value]))
    return f"{advice.lead} {flag}"


def _quoted(value: Any) -> str:
    """Double quotes protect wildcards and spaces in every common shell, Windows' among them."""
    return str(value) if re.fullmatch(r"\w[\w=,.-]*", str(value)) else f'"{value}"'


def say(message: str) -> None:
    print(worded(message, as_flag), file=sys.stderr, flush=True)


class _SayOnce(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.msg if isinstance(record.msg, Message) else record.getMessage()
        if message not in self.said:
            self.said.add(message)
            say(message)


@contextmanager
def saying_messages(quiet: bool) -> Iterator[None]:
    """Show the library's notices and warnings, each once. Quiet keeps only the important ones."""
    logger = logging.getLogger("decompext")
    handler = _SayOnce(logging.WARNING if quiet else logging.INFO)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    log_once.cache_clear()
    for library in ("tifffile", "imagecodecs"):  # our own message already names the file and the cause
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_, **__: logger.warning("Warning: " + message_of(warning))
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
