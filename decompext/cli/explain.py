"""`explain`."""

from pathlib import Path
from typing import Annotated

import typer

from ..reporting.tables import plain_table
from .common import options
from .common.console import say
from .common.guards import check_outputs


def explain(
    model: options.ModelFile,
    image: Annotated[Path, typer.Argument(help="The image to explain.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The picture to write, a PNG, PDF or SVG.")],
    label: Annotated[str | None, typer.Option(help="Explain this class's score, not the best one.")] = None,
    settings: options.StorageSettings = None,
    quiet: options.Quiet = False,
) -> None:
    """Show the regions that gave the evidence for a score, and each channel's part in it."""
    from ..pipeline.explanation import explain_new_image

    check_outputs([out], [model, image])
    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--out must end in .png, .pdf or .svg, not {out.name!r}")
    found = explain_new_image(options.open_model(model, settings), image, label)
    found.save(out)
    terms = {**found.contributions, "intercept": found.intercept, f"score of {found.label}": found.score}
    print(plain_table([[name, f"{term:+.6f}"] for name, term in terms.items()], numbers=True))
    if unmapped := [name for name, evidence in found.maps.items() if evidence is None]:
        say(f"No map for {', '.join(unmapped)}: the encoder does not say where its evidence lies")
