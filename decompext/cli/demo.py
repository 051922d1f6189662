"""`demo`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from ..reporting.tables import plain_table, summary_cells
from .common import options
from .decompose import Format, solve_with_progress, write_layers

_ATOMS = 128  # plenty for 84 small crops
_DECOMPOSING = "arch4"


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")] = Path("decompext-demo"),
    jobs: options.Jobs = -1,
    quiet: options.Quiet = False,
) -> None:
    """Decompose, train and score on crops of scikit-image's sample photographs."""
    import tempfile

    import skimage.data

    from ..data.demo import write_demo
    from ..data.splits import fixed_split
    from ..experiments.evaluation import evaluate
    from ..experiments.results import provenance_of
    from ..images.reading import read_image
    from ..pipeline.architecture.presets import DEFAULT_PRESET
    from ..store.atomic import check_writable

    check_writable(out, folder=True)
    log = logging.getLogger("decompext")
    log.info("Decomposing a photograph. The first run also compiles the kernels.")
    image = read_image(skimage.data.astronaut(), max_size=300, color=True).pixels
    layers = solve_with_progress("Decomposing", image, 6, channel_axis=-1, n_jobs=jobs)
    write_layers(out / "layers", "astronaut", layers, Format.png)

    table = write_demo(out / "data")
    ((train, test),) = splits = fixed_split(table["split"])
    log.info("Training on %d crops, and testing on %d from other regions.", len(train), len(test))
    with tempfile.TemporaryDirectory(prefix="decompext-") as cache:  # so that the model to keep costs nothing more
        presets = [_DECOMPOSING, DEFAULT_PRESET]
        classifiers = options.build_classifiers(presets, [f"n_atoms={_ATOMS}"], n_jobs=jobs, cache=cache)
        result = evaluate(classifiers, table["path"], table["label"], cv=splits, explain_mistakes=True)
        classifiers[DEFAULT_PRESET].fit(table["path"].iloc[train], table["label"].iloc[train]).save(out / "model.dxm")
    provenance_of(result).source = "demo"
    report = result.save(out / "results")

    print(plain_table([row[:2] for row in summary_cells(result.summary(), result.metric)], numbers=True))
    places = {
        "The layers": out / "layers" / "astronaut_sheet.png",
        "Try next": f"decompext predict {out / 'model.dxm'} {table['path'].iloc[test[0]]}",
        "Open the report": report,
    }
    print("\n" + plain_table([[f"{what}:", str(place)] for what, place in places.items()]))
