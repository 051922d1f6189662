"""What the two estimators share: their parameters, and fitting the channels."""

import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from .._parallel import count_workers
from .._validation import Array, check_count
from ..store.cache import Cache
from .budget import check_memory, extraction_needs, fitting_needs
from .channels import Channel, with_changes, with_scales
from .extraction import Decomposer, Extractor, user_layers
from .fitting import check_learnable, fit_channels
from .presets import get_preset
from .survey import Sighting, survey
from .workers import Workers


def largest_shape(sightings: Sequence[Sighting]) -> tuple[int, int]:
    return max((sighting.shape for sighting in sightings), key=lambda shape: shape[0] * shape[1])


class ChannelEstimator(BaseEstimator):
    preset: str | Sequence[Channel]
    n_atoms: int | None
    n_scales: int | None
    step: int | None
    max_size: int | None
    value_range: tuple[float, float] | None
    decomposer: Decomposer | None
    n_jobs: int | None
    random_state: Any
    cache: str | os.PathLike[str] | bool | None
    scheduler: Any
    _extractor: Extractor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_extractor")

    @property
    def channels_(self) -> list[Channel]:
        """The channels, with what they learned."""
        return list(self._extractor.channels)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            check_count(self.random_state, "random_state", 0)
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _plan(self, first_image: Any = None) -> Extractor:
        """The unfitted channels, with the overrides applied and every parameter checked."""
        channels = get_preset(self.preset) if isinstance(self.preset, str) else self.preset
        if not (isinstance(channels, Sequence) and channels and all(isinstance(c, Channel) for c in channels)):
            raise ValueError(f"preset must be a name or a list of Channel, not {self.preset!r}")
        if self.max_size is not None:
            check_count(self.max_size, "max_size")
        if self.decomposer is not None and not callable(self.decomposer):
            raise ValueError("decomposer must be a function from an image to (structures, textures)")
        extractor = Extractor((), self.max_size, self.value_range, self.decomposer, cache=Cache.open(self.cache))
        extractor.read([[0.0]])  # so that a bad value_range is named once, not for every image
        n_scales = self.n_scales
        if n_scales is None and self.decomposer and isinstance(self.preset, str) and first_image is not None:
            n_scales = len(user_layers(self.decomposer, extractor.read(first_image).pixels)["texture"])
        if n_scales is not None:
            channels = with_scales(channels, n_scales)
        changes = {name: value for name in ("n_atoms", "step") if (value := getattr(self, name)) is not None}
        return replace(extractor, channels=tuple(with_changes(channels, changes)))

    @contextmanager
    def _fitted_channels(
        self,
        images: Sequence[Any],
        targets: Array | None,
        seed: int,
        workers: Workers,
        needs: dict[str, float],
    ) -> Iterator[tuple[Extractor, list[Sighting]]]:
        """`needs` is the memory that the caller will take afterwards."""
        extractor = self._plan(images[0])
        if extractor.decomposer and not extractor.depth:
            warnings.warn("decomposer is not used, since no channel looks at a layer: try preset='arch4'", stacklevel=2)
            extractor = replace(extractor, decomposer=None)
        for channel in extractor.channels:
            if channel.encoder.supervised and targets is None:
                raise ValueError(f"{type(channel.encoder).__name__} learns from labels, and none were given")
        check_memory(needs)
        sightings = survey(images, extractor, workers)
        if not any(sighting.color_digest for sighting in sightings):
            extractor = replace(extractor, channels=tuple(c for c in extractor.channels if c.component != "color"))
            if not extractor.channels:
                raise ValueError("every channel looks at colour, and the images are all grey")
        check_learnable(extractor.channels, sightings)
        n_workers = count_workers(self.n_jobs)
        check_memory(fitting_needs(extractor.channels, largest_shape(sightings), len(images), n_workers))
        with tempfile.TemporaryDirectory(prefix="decompext-") as scratch:
            # Sampling visits some images more than once, so even an uncached run keeps their layers a while.
            borrowed = extractor.depth and extractor.cache.folder is None and workers.client is None
            sampler = replace(extractor, cache=Cache(scratch)) if borrowed else extractor
            fitted = fit_channels(sampler, images, sightings, targets, seed, workers)
            cache = Cache(scratch, writable=False) if borrowed else extractor.cache
            yield replace(extractor, channels=fitted, cache=cache), sightings

    def _keep(self, extractor: Extractor) -> None:
        self._extractor = replace(extractor, cache=Cache(None))

    def _ready(self, images: Sequence[Any], workers: Workers) -> Extractor:
        """The fitted extractor, once the images are known to be usable."""
        extractor = replace(self._extractor, cache=Cache.open(self.cache))
        shape = largest_shape(survey(images, extractor, workers))
        check_memory(extraction_needs(extractor.channels, shape, min(len(images), count_workers(self.n_jobs))))
        return extractor
