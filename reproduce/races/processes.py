"""Running the command in a process of its own, to see its time and its peak memory."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from . import inputs

# A process's peak memory starts from that of the process which launched it, so a small one stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def start(*arguments: Any, module: str = "decompext", env: dict[str, str] | None = None) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | (env or {}))


def measure_command(*arguments: Any, env: dict[str, str] | None = None) -> Run:
    """Run Python with these arguments."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | (env or {}), check=True).stdout
    seconds, cpu_seconds, max_rss = printed.split()
    return Run(float(seconds), float(cpu_seconds), gigabytes(int(max_rss)))


def measure(*arguments: Any, module: str = "decompext", env: dict[str, str] | None = None) -> Run:
    return measure_command("-m", module, *arguments, env=env)


def write_crops(folder: Path, count: int, side: int = 64) -> Path:
    """`count` different crops, in a class for each photograph."""
    photographs = inputs.other_photographs()
    for number in range(count):
        (place := folder / f"class{number % 8}").mkdir(parents=True, exist_ok=True)
        top, left = number // 8 * 37 % 131, number // 8 * 53 % 229
        crop = photographs[number % 8][top : top + side, left : left + side]
        Image.fromarray((255 * crop).astype("uint8")).save(place / f"{number}.png", compress_level=0)
    return folder


def gigabytes(max_rss: int) -> float:
    """From the system's `ru_maxrss`, which counts bytes on macOS and kibibytes elsewhere."""
    return max_rss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def peak_gigabytes() -> float:
    """The most that this process has held in memory so far."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    return gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
