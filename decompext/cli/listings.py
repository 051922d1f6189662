"""`presets`, `datasets` and `cache`."""

from typing import Annotated

import typer

from . import options
from .tables import plain_table


def presets() -> None:
    """List the architectures that --preset takes."""
    from ..pipeline.presets import DEFAULT_PRESET, PRESETS

    print(plain_table([[name, p.summary + " (the default)" * (name == DEFAULT_PRESET)] for name, p in PRESETS.items()]))


def datasets(
    download: Annotated[str | None, typer.Option(metavar="NAME", help="Fetch this benchmark first.")] = None,
) -> None:
    """Say which benchmarks are present, and how to get the rest."""
    from ..data.benchmarks import BENCHMARKS, benchmark_status, load_benchmark

    if download:
        load_benchmark(download, download=True)
    for name, benchmark in BENCHMARKS.items():
        status = benchmark_status(name)
        print(f"{name}: {status.state}, {status.n_images:,} of {status.expected:,} images in {status.folder}")
        print(f"    {benchmark.title}: {benchmark.credit}")
        if status.state != "complete":
            print(f"    {status.how_to_get}")


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove what the cache wrote, and nothing else.")] = False,
    folder: options.CacheFolder = None,
) -> None:
    """Show the cache of finished work, or clear it."""
    from ..store.cache import Cache, default_folder

    store = Cache(folder or default_folder())
    if clear:
        store.trim(0)
    sizes = [size for _, size, _ in store.entries()]
    print(f"{store.folder}: {len(sizes):,} entries, {sum(sizes) / 1e9:.2f} GB of at most {store.limit / 1e9:g} GB")
