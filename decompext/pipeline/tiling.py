"""Classifying a large image piece by piece. The image stays in its stored type, and only its tiles become floats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, product
from typing import Any

import numpy as np

from .._memory import check_memory
from .._messages import advice, warn
from .._parallel import count_workers
from .._validation import Array, check_count
from .._workers import Workers
from ..images.gaps import LEAST_DATA, with_gaps_filled, with_gaps_mirrored
from ..images.inspection import ImageInfo, InspectedImages, report_reading
from ..images.raster import Raster
from ..images.reading import ImageReader
from ..images.value_range import Levels, measure_levels
from .architecture.memory import extraction_needs
from .augmentation import following_zoom, largest_rendition
from .model import Model, TrainingImages
from .prediction import Judgement, check_knows_novelty, judge, on_another_scale, range_differences
from .tile_map import TileMap

MOST_TILES = 1_000_000
_FAINT = 0.1  # an area that varies by more than this share of the range is never blank
_PREVIEW = 1200  # pixels a side

Corner = tuple[int, int]  # a tile's top and left


@dataclass(frozen=True)
class Tiling:
    tile: int
    overlap: int = 0

    def __post_init__(self) -> None:
        check_count(self.tile, "tile")
        check_count(self.overlap, "overlap", 0)
        if self.overlap >= self.tile:
            raise ValueError(f"overlap must be less than the tile's {self.tile} pixels, not {self.overlap}")

    def starts(self, length: int) -> Array:
        """Along one side. The last tile is moved back to end at the edge, so that every tile is whole."""
        last = max(length - self.tile, 0)
        return np.append(np.arange(0, last, min(self.tile - self.overlap, length)), last)

    def shape_in(self, shape: tuple[int, ...]) -> tuple[int, int]:
        return min(self.tile, shape[0]), min(self.tile, shape[1])


def _model_for_tiles(model: Model, shape: tuple[int, int]) -> tuple[Model, ImageReader]:
    """The model for tiles of this shape, and the reader that shrinks them as the training images were shrunk."""
    side = max(shape)
    extractor = model.extractor
    trained_on = int(np.clip(side, model.seen.smallest, model.seen.largest)) if model.seen else side
    shrunk = side * min(1, (extractor.reader.max_size or trained_on) / trained_on)
    zoom = side / trained_on
    channels = (replace(each, descriptor=following_zoom(each.descriptor, zoom)) for each in extractor.channels)
    for_pixels = replace(extractor, channels=tuple(channels), reader=ImageReader())
    return model._replace(extractor=for_pixels), replace(extractor.reader, max_size=max(1, round(shrunk)))


@dataclass(frozen=True)
class _Pixels(Sequence[Any]):
    """The pixels of the tiles with these corners, made when they are asked for."""

    large: "LargeImage"
    corners: Sequence[Corner]

    def __len__(self) -> int:
        return len(self.corners)

    def __getitem__(self, index: Any) -> Any:
        large = self.large
        tile = with_gaps_mirrored(large.tile_at(self.corners[index]))
        return large.reader.convert(tile, large.model.extractor.sees_color, large.name)[0]


def _decoded(reader: ImageReader, image: Any) -> tuple[Raster, str]:
    """The upright samples. An array's mask, by which map readers mark the pixels with no data, becomes its opacity."""
    if not np.ma.is_masked(image):
        raster, name = reader.decode(image)
        return raster.upright(), name
    raster, name = reader.decode(image.data)
    has_data: Array = np.logical_not(np.atleast_3d(image.mask).all(axis=2, keepdims=True))
    return replace(raster, alpha=has_data if raster.alpha is None else raster.alpha * has_data), name


