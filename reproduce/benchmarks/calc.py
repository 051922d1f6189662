"""What CALC costs, on generated descriptors: python -m reproduce.benchmarks.calc

Every word is as likely as any other, so the templates are far fuller than real images make them.
"""

import time
from collections.abc import Iterator

import numpy as np
import skimage.data

import decompext as dx
from decompext._parallel import pinned
from decompext._validation import Array
from decompext.coding.templates import build_templates, neighbour_offsets
from decompext.parts import Arrays

from ..accuracy import peak_gigabytes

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


def times_to_code(calc: dx.CALC, descriptors: dx.Descriptors) -> Iterator[float]:
    calc.encode(descriptors)
    for _ in range(15):
        start = time.perf_counter()
        calc.encode(descriptors)
        yield time.perf_counter() - start


def main() -> None:
    rng, (channel,) = np.random.default_rng(0), dx.get_preset("calc")
    descriptors = channel.descriptor.describe(skimage.data.camera()[50:350, 100:400])
    for n_classes, n_words in ((102, 1024), (257, 4096)):
        calc, start = dx.CALC(n_atoms=n_words, temperature=2.0), time.perf_counter()
        calc = calc.with_arrays(generated_templates(calc, descriptors, n_classes, rng))
        built, times = time.perf_counter() - start, 1e3 * np.array(list(times_to_code(calc, descriptors)))
        print(
            f"{n_classes} classes, {n_words} words: {calc.templates.nnz:,} entries built in {built:.0f} s; "
            f"a 300x300 image coded in {np.median(times):.1f} ms ({times.min():.1f} to {times.max():.1f}); "
            f"peak {peak_gigabytes():.2f} GB"
        )


if __name__ == "__main__":
    with pinned():
        main()
