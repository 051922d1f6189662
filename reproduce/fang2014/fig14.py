"""Fig. 14: the architectures on Caltech-101, against the number of training images."""

from matplotlib.figure import Figure

from ..harness.items import Result
from .architectures import studies, three_panels

STUDIES = studies("caltech101")
SIZE = (12, 6.2)


def draw(figure: Figure, result: Result) -> None:
    three_panels(figure, result.table)