class LargeImage:
    """One decoded image, once it is known that the model can use its tiles. Otherwise an error says why not."""

    def __init__(self, model: Model, image: Any, tiling: Tiling) -> None:
        self.tiling = tiling
        self.raster, self.name = _decoded(model.extractor.reader, image)
        self.shape = self.raster.samples.shape[0], self.raster.samples.shape[1]
        self.model, self.reader = _model_for_tiles(model, tiling.shape_in(self.shape))
        self.reader, levels = self.reader.settled(self.raster)
        self.tops, self.lefts = map(tiling.starts, self.shape)
        if (count := len(self.tops) * len(self.lefts)) > MOST_TILES:
            raise ValueError(
                f"{self.name}: {count:,} tiles are over the limit of {MOST_TILES:,}; use larger tiles, or less overlap"
            )
        self.corners: list[Corner] = list(product(self.tops.tolist(), self.lefts.tolist()))
        missing = self.raster.missing()
        self.missing = missing if missing.any() else None
        filled = with_gaps_filled(self.raster, self.missing)
        first_tile = filled.cut(slice(tiling.tile), slice(tiling.tile))
        height, width = self.tile_shape = self.reader.convert(first_tile, False, self.name)[0].shape[:2]
        if min(height, width) < (least := model.extractor.min_size):
            raise ValueError(
                f"{self.name}: at the training images' magnification a tile has {width}x{height} pixels, "
                f"which is smaller than a patch of {least}"
            )
        # Infinite samples are refused here, and not in the middle of the work.
        self.preview = replace(self.reader, max_size=_PREVIEW).convert(filled, False, self.name)[0]
        self.info = ImageInfo(self.name, shape=self.shape, levels=levels, notes=self.raster.notes)
        for problem in on_another_scale(
            InspectedImages([image], [self.info], model.extractor.reader, False), model.seen
        ).values():
            raise ValueError(problem)

    def _levels(self, raster: Raster) -> Levels:
        return measure_levels(raster, self.reader.value_range)

    def tile_at(self, corner: Corner) -> Raster:
        top, left = corner
        return self.raster.cut(slice(top, top + self.tiling.tile), slice(left, left + self.tiling.tile))

    @cached_property
    def _has_data(self) -> Array:
        return np.array([self.tile_at(corner).missing().mean() <= 1 - LEAST_DATA for corner in self.corners])

    @cached_property
    def _blank(self) -> Array:
        blank = np.zeros(len(self.corners), bool)
        for index in np.flatnonzero(self._has_data):
            blank[index] = is_blank(self._levels(self.tile_at(self.corners[index])), self.model.seen)
        return blank

    def judgements(self, workers: Workers, unknown: bool) -> Iterator[Judgement]:
        """One for each tile, in reading order. An empty tile is not classified, and its scores are NaN."""
        extractor = self.model.extractor
        at_once = min(len(self.corners), count_workers(workers.n_jobs))
        check_memory(
            extraction_needs(extractor.channels, largest_rendition(extractor.augment, self.tile_shape), at_once)
        )
        wanted = self._has_data & ~self._blank
        tiles = _Pixels(self, list(compress(self.corners, wanted)))
        judged = workers.map(partial(judge, self.model, unknown), tiles, "Classifying tiles")
        empty = Judgement(np.full(len(self.model.classes), np.nan, np.float32), False if unknown else None)
        for is_wanted in wanted:
            yield next(judged) if is_wanted else empty
        yield from judged  # there are no more, but this lets the workers and the progress bar finish

    def tile_map(self, judgements: Sequence[Judgement]) -> TileMap:
        grid = len(self.tops), len(self.lefts)
        scores = np.reshape([each.scores for each in judgements], (*grid, -1))
        flags = None if judgements[0].unknown is None else np.reshape([each.unknown for each in judgements], grid)
        return TileMap(
            self.model.classes,
            scores,
            flags,
            self.tops,
            self.lefts,
            self.tiling.shape_in(self.shape),
            self.preview,
            multilabel=self.model.multilabel,
            blank=self._blank.reshape(grid),
            missing=self.missing,
            geo_tags=self.raster.geo_tags,
        )


def warn_of_large_images(model: Model, infos: Sequence[ImageInfo], tiling: Tiling) -> None:
    """The warnings that whole images get, except that it is the tiles whose size should match the training images'."""
    images = InspectedImages([info.name for info in infos], infos, model.extractor.reader, color=False)
    report_reading(images)
    for warning in range_differences(images, model.seen) if model.seen else ():
        warn(warning)
    if model.seen and not model.seen.smallest / 2 <= tiling.tile <= 2 * model.seen.largest:
        warn(
            f"tiles of {tiling.tile} pixels show another field of view than the training images did"
            + advice(
                ". To match them, use",
                "predict_tiles",
                tile=min(max(tiling.tile, model.seen.smallest), model.seen.largest),
            )
        )


def classify_tiles(model: Model, image: Any, tiling: Tiling, workers: Workers, unknown: bool) -> TileMap:
    if unknown:
        check_knows_novelty(model)
    large = LargeImage(model, image, tiling)
    warn_of_large_images(model, [large.info], tiling)
    return large.tile_map(list(large.judgements(workers, unknown)))


def is_blank(levels: Levels, seen: TrainingImages | None) -> bool:
    """Whether a tile is faint, and far plainer than any training image. If those had blank ones, it has a class."""
    if seen is None:
        return levels.variation == 0
    if seen.blank:
        return False
    if seen.least_variation is None:  # an earlier model recorded only the contrast, in which colour counts too
        low, high = levels.scaled
        return high - low < min(_FAINT * max(1, seen.brightest - seen.darkest), seen.low_contrast / 2)
    return levels.variation < min(_FAINT, seen.least_variation / 2)
