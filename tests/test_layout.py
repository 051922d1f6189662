import ast
import re
from pathlib import Path

import pytest

import decompext as dx

PACKAGE = Path(dx.__file__).parent
LAYERS = [
    {"__main__", "cli"},
    {"reporting"},
    {"explorer"},
    {"plotting", "exercises"},
    {"experiments"},
    {"pipeline", "checks"},
    {"data", "store"},
    {"descriptors"},
    {"decomposition", "coding", "learning"},
    {"pooling"},
    {"parts"},
    {"_jit", "_parallel", "_progress", "_resampling", "_rounding", "_simd", "_validation", "__init__"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
MODULES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py", PACKAGE / "pipeline/evaluation.py"})  # aliases

# The one exception to the layers: a result draws and saves itself, and a verbose estimator shows its progress. These
# functions import what does so inside their bodies, so that nothing loads it unasked.
MAY_REACH_UP = {"plot", "save", "to_json", "__str__", "showing_progress"}


def top_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.relative_to(PACKAGE).as_posix())
def test_imports_point_down_and_only_the_top_prints(path):
    source = path.read_text(encoding="utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    lazy = [
        each for node in nodes if isinstance(node, ast.FunctionDef) and node.name in MAY_REACH_UP for each in node.body
    ]
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.level == len(path.relative_to(PACKAGE).parts):
            imported = (node.module or "__init__").split(".")[0]
            assert DEPTH[imported] >= DEPTH[top_of(path)] or (node in lazy and imported in ("plotting", "reporting"))
    assert not re.search(r"^\s*(from|import) decompext", source, re.MULTILINE)
    if top_of(path) not in ("cli", "explorer", "plotting"):
        assert not re.search(r"\bprint\(|(from|import) matplotlib", source)
    if top_of(path) not in ("_jit", "_simd"):
        assert not re.search(r"^\s*(from|import) numba", source, re.MULTILINE)


def test_every_public_name_resolves_and_is_known_to_type_checkers():
    declared = re.findall(r"import \w+ as (\w+)", (PACKAGE / "__init__.pyi").read_text(encoding="utf-8"))
    assert sorted(declared) == dx.__all__
    assert [getattr(dx, name).__name__ for name in dx.__all__] == dx.__all__
