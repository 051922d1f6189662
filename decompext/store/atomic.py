"""Files that appear whole or not at all."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_file(path: PathLike, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Write beside the path, then take its place. `durable` also outlasts a power cut."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(partial, "xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if os.path.exists(partial):
            partial.unlink()


@contextmanager
def replacing_files(folder: Path, outdated: Iterable[Path]) -> Iterator[Path]:
    """Gives an empty folder to write in. Its files then all take their places in `folder`, and the outdated ones go.

    If anything fails, `folder` is left as it was.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=folder) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        old.mkdir()
        yield new
        arriving = [(file, folder / file.name) for file in sorted(new.iterdir())]
        leaving = sorted({*outdated, *(place for _, place in arriving)})
        with ExitStack() as undo:
            for source, place in [(file, old / file.name) for file in leaving if file.is_file()] + arriving:
                os.replace(source, place)
                undo.callback(os.replace, place, source)
            undo.pop_all()


def check_writable(path: PathLike, *, folder: bool = False) -> None:
    """Refuse now, rather than after the work, an output that could not be written."""
    path = Path(path)
    if path.exists() and path.is_dir() != folder:
        raise ValueError(f"{path} is a {'file, not a folder' if folder else 'folder, not a file'}")
    if path.exists() and not (path.is_file() or path.is_dir()):
        return
    holder = next(place for place in (path.absolute(), *path.absolute().parents)[not folder :] if place.exists())
    if not holder.is_dir() or not os.access(holder, os.W_OK):
        raise ValueError(f"cannot write {path}: {holder} is not a folder that you may write in")
