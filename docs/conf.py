"""Sphinx's settings. Maths becomes MathML as the pages are built, so they need no network and no script."""

import re
import sys
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from latex2mathml.converter import convert

from decompext.cli.lessons import notebook

sys.path.append(str(Path(__file__).parent))  # so that MyST-NB finds read_lesson

project = html_title = "decompext"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["conf.py", "lessons/__init__.py"]
html_theme = "furo"
html_show_copyright = False
html_math_renderer = "mathml"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_custom_formats = {".py": "conf.read_lesson"}
nb_execution_timeout, nb_execution_raise_on_error = 120, True
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_param = False  # or a word in a type, such as "length", would link to any attribute of that name
default_role = "literal"


def read_lesson(script: str) -> Any:
    return nbformat.from_dict(notebook(script, "manual"))


def _render(translator: Any, node: Any) -> None:
    mathml = convert(node.astext(), display="block" if isinstance(node, nodes.math_block) else "inline")
    # Without the padding, subscripts overflow and each formula gets a scroll bar.
    translator.body.append(mathml.replace('display="block"', 'display="block" style="padding: 0.5em 0"'))
    raise nodes.SkipNode


def _link_to_copies(app: Any, page: str, source: list[str]) -> None:
    """Lessons make .py a kind of page, so a link to code must ask for a copy of the file."""
    source[0] = re.sub(r"\]\((\.\./[\w/]+\.py)[^)]*\)", r"](path:\1)", source[0])


def _skip_routing(app: Any, what: str, name: str, *rest: Any) -> bool | None:
    """scikit-learn adds methods to every estimator whose docstrings link into its own manual."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", _skip_routing)
    app.add_html_math_renderer("mathml", (_render, None), (_render, None))
    app.connect("source-read", _link_to_copies)
