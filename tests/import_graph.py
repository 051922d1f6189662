"""Which of a package's files import which."""

import ast


def modules_of(package):
    return {path.relative_to(package).with_suffix("").parts: path for path in sorted(package.rglob("*.py"))}


def imported_by(module, modules):
    """The package's own modules that this one imports anywhere: at its top, in a function, or for type checkers."""
    for node in ast.walk(ast.parse(modules[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            for name in node.names:
                yield next(each for each in ((*source, name.name), source, (*source, "__init__")) if each in modules)
