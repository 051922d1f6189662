"""What the two estimators share: their parameters, and the plan of channels that those describe."""

import copy
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import Any, Self, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from .._progress import showing_progress
from .._validation import Engine, check_count
from .._workers import Workers, open_workers
from ..images.reading import DEFAULT_MAX_SIZE, ImageReader
from ..store.cache import Cache
from .architecture.channels import Channel, all_parameters, reads_network, with_changes, with_networks, with_scales
from .architecture.network import Network
from .architecture.presets import DEFAULT_PRESET, get_preset
from .augmentation import checked_augment
from .extraction import HIERARCHIES, Decomposer, Extractor, user_layers

Method = TypeVar("Method", bound=Callable[..., Any])


def takes_x_and_y(method: Method) -> Method:
    """Let a method's images and labels be given by our names for them, or by scikit-learn's, X and y."""

    @functools.wraps(method)
    def renamed(self: Any, *arguments: Any, **keywords: Any) -> Any:
        images = [keywords.pop(name) for name in ("images", "X") if name in keywords]
        if "y" in keywords:
            keywords["labels"] = keywords.pop("y")
        return method(self, *images, *arguments, **keywords)

    return cast(Method, renamed)


@dataclass(eq=False, repr=False)
class ChannelEstimator(BaseEstimator):
    """`ImageClassifier` explains these parameters."""

    preset: str | Sequence[Channel] = DEFAULT_PRESET
    _: KW_ONLY
    n_atoms: int | None = None
    n_scales: int | None = None
    step: int | None = None
    part_params: Mapping[str, Any] | None = None
    augment: str | Sequence[str] | None = None
    max_size: int | None = DEFAULT_MAX_SIZE
    value_range: tuple[float, float] | None = None
    bands: int | Sequence[int] | None = None
    plane: int | None = None
    decomposer: Decomposer | str | None = None
    n_jobs: int | None = -1
    random_state: Any = 0
    cache: str | os.PathLike[str] | bool | None = False
    scheduler: Any = None
    engine: Engine = "numba"
    verbose: bool = False
    extractor_: Extractor = field(init=False)  # what `fit` learned; it is for the package's own use

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags

    def set_params(self, **params: Any) -> Self:
        """Change the estimator's parameters, or its parts'.

        Parameters
        ----------
        **params
            A name that is not the estimator's own, such as ``gamma`` or ``k``, goes into `part_params`. So
            ``GridSearchCV`` can search a part's parameter by its plain name.

        Returns
        -------
        self
            This estimator.
        """
        own = self.get_params(deep=False)
        of_parts = {name: params.pop(name) for name in list(params) if name.partition("__")[0] not in own}
        if of_parts:
            _check_part_params(of_parts, _preset_channels(params.get("preset", self.preset)))
            params["part_params"] = {**(params.get("part_params", self.part_params) or {}), **of_parts}
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        """A Dask client is a live connection that cannot be copied, so a clone shares it."""
        disconnected = copy.copy(self)
        return BaseEstimator.__sklearn_clone__(disconnected).set_params(scheduler=self.scheduler)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, or another process, reaches the same cluster by its address."""
        connection = getattr(self.scheduler, "scheduler", None)
        return {**super().__getstate__(), "scheduler": getattr(connection, "address", self.scheduler)}

    @property
    def channels_(self) -> list[Channel]:
        """The channels, with what they learned."""
        return list(self.extractor_.channels)

    @contextmanager
    def _working(self) -> Iterator[Workers]:
        with showing_progress(self.verbose), open_workers(self.n_jobs, self.scheduler) as workers:
            yield workers

    def _running_extractor(self) -> Extractor:
        """What was learned, with the cache, engine and way of reading that the parameters ask for at present."""
        has_network = any(map(reads_network, self.extractor_.channels))
        weights = (self.part_params or {}).get("weights") if has_network else None
        running = self.extractor_.on_engine(self.engine)
        return running.for_new_images(cache=self.cache, weights=weights, **self._storage())

    def _storage(self) -> dict[str, Any]:
        return {"value_range": self.value_range, "bands": self.bands, "plane": self.plane}


def as_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        check_count(random_state, "random_state", 0)
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def _preset_channels(preset: Any) -> Sequence[Channel]:
    channels = get_preset(preset) if isinstance(preset, str) else preset
    if not (isinstance(channels, Sequence) and channels and all(isinstance(each, Channel) for each in channels)):
        raise ValueError(f"preset must be a name or a list of Channel, not {preset!r}")
    return channels


def parameter_names(channels: Sequence[Channel]) -> set[str]:
    return {name for each in channels for part in (each.descriptor, each.encoder) for name in all_parameters(part)}


def _check_part_params(part_params: Any, channels: Sequence[Channel]) -> None:
    if not isinstance(part_params, Mapping):
        raise ValueError(f"part_params must be a dict, such as {{'gamma': 0.5}}; not {part_params!r}")
    if unknown := [name for name in part_params if name not in parameter_names(channels)]:
        known = ", ".join(sorted(parameter_names(channels)))
        raise ValueError(f"Invalid parameter {unknown[0]!r}: no part of this preset has it. Its parts have {known}")


def part_changes(estimator: ChannelEstimator) -> dict[str, Any]:
    """The parts' parameters that the estimator sets in place of its preset's."""
    own = {name: value for name in ("n_atoms", "step") if (value := getattr(estimator, name)) is not None}
    return {**(estimator.part_params or {}), **own}


def plan_extractor(estimator: ChannelEstimator, first_image: Any = None) -> Extractor:
    """The estimator's channels before learning, with its overrides applied and its parameters checked.

    A preset takes as many scales as a user's decomposer gives, which `first_image` is needed to find out.
    """
    preset, decomposer, n_scales = estimator.preset, estimator.decomposer, estimator.n_scales
    channels = _preset_channels(preset)
    if estimator.part_params is not None:
        _check_part_params(estimator.part_params, channels)
    hierarchy = HIERARCHIES["tvl1"]
    if isinstance(decomposer, str) and decomposer in HIERARCHIES:
        hierarchy = HIERARCHIES[decomposer]
        decomposer = None
    if decomposer is not None and not callable(decomposer):
        raise ValueError("decomposer must be 'tvl1', 'rof', or a function from an image to (structures, textures)")
    reader = ImageReader(estimator.max_size, estimator.value_range, estimator.bands, estimator.plane, learned=None)
    if n_scales is None and decomposer and isinstance(preset, str) and first_image is not None:
        n_scales = len(user_layers(decomposer, reader.read(first_image)[0].pixels)["texture"])
    if n_scales is not None:
        channels = with_scales(channels, n_scales)
    channels = with_networks(with_changes(channels, part_changes(estimator)), Network.pinned)
    augment = checked_augment(estimator.augment)
    planned = Extractor(
        channels, reader, decomposer, dict(hierarchy), cache=Cache.open(estimator.cache), augment=augment
    )
    return planned.on_engine(estimator.engine)
