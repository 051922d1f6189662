"""How much memory a job may use."""

import contextlib
from pathlib import Path

import psutil

_BASELINE = 5e8  # Python and the libraries


def cgroup_limits(membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")) -> list[int]:
    """The memory limits of this process's control groups, by which containers and batch systems confine it.

    A limit may be set on any group above the process's own, as SLURM sets one on the job around a task.
    """
    files = []
    with contextlib.suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            groups = [(own := Path(path.lstrip("/"))), *own.parents]
            if not controllers:  # version 2 has one tree for all controllers
                files += [root / group / "memory.max" for group in groups]
            elif "memory" in controllers.split(","):
                files += [root / "memory" / group / "memory.limit_in_bytes" for group in groups]
    limits = []
    for file in files:
        with contextlib.suppress(OSError, ValueError):  # a group with no limit has no file, or says "max"
            limits.append(int(file.read_text()))
    return limits


def memory_limit() -> float:
    """The least of the machine's memory, a container's or a batch job's limit, and `ulimit -v`."""
    limits = [psutil.virtual_memory().total, *cgroup_limits()]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def check_memory(needs: dict[str, float]) -> None:
    """`needs` maps each remedy, such as "lower n_atoms", to the bytes that it concerns."""
    total = _BASELINE + sum(needs.values())
    limit = memory_limit()
    if total > limit:
        raise MemoryError(
            f"this job needs about {total / 1e9:.1f} GB of memory and {limit / 1e9:.1f} GB are allowed: "
            + max(needs, key=lambda advice: needs[advice])
        )
