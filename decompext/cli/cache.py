"""`cache`."""

from typing import Annotated

import typer

from .common import options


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
