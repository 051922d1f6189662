"""`decompose`."""

import enum
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .console import progress, set_quiet

if TYPE_CHECKING:
    from .._validation import Array
    from ..decomposition.hierarchy import Decomposition

_TOL = 1e-3


class Format(enum.StrEnum):
    png = "png"
    tiff = "tiff"
    npz = "npz"


def distinct_stems(paths: Sequence[str]) -> list[str]:
    """a.jpg and a.png become a and a-2, so that neither's layers replace the other's."""
    stems, taken = [], set()
    for path in paths:
        stem, number = Path(path).stem, 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{Path(path).stem}-{number}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems


def solve_with_progress(name: str, image: "Array", n_scales: int, lam0: float, jobs: int) -> "Decomposition":
    from ..decomposition import hierarchy

    colours = 3 if image.ndim == 3 else 1
    done = {(k, colour): 0.0 for k in range(n_scales) for colour in range(colours)}
    effort = [0.6**k for k in range(n_scales)]  # each scale takes about this share of the one before
    with progress(name) as report:

        def watch(k: int, checkpoint: Any, _: Any) -> None:
            # The gap falls a little faster than 1 / iterations.
            tol = hierarchy.scale_tolerance(lam0 * 2**k, _TOL)
            done[k, checkpoint.channel] = max(done[k, checkpoint.channel], (tol / max(checkpoint.gap, tol)) ** 0.6)
            report(sum(effort[scale] * part for (scale, _), part in done.items()) / sum(effort) / colours)

        axis = -1 if image.ndim == 3 else None
        return hierarchy.decompose(
            image, n_scales=n_scales, lam0=lam0, tol=_TOL, channel_axis=axis, callback=watch, n_jobs=jobs
        )


def write_layers(folder: Path, stem: str, image: "Array", layers: "Decomposition", form: Format) -> None:
    import numpy as np
    import tifffile
    from PIL import Image

    from ..plotting.layers import contact_sheet
    from ..store.atomic import atomic_file

    contact_sheet(image, layers, folder / f"{stem}_sheet.png")
    if form is Format.npz:
        with atomic_file(folder / f"{stem}.npz") as file:
            np.savez(file, structures=layers.structures, textures=layers.textures, lambdas=layers.lambdas)
        return
    for side, stack, zero in (("structure", layers.structures, 0), ("texture", layers.textures, 128)):
        for k, layer in enumerate(stack, 1):
            with atomic_file(folder / f"{stem}_{side}{k}.{form}") as file:
                if form is Format.tiff:
                    tifffile.imwrite(file, layer, photometric="rgb" if layer.ndim == 3 else "minisblack")
                else:
                    levels = np.clip(np.rint(255 * layer) + zero, 0, 255).astype(np.uint8)
                    Image.fromarray(levels).save(file, "png", compress_level=3)


def decompose(
    images: Annotated[list[str], typer.Argument(help="Images, folders or patterns such as *.jpg.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")],
    lam: Annotated[
        float | None, typer.Option(help="Solve once, at this lambda: smaller removes larger detail.")
    ] = None,
    scales: Annotated[int | None, typer.Option(min=1, max=32, help="The depth of the hierarchy; 6 by default.")] = None,
    form: Annotated[
        Format, typer.Option("--format", help="png to look at; tiff or npz for exact floats.")
    ] = Format.png,
    grey: Annotated[bool, typer.Option("--grey", help="Drop the colour first.")] = False,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set max_size or value_range.")
    ] = None,
    jobs: options.Jobs = -1,
    skip_bad: options.SkipBad = False,
    quiet: options.Quiet = False,
) -> None:
    """Split images into structure and texture, at full size. In a PNG, a texture's zero is mid-grey."""
    import numpy as np

    from .._validation import check_number
    from ..data.datasets import find_images
    from ..data.images import NARROW_RANGE_ADVICE, read_image
    from ..pipeline.budget import check_memory
    from ..store.atomic import check_writable

    set_quiet(quiet)
    if lam is not None:
        check_number(lam, "--lam")
        if scales is not None:
            raise ValueError("give --lam or --scales, not both")
    reading = dict(map(options.parse_setting, settings or ()))
    if reading.keys() - {"max_size", "value_range"}:
        raise ValueError("here --set takes only max_size and value_range")
    read_image([[0.0]], **reading)
    check_writable(out, folder=True)
    n_scales, log = 1 if lam else scales or 6, logging.getLogger("decompext")

    usable, problems = {}, []
    for path in find_images(images):
        try:
            loaded = read_image(path, **reading)
        except (ValueError, OSError) as error:
            problems.append(str(error))
            continue
        usable[path] = loaded.is_color and not grey
        size = loaded.pixels.nbytes * (3 if usable[path] else 1)
        check_memory({"use --grey, fewer --scales, or --set max_size=N": size * (10 + 2 * n_scales)})
        if loaded.narrow_range:
            log.warning("Warning: in %s, %s", path, NARROW_RANGE_ADVICE)
    if problems and not (skip_bad and usable):
        advice = " (--skip-bad goes on without them)" if usable else ""
        raise ValueError("\n  ".join([f"some images cannot be used{advice}:", *problems]))
    for problem in problems:
        log.warning("Skipped %s", problem)

    for (path, color), stem in zip(usable.items(), distinct_stems(list(usable)), strict=True):
        image = read_image(path, color=color, **reading).pixels
        if np.ptp(image) > 2:
            log.warning(
                "Warning: %s lies far outside [0, 1], so its pictures are clipped: --set value_range=LOW,HIGH",
                path,
            )
        write_layers(out, stem, image, solve_with_progress(stem, image, n_scales, lam or 0.1, jobs), form)
        log.info("%s: see %s", path, out / f"{stem}_sheet.png")
