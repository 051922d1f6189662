"""`decompose`."""

import enum
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._messages import message_of
from .._progress import stage
from .common import options
from .common.guards import check_outputs, distinct_stems

if TYPE_CHECKING:
    from .._validation import Array
    from ..decomposition.hierarchy import Decomposition
    from ..images.reading import ImageReader
    from ..images.value_range import Levels, ValueRange

_TOL = 1e-3


class Format(enum.StrEnum):
    png = "png"
    tiff = "tiff"
    npz = "npz"


def solve_with_progress(name: str, image: "Array", n_scales: int, lam0: float, jobs: int) -> "Decomposition":
    from ..decomposition import hierarchy

    colours = 3 if image.ndim == 3 else 1
    done = {(k, colour): 0.0 for k in range(n_scales) for colour in range(colours)}
    effort = [0.6**k for k in range(n_scales)]  # each scale takes about this share of the one before
    with stage(name) as report:

        def watch(k: int, checkpoint: Any, _: Any) -> None:
            # The gap falls a little faster than 1 / iterations.
            tol = hierarchy.scale_tolerance(lam0 * 2**k, _TOL)
            done[k, checkpoint.channel] = max(done[k, checkpoint.channel], (tol / max(checkpoint.gap, tol)) ** 0.6)
            report(sum(effort[scale] * part for (scale, _), part in done.items()) / sum(effort) / colours)

        axis = -1 if image.ndim == 3 else None
        return hierarchy.decompose(
            image, n_scales=n_scales, lam0=lam0, tol=_TOL, channel_axis=axis, callback=watch, n_jobs=jobs
        )


def layer_files(folder: Path, stem: str, n_scales: int, form: Format) -> list[Path]:
    """One image's files: its sheet, and then one archive, or its structures followed by its textures."""
    names = [f"{stem}_{side}{k}.{form}" for side in ("structure", "texture") for k in range(1, n_scales + 1)]
    return [folder / name for name in [f"{stem}_sheet.png", *([f"{stem}.npz"] if form is Format.npz else names)]]


def write_layers(
    folder: Path, stem: str, image: "Array", layers: "Decomposition", form: Format, drawn: "ValueRange" = (0, 1)
) -> None:
    """`drawn` is the values that pictures show as black and white. Exact floats stay as they are."""
    import numpy as np
    import tifffile
    from PIL import Image

    from ..images.own_output import MARK, marked_png
    from ..plotting.layers import contact_sheet
    from ..store.atomic import atomic_file

    sheet, *files = layer_files(folder, stem, len(layers.lambdas), form)
    shown = layers
    if drawn != (0, 1):
        black = drawn[0]
        span = drawn[1] - drawn[0]
        image = (image - black) / span
        shown = replace(layers, structures=(layers.structures - black) / span, textures=layers.textures / span)
    contact_sheet(image, shown, sheet)
    if form is Format.npz:
        with atomic_file(files[0]) as file:
            np.savez(file, structures=layers.structures, textures=layers.textures, lambdas=layers.lambdas)
        return
    written = layers if form is Format.tiff else shown
    with_zeros = [(layer, 0) for layer in written.structures] + [(layer, 128) for layer in written.textures]
    for path, (layer, zero) in zip(files, with_zeros, strict=True):
        with atomic_file(path) as file:
            if form is Format.tiff:
                tifffile.imwrite(file, layer, photometric="rgb" if layer.ndim == 3 else "minisblack", description=MARK)
            else:
                levels = np.clip(np.rint(255 * layer) + zero, 0, 255).astype(np.uint8)
                Image.fromarray(levels).save(file, "png", compress_level=3, pnginfo=marked_png())


def _first_lam_and_depth(lam: float | None, size: float | None, scales: int | None) -> tuple[float, int]:
    from .._validation import check_number

    given = {
        name: value for name, value in (("--lam", lam), ("--size", size), ("--scales", scales)) if value is not None
    }
    for name, value in given.items():
        check_number(value, name)
    if len(given) > 1:
        raise ValueError(f"give only one of {' and '.join(given)}")
    if size:
        return 4 / size, 1  # a disc leaves the structure once its diameter is below 4 / lam
    return (lam, 1) if lam else (0.1, scales or 6)


