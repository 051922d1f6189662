"""How much memory a process has used."""

import sys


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
