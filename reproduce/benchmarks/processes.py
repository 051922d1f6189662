"""Running the command in a process of its own, to see its time and its peak memory."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from ..engine.resources import gigabytes
from . import inputs


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def start(*arguments: Any, module: str = "decompext", env: dict[str, str] | None = None) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | (env or {}))


def measure(*arguments: Any, **options: Any) -> Run:
    began, process = time.perf_counter(), start(*arguments, **options)
    _, status, usage = os.wait4(process.pid, 0)
    if code := os.waitstatus_to_exitcode(status):
        raise subprocess.CalledProcessError(code, process.args)
    return Run(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, gigabytes(usage.ru_maxrss))


def write_crops(folder: Path, count: int, side: int = 64) -> Path:
    """`count` different crops, in a class for each photograph."""
    photographs = inputs.other_photographs()
    for number in range(count):
        (place := folder / f"class{number % 8}").mkdir(parents=True, exist_ok=True)
        top, left = number // 8 * 37 % 131, number // 8 * 53 % 229
        crop = photographs[number % 8][top : top + side, left : left + side]
        Image.fromarray((255 * crop).astype("uint8")).save(place / f"{number}.png", compress_level=0)
    return folder
