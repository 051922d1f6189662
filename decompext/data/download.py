"""Fetching, checking and unpacking a benchmark's archives."""

import hashlib
import logging
import shutil
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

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
    logging.getLogger("decompext").info("Downloading %s", url)
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response, file.open("wb") as copy:
            shutil.copyfileobj(response, copy)
    except (OSError, HTTPException) as error:
        raise OSError(f"{url}: the download failed or was cut short ({error}). {advice}") from error


def _verify(file: Path, md5: str, origin: str, advice: str) -> None:
    with file.open("rb") as stream:
        if (found := hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()) == md5:
            return
        stream.seek(0)
        if stream.read(512).lstrip().startswith(b"<"):
            raise ValueError(f"{origin}: a web page, not the archive. {advice}")
    raise ValueError(f"{origin}: cut short or altered, as its MD5 checksum is {found}, not {md5}. {advice}")


def _extract(file: Path, folder: Path) -> None:
    """Nothing lands outside `folder`: zipfile strips such paths, and tarfile's "data" filter refuses them."""
    try:
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as zipped:
                zipped.extractall(folder)
        else:
            with tarfile.open(file) as tarred:
                tarred.extractall(folder, filter="data")
    except tarfile.FilterError as error:
        raise ValueError(f"{file.name}: unsafe to unpack, as {error}; get another copy") from error
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{file.name}: a damaged archive; get another copy") from error
