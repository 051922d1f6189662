"""Class names that fit in a chart, and can still be told apart."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from .style import short


def distinct_short(names: Iterable[Any], length: int = 28) -> dict[Any, str]:
    """Each name, shortened. Names that would become the same text show the part in which they differ instead."""
    shortened = {name: short(name, length) for name in names}
    alike = defaultdict(list)
    for name, text in shortened.items():
        alike[text].append(name)
    for clashing in (each for each in alike.values() if len(each) > 1):
        texts = [str(name) for name in clashing]
        places = (place for place, letters in enumerate(zip_longest(*texts)) if len(set(letters)) > 1)
        start = max(next(places, 0) - length // 4, 0)
        shortened |= {
            name: short(f"…{text[start : start + length - 2]}…", length)
            for name, text in zip(clashing, texts, strict=True)
        }
    if len(set(shortened.values())) < len(shortened):
        return {name: f"{number}. {text}" for number, (name, text) in enumerate(shortened.items(), 1)}
    return shortened
