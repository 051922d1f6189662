"""Fig. 15: the architectures on Caltech-256, with 15 and with 30 training images per class."""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from .architectures import studies

STUDIES = studies("caltech256")
SIZE = (12, 3.8)


def draw(figure: Figure, result: Result) -> None:
    panels = result.table.groupby(["part", "train_per_class"])
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, ((part, size), rows) in zip(grid, panels, strict=True):
        charts.bars(axes, rows, f"{part} features, {size} images per class")
