"""Running a job in a process of its own, to see its time and its peak memory."""

import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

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


def run_python(*arguments: Any, env: dict[str, str] | None = None) -> Run:
    """Run Python with these arguments."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | (env or {}), check=True).stdout
    seconds, cpu_seconds, max_rss = printed.split()
    return Run(float(seconds), float(cpu_seconds), gigabytes(int(max_rss)))


def run_command(*arguments: Any, env: dict[str, str] | None = None) -> Run:
    return run_python("-m", "decompext", *arguments, env=env)


def run_function(function: Callable[[], None]) -> Run:
    return run_python("-c", f"import {function.__module__} as module; module.{function.__name__}()")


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
