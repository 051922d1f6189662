"""`datasets`."""

from typing import Annotated

import typer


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
