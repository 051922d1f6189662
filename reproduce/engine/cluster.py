"""Gives a Dask cluster's workers the same settings for rounding as this process has."""

from typing import Any

from decompext._rounding import SETTINGS, apply_settings, current_settings
from decompext._workers import open_workers


def prepare_workers(scheduler: str) -> None:
    """The libraries read the settings only once, so a worker that lacks them is restarted by its nanny."""
    with open_workers(1, scheduler) as workers:
        from distributed import NannyPlugin

        class Rounding(NannyPlugin):  # as a plugin, it also reaches the nannies that join later
            def setup(self, nanny: Any) -> None:
                apply_settings()

        def lacking() -> list[str]:
            return [address for address, found in workers.client.run(current_settings).items() if found != SETTINGS]

        workers.client.register_plugin(Rounding(), name="decompext-rounding")
        if stale := lacking():
            workers.client.restart_workers(stale, raise_for_error=False)
        if stale := lacking():
            raise ValueError(
                f"the worker at {stale[0]} would round differently from this machine. A worker needs x86-64 Linux with "
                f"AVX2, a nanny, and no values of its own for {', '.join(SETTINGS)}"
            )
