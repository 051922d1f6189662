"""From one image to its layers, descriptors and signatures."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._validation import Array, Engine, as_floats, compiled
from ..decomposition import hierarchy
from ..descriptors.renditions import Rendition
from ..images.reading import ImageReader
from ..parts import Descriptor, Descriptors, with_engine
from ..store.cache import Cache, digest, entry_key
from .architecture.channels import Channel, reads_network, with_network, with_networks
from .architecture.plain_words import plain_names
from .architecture.specs import cache_identity, channel_arrays, kind_of
from .augmentation import following_zoom, mean_signature, renditions

Decomposer = Callable[[Array], Any]

# Stored in each model, so that a change of `decompose`'s defaults changes no model.
HIERARCHY: dict[str, Any] = {"lam0": 0.1, "tol": 1e-3}
HIERARCHIES = {"tvl1": HIERARCHY, "rof": HIERARCHY | {"lam0": hierarchy.FIRST_LAMS["rof"], "model": "rof"}}


@dataclass(frozen=True, eq=False)
class Extractor:
    """All that a worker needs to turn an image into signatures."""

    channels: tuple[Channel, ...]
    reader: ImageReader
    decomposer: Decomposer | None = None
    hierarchy: dict[str, Any] = field(default_factory=HIERARCHY.copy)
    cache: Cache = field(default_factory=lambda: Cache(None))
    engine: Engine = "numba"
    augment: tuple[str, ...] = ()
    min_depth: int = 0  # so that a pass caches the scales that later passes will need

    def on_engine(self, engine: Engine) -> "Extractor":
        """The same extractor, with the decomposition and every part running compiled or in plain numpy."""
        compiled(engine)
        if engine == self.engine:
            return self
        channels = (
            Channel(each.component, with_engine(each.descriptor, engine), with_engine(each.encoder, engine))
            for each in self.channels
        )
        return replace(self, channels=tuple(channels), engine=engine)

    def uncached(self) -> "Extractor":
        return replace(self, cache=Cache(None))

    @property
    def min_size(self) -> int:
        """The shortest side that an image may have."""
        return max(channel.descriptor.min_size for channel in self.channels)

    @property
    def sees_color(self) -> bool:
        return any(channel.component == "color" for channel in self.channels)

    @property
    def depth(self) -> int:
        return max(self.min_depth, *(channel.scale for channel in self.channels))

    @property
    def has_costly_steps(self) -> bool:
        """Whether it decomposes or runs a network, whose results are worth keeping for a second pass over an image."""
        return bool(self.depth) or any(map(reads_network, self.channels))

    @property
    def plain_names(self) -> dict[str, str]:
        return plain_names(self.channels, self.hierarchy["lam0"] if self.decomposition["kind"] == "TVL1" else None)

    @property
    def decomposition(self) -> dict[str, Any]:
        """The kind of decomposition, as models and reports name it, and its parameters if it is built in."""
        if self.decomposer:
            return {"kind": kind_of(self.decomposer)}
        return {"kind": self.hierarchy.get("model", "tvl1").upper()} | {
            name: self.hierarchy[name] for name in HIERARCHY
        }

    @property
    def layers_source(self) -> Hashable:
        """Extractors of one process that agree in this split an image alike."""
        return id(self.decomposer), *self.hierarchy.items()

    def for_new_images(self, *, cache: Any = False, weights: Any = None, **storage: Any) -> "Extractor":
        """The same extractor, for images that may be stored in another way. They are still shrunk as in training.

        `storage` may hold value_range, bands and plane. `weights` is another place for a network's weights, whose
        hash must still agree.
        """
        channels = self.channels
        if weights is not None:
            if not any(map(reads_network, channels)):
                raise ValueError("`weights` is for a pretrained network, and this model has none")
            weights = os.path.abspath(weights) if os.path.isdir(str(weights)) else weights  # for a cluster's workers
            channels = with_networks(channels, lambda network: replace(network, weights=weights))
        return replace(self, channels=channels, reader=replace(self.reader, **storage), cache=Cache.open(cache))

    @property
    def layers_identity(self) -> list[Any] | None:
        """What the layers depend on, besides the image. None if they cannot be cached."""
        if self.decomposer is None:
            return [hierarchy.VERSION, hierarchy.SOLVER_VERSION, self.hierarchy, self.engine]
        key = getattr(self.decomposer, "cache_key", None)
        return None if key is None else [kind_of(self.decomposer), key]

    def identity(self, channel: Channel) -> list[Any] | None:
        """What a channel's results depend on, besides the images and its arrays. None if it cannot be cached."""
        source = self.layers_identity if channel.scale else []
        identities = [source, cache_identity(channel.descriptor), cache_identity(channel.encoder)]
        if self.cache.folder is None or None in identities:
            return None
        return [channel.component, self.engine, *identities, *self.augment]

    @cached_property
    def fingerprints(self) -> list[str | None]:
        """For each channel, a digest of its identity and its arrays. None if it cannot be cached."""

        def fingerprint(channel: Channel) -> str | None:
            identity = self.identity(channel)
            arrays = channel_arrays(channel)
            return None if identity is None else digest(identity, list(arrays), *arrays.values())

        return [fingerprint(channel) for channel in self.channels]

    def signatures(self, image: Any) -> list[Array]:
        """One float32 vector for each channel."""
        return self.signatures_of(Layers(self, image))

    def signatures_of(self, layers: "Layers", places: Iterable[int] | None = None) -> list[Array]:
        """For the channels at these places, or for all."""
        places = list(range(len(self.channels)) if places is None else places)
        keys = {
            place: self.fingerprints[place]
            and entry_key("signature", self.fingerprints[place], layers.digest_of(self.channels[place]))
            for place in places
        }
        found = {place: entry["signature"] for place, key in keys.items() if (entry := self.cache.get(key))}
        lacking = [place for place in places if place not in found]
        of_renditions: dict[int, list[Array]] = {place: [] for place in lacking}
        # A rendition is finished for all channels before the next is made, so that few layers are in memory at once.
        for own in layers.renditions() if lacking else ():
            for place in lacking:
                if own.fits(self.channels[place]):
                    of_renditions[place].append(own.encode(self.channels[place]))
        for place, signatures in of_renditions.items():
            found[place] = mean_signature(signatures)[0] if self.augment else signatures[0]
            self.cache.put(keys[place], {"signature": found[place]})
        return [found[place] for place in places]


