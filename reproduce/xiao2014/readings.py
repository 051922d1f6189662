"""The readings of CALC that the experiments compare, as changes to the `calc` preset."""

from pathlib import Path
from typing import Any

import pandas as pd

import decompext as dx
from decompext.parts import parameters

from ..harness.studies import Method, presets

Settings = dict[str, Any]  # parameters of `CALC`
RANKING = Path(__file__).parents[1] / "searches" / "calc" / "ranking.csv"
# The first protocol's reading. It was chosen by accuracy alone, and shows none of the marks.
UNMARKED: Settings = {
    "lam": 0.23,
    "alpha": 0.78,
    "beta": 0.22,
    "sigma": 0.034,
    "sigma_c": 3.2e-5,
    "temperature": 1.0,
    "weighting": "word",
    "scaling": "row-sum",
    "entropy": "normalised",
    "stretch": True,
    "closeness": "exponential",
    "mixed": False,
    "words": "k-means",
    "power": 0.5,
}


def two_digits(number: float) -> float:
    return float(f"{number:.2g}")


def name_of(reading: Any) -> str:
    """`reading` is a row of the search's ranking."""
    entropy = f"{reading.entropy} entropy"
    if reading.entropy == "normalised":
        entropy += f" (t = {reading.temperature:g}{', stretched' if reading.stretch else ''})"
    return f"{reading.words} words, {entropy}, w by {reading.weighting}"


def ranking() -> pd.DataFrame:
    """The search's last round, with the winner first. Its index is each reading's name."""
    rows = pd.read_csv(RANKING)
    return rows.set_axis(list(map(name_of, rows.itertuples())))


def best_rows() -> pd.DataFrame:
    """Each finalist at its best beta, among those at which context acts."""
    rows = ranking().query("eligible")
    return rows[~rows.index.duplicated()]


def finalists() -> dict[str, Settings]:
    """Those rows as settings. The first is `calc`."""
    rows = best_rows().drop(columns="control")  # that column is the control's accuracy
    return rows.assign(sigma_c=rows.sigma_c.map(two_digits)).filter(items=parameters(dx.CALC())).to_dict("index")


# Every comparison in the paper uses k-means words, or refines them by Algorithm 2. But `calc` has words from sparse
# coding, because only those show the first mark. So the search's best reading with k-means words is run beside it.
ON_KMEANS = next(settings for settings in finalists().values() if settings["words"] == "k-means")
KMEANS, KMEANS_CONTROL = "calc, k-means reading", "calc-control, k-means reading"


def compared(**changes: Any) -> dict[str, Method]:
    """LLC, `calc` with its control, and the reading with k-means words."""
    return presets("llc", "calc-control", "calc", **changes) | {KMEANS: Method("calc", ON_KMEANS | changes)}
