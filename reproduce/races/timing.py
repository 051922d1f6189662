"""How a race is run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from decompext._validation import Array
from decompext.coding.atoms import Atoms

Call = Callable[[], Any]


@dataclass(frozen=True)
class Race:
    """`judge` takes our answer and the peer's, and says whether they are equally good, and by what measure."""

    ours: Call
    peer: Call
    judge: Callable[[Any, Any], tuple[bool, str]]
    floor: Call | None = None  # the work that no implementation can avoid
    twin: Call | None = None
    twin_share: float = 1.0  # the part of the job that the twin is given
    per: int = 1  # times are divided by this
    rounds: int = 15


def copy_floor(n_floats: int, times: int = 1) -> Call:
    source, target = np.ones((2, n_floats), np.float32)

    def copy() -> None:
        for _ in range(times):
            np.copyto(target, source)

    return copy


def product_floor(X: Array, atoms: Array) -> Call:
    prepared = Atoms(atoms)
    return lambda: [None for _ in prepared.correlations(X)]


def seconds(call: Call, clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    call()
    return clock() - start


def interleaved(calls: Sequence[Call], rounds: int) -> Array:
    """(calls, rounds) of seconds. Taking turns spreads the machine's noise over all of them."""
    return np.array([[seconds(call) for call in calls] for _ in range(rounds)]).T


def run(race: Race) -> dict[str, Any]:
    agreed, measure = race.judge(race.ours(), race.peer())  # which also warms both up
    if not agreed:
        return {"answers": f"not equally good: {measure}"}
    ours, peer, *floor = interleaved([race.ours, race.peer, *filter(None, [race.floor])], race.rounds) / race.per
    low, ratio, high = np.quantile(peer / ours, [0.1, 0.5, 0.9])
    row = {"answers": measure, "ours": np.median(ours), "theirs": np.median(peer), "rounds": race.rounds}
    row |= {"ratio": ratio, "low": low, "high": high, "floor": np.median(floor) if floor else None}
    return row | {"twin": seconds(race.twin) / race.twin_share / race.per if race.twin else None}
