"""The imports inside reproduce/ form no circle, among its files or among its folders."""

import ast
from graphlib import TopologicalSorter

from reproduce import ROOT

PACKAGE = ROOT / "reproduce"
MODULES = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")}


def imported_by(module):
    """Anywhere in the file: at its top, in a function, or for type checkers."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            for name in node.names:
                yield next(each for each in ((*source, name.name), source, (*source, "__init__")) if each in MODULES)


def test_no_files_import_each_other_in_a_circle():
    TopologicalSorter({module: set(imported_by(module)) for module in MODULES}).prepare()  # raises CycleError


def test_no_folders_import_each_other_in_a_circle():
    folders = TopologicalSorter()
    for module in MODULES:
        folders.add(module[0], *{other[0] for other in imported_by(module)} - {module[0]})
    folders.prepare()


def test_the_harness_is_not_crowded():
    assert sum(module[0] == "harness" for module in MODULES) <= 16
