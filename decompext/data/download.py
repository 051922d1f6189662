"""Fetching, checking and unpacking a benchmark's archives."""

import logging
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO

_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Archive:
    url: str
    md5: str
    inner: str | None = None  # a member that is itself the archive of the images

    @property
    def file_name(self) -> str:
        return self.url.rsplit("/", 1)[-1]


def unpack_into(archive: Archive, folder: Path, *, scratch: Path, root: Path) -> None:
    """Unpack a verified copy: the one that the user put in `root`, or else a download.

    The caller discards `folder` and `scratch` if this fails.
    """
    file = root / archive.file_name
    if file.exists():
        _verify(file, archive.md5, str(file), "Delete it, and download it again")
    else:
        advice = f"Try again, or fetch it yourself, save it as {file} and repeat the command"
        file = scratch / archive.file_name
        _download(archive.url, file, advice)
        _verify(file, archive.md5, archive.url, advice)
    if archive.inner is not None:
        _extract(file, scratch / "outer")
        file = scratch / "outer" / archive.inner
        if not file.is_file():
            raise ValueError(f"{archive.file_name}: it does not hold {archive.inner}")
    _extract(file, folder)


def _download(url: str, file: Path, advice: str) -> None:
    import pooch

    logging.getLogger("decompext").info("Downloading %s", url)
    try:
        # pooch.retrieve would print, and would delete a bad file before its fault could be named.
        pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=1 << 20)(url, str(file), None)
    except OSError as error:
        raise OSError(f"{url}: the download failed or was cut short ({error}). {advice}") from error


def _verify(file: Path, md5: str, origin: str, advice: str) -> None:
    import pooch

    found = pooch.file_hash(str(file), "md5")
    if found == md5:
        return
    with file.open("rb") as stream:
        if stream.read(512).lstrip().startswith(b"<"):
            raise ValueError(f"{origin}: a web page, not the archive. {advice}")
    raise ValueError(f"{origin}: cut short or altered, as its MD5 checksum is {found}, not {md5}. {advice}")


def _extract(file: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for name, content in _zip_files(file) if file.suffix == ".zip" else _tar_files(file):
            # Windows' rules are the stricter: they know both kinds of slash, and drives.
            member = PureWindowsPath(name)
            if member.anchor or ".." in member.parts or ":" in name:
                raise ValueError(f"{file.name}: {name} points outside its folder; get another copy")
            target = folder.joinpath(*member.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as output:
                shutil.copyfileobj(content, output)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{file.name}: a damaged archive; get another copy") from error


def _link_error(file: Path, name: str) -> ValueError:
    return ValueError(f"{file.name}: {name} is a link or device, which may point outside; get another copy")


def _zip_files(file: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if stat.S_ISLNK(member.external_attr >> 16):
                raise _link_error(file, member.filename)
            if not member.is_dir():
                with archive.open(member) as content:
                    yield member.filename, content


def _tar_files(file: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(file) as archive:
        for member in archive:
            if member.isdir():
                continue
            content = archive.extractfile(member) if member.isfile() else None
            if content is None:
                raise _link_error(file, member.name)
            yield member.name, content
