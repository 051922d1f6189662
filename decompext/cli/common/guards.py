"""What every command does, before any work starts, so that nothing is silently lost."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from ..._progress import showing_progress
from .console import saying_messages


class Command(TyperCommand):
    """A command that shows messages and progress, and refuses a repeated option which takes one value."""

    def invoke(self, ctx: Any) -> Any:
        quiet = ctx.params.get("quiet", False)
        with saying_messages(quiet), showing_progress(not quiet, summaries=False):
            return super().invoke(ctx)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser would keep only the last of the values."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise ValueError(f"{option.opts[0]} is given {count} times, but takes one value")
        return super().parse_args(ctx, args)


def check_outputs(outputs: Iterable[Any], inputs: Iterable[Any]) -> None:
    """Refuse to write over a file that the command reads, or to write one file twice.

    A command passes every file that it would write. Files are compared by identity and not by name, so that links
    and other spellings of a path are seen through.
    """
    from ...store.atomic import check_writable

    existing = {}
    places = set()
    for path in outputs:
        check_writable(path)
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device has nothing to lose
            continue
        if (place := os.path.normcase(os.path.realpath(path))) in places:
            raise ValueError(f"two of the results would be written to {path}; choose another name")
        places.add(place)
        if identity := _identity(path):
            existing[identity] = path
    for source in inputs if existing else ():
        if output := existing.get(_identity(source)):
            same = "" if os.fspath(output) == os.fspath(source) else f" (as {output})"
            raise ValueError(f"this would overwrite {source}{same}, which the command reads; write somewhere else")


def distinct_stems(paths: Sequence[str]) -> list[str]:
    """a.jpg and a.png become a and a-2, so that neither's results replace the other's."""
    stems = []
    taken = set()
    for path in paths:
        stem = Path(path).stem
        number = 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{Path(path).stem}-{number}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems


def _identity(path: Any) -> Any:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino or os.path.realpath(path)  # some network drives do not number their files
