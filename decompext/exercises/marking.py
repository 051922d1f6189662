"""Comparing a student's function with the library's, and finding the hint that fits when they differ."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._validation import Array

Function = Callable[..., Any]
Case = tuple[Any, ...]  # the arguments of one call
Outputs = list[Array]  # all the arrays that the calls returned, in order


@dataclass(frozen=True)
class Exercise:
    """A function for the student to write.

    `cases` draws the arguments to try it on. They are lopsided, so that swapped axes cannot go unnoticed. `mistakes`
    maps each hint to a function that makes that mistake: a student whose results equal its results gets that hint.
    """

    reference: Function
    cases: Callable[[np.random.Generator], list[Case]]
    mistakes: dict[str, Function]
    tolerance: float = 1e-6
    compiled: bool = False  # whether the answer must be compiled by Numba


class _Wrong(Exception):
    """Carries the advice for an answer whose results cannot even be compared."""


def advice(exercise: Exercise, answer: Any) -> str | None:
    """What is wrong with the answer, in a sentence or two; None if it is right."""
    if not callable(answer):
        return "Give `check` the function itself, without calling it."
    cases = exercise.cases(np.random.default_rng(0))
    expected = _outputs(exercise.reference, cases)
    try:
        # Compiled code does not check its indices and could crash the notebook, so the plain Python runs first.
        found = _outputs(getattr(answer, "py_func", answer), cases)
        if not _agree(found, expected, exercise.tolerance):
            return _diagnose(exercise, cases, found, expected)
        if exercise.compiled and not hasattr(answer, "py_func"):
            return "The results are right, but the function is not compiled. Put @numba.njit above it."
        if exercise.compiled and not _agree(_outputs(answer, cases), expected, exercise.tolerance):
            return "The results are right in Python, but not once compiled. Look for an integer that overflows."
    except _Wrong as wrong:
        return str(wrong)
    return None


def _outputs(function: Function, cases: list[Case]) -> Outputs:
    outputs = []
    for case in cases:
        arguments = copy.deepcopy(case)
        try:
            with np.errstate(all="ignore"):
                returned = function(*arguments)
        except Exception as error:  # a student's code can raise anything
            shapes = ", ".join(str(np.shape(each)) for each in case)
            given = f" Its arguments had the shapes {shapes}." if case else ""
            reason = " ".join(str(error).strip().splitlines()[:3]).rstrip(".")
            raise _Wrong(f"Your function raised {type(error).__name__}: {reason}.{given}") from None
        if returned is ...:
            raise _Wrong("Replace `return ...` with your answer, and run the cell again.")
        if returned is None:
            raise _Wrong("Your function returned nothing. Does it end with `return`?")
        if not all(map(np.array_equal, arguments, case)):
            raise _Wrong("Your function changed one of its arguments. Work on a copy, and write x = x + y for x += y.")
        try:
            outputs += [np.asarray(each, float) for each in (returned if isinstance(returned, tuple) else [returned])]
        except (TypeError, ValueError):
            raise _Wrong("Your function should return numbers or arrays, and several as `return a, b`.") from None
    return outputs


def _agree(found: Outputs, expected: Outputs, tolerance: float) -> bool:
    return len(found) == len(expected) and all(
        ours.shape == theirs.shape and np.allclose(theirs, ours, rtol=1e-6, atol=tolerance, equal_nan=True)
        for theirs, ours in zip(found, expected, strict=True)
    )


def _diagnose(exercise: Exercise, cases: list[Case], found: Outputs, expected: Outputs) -> str:
    """The hint for a known mistake, or else the most useful description of the difference."""
    for hint, mistake in exercise.mistakes.items():
        if _agree(found, _outputs(mistake, cases), exercise.tolerance):
            return hint
    count = len(expected) // len(cases)
    if len(found) != len(expected):
        return f"Your function should return {count} result{'s' * (count > 1)}, not {len(found) // len(cases)}."
    place = next(i for i in range(len(found)) if not _agree([found[i]], [expected[i]], exercise.tolerance))
    theirs, ours = found[place], expected[place]
    result = "Your result" if count == 1 else f"Result {place % count + 1} of your {count}"
    if theirs.shape != ours.shape:
        return f"{result} has the shape {theirs.shape}, and should have {ours.shape}. Check which axes you sum over."
    if not np.isfinite(theirs).all():
        return f"{result} holds NaN or infinity. Look for a division by zero, or an exponential that overflows."
    factor = np.vdot(theirs, ours) / (np.vdot(ours, ours) or 1)
    if ours.size > 1 and factor and np.allclose(theirs, factor * ours):
        if np.isclose(factor, -1):
            return f"{result} has the wrong sign, and is otherwise right."
        return f"{result} is {factor:.4g} times the right one. Look for a constant factor."
    worst = tuple(map(int, np.unravel_index(np.abs(theirs - ours).argmax(), ours.shape)))
    where = f" at index {list(worst)}" if worst else ""
    return f"{result} is {theirs[worst]:.4g}{where} in one of our trials, where it should be {ours[worst]:.4g}."
