"""What the library tells its users, kept as data so that each reader can be told in their own terms.

A message says what happened. It may also give advice: the argument and value that would change it. Python shows those
as `plane=2` and the command line as --set plane=2. The report and the explorer take no arguments, and leave them out.
"""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

_collected: ContextVar[tuple[list[str], ...]] = ContextVar("collected", default=())


class Advice(NamedTuple):
    lead: str  # the words before the argument, with the punctuation that joins them to what came before
    name: str
    value: Any
    method: str  # the method that takes the argument, if it is not the one that was just called

    def in_python(self) -> str:
        argument = f"{self.name}={self.value!r}"
        return f"{self.lead} `{self.method}({argument})`" if self.method else f"{self.lead} `{argument}`"


class Message(str):
    """Text and advice, in order. It is a string, worded for Python, so it can be raised, logged or warned of as one.

    Join messages with + or `lines`. An f-string would keep the words but lose the advice as data.
    """

    parts: tuple[str | Advice, ...]

    def __new__(cls, *pieces: str | Advice) -> "Message":
        parts = tuple(part for piece in pieces for part in getattr(piece, "parts", [piece]))
        message = super().__new__(cls, _joined(parts, Advice.in_python))
        message.parts = parts
        return message

    def __add__(self, after: str) -> "Message":
        return Message(self, after)

    def __radd__(self, before: str) -> "Message":
        return Message(before, self)


def _joined(parts: Iterable[str | Advice], word: Callable[[Advice], str]) -> str:
    return "".join(word(part) if isinstance(part, Advice) else part for part in parts)


def advice(lead: str, method: str = "", /, **argument: Any) -> Message:
    """For example, ``"a stack of 3 planes" + advice("; choose one, as with", plane=1)``."""
    ((name, value),) = argument.items()
    return Message(Advice(lead, name, value, method))


def lines(texts: Iterable[str], separator: str = "\n") -> Message:
    pieces = [piece for text in texts for piece in (separator, text)]
    return Message(*pieces[1:])


def message_of(source: Any) -> Message:
    """The message in an exception, a warning or a string."""
    if isinstance(source, BaseException) and len(source.args) == 1 and isinstance(source.args[0], Message):
        return source.args[0]
    return source if isinstance(source, Message) else Message(str(source))


def worded(source: Any, word: Callable[[Advice], str]) -> str:
    return _joined(message_of(source).parts, word)


def without_advice(source: Any) -> str:
    return worded(source, lambda _: "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def span(values: Iterable[int]) -> str:
    low, high = min(values := list(values)), max(values)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def first_few(names: Sequence[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gives a list that receives each notice and warning of the block once, for a report to repeat."""
    messages: list[str] = []
    token = _collected.set((*_collected.get(), messages))
    try:
        yield messages
    finally:
        _collected.reset(token)


def _is_news(message: str) -> bool:
    """Pass the message to whoever is collecting. It is news unless they have had it already."""
    lacking = [messages for messages in _collected.get() if message not in messages]
    for messages in lacking:
        messages.append(message)
    return len(lacking) == len(_collected.get())


def notify(message: str, *, important: bool = False) -> None:
    """Say how something was understood. An important notice is shown even where only warnings are."""
    if message and _is_news(message):
        _log(message, important)


def notify_once(message: str) -> None:
    """An important notice that every fold of a search would repeat, and so is logged only the first time."""
    _is_news(message)
    log_once(message)


@cache
def log_once(message: str) -> None:
    _log(message, True)


def _log(message: str, important: bool) -> None:
    logging.getLogger("decompext").log(logging.WARNING if important else logging.INFO, message)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    if _is_news(message):
        warnings.warn(category(message), stacklevel=3)
