"""The container of models and cache entries: an uncompressed zip of header.json and .npy arrays.

Reading runs no code, and allocates no more than the file's own size.
"""

import json
import math
import os
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib import format as npy

from .._validation import Array
from .atomic import PathLike, atomic_file

_HEADER = "header.json"
_LARGEST_HEADER = 1 << 24


def _storable(dtype: np.dtype) -> bool:
    return dtype.kind in "biu" or (dtype.kind == "f" and dtype.itemsize in (4, 8))


def write_archive(
    path: PathLike,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    *,
    durable: bool,
) -> None:
    text = json.dumps({"format": kind, "version": version, **header}, indent=1, allow_nan=False)
    with atomic_file(path, durable=durable) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)  # ZipInfo's fixed date makes equal contents equal files
        for name, array in arrays.items():
            if not _storable(np.asarray(array).dtype):
                raise ValueError(f"{name} cannot be stored: arrays must be bool, integer, float32 or float64")
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array), version=(1, 0), allow_pickle=False)


def read_archive(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and arrays of a file of this kind and of this version or older. Otherwise a ValueError."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        is_ours = _HEADER.encode() in file.read(64)
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                if not members or members[0].filename != _HEADER:
                    raise _Refusal(f"is not a {kind}")
                if any(member.compress_type != zipfile.ZIP_STORED for member in members):
                    raise _Refusal(f"is compressed, which a {kind} never is")
                stated = sum(max(member.file_size, member.compress_size) for member in members)
                if stated > size or members[0].file_size > _LARGEST_HEADER:
                    raise _Refusal(f"is damaged: it states a size of {stated:,} bytes and has {size:,}")
                header = json.loads(archive.read(members[0]))
                if not isinstance(header, dict) or header.get("format") != kind:
                    raise _Refusal(f"is not a {kind}")
                if not 1 <= header["version"] <= version:
                    raise _Refusal(f"has format {header['version']}, newer than {version}: upgrade decompext")
                return header, {m.filename.removesuffix(".npy"): _read_array(archive, m) for m in members[1:]}
        except _Refusal as error:
            raise ValueError(f"{os.fspath(path)} {error}") from None
        except Exception as error:  # zipfile, json and numpy each fail in many ways on damaged bytes
            cause = f"is cut short or damaged ({error})" if is_ours else f"is not a {kind}"
            raise ValueError(f"{os.fspath(path)} {cause}") from error


class _Refusal(Exception):
    pass


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as file:
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
        if not _storable(dtype):
            raise _Refusal(f"is refused: {member.filename} holds {dtype}, not plain numbers")
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise _Refusal(f"is damaged: {member.filename} states a shape of {shape}, which is not its size")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False).astype(dtype.newbyteorder("="), copy=False)