def _keep_freed_memory() -> None:
    """Each channel makes and drops a few megabytes of arrays, and asking the system for fresh pages is slow.

    glibc's allocator returns freed memory to the system, unless it has already seen a larger block freed. So show it
    one. The block is never written, and therefore takes no memory; with other allocators it does nothing.
    """
    np.empty(16 << 20, np.uint8)


class Layers:
    """One image, which is decomposed only if a channel asks for a layer."""

    pixels: Array
    colors: Array

    def __init__(self, extractor: Extractor, image: Any, rendition: Rendition | None = None) -> None:
        """With `rendition`, these are the layers of that rendition of the image."""
        _keep_freed_memory()
        if isinstance(image, Layers):
            pixels, colors = image.pixels, image.colors
        else:
            loaded = extractor.reader.read(image, color=[False, True] if extractor.sees_color else [False])
            pixels, colors = loaded[0].pixels, loaded[-1].pixels
        self.extractor = extractor
        self.rendition = rendition or Rendition()
        self.pixels = pixels
        self.colors = colors
        if self.rendition != Rendition():
            self.pixels = self.rendition.of(pixels)
            self.colors = self.rendition.of(colors) if extractor.sees_color else self.pixels
        self.digest = digest(self.pixels) if extractor.cache.folder else ""
        self._layers: dict[str, Array] | None = None
        self._recalled: dict[str, Array] = {}

    def renditions(self) -> Iterator["Layers"]:
        """The image itself, and then whatever renditions of it `augment` asks for."""
        yield self
        yield from (Layers(self.extractor, self, rendition) for rendition in renditions(self.extractor.augment)[1:])

    def fits(self, channel: Channel) -> bool:
        """A channel passes over a rendition that has been shrunk to less than one of its patches."""
        return self.rendition.zoom >= 1 or min(self.pixels.shape) >= channel.descriptor.min_size

    def digest_of(self, channel: Channel) -> str:
        return digest(self.colors) if channel.component == "color" else self.digest

    def of(self, channel: Channel) -> Array:
        if not channel.scale:
            return self.colors if channel.component == "color" else self.pixels
        if self._layers is None:
            identity = self.extractor.layers_identity
            key = None if identity is None else entry_key("layers", identity, self.digest)
            self._layers = self.extractor.cache.get(key)
            # A scale does not depend on the finer ones after it, so an entry with more scales serves too.
            if self._layers is None or len(self._layers["texture"]) < self.extractor.depth:
                self._layers = self._decompose()
                self.extractor.cache.put(key, self._layers)
        if channel.side in self._layers:
            return self._layers[channel.side][channel.scale - 1]
        return self.pixels - self._layers["texture"][channel.scale - 1]

    def _recall(self, depends_on: list[object], compute: Callable[[], Array]) -> Array:
        """A network's result, which this image's other channels share, as do later passes through the cache."""
        key = entry_key("network", *depends_on)
        cache = self.extractor.cache
        if key not in self._recalled:
            if (entry := cache.get(key)) is None:
                cache.put(key, entry := {"tokens": compute()})
            self._recalled[key] = entry["tokens"]
        return self._recalled[key]

    def descriptor_of(self, channel: Channel) -> Descriptor:
        descriptor = following_zoom(channel.descriptor, self.rendition.zoom)
        return with_network(descriptor, lambda network: replace(network, recall=self._recall))

    def encode(self, channel: Channel) -> Array:
        name = f"{type(channel.encoder).__name__}'s signature"
        return as_floats(channel.encoder.encode(self.describe(channel)), name, 1, dtype=np.float32)

    def describe(self, channel: Channel) -> Descriptors:
        descriptors = self.descriptor_of(channel).describe(self.of(channel))
        if not isinstance(descriptors, Descriptors):
            raise ValueError(f"{type(channel.descriptor).__name__}.describe must return Descriptors")
        return descriptors

    def _decompose(self) -> dict[str, Array]:
        decomposer, depth = self.extractor.decomposer, self.extractor.depth
        if decomposer is None:
            settings: dict[str, Any] = self.extractor.hierarchy | {"n_jobs": 1, "engine": self.extractor.engine}
            return {"texture": hierarchy.decompose(self.pixels, n_scales=depth, **settings).textures}
        layers = user_layers(decomposer, self.pixels)
        if len(layers["texture"]) < depth:
            raise ValueError(f"the decomposer gave {len(layers['texture'])} scales, but the channels use {depth}")
        return layers


def user_layers(decomposer: Decomposer, pixels: Array) -> dict[str, Array]:
    """A decomposer returns (structures, textures), or an object with those attributes; each is (K, H, W)."""
    result = decomposer(pixels.copy())
    pair = (result.structures, result.textures) if hasattr(result, "textures") else result
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ValueError("the decomposer must return (structures, textures), each of shape (scales, height, width)")
    structures, textures = (as_floats(side, "the decomposer's layers", 3, dtype=np.float32) for side in pair)
    if structures.shape != textures.shape or textures.shape[1:] != pixels.shape:
        raise ValueError(f"the decomposer gave {structures.shape} and {textures.shape} for an image of {pixels.shape}")
    return {"structure": structures, "texture": textures}
