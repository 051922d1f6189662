"""Not in the paper: the architectures on the ten materials of KTH-TIPS, with a Gaussian blur as a control."""

from matplotlib.figure import Figure

from ..harness import charts
from ..harness.items import Result
from ..harness.studies import Study, presets
from .architectures import BLUR, CONTROLS, panel

METHODS = presets("arch2", "arch3", "arch4", "arch5") | {BLUR: CONTROLS[BLUR]}
STUDIES = {"kth-tips": Study("fang2014", "kth-tips", METHODS, "hand-crafted", seeds=8, curve=True)}
SIZE = (9, 6.2)


def draw(figure: Figure, result: Result) -> None:
    panels = {
        "SIFT": panel(result.table, ("arch2", "arch4", BLUR), ("arch4", "arch2"), (BLUR, "arch2")),
        "SIFT and LBP": panel(result.table, ("arch3", "arch5"), ("arch5", "arch3")),
    }
    charts.paired_panels(figure, panels)
