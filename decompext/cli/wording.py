"""Advice in the command line's own terms.

The library's messages advise with a Python argument between backticks, such as `value_range=(0, 4095)` or
`set_params(plane=2)`. They can come from another thread or machine, so they are reworded here, where they are shown.
"""

import ast
import re
from typing import Any

_ARGUMENT = re.compile(r"`(\w+\()?(\w+)=([^`]+?)(?(1)\))`")
_SETTINGS = ("max_size", "value_range", "bands", "plane", "C", "weights")


def as_flags(message: str) -> str:
    return _ARGUMENT.sub(_as_flag, message)


def _as_flag(found: re.Match[str]) -> str:
    try:
        name, value = found[2], ast.literal_eval(found[3])
    except (ValueError, SyntaxError):
        return found[0]
    if name in _SETTINGS:
        return f"--set {name}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
    if name == "columns" and isinstance(value, dict):
        return f"--columns {_quoted(','.join(f'{role}={column}' for role, column in value.items()))}"
    if name in ("exclude", "label_separator", "groups", "folds", "train_per_class"):
        values = value if isinstance(value, list) else [value]
        return " ".join(f"--{name.replace('_', '-')} {_quoted(each)}" for each in values)
    if name == "tile":
        return f"predict --tile {value}"
    return f"--{name.replace('_', '-')}" if name in ("partial", "skip_bad") else found[0]


def _quoted(value: Any) -> str:
    """Double quotes protect wildcards and spaces in every common shell, Windows' among them."""
    return str(value) if re.fullmatch(r"\w[\w=,.-]*", str(value)) else f'"{value}"'
