"""Where a pretrained network's weights come from. A model names them, with their hashes, and never holds them.

A received model chooses the name, so only the names listed here are ever downloaded, and only as safetensors, a
format that holds numbers and no code.
"""

import hashlib
import importlib.util
import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from .._messages import advice

FILES = ("model.safetensors", "config.json")


class Published(NamedTuple):
    commit: str  # a later upload under the same name changes nothing, and a cached commit needs no request
    sha256: str
    config_sha256: str


# By each name on the Hugging Face Hub.
DOWNLOADABLE = {
    "facebook/dinov2-small": Published(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        "2dc7797979b4d9ad2ce0eaf88c4106286f4f9398dad8f7b54d7abe2541815139",
    )
}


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
            f"{os.fspath(folder)!r} is neither" + advice(". Give the folder, as with", weights="FOLDER")
        )
    status = (folder / FILES[0]).stat()
    return _sha256((folder / FILES[0]).resolve(), status.st_mtime_ns, status.st_size)


def settings_in(folder: Path) -> dict[str, Any]:
    """The network's configuration: its kind and its numbers, without the notes on how the file was saved."""
    try:
        stated = dict(json.loads((folder / FILES[1]).read_bytes()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{folder / FILES[1]} is not a network's configuration: {error}") from error
    named = ("model_type", "hidden_act")
    return {name: value for name, value in stated.items() if isinstance(value, int | float) or name in named}


def _config_hash_in(folder: Path) -> str:
    """Of the settings and not of the file, so that other line endings or another order make no difference."""
    return hashlib.sha256(json.dumps(settings_in(folder), sort_keys=True).encode()).hexdigest()


def identify(weights: str) -> tuple[str, str, str]:
    """The name to keep for these weights, which for a folder is its whole path; their hash; their configuration's."""
    if weights in DOWNLOADABLE:
        return weights, DOWNLOADABLE[weights].sha256, DOWNLOADABLE[weights].config_sha256
    folder = Path(weights).expanduser()
    return os.path.abspath(folder), _hash_in(folder), _config_hash_in(folder)


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The cache is asked first, since hf_hub_download makes a request of its own even for a file that it has.
    commit = DOWNLOADABLE[name].commit
    cached = [try_to_load_from_cache(name, file, revision=commit) for file in FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(cached[0]).parent
    try:
        paths = [hf_hub_download(name, file, revision=commit) for file in FILES]
    except Exception as error:  # its HTTP library's errors have no base in common with the system's
        raise ConnectionError(
            f"{name} could not be downloaded ({type(error).__name__}). Connect to the internet once, or copy its "
            f"{' and '.join(FILES)} from huggingface.co into a folder"
            + advice(", and give that, as with", weights="FOLDER")
        ) from error
    return Path(paths[0]).parent


def source_of(weights: str, sha256: str) -> str:
    """Where the weights are to be had. A model that names someone else's folder may not need that folder."""
    listed = {published.sha256: name for name, published in DOWNLOADABLE.items()}
    return weights if Path(weights).expanduser().is_dir() else listed.get(sha256, weights)


def folder_of(weights: str, sha256: str, config_sha256: str) -> Path:
    """A folder that holds the weights and the configuration with these hashes."""
    source = source_of(weights, sha256)
    folder = _download(source) if source in DOWNLOADABLE else Path(source).expanduser()
    if (found := _hash_in(folder)) != sha256:
        raise ValueError(
            f"{weights} holds other weights than the model was trained with: their SHA-256 is {found}, not {sha256}"
        )
    if _config_hash_in(folder) != config_sha256:
        raise ValueError(
            f"{folder / FILES[1]} holds another configuration than the model was trained with, which would give other "
            "features. Restore the file that came with the weights"
        )
    return folder
