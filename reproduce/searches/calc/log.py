"""A search's measurements, kept in a CSV as they arrive, so that a search that stops can resume."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from decompext._parallel import thread_map
from decompext._progress import track
from decompext.reporting.tables import write_csv

from ...xiao2014.readings import Settings

_SAVE_EVERY = 20  # jobs


class OutOfTime(Exception):
    pass


def as_text(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


class Job(NamedTuple):
    settings: Settings
    seed: int
    split: str

    @property
    def key(self) -> tuple[str, int, str]:
        return as_text(self.settings), self.seed, self.split


class Log:
    def __init__(self, path: Path, deadline: float) -> None:
        """No job starts after the deadline, which is a time of `time.monotonic`."""
        self.path = path
        self.deadline = deadline
        rows = pd.read_csv(path).to_dict("records") if path.exists() else []
        self.rows: dict[Any, dict[str, Any]] = {(row["settings"], row["seed"], row["split"]): row for row in rows}

    def lacking(self, jobs: Sequence[Job]) -> list[Job]:
        """The jobs that are still to be done. If there are any and time is up, this raises `OutOfTime`."""
        found = list({job.key: job for job in jobs if job.key not in self.rows}.values())
        if found and time.monotonic() >= self.deadline:
            raise OutOfTime
        return found

    def run(self, jobs: Sequence[Job], measure: Callable[[Job], dict[str, float]]) -> None:
        def timed(job: Job) -> dict[str, float] | None:
            if time.monotonic() >= self.deadline:
                return None
            start = time.thread_time()
            return measure(job) | {"cpu_seconds": time.thread_time() - start}

        try:
            for job, measured in zip(jobs, track(thread_map(timed, jobs, -1), "Trials", len(jobs)), strict=True):
                if measured is None:
                    raise OutOfTime
                # Rounded here, so that a resumed search ranks by the same numbers as one that never stopped.
                numbers = {name: float(f"{value:.4g}") for name, value in measured.items()}
                self.rows[job.key] = dict(zip(Job._fields, job.key, strict=True)) | numbers
                if len(self.rows) % _SAVE_EVERY == 0:
                    self._save()
        finally:
            self._save()

    def _save(self) -> None:
        if self.rows:
            write_csv(self.path, pd.DataFrame(self.rows.values()))
