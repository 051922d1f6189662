"""The tables of docs/results.md."""

from pathlib import Path

import pandas as pd

from decompext.cli.tables import summary_cells
from decompext.pipeline.evaluation import compare

from . import accuracy, coders
from .charts import score_cell
from .pages import markdown

_SEARCHES = Path(__file__).parent / "searches"


def _scenes() -> pd.DataFrame:
    return pd.read_csv(accuracy.RESULTS).query("study == 'scene15-50'").rename(columns={"accuracy": "score"})


def comparison(runs: pd.DataFrame, methods: list[str], baseline: str) -> str:
    """Over the trials that all of the methods have."""
    runs = pd.concat(runs[runs.method == method] for method in methods)
    runs = runs[runs.groupby("trial").method.transform("size") == runs.method.nunique()]
    summary = compare(runs, "score", (runs.n_test / runs.n_train).mean(), baseline)
    return markdown([row[:5] for row in summary_cells(summary, "accuracy")])


def costs() -> str:
    runs = _scenes().groupby("method", sort=False).agg({"cpu_seconds_per_image": "mean", "peak_gb": "max"}).dropna()
    rows = [[str(name), f"{seconds:.2f}", f"{peak:.1f}"] for name, seconds, peak in runs.itertuples()]
    return markdown([["preset", "CPU-seconds an image", "peak memory (GB)"], *rows])


def summary() -> str:
    scenes, caltech = _scenes(), pd.read_csv(coders.RESULTS)
    studies = {
        "15-Scenes, 50 training images a class": (scenes, ("arch1", "arch2", "arch4")),
        "Caltech-101, 30 a class": (caltech, ("llc", "calc-control", "calc")),
    }
    rows = [
        [data, f"`{name}`", score_cell(runs[runs.method == name])]
        for data, (runs, names) in studies.items()
        for name in names
    ]
    return markdown([["Data", "Preset", "Accuracy (%), 3 trials"], *rows], 2)


def results() -> dict[str, str]:
    caltech, probes = pd.read_csv(coders.RESULTS), pd.read_csv(_SEARCHES / "calc.csv")
    probes = probes[probes.split.str.startswith("fresh")].set_axis(
        ["method", "trial", "settings", "score", "seconds"], axis=1
    )
    power = pd.read_csv(_SEARCHES / "power.csv").pivot(index="coder", columns="power", values="accuracy")
    return {
        "scenes": comparison(_scenes(), ["arch1", "arch2", "arch4"], "arch1"),
        "costs": costs(),
        "coders": comparison(caltech, list(coders.METHODS), "llc"),
        "context": comparison(caltech, ["calc-control", "llc-penalised", "calc"], "calc-control"),
        "probes": comparison(probes.assign(n_train=3, n_test=1), list(probes.method.unique()), "control"),
        "power": markdown(
            [
                ["coder", "square root", "none"],
                *([str(name), *(f"{x:.1f}" for x in row)] for name, row in power.iterrows()),
            ]
        ),
    }
