"""The labelled images that `evaluate` and `score_model` are given, from a table or from separate arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._messages import notify, without_advice
from .._validation import Array
from ..data.datasets import labels_of
from ..data.groups.grouping import Grouping, label_names
from ..data.groups.specimens import Specimens, find_specimens, paths_of, stated_groups
from ..images.inspection import InspectedImages, as_image_list, inspect_images, refuse_or_skip, take_images
from ..learning.labels import as_targets, check_lengths
from ..pipeline.classifier import ImageClassifier
from ..pipeline.estimator import plan_extractor
from .provenance import Provenance


@dataclass(frozen=True, eq=False)
class LabelledImages:
    images: Sequence[Any]
    labels: pd.Series | pd.DataFrame
    specimens: Specimens
    about: dict[str, Any]  # the attributes of the table that the images came in
    skipped: Sequence[dict[str, str]] = ()

    @classmethod
    def of(cls, images: Any, labels: pd.Series | pd.DataFrame, groups: Any) -> "LabelledImages":
        listed = as_image_list(images)
        about = dict(getattr(images, "attrs", {}))
        check_lengths(len(listed), labels=labels)
        specimens = find_specimens(listed, label_names(labels), stated_groups(images, groups))
        return cls(listed, labels.reset_index(drop=True), specimens, about)

    def take(self, rows: Array) -> "LabelledImages":
        labels = self.labels.iloc[rows].reset_index(drop=True)
        return replace(self, images=take_images(self.images, rows), labels=labels, specimens=self.specimens.take(rows))

    def side(self, table: Any, wanted: str) -> "LabelledImages":
        """Only the images of the "train" or the "test" side, if they came in a table that has a split."""
        if not (isinstance(table, pd.DataFrame) and "split" in table and (others := table["split"] != wanted).any()):
            return self
        if others.all():
            raise ValueError(f"the split column marks no image as {wanted}")
        notify(f"Leaving out the {others.sum():,} images that are not on the {wanted} side of the split")
        return self.take(np.flatnonzero(~others))

    def usable(
        self, inspected: InspectedImages, problems: dict[int, str], skip_bad: bool
    ) -> tuple["LabelledImages", Array]:
        """The images that have no problem, and their positions. Without `skip_bad`, any problem is an error."""
        refuse_or_skip(problems, len(inspected), skip_bad)
        kept = np.setdiff1d(np.arange(len(inspected)), list(problems))
        skipped = [
            {"path": inspected.infos[row].name, "problem": without_advice(problem)} for row, problem in problems.items()
        ]
        data = replace(self, images=inspected, skipped=skipped).take(kept)
        if self.labels.ndim == 1 and (lost := sorted(set(self.labels) - set(data.labels))):
            raise ValueError(f"class {str(lost[0])!r} has no usable image: fix its files, or remove it")
        return data, kept

    def provenance(self, classes: Array, grouping: Grouping | None, protocol: dict[str, Any]) -> Provenance:
        """`grouping` is None if the splits were drawn without one."""
        infos = self.images.infos if isinstance(self.images, InspectedImages) else ()
        sides = [info.stored_side for info in infos if not info.problem]
        grouped = grouping is not None and grouping.groups is not None
        return Provenance(
            classes.tolist(),
            self.labels,
            np.array(paths_of(self.images), object),
            grouping.names if grouping and grouped else None,
            protocol | {"grouping": grouping.record() if grouping else None},
            (min(sides), max(sides)) if sides else None,
            self.about.get("source", self.about.get("benchmark", "")),
            bool(self.about.get("partial")),
            self.skipped,
            list(self.about.get("notices", ())),
        )


def training_side(
    classifier: ImageClassifier, table: pd.DataFrame, groups: Any, skip_bad: bool
) -> tuple[Sequence[Any], pd.Series | pd.DataFrame, Specimens]:
    """The arguments of `fit`, for the images of a table's training side that the classifier can use."""
    data = LabelledImages.of(table, labels_of(table), groups).side(table, "train")
    as_targets(data.labels)  # refuses bad labels before any image is read
    plan = plan_extractor(classifier)
    with classifier._working() as workers:
        inspected = inspect_images(data.images, plan, workers)
    data, _ = data.usable(inspected, inspected.problems(plan.min_size), skip_bad)
    return data.images, data.labels, data.specimens
