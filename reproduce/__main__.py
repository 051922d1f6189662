"""python -m reproduce list | run | report | verify | ports"""

import contextlib
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from decompext.cli import options, run_program
from decompext.cli.console import say
from decompext.cli.tables import plain_table

app = typer.Typer(
    help="Regenerate the papers' figures and tables, and check their equations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class TierName(StrEnum):
    smoke = "smoke"
    reduced = "reduced"
    paper = "paper"


Tier = Annotated[TierName, typer.Option(help="smoke: toy images. reduced: fewer real ones. paper: as published.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="In place of figures/.")]


@app.command("list")
def list_items(tier: Tier = TierName.reduced, out: Out = None) -> None:
    """Each item's data, what has been run, and a rough cost at this tier."""
    from .catalogue import IDS, Item
    from .costs import estimate
    from .outputs import FIGURES, read_records, status

    rows = [["id", "data", f"cost ({tier})", "status", "title"]]
    for item in map(Item, IDS):
        data = ", ".join(dict.fromkeys(item.benchmark(part) or "none" for part in item.parts))
        rows.append(
            [item.id, data, estimate(item, tier.value), status(item, read_records(item, out or FIGURES)), item.title]
        )
    print(plain_table(rows))


@app.command()
def run(
    ids: Annotated[list[str] | None, typer.Argument(help="Such as fang2014/fig10.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All 30 items.")] = False,
    tier: Tier = TierName.reduced,
    part: Annotated[list[str] | None, typer.Option(help="Only this part of an item.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Compare with the committed numbers, at their tier.")] = False,
    out: Out = None,
    jobs: options.Jobs = -1,
    cache: options.CacheFolder = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compute and draw items. An interrupted run resumes from the cache."""
    from decompext.store.cache import default_folder

    from .catalogue import IDS, Item
    from .experiments.lab import Lab
    from .outputs import FIGURES, read_records, read_table
    from .runner import differences, run_item

    if everything == bool(ids):
        raise ValueError("name the items to run, or give --all")
    items, smoke, failed = [Item(name) for name in ids or IDS], tier == "smoke", False
    if unknown := set(part or ()).difference(*(item.parts for item in items)):
        raise ValueError(f"no such part: {', '.join(sorted(unknown))}")
    out = out or (Path("figures-smoke") if smoke and not check else FIGURES)
    if smoke and not check and out.resolve().is_relative_to(FIGURES.resolve()):
        raise ValueError("smoke results are never written into figures/")
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="decompext-")))
        folder = cache or (scratch / "cache" if smoke or check else default_folder())
        for item in items:
            parts = [name for name in item.parts if not part or name in part]
            say(f"{item.id}: {item.title}")
            if not check:
                problems = run_item(item, parts, Lab(tier.value, folder, jobs, scheduler), out)
                failed |= not everything and any("was not run" in line for line in problems)
            else:
                records = read_records(item, out)
                problems = [] if records.keys() & parts else ["there are no committed numbers to compare with"]
                for name in records.keys() & parts:
                    problems += (
                        skipped := run_item(item, [name], Lab(records[name]["tier"], folder, jobs, scheduler), scratch)
                    )
                    if not skipped:
                        problems += differences(
                            *(
                                read_table(item, at).query("part == @name", local_dict={"name": name})
                                for at in (out, scratch)
                            )
                        )
                print(f"{item.id}: {'NOT CONFIRMED' if problems else 'agrees with the committed numbers'}")
                failed |= bool(problems)
            for line in problems:
                say(f"  {line}")
    if not check:
        say(f"The results are in {out}")
    raise typer.Exit(int(failed))


@app.command()
def report(out: Out = None) -> None:
    """Redraw the charts and rewrite the generated pages, from the committed numbers."""
    from .report import write_report

    write_report(out)


@app.command()
def verify(equation: Annotated[str, typer.Argument(help="Such as fang2014/eq11 or xiao2014/alg2.")]) -> None:
    """Show an equation's formula, status and place in the code, and run its checks."""
    from .equations.verify import verify_equation

    raise typer.Exit(verify_equation(equation))


@app.command()
def ports(out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")]) -> None:
    """Write small inputs with our outputs, as .npz and .mat, to test a port in another language."""
    from .ports import write_cases

    print(*write_cases(out), sep="\n")


if __name__ == "__main__":
    run_program(app, "python -m reproduce")
