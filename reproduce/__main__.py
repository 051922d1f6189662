"""Every command of `python -m reproduce`. Each imports inside its body, so that --help is instant."""

import sys
import tempfile
from collections.abc import Callable, Iterable
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decompext._messages import notify_once
from decompext._rounding import SETTINGS, apply_settings, current_settings
from decompext.cli import run_program
from decompext.cli.common import options
from decompext.cli.common.console import say, saying_messages
from decompext.cli.common.guards import Command
from decompext.reporting.tables import plain_table

if TYPE_CHECKING:
    from .harness.checking import Comparison

app = typer.Typer(
    help="Regenerate the papers' figures and tables (the items), check their equations, and repeat our own studies.",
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
CacheArgument = Annotated[str, typer.Argument(help="A folder for finished work.")]


@app.callback()
def _round_alike(context: typer.Context) -> None:
    # Races and tests run the library as its users do. And once numpy has been imported, it is too late.
    if context.invoked_subcommand not in ("benchmarks", "mutation", "verify") and "numpy" not in sys.modules:
        apply_settings()


def _promises_same_bytes(obstacles: list[str]) -> bool:
    if obstacles:
        notify_once(f"Only a tolerance can be expected, not the same bytes: {'; '.join(obstacles)}.")
    return not obstacles


@app.command("list", cls=Command)
def list_items(tier: Tier = TierName.reduced, out: Out = None) -> None:
    """List the items, with their data, status, and the time that the committed runs took."""
    from .harness.items import Item, item_ids
    from .harness.outputs import FIGURES, estimate, read_records, status

    rows = [["id", "data", f"cost ({tier})", "status", "title"]]
    for item in map(Item, item_ids()):
        data = ", ".join(dict.fromkeys(item.benchmark(part) or "none" for part in item.parts))
        cost = estimate(item, item.parts, tier.value)
        rows.append([item.id, data, cost, status(item, read_records(item, out or FIGURES)), item.title])
    print(plain_table(rows))


def _results_folder(out: Path | None, tier: str, check: bool, add: Path | None) -> Path:
    """Only our own methods' results on real images may go into figures/."""
    from .harness.outputs import FIGURES

    toy = tier == "smoke" and not check
    if out is None:
        out = Path("figures-mine") if add else Path("figures-smoke") if toy else FIGURES
    in_figures = out.resolve().is_relative_to(FIGURES.resolve())
    if add and (check or in_figures):
        raise ValueError("--add writes into a folder of your own, never into figures/, and cannot go with --check")
    if toy and in_figures:
        raise ValueError("smoke results are never written into figures/")
    return out


def _print_comparisons(comparisons: Iterable["Comparison"]) -> bool:
    """Returns whether they all pass."""
    from .harness.provenance import code_changes, obstacles

    passed = True
    for found in comparisons:
        if found.record and (notice := code_changes(found.record)):
            notify_once(notice)
        exact = found.difference is None or _promises_same_bytes(obstacles(found.record))
        print(found.line(exact), flush=True)
        passed &= found.passes(exact)
    return passed


@app.command(cls=Command)
def run(
    ids: Annotated[list[str] | None, typer.Argument(help="Such as fang2014/fig10.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every item.")] = False,
    tier: Tier = TierName.reduced,
    part: Annotated[list[str] | None, typer.Option(help="Only this part of an item.")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Only this one of the protocol's seeds.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Compare with the committed numbers, at their tier.")] = False,
    add: Annotated[Path | None, typer.Option(metavar="FILE", help="Run this file's METHODS beside the item's.")] = None,
    out: Out = None,
    jobs: options.Jobs = -1,
    cache: options.CacheFolder = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compute and draw items. An interrupted run resumes from the cache."""
    from decompext.store.cache import default_folder

    from .harness.adding import add_methods
    from .harness.checking import check_item
    from .harness.items import chosen_parts
    from .harness.lab import Lab, prepare_workers, without_advice_on_size
    from .harness.outputs import estimate
    from .harness.provenance import obstacles
    from .harness.running import run_item

    if everything == bool(ids):
        raise ValueError("name the items to run, or give --all")
    chosen = chosen_parts(ids, part)
    seeds = seed or []
    out = _results_folder(out, tier, check, add)
    if not check:
        _promises_same_bytes(obstacles())
    if scheduler and current_settings() == SETTINGS:
        prepare_workers(scheduler)
    passed = True
    with tempfile.TemporaryDirectory(prefix="decompext-") as scratch, without_advice_on_size():
        folder = Path(cache or (Path(scratch, "cache") if tier == "smoke" or check else default_folder()))
        lab = Lab(tier.value, folder, jobs, scheduler)
        for item, parts in chosen:
            say(f"{item.id}: {item.title}")
            if add:
                print(add_methods(item, parts, add, lab, out, seeds))
                continue
            say(f"  Expected: {estimate(item, parts, None if check else tier.value, len(seeds))}")
            if check:
                passed &= _print_comparisons(check_item(item, parts, lab, out, Path(scratch), seeds))
            else:
                passed &= run_item(item, parts, lab, out, seeds) or everything  # --all runs what it has data for
    if not check:
        say(f"The results are in {out}")
    raise typer.Exit(int(not passed))


@app.command()
def check(
    record: Annotated[bool, typer.Option("--record", help="Rewrite the small cases, after a wanted change.")] = False,
    jobs: options.Jobs = -1,
) -> None:
    """Audit the committed results, in a few minutes and with no data."""
    from .harness.checking import audit, record_small_cases
    from .harness.lab import Lab
    from .harness.provenance import obstacles

    comparisons = []
    # Each line of the audit is progress enough, so only important messages are shown.
    with saying_messages(quiet=True), tempfile.TemporaryDirectory(prefix="decompext-") as scratch:
        exact = _promises_same_bytes(obstacles())
        lab = Lab("smoke", Path(scratch, "cache"), jobs)
        if record:
            if not exact:
                raise ValueError("the small cases are recorded only where the same bytes are promised")
            record_small_cases(lab)
            return
        for found in audit(lab, Path(scratch)):
            print(found.line(exact), flush=True)
            comparisons.append(found)
    print(f"{sum(found.difference is None for found in comparisons)} of {len(comparisons)} are identical.")
    raise typer.Exit(int(not all(found.passes(exact) for found in comparisons)))


@app.command(cls=Command)
def report(out: Out = None) -> None:
    """Rebuild the verdicts, tables, charts and generated pages, from the committed predictions."""
    from .pages.report import write_report

    write_report(out)


@app.command(cls=Command)
def verify(equation: Annotated[str, typer.Argument(help="Such as fang2014/eq11 or xiao2014/alg2.")]) -> None:
    """Show an equation's formula, status and place in the code, and run its checks."""
    from .harness.equations import verify_equation

    raise typer.Exit(verify_equation(equation))


@app.command(cls=Command)
def ports(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write small inputs with our outputs here.")] = None,
    check: Annotated[Path | None, typer.Option(metavar="DIR", help="Judge the outputs that a port saved here.")] = None,
) -> None:
    """Test a port in another language, through .mat or .npz files."""
    from .ports import checking

    if out and not check:
        print(*checking.write_cases(out), sep="\n")
    elif check and not out:
        verdicts = checking.check_port(check)
        print(checking.report(verdicts))
        raise typer.Exit(int(any(verdict.word == "FAILS" for verdict in verdicts.values())))
    else:
        raise ValueError("give --out to get the inputs, or --check to judge your outputs")


@app.command(cls=Command)
def accuracy(
    protocol: Annotated[str, typer.Argument(help="scene15-50, scene15-100 or caltech101-30.")],
    presets: Annotated[list[str], typer.Argument(help="Presets' names, or resnet50-probe.")],
    trial: Annotated[list[int] | None, typer.Option(min=1, help="Repeat it for several; 1 to 3 by default.")] = None,
    cache: Annotated[str | None, typer.Option(metavar="DIR", help="If it holds work, no costs are recorded.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="In place of studies/accuracy.csv.")] = None,
) -> None:
    """Measure presets' accuracy, time and memory on a benchmark."""
    from .studies.accuracy import main

    main(protocol, presets, trial or [1, 2, 3], cache, out)


@app.command(cls=Command)
def coders(
    cache: CacheArgument, methods: Annotated[list[str] | None, typer.Argument(help="By default all of them.")] = None
) -> None:
    """Compare CALC with the coders that it reviews, on Caltech-101."""
    from .studies import fixed_draw

    fixed_draw.coders(cache, *methods or ())


@app.command(cls=Command)
def fusion(cache: CacheArgument, benchmark: Annotated[str, typer.Argument(help="scene15 or caltech101.")]) -> None:
    """Measure the preset fusion on a benchmark's test images."""
    from .studies import fixed_draw

    fixed_draw.fusion(cache, benchmark)


@app.command(cls=Command)
def advice(
    study: Annotated[str, typer.Argument(help="default, turning, scenes, unknown or costs.")],
    cache: CacheArgument,
) -> None:
    """Repeat a measurement of our own presets."""
    from .studies.advice import main

    main(study, cache)


@app.command(cls=Command)
def coverage(
    measures: Annotated[bool, typer.Option("--measures", help="Check the report's intervals instead.")] = False,
) -> None:
    """Check the intervals' coverage and power on simulated benchmarks."""
    from .studies.coverage import main as of_gains
    from .studies.measures import main as of_measures

    (of_measures if measures else of_gains)()


@app.command(cls=Command)
def benchmarks(names: Annotated[list[str] | None, typer.Argument(help="By default all of them.")] = None) -> None:
    """Time the races against other libraries, and rewrite docs/performance.md."""
    from .pages.performance import write_tables
    from .races.running import main

    main(*names or ())
    write_tables()


@app.command(cls=Command)
def mutation(
    survivors: Annotated[bool, typer.Option("--survivors", help="Retry only these, on unchanged maths.")] = False,
    sample: Annotated[list[int] | None, typer.Option(min=1, help="From 1 to 6; by default the committed ones.")] = None,
) -> None:
    """Put mistakes into the maths and the lessons' solutions, and see whether the properties notice."""
    from .mutation.running import main

    main(sample, survivors)


search = typer.Typer(help="Repeat a search for settings, inside a development set.", no_args_is_help=True)
app.add_typer(search, name="search")
SEARCHES = {
    "sparsity": "The gamma of Fang's Eq. 13.",
    "calc-probe": "CALC's marks under a few readings, and why some ways to scale w lose accuracy.",
    "sift": "SIFT's filter and contrast floor, for CALC's presets.",
    "power": "Whether each coder's signature gets a square root.",
    "words": "Why LLC loses accuracy with a large codebook.",
    "scales": "The scales of TV-L1, of ROF and of a blur, on each benchmark.",
    "general": "Our default preset, changed in one way at a time.",
    "fusion-selection": "The channels of the preset fusion.",
    "fusion-ablation": "The preset fusion, changed in one way at a time.",
    "texture": "The channels of our preset for materials.",
    "network": "The channels that a pretrained network adds to fusion.",
}


@search.command("calc", cls=Command)
def search_calc(
    minutes: Annotated[float | None, typer.Option(min=0, help="Stop after this long. The next run resumes.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="In place of reproduce/searches/calc/.")] = None,
) -> None:
    """The reading of CALC, and its lost parameters."""
    from .searches.calc.rounds import main

    print(main(minutes, out))


def _search_command(name: str) -> Callable[..., None]:
    def run_search(*arguments: str) -> None:
        from decompext._parallel import pinned

        with pinned():
            import_module(f"reproduce.searches.{name.replace('-', '.')}").main(*arguments)

    def with_a_cache(cache: CacheArgument) -> None:
        run_search(cache)

    needs_cache = name.startswith(("scales", "general", "fusion", "texture", "network"))
    return with_a_cache if needs_cache else lambda: run_search()


for _name, _summary in SEARCHES.items():
    search.command(_name, cls=Command, help=_summary)(_search_command(_name))


if __name__ == "__main__":
    run_program(app, "python -m reproduce")
