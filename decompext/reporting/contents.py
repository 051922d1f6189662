"""What has been worked out for a report, and is shared by its files and its page."""

from dataclasses import dataclass, field

import pandas as pd

from .._validation import Array
from ..experiments.class_metrics import is_right
from ..experiments.provenance import Provenance
from ..experiments.results import Evaluation


@dataclass
class MethodResults:
    name: str
    rows: pd.DataFrame  # its predictions
    metrics: pd.DataFrame
    specimens: pd.DataFrame | None
    mistakes: pd.DataFrame  # the most confident of its wrong predictions
    pictures: list[Array | None]  # of those mistakes
    charts: dict[str, bytes] = field(default_factory=dict)  # those that the page shows, as SVG or PNG

    @property
    def n_mistaken(self) -> int:
        """The number of images on which some prediction was wrong."""
        right = is_right(self.rows)
        return int(self.rows.loc[right.index[~right], "image"].nunique())


@dataclass
class Report:
    result: Evaluation
    provenance: Provenance
    summary: pd.DataFrame
    methods: list[MethodResults] = field(default_factory=list)
    curve: tuple[pd.DataFrame, bytes] | None = None  # the learning curve's points and chart

    @property
    def mark(self) -> str:
        return " (partial data)" if self.provenance.partial else ""

    @property
    def multilabel(self) -> bool:
        return self.result.metric != "accuracy"

    @property
    def unit(self) -> str:
        """What the intervals resample."""
        if self.provenance.groups is None:
            return "image"
        return "specimen" if self.provenance.has_specimens else "distinct picture"
