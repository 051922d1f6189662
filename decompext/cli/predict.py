"""`predict`."""

import csv
import logging
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._messages import message_of
from ..data.tables.escaping import as_text
from .common import options
from .common.guards import check_outputs, distinct_stems

if TYPE_CHECKING:
    from .._validation import Array
    from .._workers import Workers
    from ..pipeline.model import Model
    from ..pipeline.prediction import Judgement
    from ..pipeline.tiling import Tiling

Writer = Callable[[str, "Judgement", Sequence[int]], None]


def predict(
    model: options.ModelFile,
    paths: options.Images,
    probability: Annotated[bool, typer.Option("--probability", help="Add the label's probability.")] = False,
    unknown: Annotated[bool, typer.Option("--unknown", help="Add whether the image is like no class.")] = False,
    tile: Annotated[
        int | None, typer.Option(min=1, metavar="PIXELS", help="Classify large images in squares of this side.")
    ] = None,
    overlap: Annotated[int, typer.Option(min=0, metavar="PIXELS", help="How much neighbouring tiles share.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With --tile, write class maps, overlays and shares here.")
    ] = None,
    settings: options.StorageSettings = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    jobs: options.Jobs = -1,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    skip_bad: options.SkipBad = False,
    quiet: options.Quiet = False,
) -> None:
    """Print CSV: path,label,score,runner_up,margin. Uses a cache only if given one."""
    from .._workers import open_workers
    from ..data.datasets import find_images
    from ..pipeline.prediction import check_knows_novelty, judge_images, usable_images
    from ..pipeline.tiling import Tiling

    if tile is None and (out or overlap):
        raise ValueError("--out and --overlap go with --tile; to keep the CSV, add > FILE to the command")
    tiling = None if tile is None else Tiling(tile, overlap)
    trained = options.open_model(model, settings, options.cache_choice(cache, no_cache, default=False))
    if probability and not len(trained.head.calibration):
        raise ValueError(f"{model} has no probabilities: train it with --probability")
    if unknown:
        check_knows_novelty(trained)
    found = find_images(paths, columns=options.parse_columns(columns), exclude=exclude)
    if tiling:
        files = _output_files(out, found) if out else {}
        check_outputs([file for own in files.values() for file in own], [model, *paths, *found])
        usable = _usable_large_images(trained, found, tiling, skip_bad)
        with open_workers(jobs, scheduler) as workers:
            write = _start_table(trained, probability, unknown, ["top", "left", "height", "width"])
            _predict_tiles(trained, usable, tiling, workers, unknown, write, files)
        return
    with open_workers(jobs, scheduler) as workers:
        images = usable_images(trained, found, workers, skip_bad)
        write = _start_table(trained, probability, unknown, [])
        for judgement, info in zip(judge_images(trained, images, workers, unknown), images.infos, strict=True):
            write(info.name, judgement, ())


def _start_table(model: "Model", probability: bool, unknown: bool, position: list[str]) -> Writer:
    """Prints the header, and gives a function that prints one image's or tile's rows."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    asked = [name for name, wanted in (("probability", probability), ("unknown", unknown)) if wanted]
    writer.writerow(["path", "label", "score", "runner_up", "margin", *asked, *position])

    def write(name: str, judgement: "Judgement", place: Sequence[int]) -> None:
        more = [str(judgement.unknown).lower(), *place] if unknown else place
        writer.writerows(map(as_text, [name, *row, *more]) for row in _rows(model, judgement.scores, probability))
        sys.stdout.flush()

    return write


def _rows(model: "Model", scores: "Array", probability: bool) -> Iterator[list[Any]]:
    """A row for each label that the model gives. If it gives none, there is one row with an empty label."""
    from ..learning.calibration import probabilities
    from ..pipeline.tile_map import given_labels

    ranking = (-scores).argsort(kind="stable")
    n_labels = given_labels(scores, model.multilabel).sum()
    if n_labels == 0:
        best = ranking[0]
        nearest = ["", ""] if math.isnan(scores[best]) else [f"{scores[best]:.6f}", model.classes[best]]
        yield ["", *nearest, "", ""] if probability else ["", *nearest, ""]
    for best, second in zip(ranking[:n_labels], [*ranking[1:], None], strict=False):
        rival = ["", ""] if second is None else [model.classes[second], f"{scores[best] - scores[second]:.6f}"]
        row = [model.classes[best], f"{scores[best]:.6f}", *rival]
        if probability:
            row.append(f"{probabilities(scores, model.head.calibration, model.multilabel)[best]:.6f}")
        yield row


def _output_files(folder: Path, images: Sequence[Any]) -> dict[Any, list[Path]]:
    """Each image's class map, overlay and map with coordinates; and under None the table of shares."""
    own = {
        image: [folder / f"{stem}_classes.png", folder / f"{stem}_overlay.png", folder / f"{stem}_classes.tif"]
        for image, stem in zip(images, distinct_stems(images), strict=True)
    }
    return own | {None: [folder / "shares.csv"]}


def _usable_large_images(model: "Model", paths: Sequence[Any], tiling: "Tiling", skip_bad: bool) -> list[Any]:
    """One is decoded at a time, since each may take most of the memory."""
    from .._progress import track
    from ..images.inspection import refuse_or_skip
    from ..pipeline.tiling import LargeImage, warn_of_large_images

    infos = []
    problems = {}
    for row, path in enumerate(track(paths, "Checking images", len(paths))):
        try:
            infos.append(LargeImage(model, path, tiling).info)
        except (ValueError, OSError) as error:
            problems[row] = message_of(error)
    refuse_or_skip(problems, len(paths), skip_bad)
    warn_of_large_images(model, infos, tiling)
    return [path for row, path in enumerate(paths) if row not in problems]


def _predict_tiles(
    model: "Model",
    paths: Sequence[Any],
    tiling: "Tiling",
    workers: "Workers",
    unknown: bool,
    write: Writer,
    files: dict[Any, list[Path]],
) -> None:
    import pandas as pd

    from ..pipeline.tiling import LargeImage
    from ..plotting.style import save_figure
    from ..reporting.tables import write_csv

    shares = []
    for path in paths:
        large = LargeImage(model, path, tiling)
        judgements = []
        for judgement, corner in zip(large.judgements(workers, unknown), large.corners, strict=True):
            write(path, judgement, (*corner, *tiling.shape_in(large.shape)))
            judgements.append(judgement)
        found = large.tile_map(judgements)
        del large  # so that its samples are gone before the map and the next image are made
        if files:
            found.save(files[path][0])
            save_figure(found.plot(), files[path][1])
            if found.geo_tags:
                found.save(files[path][2])
            shares.append(found.shares.reset_index().reset_index(names="number").assign(path=str(path)))
            write_csv(files[None][0], pd.concat(shares)[["path", "number", "label", "share"]])
    if files:
        logging.getLogger("decompext").info("Wrote the maps and shares.csv in %s", files[None][0].parent)
