"""An evaluation's figures and settings, as `--json` writes them."""

import json
import platform
from importlib import metadata
from typing import Any

import pandas as pd

from .. import __version__
from .._messages import without_advice
from ..experiments.provenance import Provenance
from ..experiments.results import Evaluation

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-image", "numba")


def versions() -> dict[str, str]:
    own = {"decompext": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in _LIBRARIES}


def figures(result: Evaluation, summary: pd.DataFrame) -> dict[str, Any]:
    """The first method's figures, with every method's under "methods"."""
    methods = {}
    for name, row in summary.iterrows():
        weights = result.kernel_weights[result.kernel_weights["method"] == name]
        methods[name] = {
            f"{result.metric}_mean": row["mean"],
            f"{result.metric}_std": 0.0 if pd.isna(row["std"]) else row["std"],
            f"{result.metric}_by_trial": result.scores.loc[result.scores["method"] == name, result.metric].tolist(),
            "kernel_weights": weights.groupby("channel", sort=False)["share"].mean().to_dict(),
            **{key: None if pd.isna(row[key]) else row[key] for key in summary.columns.drop(["mean", "std"])},
        }
    first = {key: value for key, value in methods[summary.index[0]].items() if key not in summary}
    overall = {"trials": len(result.splits), "baseline": summary.attrs["baseline"], "methods": methods}
    overall |= {"seed_by_trial": result.seeds} if result.seeds else {}
    return {"preset": summary.index[0], **first, **overall}


def as_json(result: Evaluation, provenance: Provenance, summary: pd.DataFrame) -> str:
    record = figures(result, summary)
    record |= {"seed": provenance.protocol["seed"]} if "seed" in provenance.protocol else {}
    record |= {
        "partial": provenance.partial,
        "skipped": list(provenance.skipped),
        "notices": list(map(without_advice, provenance.notices)),
    }
    if (curve := result.curve) is not None:
        record["learning_curve"] = curve.fillna(0.0).to_dict("records")
    splits = provenance.protocol | {"trials": len(result.splits), "groups": provenance.groups is not None}
    record["settings"] = {
        "data": provenance.source,
        "splits": splits,
        "methods": provenance.methods,
        "versions": versions(),
    }
    return json.dumps(record, indent=2) + "\n"
