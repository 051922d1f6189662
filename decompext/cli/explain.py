"""`explain`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .console import say, set_quiet
from .tables import plain_table


def explain(
    model: Annotated[Path, typer.Argument(help="A file that `train` wrote.")],
    image: Annotated[Path, typer.Argument(help="The image to explain.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The picture to write, a PNG.")],
    label: Annotated[str | None, typer.Option(help="Explain this class's score, not the best one.")] = None,
    quiet: options.Quiet = False,
) -> None:
    """Show the layers, each channel's share of a score, and the regions that gave the evidence."""
    from ..pipeline.classifier import ImageClassifier
    from ..plotting.explanation import draw_explanation
    from ..store.atomic import check_writable

    set_quiet(quiet)
    check_writable(out)
    if out.exists() and any(given.exists() and out.samefile(given) for given in (model, image)):
        raise ValueError(f"--out would overwrite {out}")
    if out.suffix.lower() != ".png":
        raise ValueError(f"--out must end in .png, not {out.name!r}")
    found = ImageClassifier.load(model).explain(image, label=label)
    draw_explanation(found, out)
    terms = {**found.contributions, "intercept": found.intercept, f"score of {found.label}": found.score}
    print(plain_table([[name, f"{term:+.6f}"] for name, term in terms.items()], numbers=True))
    if unmapped := [name for name, evidence in found.maps.items() if evidence is None]:
        say(f"No map for {', '.join(unmapped)}: the encoder does not say where its evidence lies")
