"""Parts as JSON and back, for model files and cache keys. Nothing is ever imported by name."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...parts import Arrays, Coder, Descriptor, Encoder, Part, parameters
from . import presets  # noqa: F401  (it imports every built-in part, so that all of their classes exist)
from .channels import Channel

_MAIN_METHODS = {Descriptor: "describe", Coder: "code", Encoder: "encode"}


def _subclasses(base: type) -> Iterator[type]:
    subclasses: list[type] = base.__subclasses__()
    for subclass in subclasses:
        yield subclass
        yield from _subclasses(subclass)


# The package's own parts, less the base classes. A class's name is its kind in model files, so none may be renamed.
BUILT_IN = tuple(
    part
    for base, method in _MAIN_METHODS.items()
    for part in _subclasses(base)
    if part.__module__.startswith("decompext.") and getattr(part, method) is not getattr(base, method)
)


def kind_of(thing: Any) -> str:
    """The name of a part's class, or of a user's decomposer. Users' names never collide with ours."""
    name = getattr(thing, "__name__", type(thing).__name__)
    return name if any(own is thing or own is type(thing) for own in BUILT_IN) else f"user:{name}"


def to_spec(value: Any) -> Any:
    if isinstance(value, Channel):
        return {
            "component": value.component,
            **{key: to_spec(getattr(value, key)) for key in ("descriptor", "encoder")},
        }
    if isinstance(value, Part):
        values = {name: to_spec(each) for name, each in parameters(value).items()}
        return {"kind": kind_of(value), "version": value.version, "parameters": values}
    if isinstance(value, tuple | list):
        return [to_spec(each) for each in value]
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError(f"a saved part's parameters must be finite numbers, text, tuples or parts, not {value!r}")


def find_kind(kind: str, parts: Iterable[Any]) -> Any:
    for candidate in (*BUILT_IN, *parts):
        if kind_of(candidate) == kind:
            return candidate
    if kind.startswith("user:"):
        name = kind.removeprefix("user:")
        raise ValueError(f"it was made with {name}, which is not part of decompext: load it with parts=[{name}]")
    raise ValueError(f"it has a part of unknown kind {kind!r}: upgrade decompext")


def from_spec(spec: Any, parts: Iterable[Any]) -> Any:
    if isinstance(spec, list):
        return tuple(from_spec(each, parts) for each in spec)
    if not isinstance(spec, dict):
        return spec
    if "component" in spec:
        return Channel(spec["component"], from_spec(spec["descriptor"], parts), from_spec(spec["encoder"], parts))
    found = find_kind(spec["kind"], parts)
    part_type: Any = found if isinstance(found, type) else type(found)
    if spec["version"] != part_type.version:
        raise ValueError(f"it needs version {spec['version']} of {part_type.__name__}, not {part_type.version}")
    stored = {name: from_spec(value, parts) for name, value in spec["parameters"].items()}
    return part_type(**{**part_type._before_they_existed, **stored})


def cache_identity(part: Part) -> list[Any] | None:
    """What tells this part from any other, or None if its code may have changed without our knowing."""
    if type(part) not in BUILT_IN and part.cache_key is None:
        return None
    inner = [cache_identity(value) for value in parameters(part).values() if isinstance(value, Part)]
    return None if None in inner else [to_spec(part), part.cache_key, inner]


def channel_arrays(channel: Channel) -> Arrays:
    parts = {"descriptor": channel.descriptor, "encoder": channel.encoder}
    return {f"{role}/{name}": np.asarray(array) for role, part in parts.items() for name, array in part.arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def with_channel_arrays(channel: Channel, arrays: Arrays) -> Channel:
    descriptor = channel.descriptor.with_arrays(under("descriptor/", arrays))
    return Channel(channel.component, descriptor, channel.encoder.with_arrays(under("encoder/", arrays)))


def _is_built_in(part: Part) -> bool:
    inner = (value for value in parameters(part).values() if isinstance(value, Part))
    return type(part) in BUILT_IN and all(map(_is_built_in, inner))


def unlearned(channel: Channel) -> Channel:
    """The channel as it was before `fit`. A user's own part keeps its arrays, since the user may have supplied them."""
    descriptor, encoder = channel.descriptor, channel.encoder
    return Channel(
        channel.component,
        descriptor.with_arrays({}) if _is_built_in(descriptor) else descriptor,
        encoder.with_arrays({}) if _is_built_in(encoder) else encoder,
    )
