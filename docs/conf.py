"""Sphinx's settings. Maths becomes MathML as the pages are built, so they need no network and no script."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from latex2mathml.converter import convert
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.util.logging import getLogger

from decompext.cli.lessons import notebook

DOCS = Path(__file__).parent
sys.path.append(str(DOCS))  # so that MyST-NB finds read_lesson

project = html_title = "decompext"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["conf.py", "lessons/__init__.py"]
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_math_renderer = "mathml"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_custom_formats = {".py": "conf.read_lesson"}
nb_execution_timeout = 120
nb_execution_raise_on_error = True
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_param = False  # or a word in a type, such as "length", would link to any attribute of that name
default_role = "literal"

_LINK_TO_CODE = re.compile(r"\[([^\]]+)\]\(\.\./([\w/]+)\.py\)")
_RAW_TEX = re.compile(r"\\[A-Za-z]+|\$")


def read_lesson(script: str) -> Any:
    return nbformat.from_dict(notebook(script, "manual"))


def _warn_of_tex(text: str, node: nodes.Node) -> None:
    """`make docs` fails on any warning."""
    if found := _RAW_TEX.search(text):
        getLogger(__name__).warning("the reader would see raw TeX: %s", found[0], location=node)


def _render_maths(translator: Any, node: Any) -> None:
    # latex2mathml passes on any command that it does not know, and \arg is one of those.
    latex = re.sub(r"\\arg\b", r"\\operatorname{arg}\\,", node.astext())
    mathml = convert(latex, display="block" if isinstance(node, nodes.math_block) else "inline")
    # It also spaces a bar as if it were a relation, and a colon as if it were a letter.
    mathml = mathml.replace(">&#x0007C;</mo>", ' lspace="0" rspace="0">&#x0007C;</mo>')
    mathml = mathml.replace("<mi>:</mi>", "<mo>:</mo>")
    _warn_of_tex(mathml, node)
    translator.body.append(mathml)
    raise nodes.SkipNode


def _check_prose(app: Any, doctree: nodes.document, page: str) -> None:
    """TeX in prose was not recognised as maths, as when a dollar sign is missing."""
    for text in doctree.findall(nodes.Text):
        if not isinstance(text.parent, nodes.math | nodes.literal | nodes.FixedTextElement):
            _warn_of_tex(text.astext(), text.parent)


def _index_numbered_headings(app: Any, page: str, source: list[str]) -> None:
    """The search ignores numbers, except in index entries. These let it find "Algorithm 1" or "Fig. 3"."""
    heading = r"^## \w+'s ((?:Eq\.|Algorithm|Fig\.|Table) \w+)"
    source[0] = re.sub(heading, r"```{index} ! \1\n```\n\n\g<0>", source[0], flags=re.MULTILINE)


def _read_code(name: str) -> str:
    return (DOCS.parent / f"{name}.py").read_text(encoding="utf-8")


def _link_to_code_pages(app: Any, page: str, source: list[str]) -> None:
    """Point each link to a Python file at that file's page, and at the function that the link's text names."""

    def link(found: re.Match[str]) -> str:
        text, name = found.groups()
        code = _read_code(name)
        anchor = ""
        if definition := re.search(rf"^(def|class) {re.escape(text.strip('`'))}\b", code, re.MULTILINE):
            line = code.count("\n", 0, definition.start()) + 1
            anchor = f"#line-{line}"
        return f'<a href="code/{name}.html{anchor}">{text}</a>'

    source[0] = _LINK_TO_CODE.sub(link, source[0])


def _code_pages(app: Any) -> Iterator[tuple[str, dict[str, str], str]]:
    """One page for each Python file that the manual links to."""
    manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    for name in sorted({name for _, name in _LINK_TO_CODE.findall(manual)}):
        code = highlight(_read_code(name), PythonLexer(), HtmlFormatter(linespans="line"))
        yield f"code/{name}", {"title": f"{name}.py", "body": f"<h2>{name}.py</h2>{code}"}, "page.html"


def setup(app: Any) -> None:
    app.add_html_math_renderer("mathml", (_render_maths, None), (_render_maths, None))
    app.connect("doctree-resolved", _check_prose)
    app.connect("source-read", _link_to_code_pages)
    app.connect("source-read", _index_numbered_headings)
    app.connect("html-collect-pages", _code_pages)
