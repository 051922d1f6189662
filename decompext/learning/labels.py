"""One form for labels, whether an image has one or many."""

from typing import Any

import numpy as np
import pandas as pd

from .._validation import Array


def is_multilabel(labels: Any) -> bool:
    return np.ndim(labels) == 2 and np.shape(labels)[1] > 1


def as_targets(labels: Any, name: str = "labels") -> tuple[Array, Array]:
    """The classes, and (n, classes) of 1 for a member, 0 for a non-member and NaN for "ignore".

    Many labels come as that matrix already; a DataFrame's columns then name the classes.
    """
    if labels is None or np.ndim(labels) not in (1, 2) or len(labels) == 0:
        raise ValueError(f"{name} must hold a label, or a row of 0s and 1s, for each image")
    if is_multilabel(labels):
        table = pd.DataFrame(labels)
        if not (table.isin([0, 1]) | table.isna()).all(axis=None):
            raise ValueError(f"{name} has many columns, so it must hold only 1, 0 and NaN (ignore)")
        classes, targets = np.array(table.columns.tolist()), table.to_numpy(np.float64, na_value=np.nan)
        for value, what in ((1, "positive"), (0, "negative")):
            if len(lacking := classes[~(targets == value).any(axis=0)]):
                raise ValueError(f"class {str(lacking[0])!r} has no {what} image")
        return classes, targets
    if pd.isna(np.asarray(labels, object)).any():
        raise ValueError(f"{name} contains a missing value (NaN or None)")
    try:
        classes, members = np.unique(np.ravel(labels), return_inverse=True)
    except TypeError as error:
        raise ValueError(f"{name} mixes text and numbers") from error
    if len(classes) < 2:
        raise ValueError(f"there is only one class, {str(classes[0])!r}; classifying needs at least two")
    return classes, (members[:, None] == np.arange(len(classes))).astype(np.float64)


def check_lengths(n_images: int, **columns: Any) -> None:
    for name, column in columns.items():
        if column is not None and len(column) != n_images:
            raise ValueError(f"there are {n_images} images but {len(column)} {name}")
