"""Classifying a large image piece by piece. The image stays in its stored type, and only its tiles become floats."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._parallel import count_workers
from .._validation import Array, check_count
from ..data.images import ImageReader
from ..data.levels import measure_levels
from ..data.raster import Raster
from .augmentation import following_zoom, largest_copy
from .budget import check_memory, extraction_needs
from .checking import CheckedImages, ImageInfo, reading_warnings
from .model_file import Model
from .prediction import Judgement, NewImagesWarning, check_knows_novelty, judge, warn_if_unlike
from .tile_map import TileMap
from .workers import Workers

MOST_TILES = 1_000_000
_PREVIEW = 1200  # pixels a side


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
    side, extractor = max(shape), model.extractor
    trained_on = int(np.clip(side, model.seen.smallest, model.seen.largest)) if model.seen else side
    shrunk = side * min(1, (extractor.reader.max_size or trained_on) / trained_on)
    zoom = side / trained_on
    channels = (replace(each, descriptor=following_zoom(each.descriptor, zoom)) for each in extractor.channels)
    for_pixels = replace(extractor, channels=tuple(channels), reader=ImageReader())
    return model._replace(extractor=for_pixels), replace(extractor.reader, max_size=max(1, round(shrunk)))


@dataclass(frozen=True)
class _Tiles(Sequence[Any]):
    """Each tile's pixels, in reading order, made when they are asked for."""

    raster: Raster
    tops: Array
    lefts: Array
    tile: int
    reader: ImageReader
    color: bool
    name: str

    def __len__(self) -> int:
        return len(self.tops) * len(self.lefts)

    def __getitem__(self, index: Any) -> Any:
        top, left = int(self.tops[index // len(self.lefts)]), int(self.lefts[index % len(self.lefts)])
        piece = self.raster.cut(slice(top, top + self.tile), slice(left, left + self.tile))
        return self.reader.convert(piece, self.color, self.name)[0]


class LargeImage:
    """One decoded image, once it is known that the model can use its tiles. Otherwise an error says why not."""

    def __init__(self, model: Model, image: Any, tiling: Tiling) -> None:
        self.tiling = tiling
        raster, self.name = model.extractor.reader.decode(image)
        self.raster, levels = raster.upright(), measure_levels(raster, model.extractor.reader.value_range)
        self.shape = self.raster.samples.shape[0], self.raster.samples.shape[1]
        self.info = ImageInfo(self.name, shape=self.shape, levels=levels, notes=raster.notes)
        self.model, reader = _model_for_tiles(model, tiling.shape_in(self.shape))
        tops, lefts = map(tiling.starts, self.shape)
        self.tiles = _Tiles(self.raster, tops, lefts, tiling.tile, reader, model.extractor.sees_color, self.name)
        if len(self.tiles) > MOST_TILES:
            raise ValueError(
                f"{self.name}: {len(self.tiles):,} tiles are over the limit of {MOST_TILES:,}; "
                "use larger tiles, or less overlap"
            )
        height, width = self.tile_shape = self.tiles[0].shape[:2]
        if min(height, width) < (least := model.extractor.min_size):
            raise ValueError(
                f"{self.name}: at the training images' magnification a tile has {width}x{height} pixels, "
                f"which is smaller than a patch of {least}"
            )
        # Samples that are not finite are refused here, and not in the middle of the work.
        self.preview = replace(reader, max_size=_PREVIEW).convert(self.raster, False, self.name)[0]

    def judgements(self, workers: Workers, unknown: bool) -> Iterator[Judgement]:
        extractor, at_once = self.model.extractor, min(len(self.tiles), count_workers(workers.n_jobs))
        check_memory(extraction_needs(extractor.channels, largest_copy(extractor.augment, self.tile_shape), at_once))
        return workers.map(partial(judge, self.model, unknown), self.tiles, "Classifying tiles")

    def tile_map(self, judgements: Sequence[Judgement]) -> TileMap:
        grid = len(self.tiles.tops), len(self.tiles.lefts)
        scores = np.reshape([each.scores for each in judgements], (*grid, -1))
        flags = None if judgements[0].unknown is None else np.reshape([each.unknown for each in judgements], grid)
        places = self.tiles.tops, self.tiles.lefts, self.tiling.shape_in(self.shape)
        return TileMap(self.model.classes, scores, flags, *places, self.preview)


def warn_of_large_images(model: Model, infos: Sequence[ImageInfo], tiling: Tiling) -> None:
    """The warnings that whole images get, except that it is the tiles whose size should match the training images'."""
    images = CheckedImages([info.name for info in infos], infos, model.extractor.reader, color=False)
    for warning in reading_warnings(images, judge_range=False):
        warnings.warn(warning, stacklevel=2)
    warn_if_unlike(images, model.seen, sizes=False)
    if model.seen and not model.seen.smallest / 2 <= tiling.tile <= 2 * model.seen.largest:
        warnings.warn(
            f"tiles of {tiling.tile} pixels show another field of view than the training images did, so the results "
            f"may be wrong: try `predict_tiles(tile={np.clip(tiling.tile, model.seen.smallest, model.seen.largest)})`",
            NewImagesWarning,
            stacklevel=2,
        )


def classify_tiles(model: Model, image: Any, tiling: Tiling, workers: Workers, unknown: bool) -> TileMap:
    if unknown:
        check_knows_novelty(model)
    large = LargeImage(model, image, tiling)
    warn_of_large_images(model, [large.info], tiling)
    return large.tile_map(list(large.judgements(workers, unknown)))
