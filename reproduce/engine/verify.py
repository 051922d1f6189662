"""One equation, in the terminal."""

import importlib.util
import math
import re
import subprocess
import sys

from .. import ROOT
from .equations import Reading, equation_index, places, tests_of


def _line(reading: Reading) -> str:
    limits = [
        f"{word} {end:.6g}"
        for word, end in (("at least", reading.low), ("at most", reading.high))
        if math.isfinite(end)
    ]
    verdict = f"  ({', '.join(limits)}: {'ok' if reading.holds else 'FAILS'})" * bool(limits)
    return f"  {reading.what:<56}{reading.value:>12.6g}{verdict}"


def verify_equation(name: str) -> int:
    """Returns the exit code."""
    name = re.sub(r"(eq|alg)0+", r"\1", name)
    if name not in (index := equation_index()):
        raise ValueError(f"there is no {name!r}; choose from {', '.join(index)}")
    equation = index[name]
    print(f"{name}: {equation.title} ({equation.status})\n\n  {equation.formula}\n")
    if equation.printed:
        print(f"The paper prints:\n\n  {equation.printed}\n")
    if equation.readings is None:
        print(f"Only a definition. {equation.definition}")
        return 0
    for kind, found in places(equation).items():
        print(f"{kind}:", *([found] if isinstance(found, str) else map("::".join, found)), sep="\n  ")
    readings = list(equation.readings())
    print("\nOn a small problem:", *map(_line, readings), "", sep="\n", flush=True)
    failed = not all(reading.holds for reading in readings)
    if importlib.util.find_spec("pytest") is None:
        print("To run its tests too: pip install -e '.[test]'")
        return int(failed)
    command = [sys.executable, "-m", "pytest", "-q", *map("::".join, tests_of(equation))]
    return subprocess.run(command, cwd=ROOT).returncode or int(failed)
