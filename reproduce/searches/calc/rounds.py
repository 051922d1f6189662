"""Choose the reading of CALC that looks most like the paper's: python -m reproduce search calc

Readings are ranked by how many of the paper's three marks they show (xiao2014/marks.py). Accuracy only breaks ties.
All have 1,024 words, k = 10 and r = 17. Each seed draws its own words and splits from the development set.

1. Every reading's marks, as a mean over four seeds.
2. For each kind of words, the readings with the most marks, since no other can win. They are tried at two values of
   beta, on cheap splits: 32 classes, with 10 images of each to train on and 10 to test.
3. The leading readings with random settings, and the best of those on more splits and another seed.
4. The finalists and their controls at every beta, on all the classes and three fresh seeds.

The winner must use context: its beta lies between 0 and 1, and shuffling an image's patches changes the median code by
a tenth or more. marks.csv and trials.csv keep every measurement, and ranking.csv has the last round, the winner first.
"""

import math
import time
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import compress, product
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from decompext._messages import notify
from decompext._parallel import pinned
from decompext.coding.calc.variants import Words
from decompext.reporting.tables import write_csv

from ...xiao2014 import marks
from ...xiao2014.readings import Settings
from .log import Job, Log, OutOfTime, as_text
from .readings import BETAS, MIXED_BETAS, READINGS, START, at_beta, random_settings, reading_of
from .trials import GROUPS, Images, Trials, development_images

LEAST_CHANGE = 0.1
Splits = Sequence[tuple[int, str]]  # each is a seed, and the name of one of its splits


def _cheap(seed: int, halves: str) -> Splits:
    return tuple((seed, f"group{group} {half}") for group in range(GROUPS) for half in halves)


class Plan(NamedTuple):
    """How much is tried."""

    readings: Sequence[Settings] = tuple(READINGS)
    n_words: int = 1024
    mark_splits: Splits = tuple(product(range(4), ["marks"]))
    screening_betas: Sequence[float] = (0.25, 0.75)
    screening_splits: Splits = _cheap(0, "ab")
    n_leading: int = 10
    n_settings: int = 80
    tuning_splits: Splits = _cheap(0, "a")
    n_confirmed: int = 6
    confirming_splits: Splits = (*_cheap(0, "ab"), *_cheap(1, "ab"))
    n_finalists: int = 6
    final_splits: Splits = tuple(product((2, 3, 4), ("all a", "all b")))


def _measure_marks(trials: Trials, job: Job) -> dict[str, float]:
    return trials.marks(job.settings)


def _measure_accuracy(trials: Trials, job: Job) -> dict[str, float]:
    fitted = trials.fit(job.settings, job.split)
    accuracy = 100 * trials.correct(fitted, job.split).mean()
    return {"accuracy": accuracy, "change": trials.change(fitted, job.split), "sigma_c": fitted.sigma_c}


def leaders(table: pd.DataFrame, count: int) -> list[Settings]:
    """The best candidate of each leading reading. So that both are compared, each kind of words keeps its best."""
    best = table.sort_values(["marks", "acts", "accuracy"], ascending=False, kind="stable").drop_duplicates("reading")
    is_first_of_kind = ~best.words.duplicated()
    room = count - is_first_of_kind.sum()
    return list(best.candidate[is_first_of_kind | ((~is_first_of_kind).cumsum() <= room)])


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """The last round, with the winner first."""
    table = table.assign(eligible=table.acts & table.beta.isin(MIXED_BETAS))
    return table.sort_values(["eligible", "marks", "accuracy"], ascending=False, kind="stable")


