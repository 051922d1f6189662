"""Table 2: CALC with k-means and with Algorithm 2, beside LSVQ, LLC, and our `calc` with its matched control.

Algorithm 2 refines the words of the k-means reading. The published figure for LLC used SIFT of three sizes. All the
others, ours and the paper's, use one size.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

import decompext as dx
from decompext._validation import Array
from decompext.data.benchmarks import BENCHMARKS

from ..harness import charts
from ..harness.studies import Method, presets
from .protocol import PUBLISHED, study
from .readings import ON_KMEANS, compared

WORDS = {"scene15": 1024, "caltech101": 2048, "caltech256": 4096}
REFINED, THREE_SIZES = "calc, Algorithm 2", "llc, three sizes of SIFT"


@dataclass(frozen=True, kw_only=True)
class SeveralSizes(dx.Descriptor):
    """SIFT with patches of each of these sizes. All of them share one codebook and one pyramid."""

    cache_key: ClassVar[str] = "1"
    sift: dx.SIFT
    sizes: tuple[int, ...] = (16, 25, 31)

    @property
    def min_size(self) -> int:
        return min(self.sizes)

    def describe(self, layer: Array) -> dx.Descriptors:
        fitting = (size for size in self.sizes if size <= min(layer.shape))
        pieces = [replace(self.sift, patch_size=size).describe(layer) for size in fitting]
        values, centers = np.vstack([each.values for each in pieces]), np.vstack([each.centers for each in pieces])
        return dx.Descriptors(values, centers, (len(values), 1), pieces[0].image_shape)


def _three_sizes() -> tuple[dx.Channel]:
    (llc,) = dx.get_preset("llc")
    assert isinstance(llc.descriptor, dx.SIFT)
    return (replace(llc, descriptor=SeveralSizes(sift=llc.descriptor)),)


def methods(n_words: int) -> dict[str, Method]:
    size = {"n_atoms": n_words}
    baselines = presets("lsvq", **size) | {THREE_SIZES: Method(_three_sizes(), size)}
    return baselines | compared(**size) | {REFINED: Method("calc", ON_KMEANS | size | {"refine": True})}


STUDIES = {
    name: study(name, methods(n_words), "coders", trials=None if name == "scene15" else 2)
    for name, n_words in WORDS.items()
}


def cells(table: pd.DataFrame) -> list[list[str]]:
    ran = dict(list(table.groupby("part", sort=False)))
    rows = [
        [
            charts.real_name(name),
            *(charts.score_cell(own[own.method == name]) for own in ran.values()),
            str(PUBLISHED.get(("caltech101", name, 30), "")),
        ]
        for name in methods(0)
    ]
    heads = [f"{BENCHMARKS[part].title}, {WORDS[part]:,} words" for part in ran]
    return [["method", *heads, "Caltech-101, published"], *rows]
