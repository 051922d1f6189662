"""Fig. 15: the architectures on Caltech-256, with 15 and with 30 training images a class."""

from itertools import product

from matplotlib.figure import Figure

from ..engine import charts
from ..engine.catalogue import Result
from .architectures import studies

STUDIES = studies("caltech256")
SIZE = (12, 3.8)


def draw(figure: Figure, result: Result) -> None:
    table = result.table
    panels = product(STUDIES, sorted(set(table.train_per_class)))
    for axes, letter, (part, size) in zip(figure.subplots(1, 4), "abcd", panels, strict=True):
        charts.bars(
            axes, table[(table.part == part) & (table.train_per_class == size)], f"({letter}) {part}, {size} images"
        )