def _drawn_ranges(levels: dict[str, "Levels"]) -> dict[str, "ValueRange"]:
    """Each image's black and white in pictures. Images of one type share them, so that brightness can be compared."""
    from .._messages import first_few
    from ..images.value_range import learn_ranges, range_for

    learned = learn_ranges(list(levels.values()))
    ranges: dict[str, ValueRange] = dict.fromkeys(levels, (0, 1))
    for path, own in levels.items():
        if not own.stated and (chosen := range_for(own, learned)):
            ranges[path] = own.as_read(chosen[0]), own.as_read(chosen[1])
    if scaled := [path for path, drawn in ranges.items() if drawn != (0, 1)]:
        logging.getLogger("decompext").info("%s: the pictures are scaled to the values in use", first_few(scaled))
    return ranges


def _check_images(
    paths: Sequence[str], reader: "ImageReader", grey: bool, n_scales: int, skip_bad: bool
) -> tuple[dict[str, bool], dict[str, "Levels"]]:
    """For the images that can be read: whether each is to be decomposed in colour, and its values."""
    from ..images.inspection import InspectedImages, describe_image, refuse_or_skip, report_reading
    from ..pipeline.architecture.memory import check_memory

    usable = {}
    infos = []
    problems = {}
    for row, path in enumerate(paths):
        try:
            (loaded,) = reader.read(path)
        except (ValueError, OSError) as error:
            problems[row] = message_of(error)
            continue
        usable[path] = loaded.is_color and not grey
        infos.append(describe_image(path, [loaded]))
        size = loaded.pixels.nbytes * (3 if usable[path] else 1)
        check_memory({"use --grey, fewer --scales, or --set max_size=N": size * (10 + 2 * n_scales)})
    refuse_or_skip(problems, len(paths), skip_bad)
    report_reading(InspectedImages(list(usable), infos, reader, color=False))
    return usable, {info.name: info.levels for info in infos}


def decompose(
    images: options.Images,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")],
    lam: Annotated[
        float | None, typer.Option(help="Solve once, at this lambda: smaller removes larger detail.")
    ] = None,
    size: Annotated[
        float | None,
        typer.Option(
            metavar="PIXELS",
            help="Solve once, at lam = 4 / size: the texture takes spots up to this wide, and lines half as wide.",
        ),
    ] = None,
    scales: Annotated[int | None, typer.Option(min=1, max=32, help="The depth of the hierarchy; 6 by default.")] = None,
    form: Annotated[
        Format, typer.Option("--format", help="png to look at; tiff or npz for exact floats.")
    ] = Format.png,
    grey: Annotated[bool, typer.Option("--grey", help="Drop the colour first.")] = False,
    settings: options.ReadingSettings = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    jobs: options.Jobs = -1,
    skip_bad: options.SkipBad = False,
    quiet: options.Quiet = False,
) -> None:
    """Split images into structure and texture, at full size. In a PNG, a texture's zero is mid-grey."""
    from ..data.datasets import find_images
    from ..images.reading import ImageReader
    from ..store.atomic import check_writable

    lam0, n_scales = _first_lam_and_depth(lam, size, scales)
    log = logging.getLogger("decompext")
    reader = ImageReader(**options.reading_settings(settings))
    check_writable(out, folder=True)
    paths = find_images(images, columns=options.parse_columns(columns), exclude=exclude)
    usable, levels = _check_images(paths, reader, grey, n_scales, skip_bad)
    drawn = _drawn_ranges(levels)
    stems = distinct_stems(list(usable))
    check_outputs((file for stem in stems for file in layer_files(out, stem, n_scales, form)), [*images, *paths])

    for (path, color), stem in zip(usable.items(), stems, strict=True):
        image = reader.read(path, color=[color])[0].pixels
        write_layers(out, stem, image, solve_with_progress(stem, image, n_scales, lam0, jobs), form, drawn[path])
        log.info("%s: see %s", path, out / f"{stem}_sheet.png")
