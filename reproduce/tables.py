"""The tables of docs/results.md, from the committed numbers: python -m reproduce.tables"""

from collections.abc import Sequence

import pandas as pd

from decompext.cli.tables import summary_cells
from decompext.pipeline.evaluation import compare

from .accuracy import RESULTS
from .searches.calc import LOG


def markdown(rows: list[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(rows[0]) - 1)]
    return "\n".join("| " + " | ".join(row) + " |" for row in (rows[0], rule, *rows[1:]))


def comparison(study: str, methods: Sequence[str], baseline: str) -> str:
    """Over the trials that all of the methods have."""
    runs = pd.read_csv(RESULTS)
    runs = pd.concat(runs[(runs.study == study) & (runs.method == method)] for method in methods)
    runs = runs[runs.groupby("trial").method.transform("size") == runs.method.nunique()]
    summary = compare(runs, "accuracy", (runs.n_test / runs.n_train).mean(), baseline)
    return markdown([row[:-1] for row in summary_cells(summary, "accuracy")])


def context_probes() -> str:
    runs = pd.read_csv(LOG).rename(columns={"name": "method", "split": "trial"})
    summary = compare(runs[runs.trial.str.startswith("fresh")], "accuracy", 1 / 3, "control")
    return markdown([row[:-1] for row in summary_cells(summary, "accuracy")])


def tables() -> list[str]:
    coders = ["vq", "svq", "lsvq", "sc", "llc", "lsc", "lcsr", "llc-penalised", "calc-control", "calc"]
    return [
        comparison("scene15-50", ["arch1", "arch4"], "arch1"),
        comparison("caltech101-30", coders, "llc"),
        comparison("caltech101-30", coders[-3:], "calc-control"),
        context_probes(),
    ]


if __name__ == "__main__":
    print(*tables(), sep="\n\n")
