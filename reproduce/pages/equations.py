"""The sections of docs/equations.md."""

from ..harness.equations import equation_index, places


def equation_sections() -> str:
    blocks = []
    for name, equation in equation_index().items():
        blocks += [f"## {name}", f"{equation.title} (**{equation.status}**).", f"$$\n{equation.formula}\n$$"]
        if equation.printed:
            blocks += ["The paper prints:", f"$$\n{equation.printed}\n$$"]
        lines = [
            f"- {kind}: " + (each if isinstance(each, str) else ", ".join(f"[`{n}`](../{file})" for file, n in each))
            for kind, each in places(equation).items()
        ]
        blocks.append(f"Only a definition. {equation.definition}" if equation.definition else "\n".join(lines))
    return "\n\n".join(blocks)
