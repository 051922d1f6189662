"""Finished work, kept on disk under a digest of everything that it depends on."""

import contextlib
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from .._messages import warn
from .._rounding import current_settings
from .._validation import Array
from .archive import read_archive, write_archive
from .atomic import PathLike, check_writable

_KIND, _VERSION = "decompext cache entry", 1
_SHELF = re.compile(r"dx[0-9a-f]{2}")
_ENTRY = re.compile(r"[0-9a-f]{40}(?:-(?P<kind>[a-z]+))?\.dxc|\.[0-9a-f]{40}[-.a-z]*\.[0-9a-f]{8}\.partial")

# When the cache is full, the entries used longest ago go first. An entry that is expensive to make again, for its size,
# counts as having been used this many days later than it was. So one run drops its signatures before anything else,
# and yet the dictionaries of runs long past do not stay for ever.
_DAYS_OF_GRACE = {"signature": 0, "layers": 1, "network": 1, "gram": 2, "head": 4, "outcome": 4, "channel": 7}


def digest(*things: Any) -> str:
    """A key for arrays and JSON-like values."""
    hashed = hashlib.sha256()
    for thing in things:
        if isinstance(thing, np.ndarray):
            hashed.update(f"{thing.dtype.str}{thing.shape}{thing.flags.f_contiguous}".encode())
            hashed.update(thing.ravel("A").data)
        else:
            hashed.update(json.dumps(thing, sort_keys=True).encode() + b"\0")
    return hashed.hexdigest()[:40]


def entry_key(kind: str, *things: Any) -> str:
    """The key of one kind of entry, from all that it depends on. That includes how the libraries round."""
    return f"{digest(kind, *things, *current_settings().items())}-{kind}"


def default_folder() -> Path:
    return Path(os.environ.get("DECOMPEXT_CACHE") or platformdirs.user_cache_dir("decompext", appauthor=False))


def size_limit() -> int:
    text = os.environ.get("DECOMPEXT_CACHE_GB") or "20"
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        raise ValueError(f"DECOMPEXT_CACHE_GB must be a number of gigabytes, not {text!r}")
    return int(float(text) * 1e9)


class Cache:
    """Many threads and processes may share one: the worst that a race does is to repeat work.

    With no folder, or no key, nothing is found and nothing is kept.
    """

    def __init__(self, folder: PathLike | None, *, writable: bool = True) -> None:
        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        self.limit = size_limit() if writable else 0
        self._until_trim = 0

    @classmethod
    @contextlib.contextmanager
    def temporary(cls) -> Iterator["Cache"]:
        with tempfile.TemporaryDirectory(prefix="decompext-", ignore_cleanup_errors=True) as folder:
            cache = cls(folder)
            try:
                yield cache
            finally:
                cache.limit = 0  # a thread that outlives an interruption must not bring the folder back

    @classmethod
    def open(cls, cache: PathLike | bool | None) -> "Cache":
        """A folder, True for the system's, or False for none."""
        if cache is None or cache is False:
            return cls(None)
        if cache is not True and not (isinstance(cache, str | os.PathLike) and os.fspath(cache).strip()):
            raise ValueError(f"cache must be a folder, True for the system's, or False for none; not {cache!r}")
        folder = default_folder() if cache is True else Path(cache).expanduser()
        if cache is not True and os.path.isfile(folder):
            raise ValueError(f"{folder} is a file, not a folder")
        try:
            check_writable(folder, folder=True)
        except (ValueError, OSError):
            warn(f"working without a cache, since {folder} cannot be written")
            return cls(None)
        return cls(folder)

    def _path(self, key: str | None) -> Path | None:
        return None if self.folder is None or key is None else self.folder / f"dx{key[:2]}" / f"{key}.dxc"

    def get(self, key: str | None) -> dict[str, Array] | None:
        """None if the entry is absent or damaged."""
        if (path := self._path(key)) is None:
            return None
        try:
            header, arrays = read_archive(path, _KIND, _VERSION)
        except (OSError, ValueError):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return arrays if header.get("key") == key and header.get("names") == list(arrays) else None

    def put(self, key: str | None, arrays: Mapping[str, Array]) -> None:
        size = sum(np.asarray(array).nbytes for array in arrays.values())
        if (path := self._path(key)) is None or size >= self.limit / 2:
            return
        try:
            # Checksums catch what a power cut leaves, so there is no waiting for the disk.
            write_archive(path, _KIND, _VERSION, {"key": key, "names": list(arrays)}, arrays, durable=False)
            self._until_trim -= size
            if self._until_trim <= 0 < (limit := self.limit):
                self._until_trim = limit // 20
                self.trim(limit - self._until_trim)
        except FileNotFoundError:  # someone cleared the cache just now
            pass
        except OSError as error:
            self.limit = 0
            warn(f"going on without the cache in {self.folder}: {error.strerror}")

    def entries(self) -> Iterator[tuple[float, int, str]]:
        """(last use with its grace, bytes, path) of each file that a cache wrote, and of no other."""
        if self.folder is None or not self.folder.is_dir():
            return
        for shelf in os.scandir(self.folder):
            if _SHELF.fullmatch(shelf.name) and shelf.is_dir(follow_symlinks=False):
                for entry in os.scandir(shelf):
                    if name := _ENTRY.fullmatch(entry.name):
                        grace = 86400 * _DAYS_OF_GRACE.get(name["kind"], 0)
                        with contextlib.suppress(FileNotFoundError):
                            yield entry.stat().st_mtime + grace, entry.stat().st_size, entry.path

    def trim(self, size: int) -> None:
        """Drop the entries used longest ago, until at most this many bytes are left."""
        kept = 0
        for _, entry_size, path in sorted(self.entries(), reverse=True):
            kept += max(entry_size, 1)
            if kept > size:
                with contextlib.suppress(FileNotFoundError, PermissionError):  # on Windows, if it is being read
                    os.unlink(path)
