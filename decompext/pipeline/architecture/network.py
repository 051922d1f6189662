"""A pretrained vision transformer as a descriptor. It is in neither paper, and needs the `pretrained` extra.

The network cuts an image into patches of 14 x 14 pixels and gives a vector, a *token*, for each. One more token, the
class token, sums up the whole image.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, Self

import numpy as np

from ..._resampling import resized
from ..._validation import Array, as_image, check_at_most, check_choice, check_count, check_flag
from ...parts import NOT_A_PARAMETER, Descriptor, Descriptors
from ...pooling import power_normalise
from ...store import network_weights as stored

PATCH, MAX_SIDE = 14, 896
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # of ImageNet's colours
_PHOTOGRAPHS_CONTRAST = 0.2  # a standard deviation
_loading = threading.Lock()

# Takes what a result depends on, and a function that computes it. Gives the result, perhaps from an earlier call.
Recall = Callable[[list[object], Callable[[], Array]], Array]


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    """The switch in transformers also throws the Hub's own, so both are put back as the user had them."""
    from huggingface_hub import utils as hub
    from transformers.utils import logging

    was_on = logging.is_progress_bar_enabled()
    hub_was_off = hub.are_progress_bars_disabled()
    if not was_on:
        yield
        return
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.enable_progress_bar()
        if hub_was_off:
            hub.disable_progress_bars()


@lru_cache(maxsize=2)
def load_network(weights: str, sha256: str, config_sha256: str) -> Callable[[Array], Array]:
    """A function from (H, W, 3) standardised pixels to tokens: the class token, then the patches' row by row."""
    stored.check_extra()
    folder = stored.folder_of(weights, sha256, config_sha256)

    import torch
    from transformers import Dinov2Config, Dinov2Model

    try:
        settings = stored.settings_in(folder)
        if (settings.get("model_type"), settings.get("patch_size")) != ("dinov2", PATCH):
            raise ValueError("it is of another kind")
        # The class is named here, and is given only numbers, so that nothing in the folder can choose code to run.
        config = Dinov2Config(**{name: value for name, value in settings.items() if isinstance(value, int | float)})
        with _without_progress_bars():
            network, found = Dinov2Model.from_pretrained(
                folder, config=config, use_safetensors=True, local_files_only=True, output_loading_info=True
            )
        if found["missing_keys"]:
            raise ValueError("some of its weights are missing")
    except Exception as error:  # the libraries report damage with exceptions of many types
        raise ValueError(f"{weights} cannot be loaded as a DINOv2 network: {error}") from error
    network.float()

    def run(pixels: Array) -> Array:
        torch.set_num_threads(1)  # threads run over images, and more here would change the order of sums
        with torch.inference_mode():
            return network(torch.from_numpy(pixels).permute(2, 0, 1)[None]).last_hidden_state[0].numpy()

    return run


