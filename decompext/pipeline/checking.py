"""Every image is checked once, before long work starts. The result is passed down in place of the images."""

import hashlib
import logging
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._progress import notify_once
from .._validation import Array
from ..data.copies import BLANK, thumbnail
from ..data.folders import first_few
from ..data.images import ImageFile, ImageReader, LoadedImage
from ..data.levels import Levels, clipping_warnings, learn_ranges, rounded
from ..store.cache import digest
from .extraction import Extractor
from .workers import Workers

_MANY_TIMES = 3  # shrinking by more than this throws away detail that the user may have counted on
_PROBLEMS_SHOWN = 20


class ImageInfo(NamedTuple):
    """What one reading of an image showed."""

    name: str  # its path, or its position among the images
    problem: str = ""  # why it cannot be read; the other fields then mean nothing, apart from the digest of its file
    digest: str = ""  # of the grey pixels
    color_digest: str = ""  # of the colour pixels, if they were asked for and the image is not grey
    shape: tuple[int, int] = (0, 0)  # after shrinking
    shrinkage: float = 1.0  # how many times smaller it became
    levels: Levels = Levels()
    notes: tuple[str, ...] = ()  # how the file was understood
    thumbnail: Array = BLANK  # by which copies are found

    @property
    def stored_side(self) -> int:
        """The longer side, before shrinking."""
        return round(max(self.shape) * self.shrinkage)


@dataclass(frozen=True, eq=False)
class CheckedImages(Sequence[Any]):
    """A sequence of paths or arrays, with what is known about each. The estimators do not check these again."""

    sources: Sequence[Any]
    infos: Sequence[ImageInfo]
    reader: ImageReader
    color: bool  # whether the colours were read too
    vetted: bool = False  # whether they have been compared with a model's training images already

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: Any) -> Any:
        return self.sources[index]

    def subset(self, rows: Iterable[int]) -> "CheckedImages":
        rows = list(rows)
        return replace(self, sources=[self.sources[i] for i in rows], infos=[self.infos[i] for i in rows])

    @property
    def largest_shape(self) -> tuple[int, int]:
        return max((info.shape for info in self.infos), key=lambda shape: shape[0] * shape[1])

    @property
    def digests(self) -> list[str]:
        """One for each image, which changes if any of its pixels does."""
        return [info.digest + info.color_digest for info in self.infos]

    def digests_for(self, component: str) -> list[str]:
        """The same, for only the pixels that a channel of this component sees."""
        return self.digests if component == "color" else [info.digest for info in self.infos]

    @property
    def thumbnails(self) -> Array:
        return np.array([info.thumbnail for info in self.infos])

    def problems(self, min_size: int) -> dict[int, str]:
        """Why each image that cannot be used cannot, by its position. `min_size` is the side of the largest patch."""
        found = {}
        for row, info in enumerate(self.infos):
            if info.problem:
                found[row] = info.problem
            elif min(info.shape) < min_size:
                size = f"{info.shape[1]}x{info.shape[0]} pixels" + " once shrunk to max_size" * (info.shrinkage > 1)
                found[row] = f"{info.name}: at {size}, it is smaller than a patch of {min_size}"
        return found


def is_path(image: Any) -> bool:
    return isinstance(image, str | os.PathLike)


def as_image_list(images: Any) -> Sequence[Any]:
    """Paths or arrays, from a list, a column, a stack of arrays or `load_dataset`'s table."""
    if isinstance(images, CheckedImages):
        return images
    if isinstance(images, set | frozenset):
        raise ValueError("images is a set, which has no order to match labels or results by: use sorted(images)")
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


def take_images(images: Sequence[Any], rows: Iterable[int]) -> Sequence[Any]:
    """Some of the images, which stay checked if they were."""
    return images.subset(rows) if isinstance(images, CheckedImages) else [images[i] for i in rows]


def check_image(reader: ImageReader, color: bool, numbered: tuple[int, Any]) -> ImageInfo:
    number, image = numbered
    name = os.fspath(image) if is_path(image) else f"images[{number}]"
    try:
        return describe_image(name, reader.read(image, name, color=[False, True] if color else [False]))
    except (ValueError, OSError) as error:
        return ImageInfo(name, str(error), _file_digest(image) or digest(name))


