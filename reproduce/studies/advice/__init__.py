"""The measurements behind docs/choosing.md: python -m reproduce advice STUDY CACHE

Each study writes the CSV of its own name. The presets were frozen first, and no development image is tested on.
"""

from importlib import import_module
from pathlib import Path

from decompext._validation import check_choice

STUDIES = ("materials", "turning", "scenes", "unknown", "costs")


def results_of(study: str) -> Path:
    return Path(__file__).with_name(f"{study}.csv")


def main(study: str, cache: str) -> None:
    check_choice(study, "the study", STUDIES)
    table = import_module(f"{__name__}.{study}").measure(Path(cache))
    table.to_csv(results_of(study), index=False, float_format="%.3f")
