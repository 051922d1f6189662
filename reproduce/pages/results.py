"""The tables of docs/results.md."""

from pathlib import Path

import pandas as pd

from decompext.experiments.results import compare
from decompext.reporting.tables import summary_cells

from ..engine.charts import score_cell
from ..fang2014.protocol import PUBLISHED
from ..studies import accuracy, coders, fusion
from .blocks import markdown

_SEARCHES = Path(__file__).parents[1] / "searches"
_NAMES = {"scene15": "15-Scenes", "caltech101": "Caltech-101"}
DECOMPOSING = ("arch4", "arch5", "arch5-learned", "fisher-decomposed")


def _scenes() -> pd.DataFrame:
    return pd.read_csv(accuracy.RESULTS).query("study == 'scene15-50'").rename(columns={"accuracy": "score"})


def comparison(runs: pd.DataFrame, methods: list[str], baseline: str) -> str:
    """Over the trials that all of the methods have."""
    runs = pd.concat(runs[runs.method == method] for method in methods)
    runs = runs[runs.groupby("trial").method.transform("size") == runs.method.nunique()]
    summary = compare(runs, "score", (runs.n_test / runs.n_train).mean(), baseline)
    return markdown([row[:5] for row in summary_cells(summary, "accuracy")])


def first_trial() -> pd.DataFrame:
    return _scenes().query("trial == 1").set_index("method").sort_values("score", ascending=False)


def costs() -> str:
    rows = [
        [run.Index, f"{run.score:.1f}", f"{run.cpu_seconds_per_image:.2f}", f"{run.peak_gb:.1f}"]
        for run in first_trial().itertuples()
    ]
    return markdown([["preset", "accuracy (%)", "CPU-seconds an image", "peak GB"], *rows])


def fusion_table(with_costs: bool = True) -> str:
    cells = [["data", "training images a class", "`fusion` (%)", "Fang's best", "CPU-seconds an image", "peak GB"]]
    for (benchmark, size), runs in pd.read_csv(fusion.RESULTS).groupby(["benchmark", "train_per_class"], sort=False):
        published, spent = PUBLISHED[benchmark, "Fang's best", size], runs.iloc[0]
        used = [f"{spent.cpu_seconds_per_image:.2f}", f"{spent.peak_gb:.1f}"]
        cells.append([_NAMES[benchmark], str(size), score_cell(runs), str(published), *used])
    return markdown(cells if with_costs else [row[:4] for row in cells])


def ablation() -> str:
    columns = [["variant"]]
    for benchmark, runs in pd.read_csv(_SEARCHES / "fusion" / "ablation.csv").groupby("benchmark", sort=False):
        summary = compare(runs, "score", (runs.n_test / runs.n_train).mean(), "fusion")
        changes = [
            f"{row.difference:+.1f} " + ("in every fold" if pd.isna(row.low) else f"[{row.low:+.1f}, {row.high:+.1f}]")
            for row in summary[1:].itertuples()
        ]
        columns[0][1:] = summary.index
        columns.append([_NAMES[benchmark], f"{summary['mean'].iloc[0]:.1f}", *changes])
    return markdown(list(zip(*columns, strict=True)))


def words() -> str:
    cells = [["LLC", "1,024 words", "4,096 words", "change", "non-zero entries at 4,096 (%)"]]
    for variant, runs in pd.read_csv(_SEARCHES / "words.csv").groupby("variant", sort=False):
        few, many = runs.sort_values("words").itertuples()
        scores = [f"{few.accuracy:.1f}", f"{many.accuracy:.1f}", f"{many.accuracy - few.accuracy:+.1f}"]
        cells.append(["as it is" if variant == "llc" else f"with {variant}", *scores, f"{many.filled:.1f}"])
    return markdown(cells)


def mutation() -> str:
    mutants = pd.read_csv(Path(__file__).parents[1] / "mutation" / "mutants.csv").outcome
    dead, slow = (mutants != "survived").sum(), (mutants == "timed out").sum()
    return f"**{dead} of {len(mutants)} mutants die ({dead / len(mutants):.1%})**, {slow} of them by timing out."


def results() -> dict[str, str]:
    return {
        "costs": costs(),
        "fusion": fusion_table(),
        "ablation": ablation(),
        "words": words(),
        "coders": comparison(pd.read_csv(coders.RESULTS), list(coders.METHODS), "llc"),
    }