def _file_digest(image: Any) -> str | None:
    """Another library's classifier may read files that we cannot, and identical ones must still stay together."""
    if not (is_path(image) and os.path.isfile(image) and os.access(image, os.R_OK)):
        return None
    with open(image, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_image(name: str, loaded: Sequence[LoadedImage]) -> ImageInfo:
    """`loaded` is the image in grey, and then in colour if that was asked for."""
    grey, *colored = loaded
    height, width = grey.pixels.shape
    return ImageInfo(
        name,
        digest=digest(grey.pixels),
        color_digest=digest(colored[0].pixels) if colored and grey.is_color else "",
        shape=(height, width),
        shrinkage=max(grey.original_shape) / max(height, width),
        levels=grey.levels,
        notes=grey.notes,
        thumbnail=thumbnail(grey.pixels),
    )


def reading_warnings(images: CheckedImages) -> list[str]:
    """The doubts about a stated range. How files were understood is logged, once however many it concerns."""
    infos, names = [info for info in images.infos if not info.problem], defaultdict(list)
    for info in infos:
        for note in info.notes:
            names[note].append(info.name)
    for note, concerned in names.items():
        logging.getLogger("decompext").info("%s: %s", first_few(concerned), note)
    return clipping_warnings([info.levels for info in infos]) if images.reader.value_range else []


def read_images(images: Sequence[Any], reader: ImageReader, color: bool, workers: Workers) -> CheckedImages:
    """Read every image once, unless that has been done. Bad images are recorded, not refused."""
    sources = list(images)
    if workers.client is not None:  # a cluster's workers have their own working folder, so they get whole paths
        sources = [
            ImageFile(os.path.abspath(image), getattr(image, "use_exif", True)) if is_path(image) else image
            for image in sources
        ]
    if not (isinstance(images, CheckedImages) and images.color >= color and _alike(images.reader, reader)):
        infos = list(workers.map(partial(check_image, reader, color), list(enumerate(sources)), "Checking images"))
        return CheckedImages(sources, infos, reader, color)
    # Two readers that differ only in what they have learned give the same pixels for most images, or for all.
    infos = list(images.infos)
    stale = [
        row for row, info in enumerate(infos) if reader.range_for(info.levels) != images.reader.range_for(info.levels)
    ]
    if stale:
        again = workers.map(
            partial(check_image, reader, images.color), [(row, sources[row]) for row in stale], "Reading"
        )
        for row, info in zip(stale, again, strict=True):
            infos[row] = info._replace(name=infos[row].name)
    return replace(images, sources=sources, infos=infos, reader=reader)


def _alike(first: ImageReader, second: ImageReader) -> bool:
    return replace(first, learned=None) == replace(second, learned=None)


def with_learned_range(images: CheckedImages, workers: Workers) -> CheckedImages:
    """The images, read with the range of values that they really use."""
    learned = learn_ranges([info.levels for info in images.infos if not info.problem])
    return read_images(images, replace(images.reader, learned=learned), images.color, workers)


def range_notices(images: CheckedImages) -> list[str]:
    """One for each kind of image that is read by a learned range, and not by its type's."""
    if images.reader.value_range is not None:
        return []
    ranges = Counter(
        (info.levels.kind, info.levels.black, info.levels.white) for info in images.infos if info.levels.stated
    )
    return [
        "{:,} images of type {} are read with black at {:g} and white at {:g}, since the data do not use the "
        "type's own range in the ordinary way".format(count, kind, *rounded((black, white)))
        for (kind, black, white), count in ranges.items()
    ]


def inspect_images(images: Sequence[Any], extractor: Extractor, workers: Workers) -> CheckedImages:
    """`read_images` as the extractor would read them, with any doubts said aloud the first time.

    If the extractor has yet to learn its range of values, it is learned from these images.
    """
    reader, known = extractor.reader, isinstance(images, CheckedImages) and _alike(images.reader, extractor.reader)
    if reader.learned is None and isinstance(images, CheckedImages) and known:
        reader = images.reader
    checked = read_images(images, reader, extractor.sees_color, workers)
    if extractor.reader.learned is None:
        checked = with_learned_range(checked, workers)
    if known:
        return checked
    if any(info.shrinkage > _MANY_TIMES for info in checked.infos):
        notify_once(
            f"Images many times larger than {reader.max_size} pixels a side are shrunk to that; to keep more detail, "
            f"train with a larger limit, such as `max_size={2 * (reader.max_size or 0)}`. If they are wide views of "
            "what the training images show close up, classify them piece by piece, as with "
            f"`predict_tiles(tile={reader.max_size})`"
        )
    for notice in range_notices(checked):
        logging.getLogger("decompext").info(notice)
    for warning in reading_warnings(checked):
        warnings.warn(warning, stacklevel=2)
    return checked


def first_problems(problems: dict[int, str]) -> list[str]:
    """The first few problems and a count of the rest, since a wrong folder can make every file go missing."""
    more = [f"and {len(problems) - _PROBLEMS_SHOWN:,} more"] * (len(problems) > _PROBLEMS_SHOWN)
    return list(problems.values())[:_PROBLEMS_SHOWN] + more


def refuse_bad(problems: dict[int, str], n_images: int, advice: str = "") -> None:
    if problems:
        heading = f"{len(problems):,} of {n_images:,} images cannot be used{advice}:"
        raise ValueError("\n  ".join([heading, *first_problems(problems)]))


def refuse_or_skip(problems: dict[int, str], n_images: int, skip_bad: bool) -> None:
    if len(problems) == n_images:
        refuse_bad(problems, n_images)
    if not skip_bad:
        refuse_bad(problems, n_images, " (`skip_bad=True` goes on without them)")
    if problems:
        logging.getLogger("decompext").warning("Skipped %s", "\n  ".join(first_problems(problems)))


def check_images(images: Sequence[Any], extractor: Extractor, workers: Workers) -> CheckedImages:
    """The images, once it is known that the extractor can use them all. Otherwise an error names the bad ones."""
    checked = inspect_images(images, extractor, workers)
    refuse_bad(checked.problems(extractor.min_size), len(checked))
    return checked