@dataclass(frozen=True, kw_only=True)
class Network(Descriptor):
    """The features of a pretrained DINOv2 network, for each patch or for the whole image. They are in neither paper.

    The layer is resized to about `side` x `side` pixels, in its own proportions, and each feature has length 1.
    Channels that give the network the same pixels share one run of it. Running it sets torch to one thread.

    Parameters
    ----------
    weights : str or path
        "facebook/dinov2-small", which is downloaded on first use, or a folder that holds a DINOv2 network's
        ``config.json`` and ``model.safetensors``.
    sha256 : str, optional
        The hash that ``model.safetensors`` must have. A classifier fills it in, and saves it in place of the weights.
    config_sha256 : str, optional
        The same for the settings in ``config.json``, on which the features depend too.
    side : int
        In pixels, from 14 to 896. A patch is 14 of those pixels wide.
    features : {"patches", "whole"}
        A descriptor for each patch, or the one that sums up the image (the class token).
    stretch : bool
        Move the layer to mid-grey, and give it a photograph's contrast. A texture layer, being faint and signed,
        needs this.
    recall : callable, optional
        Set by the pipeline, to keep the network's results.
    arrays : mapping of str to ndarray
        Empty, since nothing is learned.
    engine : {"numba", "numpy"}
        Has no effect on the network.

    Examples
    --------
    >>> import decompext as dx
    >>> channel = dx.Channel("color", Network(), dx.Fisher(n_atoms=16, n_components=64))
    >>> channel.descriptor.count((300, 300))
    256
    """

    weights: str = "facebook/dinov2-small"
    sha256: str | None = None
    config_sha256: str | None = None
    side: int = 224
    features: Literal["patches", "whole"] = "patches"
    stretch: bool = False
    recall: Recall | None = field(default=None, compare=False, repr=False, metadata=NOT_A_PARAMETER)

    def __post_init__(self) -> None:
        if not isinstance(self.weights, str | os.PathLike):
            raise ValueError(f"weights must be a name or a folder, not {self.weights!r}")
        object.__setattr__(self, "weights", os.fspath(self.weights))
        for name, digest in (("sha256", self.sha256), ("config_sha256", self.config_sha256)):
            if digest is not None and not re.fullmatch("[0-9a-f]{64}", str(digest)):
                raise ValueError(f"{name} must be 64 hexadecimal digits, not {digest!r}")
        # An earlier model holds only the weights' hash, but a listed name has only one configuration.
        if self.sha256 and not self.config_sha256 and self.weights in stored.DOWNLOADABLE:
            object.__setattr__(self, "config_sha256", stored.DOWNLOADABLE[self.weights].config_sha256)
        check_count(self.side, "side", PATCH)
        check_at_most(self.side, "side", MAX_SIDE, "allowed")
        check_choice(self.features, "features", ("patches", "whole"))
        check_flag(self.stretch, "stretch")

    def pinned(self) -> Self:
        """A copy that knows the hashes of its weights and of their configuration, and will run no others."""
        stored.check_extra()
        if self.sha256 and self.config_sha256:
            return self
        source = stored.source_of(self.weights, self.sha256) if self.sha256 else self.weights
        weights, sha256, config_sha256 = stored.identify(source)
        return replace(
            self, weights=weights, sha256=self.sha256 or sha256, config_sha256=self.config_sha256 or config_sha256
        )

    def with_side(self, side: float) -> Self:
        """A copy with this side, or with the nearest that is allowed."""
        return replace(self, side=int(np.clip(round(side), PATCH, MAX_SIDE)))

    @property
    def label(self) -> str:
        return f"network-{self.features}"

    def _grid(self, shape: tuple[int, ...]) -> tuple[int, int]:
        across = self.side / PATCH
        ratio = np.clip(shape[0] / shape[1], across**-2, across**2) ** 0.5  # a thin strip gets no more patches
        return max(1, round(across * ratio)), max(1, round(across / ratio))

    def count(self, image_shape: tuple[int, int]) -> int:
        return int(np.prod(self._grid(image_shape))) if self.features == "patches" else 1

    def patch_side(self, image_shape: tuple[int, int]) -> float:
        return (image_shape[0] * image_shape[1] / self.count(image_shape)) ** 0.5

    def _tokens(self, layer: Array) -> Array:
        if self.stretch:
            layer = np.clip(0.5 + _PHOTOGRAPHS_CONTRAST * (layer - layer.mean()) / max(layer.std(), 1e-3), 0, 1)
        rows, columns = self._grid(layer.shape)
        pixels = (resized(np.atleast_3d(layer).astype(np.float32), rows * PATCH, columns * PATCH) - _MEAN) / _STD
        network = self if self.sha256 and self.config_sha256 else self.pinned()

        def compute() -> Array:
            with _loading:
                run = load_network(network.weights, network.sha256, network.config_sha256)
            return run(pixels)

        return self.recall([network.sha256, network.config_sha256, pixels], compute) if self.recall else compute()

    def describe(self, layer: Array) -> Descriptors:
        layer = as_image(layer, "layer", (2, 3))
        tokens = power_normalise(self._tokens(layer), 1)
        shape = (layer.shape[0], layer.shape[1])
        values, grid = (tokens[1:], self._grid(shape)) if self.features == "patches" else (tokens[:1], (1, 1))
        centers = (np.argwhere(np.ones(grid)) + 0.5) * np.divide(shape, grid) - 0.5
        return Descriptors(values, centers, grid, shape)
