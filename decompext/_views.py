"""How a result draws or saves itself without importing the code that does it.

A result asks for a *view* by name. The package's `__init__` says which function that is, and it is loaded on first use.
"""

from pkgutil import resolve_name
from typing import Any

FUNCTIONS: dict[str, str] = {}  # by the view's name, as "module:function"


def view(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return resolve_name(FUNCTIONS[name])(*arguments, **keywords)
