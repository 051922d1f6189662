"""Do the tests notice a wrong formula? python -m reproduce mutation [--survivors]

Needs the mutation extra, and Linux. Each mutant faces the tests that call its function, the quickest first, with
the JIT off. It dies if one fails, or if they take three times as long as they should. Writes mutants.csv.
"""

import json
import os
import shutil
import tempfile
from compileall import compile_dir
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from py_compile import PycInvalidationMode
from typing import Any

import pandas as pd

from .. import ROOT

RESULTS, SIZE, SEED = Path(__file__).with_name("mutants.csv"), 300, 0
TESTS = ["tests/equations", "tests/kernels", "tests/oracles", "--ignore=tests/equations/test_index.py"]
_LIBRARIES = "numba cvxpy skimage.data sklearn.svm sklearn.mixture sklearn.decomposition hypothesis.strategies"


def copy_project(scratch: Path) -> Path:
    if not (copy := scratch / str(os.getpid())).exists():
        for folder in ("decompext", "tests"):
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        compile_dir(copy, quiet=1, invalidation_mode=PycInvalidationMode.CHECKED_HASH)
    return copy


def outcome(scratch: Path, census: dict[str, Any], mutant: dict[str, Any]) -> dict[str, Any]:
    from .mutants import mutated
    from .trial import InOrder, run_tests

    place = f"{mutant['file']}:{mutant['function']}"
    facing = {
        test: seconds
        for test, (seconds, called) in census.items()
        if any(name == place or (not mutant["function"] and name.startswith(place)) for name in called)
    }
    path, code = copy_project(scratch) / mutant["file"], 0
    text = mutated(mutant["file"], mutant["operator"], mutant["occurrence"])
    if facing:
        path.write_text(text, encoding="utf-8")
        files, limit = sorted({test.split("::")[0] for test in facing}), 5 + int(3 * sum(facing.values()))
        code = run_tests(copy_project(scratch), ["-x", *files], InOrder(sorted(facing, key=facing.__getitem__)), limit)
        shutil.copy(ROOT / mutant["file"], path)
    result = "survived" if code == 0 else "timed out" if code < 0 else "killed"
    return mutant | {"outcome": result, "mutated": text.splitlines()[mutant["line"] - 1].strip()}


def main(survivors: bool) -> None:
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    for name in _LIBRARIES.split():
        import_module(name)
    from threadpoolctl import threadpool_limits

    from .mutants import sample
    from .trial import Census, InOrder, run_tests

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        scratch = Path(folder)
        table = pd.read_csv(RESULTS, keep_default_na=False) if survivors else sample(SIZE, SEED, scratch)
        settled = table.get("outcome", pd.Series("survived", table.index)) != "survived"
        copy = copy_project(scratch)
        run_tests(copy, TESTS, Census(scratch / "census.json"), 3600)
        census = json.loads((scratch / "census.json").read_text())
        if run_tests(copy, TESTS, InOrder(list(census)), 3600):
            raise SystemExit("the tests fail with no mutation, so a failure would prove nothing")
        with ProcessPoolExecutor() as pool:
            rows = list(pool.map(partial(outcome, scratch, census), table[~settled].to_dict("records")))
    table = pd.concat([table[settled], pd.DataFrame(rows)]).sort_values(["file", "line", "operator", "occurrence"])
    table.to_csv(RESULTS, index=False)
    print(f"{len(census)} tests were quick enough.", table.outcome.value_counts().to_string(), sep="\n")
