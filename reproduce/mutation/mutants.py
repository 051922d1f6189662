"""A seeded sample of Cosmic Ray's mutants of the maths."""

import ast
from pathlib import Path

import pandas as pd
from cosmic_ray.commands import init
from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator
from cosmic_ray.work_db import WorkDB, use_db

from .. import ROOT

MATHS = ("decomposition/**/*.py", "descriptors/**/*.py", "coding/**/*.py", "learning/**/*.py", "pooling.py")
KEY = ["file", "operator", "occurrence"]


def _means_nothing(tree: ast.AST, place: tuple[int, int]) -> bool:
    """Annotations and decorators: with the JIT off, most of them do nothing."""
    for node in ast.walk(tree):
        marks = [
            getattr(node, "annotation", None),
            getattr(node, "returns", None),
            *getattr(node, "decorator_list", ()),
        ]
        for mark in filter(None, marks):
            if (mark.lineno, mark.col_offset - 1) <= place < (mark.end_lineno, mark.end_col_offset):
                return True
    return False


def function_at(tree: ast.AST, line: int) -> str:
    """The outermost function or method whose body holds the line, or "" for what runs on import."""
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return next((each.name for each in functions if each.body[0].lineno <= line <= (each.end_lineno or 0)), "")


def sample(size: int, seed: int, scratch: Path) -> pd.DataFrame:
    paths = sorted(path for pattern in MATHS for path in (ROOT / "decompext").glob(pattern))
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in paths}
    with use_db(scratch / "mutants.sqlite", WorkDB.Mode.create) as database:
        init(paths, database, {})
        found = [item.mutations[0] for item in database.work_items]
    rows = [
        (each.module_path, each.operator_name, each.occurrence, each.start_pos)
        for each in found
        if each.operator_name != "core/RemoveDecorator"
    ]
    table = pd.DataFrame(rows, columns=[*KEY, "place"]).sort_values(KEY).sample(frac=1, random_state=seed)
    table = table.head(2 * size)
    table = table[[not _means_nothing(trees[row.file], row.place) for row in table.itertuples()]].head(size)
    table["line"] = table.pop("place").str[0]
    table["function"] = [function_at(trees[row.file], row.line) for row in table.itertuples()]
    return table.assign(file=[path.relative_to(ROOT).as_posix() for path in table.file]).sort_values(["file", "line"])


def mutated(file: str, operator: str, occurrence: int) -> str:
    return str(mutate_code((ROOT / file).read_text(encoding="utf-8"), get_operator(operator)(), occurrence))
