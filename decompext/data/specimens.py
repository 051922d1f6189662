"""Reading specimens from the folders that images are kept in, as in <class>/<patient>/<image>.

A *level* counts folders down from the class's own, so the patients above are at level 1. A specimen is known by its
folder's name alone, since one patient may have a folder in several classes, or under several magnifications.
"""

import os
from collections import defaultdict
from collections.abc import Hashable, Sequence

import pandas as pd

from .folders import composed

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