class Search:
    def __init__(self, images: Callable[[], Images], plan: Plan, folder: Path, minutes: float | None = None) -> None:
        """The images are read only if something remains to be measured."""
        self.plan = plan
        deadline = math.inf if minutes is None else time.monotonic() + 60 * minutes
        self.mark_log, self.trial_log = (Log(folder / name, deadline) for name in ("marks.csv", "trials.csv"))
        read = cache(images)

        @lru_cache(2)  # each takes a gigabyte of temporary files
        def trials(words: Words, seed: int) -> Trials:
            return Trials(read(), words, seed, plan.n_words)

        self.trials = trials

    def means(
        self, log: Log, measure: Callable[..., dict[str, float]], candidates: Sequence[Settings], splits: Splits
    ) -> pd.DataFrame:
        """A row for each candidate, with its means over the splits. What the log lacks is measured first."""
        jobs = [Job(settings, *split) for settings in candidates for split in splits]
        for seed, words in sorted({(job.seed, job.settings["words"]) for job in jobs}):
            if own := log.lacking([job for job in jobs if (job.seed, job.settings["words"]) == (seed, words)]):
                log.run(own, partial(measure, self.trials(words, seed)))
        rows = pd.DataFrame(log.rows[job.key] for job in jobs).drop(columns=[*Job._fields, "cpu_seconds"])
        return rows.groupby(rows.index // len(splits)).mean()

    def marks_of(self, readings: Sequence[Settings]) -> pd.DataFrame:
        """Each reading's three measures, and how many of the marks they show."""
        table = self.means(self.mark_log, _measure_marks, readings, self.plan.mark_splits)
        return table.assign(marks=[sum(marks.shown(row)) for row in table.itertuples()])

    def table(self, candidates: Sequence[Settings], splits: Splits) -> pd.DataFrame:
        """Each candidate's marks and accuracy."""
        readings = list(map(reading_of, candidates))
        table = pd.DataFrame(candidates).join(self.marks_of(readings))
        table = table.join(self.means(self.trial_log, _measure_accuracy, candidates, splits))
        return table.assign(
            acts=table.change >= LEAST_CHANGE, candidate=candidates, reading=list(map(as_text, readings))
        )

    def screened(self) -> list[Settings]:
        plan = self.plan
        notify("Rounds 1 and 2 of 4: every reading's marks, and the accuracy of those with the most")
        shown = self.marks_of(plan.readings).marks
        most = shown.groupby([reading["words"] for reading in plan.readings]).transform("max")
        readings = compress(plan.readings, shown == most)
        candidates = [at_beta(reading | START, beta) for reading in readings for beta in plan.screening_betas]
        return leaders(self.table(candidates, plan.screening_splits), plan.n_leading)

    def tuned(self, leading: Sequence[Settings]) -> list[Settings]:
        plan = self.plan
        notify("Round 3 of 4: the leading readings' settings")
        candidates = [*leading, *(each | new for each in leading for new in random_settings(plan.n_settings))]
        tried = self.table(candidates, plan.tuning_splits)
        tried = tried.sort_values(["acts", "accuracy"], ascending=False, kind="stable")
        best = list(tried.groupby("reading").head(plan.n_confirmed).candidate)
        return leaders(self.table(best, plan.confirming_splits), plan.n_finalists)

    def swept(self, finalists: Sequence[Settings]) -> pd.DataFrame:
        notify("Round 4 of 4: the finalists at every beta")
        splits = self.plan.final_splits
        candidates = [at_beta(settings, beta) for settings in finalists for beta in BETAS]
        controls = [settings | {"control": True} for settings in candidates]
        both = self.means(self.trial_log, _measure_accuracy, candidates + controls, splits)
        table = self.table(candidates, splits).assign(control=both.accuracy[len(candidates) :].to_numpy())
        return ranked(table).drop(columns=["candidate", "reading", "acts"])

    def ranking(self) -> pd.DataFrame:
        """Raises `OutOfTime` if the search has not finished."""
        with pinned():
            return self.swept(self.tuned(self.screened()))


def main(minutes: float | None = None, out: Path | None = None) -> str:
    """Returns what is to be printed."""
    folder = out or Path(__file__).parent
    search = Search(development_images, Plan(), folder, minutes)
    try:
        ranking = search.ranking()
    except OutOfTime:
        done = len(search.mark_log.rows) + len(search.trial_log.rows)
        return f"The search has not finished. It has made {done:,} measurements, and the same command resumes it."
    write_csv(folder / "ranking.csv", ranking)
    if not ranking.eligible.any():
        return f"No finalist uses context, so there is no winner. See {folder / 'ranking.csv'}"
    return f"The winner, from {folder / 'ranking.csv'}:\n{ranking.iloc[0].to_string()}"
