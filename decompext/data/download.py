"""Fetching, checking and unpacking a benchmark's archives."""

import logging
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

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
        # pooch.retrieve is avoided: it prints, and it deletes a bad file before _verify can say what is wrong.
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
