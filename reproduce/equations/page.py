"""The index, and docs/equations.md."""

from . import calc, fang
from .entry import Equation, locate, tests_of

INDEX = {f"fang2014/{key}": each for key, each in fang.EQUATIONS.items()}
INDEX |= {f"xiao2014/{key}": each for key, each in calc.EQUATIONS.items()}
_EVIDENCE = {"equations": "Properties", "kernels": "Kernel equals numpy", "oracles": "Outside solvers"}


def places(equation: Equation) -> dict[str, list[tuple[str, str]] | str]:
    """Files and names, or the reason why there are none."""
    found: dict[str, list[tuple[str, str]] | str] = {"Numpy": [locate(name) for name in equation.numpy.split()]}
    kernel = equation.kernel
    found["Kernel"] = kernel if kernel.startswith("none") else [locate(name) for name in kernel.split()]
    for folder, kind in _EVIDENCE.items():
        found[kind] = [test for test in tests_of(equation) if test[0].startswith(f"tests/{folder}/")]
    return {kind: each for kind, each in found.items() if each}


def equation_sections() -> str:
    blocks = []
    for name, equation in INDEX.items():
        blocks += [f"## {name}", f"{equation.title} (**{equation.status}**).", f"$$\n{equation.formula}\n$$"]
        if equation.printed:
            blocks += ["The paper prints:", f"$$\n{equation.printed}\n$$"]
        lines = [
            f"- {kind}: " + (each if isinstance(each, str) else ", ".join(f"[`{n}`](../{file})" for file, n in each))
            for kind, each in places(equation).items()
        ]
        blocks.append(f"Only a definition. {equation.definition}" if equation.definition else "\n".join(lines))
    return "\n\n".join(blocks)
