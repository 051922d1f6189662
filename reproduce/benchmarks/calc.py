"""What CALC costs, on generated descriptors.

Every word is as likely as any other, so the templates are far fuller than real images make them.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import decompext as dx
from decompext._validation import Array
from decompext.coding.templates import build_templates, neighbour_offsets
from decompext.parts import Arrays

from .inputs import photograph
from .processes import measure
from .scaling import Row
from .timing import interleaved

IMAGES_PER_CLASS = 30


def generated_templates(calc: dx.CALC, like: dx.Descriptors, n_classes: int, rng: np.random.Generator) -> Arrays:
    """The words of generated descriptors are drawn directly, which spares only the search for them."""
    words = rng.random((calc.n_atoms, 128), np.float32) ** 3
    words /= np.linalg.norm(words, axis=1, keepdims=True)
    offsets = neighbour_offsets(like, calc.radius)

    def images() -> list[tuple[Array, Array]]:
        return [(rng.integers(calc.n_atoms, size=like.grid, dtype=np.int32), offsets) for _ in range(IMAGES_PER_CLASS)]

    templates = build_templates([images() for _ in range(n_classes)], calc.n_atoms, temperature=calc.temperature)
    return calc.learned_arrays(words, templates)


def generated_calc(n_classes: int, n_words: int) -> tuple[dx.CALC, dx.Descriptors]:
    descriptors = dx.get_preset("calc")[0].descriptor.describe(photograph())
    calc = dx.CALC(n_atoms=n_words, temperature=2.0)
    return calc.with_arrays(generated_templates(calc, descriptors, n_classes, np.random.default_rng(0))), descriptors


def calc_costs(scratch: Path) -> Iterator[Row]:
    calc, descriptors = generated_calc(102, 1024)
    calc.encode(descriptors)
    milliseconds = 1e3 * np.median(interleaved([lambda: calc.encode(descriptors)], 31))
    yield "CALC codes a 300x300 image against 102 classes", f"{milliseconds:.0f} ms", "50 ms"
    run = measure(module=__name__)
    yield (
        "Templates for 257 classes and 4,096 words, built and used",
        f"{run.peak_gb:.1f} GB, {run.seconds:.0f} s",
        "4 GB",
    )


if __name__ == "__main__":
    large, described = generated_calc(257, 4096)
    large.encode(described)
