"""Where a pretrained network's weights come from. A model names them, with their hash, and never holds them.

A received model chooses the name, so only the names listed here are ever downloaded, and only as safetensors, a
format that holds numbers and no code.
"""

import hashlib
import importlib.util
import os
from functools import lru_cache
from pathlib import Path

FILES = ("model.safetensors", "config.json")
# By each name on the Hugging Face Hub, the SHA-256 of its model.safetensors.
DOWNLOADABLE = {"facebook/dinov2-small": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"}


def check_extra() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise ImportError("a pretrained network needs an extra: pip install 'decompext[pretrained]'")


@lru_cache
def _sha256(path: Path, modified: int, size: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash_in(folder: Path) -> str:
    if not all((folder / name).is_file() for name in FILES):
        raise FileNotFoundError(
            f"weights must be {' or '.join(DOWNLOADABLE)}, or a folder that holds {' and '.join(FILES)}; "
            f"{os.fspath(folder)!r} is neither. Give the folder, as with `weights='FOLDER'`"
        )
    status = (folder / FILES[0]).stat()
    return _sha256((folder / FILES[0]).resolve(), status.st_mtime_ns, status.st_size)


def identify(weights: str) -> tuple[str, str]:
    """The name to keep for these weights, which for a folder is its whole path, and their hash."""
    if weights in DOWNLOADABLE:
        return weights, DOWNLOADABLE[weights]
    folder = Path(weights).expanduser()
    return os.path.abspath(folder), _hash_in(folder)


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return [Path(hf_hub_download(name, file)) for file in FILES][0].parent  # noqa: RUF015 (both must be fetched)
    except Exception as error:  # its HTTP library's errors have no base in common with the system's
        raise ConnectionError(
            f"{name} could not be downloaded ({type(error).__name__}). Connect to the internet once, or copy its "
            f"{' and '.join(FILES)} from huggingface.co into a folder, and give that, as with `weights='FOLDER'`"
        ) from error


def folder_of(weights: str, sha256: str) -> Path:
    """A folder that holds the weights with this hash. A model that names someone else's folder may not need it."""
    listed = {digest: name for name, digest in DOWNLOADABLE.items()}
    folder = Path(weights).expanduser()
    if weights in DOWNLOADABLE or (sha256 in listed and not folder.is_dir()):
        folder = _download(listed.get(sha256, weights))
    if (found := _hash_in(folder)) != sha256:
        raise ValueError(
            f"{weights} holds other weights than the model was trained with: their SHA-256 is {found}, not {sha256}"
        )
    return folder
