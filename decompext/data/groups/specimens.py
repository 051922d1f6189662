"""Reading specimens from the folders that images are kept in, as in <class>/<patient>/<image>.

A *level* counts folders down from the class's own, so the patients above are at level 1. A specimen is known by its
folder's name alone, since one patient may have a folder in several classes, or under several magnifications.
"""

import os
from collections import defaultdict
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._validation import Array, check_count
from ...images.inspection import is_path
from ..folders import composed

Folders = tuple[str, ...]


def folders_in_class(paths: Sequence[str], labels: Sequence[Hashable]) -> list[Folders]:
    """For each image, its class's folder and those below it. An image that was given as an array has the path "".

    The class's folder is the one that bears its name. Failing that, it is the outermost that holds no other class.
    """
    chains = [tuple(composed(os.path.dirname(os.path.abspath(path))).split(os.sep)) if path else () for path in paths]
    classes_under: dict[Folders, set[Hashable]] = defaultdict(set)
    distinct = set(zip(chains, labels, strict=True))
    for chain, label in distinct:
        for end in range(len(chain)):
            classes_under[chain[: end + 1]].add(label)

    def from_class_folder(chain: Folders, label: Hashable) -> Folders:
        own = [start for start in range(len(chain)) if len(classes_under[chain[: start + 1]]) == 1]
        named = [start for start in own if chain[start] == str(label)]
        return chain[(named or own)[0] :] if own else ()

    found = {pair: from_class_folder(*pair) for pair in distinct}
    return [found[pair] for pair in zip(chains, labels, strict=True)]


def likely_level(folders: Sequence[Folders], labels: Sequence[Hashable]) -> int | None:
    """The outermost level at which a class is divided, since keeping those folders whole keeps all inside them whole.

    It is 0 where labels come from a table, and the folders that hold one class each are themselves the specimens.
    """
    table = pd.DataFrame(list(folders))
    classes = pd.factorize(pd.Series(list(labels)))[0]
    dividing = [level for level in table if table[level].groupby(classes).nunique().max() > 1]
    if not dividing:
        return None
    outer = table[dividing[0]]
    # In <class>/40X/<patient>, every class has the same few outer folders, and a patient recurs under several.
    if outer.groupby(classes).nunique().min() == outer.nunique():
        for level in dividing[1:]:
            recurs = outer.groupby([classes, table[level]]).nunique().max() > 1
            if recurs and table[level].nunique() > outer.nunique():
                return int(level)
    return int(dividing[0])


def names_at(folders: Sequence[Folders], level: int) -> list[str | None]:
    """Each image's folder at this level, or its deepest one. An image that lies loose in its class has None."""
    return [own[: level + 1][-1] if len(own) > min(level, 1) else None for own in folders]


class Specimens(NamedTuple):
    names: Array  # each image's specimen, or None
    level: int | None = None  # of the folders that gave the names, if they did
    deepest: int = 0  # the deepest level of folders that there is

    def take(self, rows: Array) -> "Specimens":
        return self._replace(names=self.names[rows])


def paths_of(images: Sequence[Any]) -> list[str]:
    return [os.fspath(image) if is_path(image) else "" for image in images]


def stated_groups(images: Any, groups: Any) -> Any:
    """The user's `groups` or, where the images come as a table, its own column."""
    return images.get("group") if groups is None and isinstance(images, pd.DataFrame) else groups


def find_specimens(images: Sequence[Any], labels: Sequence[str], groups: Any) -> Specimens:
    """`groups` is a name for each image, a level of folders, 0 for no specimens, or None to find the level."""
    if isinstance(groups, Specimens):
        return groups
    if groups is not None and not isinstance(groups, Integral):
        names = pd.Series(list(groups), dtype=object) if np.iterable(groups) and not isinstance(groups, str) else None
        if names is None:
            raise ValueError(f"groups must name each image's specimen, or be a level of folders; not {groups!r}")
        if len(names) != len(images):
            raise ValueError(f"there are {len(images)} images but {len(names)} groups")
        if names.isna().any():
            raise ValueError(f"groups has a missing value at position {names.isna().argmax()}")
        return Specimens(names.to_numpy())
    none = Specimens(np.full(len(images), None))
    if groups == 0:
        return none
    folders = folders_in_class(paths_of(images), labels)
    deepest = max(map(len, folders)) - 1
    if groups is not None:
        check_count(groups, "groups", 0)
        if int(groups) > deepest:
            raise ValueError(
                f"there are no specimens at level {groups}: the classes hold {max(deepest, 0)} levels of folders"
            )
    if (level := likely_level(folders, labels) if groups is None else int(groups)) is None:
        return none
    names = pd.Series(names_at(folders, level), dtype=object)
    return Specimens(names.to_numpy(), level, deepest) if names.dropna().duplicated().any() else none
