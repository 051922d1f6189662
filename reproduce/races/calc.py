"""What CALC costs, on generated descriptors.

Every word is as likely as any other, so the templates are far fuller than real images make them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import decompext as dx
from decompext.coding.calc.templates import WordGrid

from .inputs import photograph
from .processes import measure
from .scaling import Row
from .timing import interleaved

IMAGES_PER_CLASS = 30


def generated_calc(n_classes: int, n_words: int) -> tuple[dx.CALC, dx.Descriptors]:
    """The `calc` preset. Its training images' words are drawn directly, which spares only the search for them."""
    (channel,), rng = dx.get_preset("calc"), np.random.default_rng(0)
    assert isinstance(channel.encoder, dx.CALC)
    calc, described = replace(channel.encoder, n_atoms=n_words), channel.descriptor.describe(photograph())
    words = rng.random((n_words, 128), np.float32) ** 3
    words /= np.linalg.norm(words, axis=1, keepdims=True)
    grids = rng.integers(n_words, size=(n_classes, IMAGES_PER_CLASS, *described.grid), dtype=np.int32)
    classes = [[WordGrid(described, grid, calc.radius, calc.neighbours) for grid in own] for own in grids]
    return calc.with_arrays(calc.count_grids(words, classes)), described


def calc_costs(scratch: Path) -> Iterator[Row]:
    calc, described = generated_calc(102, 1024)
    words = calc.codebook.rows
    control = replace(calc, control=True)
    control = control.with_arrays(control.count_templates(words, [(described, 0)]))
    llc = dx.LLC(k=calc.k, lam=calc.lam, sigma=calc.sigma).with_arrays({"codebook": words})
    jobs = [
        partial(each.encode, described) for each in (calc, control, dx.Pooled(llc, sign="positive", power=calc.power))
    ]
    for job in jobs:
        job()
    with_context, without, penalised = 1e3 * np.median(interleaved(jobs, 31), axis=1)
    yield "CALC codes a 300x300 image against 102 classes", f"{with_context:.0f} ms", "50 ms"
    yield "CALC's control codes it, as a multiple of penalised LLC's time", f"{without / penalised:.2f}x", "1x"
    run = measure(module=__name__)
    yield (
        "Templates for 257 classes and 4,096 words, built and used",
        f"{run.peak_gb:.1f} GB, {run.seconds:.0f} s",
        "4 GB",
    )


if __name__ == "__main__":
    large, described = generated_calc(257, 4096)
    large.encode(described)
