"""A look at every image before long work starts."""

import logging
import os
import warnings
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.images import NARROW_RANGE_ADVICE, ImageFile
from ..store.cache import digest
from .extraction import Extractor
from .workers import Workers

_MANY_TIMES = 3  # shrinking by more than this throws away detail that the user may have counted on


class Sighting(NamedTuple):
    digest: str = ""
    shape: tuple[int, int] = (0, 0)
    shrunk: bool = False
    narrow_range: bool = False
    color_digest: str = ""  # if a channel looks at colour, and the image has any
    problem: str = ""


def is_path(image: Any) -> bool:
    return isinstance(image, str | os.PathLike)


def as_image_list(images: Any) -> list[Any]:
    """Paths or arrays, from a list, a column, a stack of arrays or `load_dataset`'s table."""
    if isinstance(images, pd.DataFrame) and "path" in images:
        images = images["path"]
    elif isinstance(images, pd.DataFrame):
        images = images.to_numpy()
    if isinstance(images, np.ndarray):
        if images.ndim == 2 and images.dtype.kind in "OU" and images.shape[1] == 1:
            images = images[:, 0]
        elif images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4):  # one image, grey or in colour
            raise ValueError(f"images has shape {images.shape}, but must be a sequence of images: for one, use [image]")
    if is_path(images) or not np.iterable(images):
        raise ValueError(
            "images must be a sequence of paths or arrays: for one, use [image]; for a folder, load_dataset"
        )
    if not (listed := list(images)):
        raise ValueError("images is empty")
    return listed


def for_workers(images: Sequence[Any], workers: Workers) -> Sequence[Any]:
    """A cluster's workers have their own working folder, so they get whole paths."""
    if workers.client is None:
        return images
    return [
        ImageFile(os.path.abspath(image), getattr(image, "use_exif", True)) if is_path(image) else image
        for image in images
    ]


@dataclass(frozen=True)
class _Look:
    extractor: Extractor
    min_size: int
    color: bool

    def __call__(self, numbered: tuple[int, Any]) -> Sighting:
        number, image = numbered
        name = os.fspath(image) if is_path(image) else f"images[{number}]"
        try:
            loaded = self.extractor.read(image, name)
        except (ValueError, OSError) as error:
            return Sighting(problem=str(error))
        height, width = loaded.pixels.shape
        ratio = max(loaded.original_shape) / max(height, width)
        if min(height, width) < self.min_size:
            size = f"{width}x{height} pixels{' once shrunk to max_size' if ratio > 1 else ''}"
            return Sighting(problem=f"{name}: at {size}, it is smaller than a patch of {self.min_size}")
        colors = digest(self.extractor.read(image, color=True).pixels) if self.color and loaded.is_color else ""
        return Sighting(digest(loaded.pixels), (height, width), ratio > _MANY_TIMES, loaded.narrow_range, colors)


_memory: ContextVar[dict[Hashable, Sighting] | None] = ContextVar("sightings", default=None)


@contextmanager
def looking_once() -> Iterator[None]:
    """Within one job, a file is checked once, however many trials and methods use it."""
    token = _memory.set({} if (outer := _memory.get()) is None else outer)
    try:
        yield
    finally:
        _memory.reset(token)


def look_at(images: Sequence[Any], extractor: Extractor, workers: Workers) -> list[Sighting]:
    min_size = max(channel.descriptor.min_size for channel in extractor.channels)
    look = _Look(Extractor((), extractor.max_size, extractor.value_range), min_size, extractor.sees_color)
    seen, settings = _memory.get(), f"{extractor.max_size} {extractor.value_range} {min_size} {look.color}"
    seen, images = {} if seen is None else seen, for_workers(images, workers)
    keys = [
        (settings, os.fspath(image), getattr(image, "use_exif", True)) if is_path(image) else object()
        for image in images
    ]
    new = [(number, image) for number, image in enumerate(images) if keys[number] not in seen]
    seen.update(zip((keys[number] for number, _ in new), workers.map(look, new, "Checking images"), strict=True))
    return [seen[key] if isinstance(key, tuple) else seen.pop(key) for key in keys]


def refuse_bad(sightings: Sequence[Sighting], advice: str = "") -> None:
    if problems := [sighting.problem for sighting in sightings if sighting.problem]:
        raise ValueError(
            "\n  ".join([f"{len(problems)} of {len(sightings)} images cannot be used{advice}:", *problems])
        )


def survey(images: Sequence[Any], extractor: Extractor, workers: Workers) -> list[Sighting]:
    """Name every image that cannot be used, and say once what will happen to the others."""
    sightings = look_at(images, extractor, workers)
    refuse_bad(sightings)
    if any(sighting.shrunk for sighting in sightings):
        logging.getLogger("decompext").warning(
            "Images many times larger than %d pixels a side are shrunk to that; to keep more detail, train with "
            "a larger max_size (--set max_size=N)",
            extractor.max_size,
        )
    if any(sighting.narrow_range for sighting in sightings):
        warnings.warn(f"In some images {NARROW_RANGE_ADVICE}", stacklevel=2)
    return sightings
