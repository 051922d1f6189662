"""The tables of docs/results.md."""

from pathlib import Path

import pandas as pd

from decompext.cli.tables import summary_cells
from decompext.experiments.evaluation import compare

from ..engine.charts import score_cell
from ..fang2014.protocol import PUBLISHED
from ..studies import accuracy, coders, fusion
from .blocks import markdown

_SEARCHES = Path(__file__).parents[1] / "searches"
_NAMES = {"scene15": "15-Scenes", "caltech101": "Caltech-101"}
UNDECOMPOSED = {"arch4": "arch2", "arch5": "arch3", "arch5-learned": "arch3-learned", "fisher-decomposed": "fisher"}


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
    runs, rows = first_trial(), []
    for run in runs.itertuples():
        partner = UNDECOMPOSED.get(run.Index)
        gain = f"{run.score - runs.score[partner]:+.1f} over {partner}" if partner else ""
        rows.append([run.Index, f"{run.score:.1f}", gain, f"{run.cpu_seconds_per_image:.2f}", f"{run.peak_gb:.1f}"])
    return markdown([["preset", "accuracy (%)", "gain from decomposing", "CPU-seconds an image", "peak GB"], *rows])


def fusion_table() -> str:
    cells = [["data", "training images a class", "`fusion` (%)", "Fang's best", "CPU-seconds an image", "peak GB"]]
    for (benchmark, size), runs in pd.read_csv(fusion.RESULTS).groupby(["benchmark", "train_per_class"], sort=False):
        published, spent = PUBLISHED[benchmark, "Fang's best", size], runs.iloc[0]
        used = [f"{spent.cpu_seconds_per_image:.2f}", f"{spent.peak_gb:.1f}"]
        cells.append([_NAMES[benchmark], str(size), score_cell(runs), str(published), *used])
    return markdown(cells)


def ablation() -> str:
    columns = [["variant"]]
    for benchmark, runs in pd.read_csv(_SEARCHES / "fusion" / "ablation.csv").groupby("benchmark", sort=False):
        summary = compare(runs, "score", (runs.n_test / runs.n_train).mean(), "fusion")
        changes = [f"{row.difference:+.1f} [{row.low:+.1f}, {row.high:+.1f}]" for row in summary[1:].itertuples()]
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


def summary() -> str:
    scenes, caltech = _scenes(), pd.read_csv(coders.RESULTS)
    ours = dict(iter(pd.read_csv(fusion.RESULTS).groupby("benchmark")))
    studies = {
        "15-Scenes, 100 training images a class": (ours["scene15"], ("fusion",)),
        "15-Scenes, 50 a class": (scenes, ("arch1", "arch2", "arch4")),
        "Caltech-101, 30 a class (50 to test)": (ours["caltech101"], ("fusion",)),
        "Caltech-101, 30 a class (30 to test)": (caltech, ("llc", "calc-control", "calc")),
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
        "fusion": fusion_table(),
        "ablation": ablation(),
        "words": words(),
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
