"""Likely mistakes in labelled data that show in the labels, with no image read."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..._messages import advice, first_few, notify

_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


def refuse_measurements(labels: Sequence[str], file: str) -> None:
    """Numbers with fractions, most of which occur once or twice. A few doses, such as 0.5 and 1.5, are classes."""
    counts = Counter(labels)
    numbers = [label for label in counts if _DECIMAL.fullmatch(label)]
    seldom = sum(counts[label] <= 2 for label in numbers)
    nearly_all_numbers = len(numbers) >= 0.9 * len(counts) - 1  # a few cells may say "NA"
    if not nearly_all_numbers or seldom < 4 or 4 * seldom < len(numbers):
        return
    if all(counts[label] > 1 for label in numbers):  # among measurements, some value occurs only once
        return
    what = f"{len(numbers):,} different numbers, such as {first_few(numbers[:3])}, for {len(labels):,} images"
    if 2 * sum(not float(label.replace(",", ".")).is_integer() for label in numbers) >= len(numbers):
        raise ValueError(
            f"{file}: the labels look like continuous measurements, and not classes: there are {what}. "
            "Sort them into a few named classes"
            + advice(", or choose another column, as with", columns={"label": "diagnosis"})
        )
    if seldom > 10:
        notify(f"The labels may be continuous measurements, yet each becomes a class: there are {what}", important=True)


def report_odd_labels(labels: Sequence[str], from_table: bool) -> None:
    distinct = list(dict.fromkeys(labels))
    spellings = defaultdict(list)
    for label in distinct:
        spellings[label.casefold()].append(label)
    if clashes := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        notify(f"Labels that differ only in case are separate classes: {first_few(clashes)}")
    for separator in ";|,+ " if from_table else "":
        parts = {label: {part.strip() for part in label.split(separator)} for label in distinct}
        uses = Counter(part for each in parts.values() for part in each)
        # Names such as "red oak" and "red elm" share words too, so a part must also occur as a label alone.
        shared = [label for label, each in parts.items() if len(each) > 1 and all(uses[part] > 1 for part in each)]
        if lists := [label for label in shared if separator in ";|" or parts[label] <= parts.keys()]:
            what = f"Cells such as {lists[0]!r} seem to hold several labels, and each combination is read as one class"
            notify(what + advice(". To read them apart, give", label_separator=separator), important=True)
            return
