"""From a caller's arguments to the problems to solve, and from the answers back to the caller's layout."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._memory import check_memory
from .._messages import advice
from .._parallel import count_workers
from .._validation import Array, as_floats, as_image, check_choice, check_flag, check_number
from .bands import extra_share
from .problem import Problem

Model = Literal["tvl1", "rof"]
MODEL_NAMES = {"tvl1": "TV-L1", "rof": "ROF"}
_WORTH_CHECKING = 1e8  # bytes; asking the system for its limits would slow the solve of a small image


@dataclass(frozen=True, eq=False)
class Posed:
    """The checked arguments of a solve. Its arrays are (colours, *space)."""

    planes: Array  # the image, with 0 where it is masked
    masked: Array | None
    lam: float | Array  # 0 where the image is masked
    spacing: tuple[float, ...]
    channel_axis: int | None
    coupled: bool
    model: Model

    def groups(self) -> list[slice]:
        """The colours that are solved together."""
        return [slice(0, None)] if self.coupled else [slice(c, c + 1) for c in range(len(self.planes))]

    def problem(self, colours: slice) -> Problem:
        """Where lam is 0, f has no effect on the energy. The solve starts there from the mean of the other pixels."""
        f = np.ascontiguousarray(self.planes[colours]) if self.coupled else self.planes[colours]
        lam = self.lam
        if isinstance(lam, np.ndarray):
            lam = lam[colours]
            f = np.array([_filled(plane, weights > 0) for plane, weights in zip(f, lam, strict=True)])
        return Problem(f, lam, self.spacing, self.model == "rof")

    def as_given(self, planes: Array) -> Array:
        """(..., colours, *space), with the colours where the caller had them."""
        ndim = self.planes.ndim
        if self.channel_axis is None:
            return planes.squeeze(-ndim)
        return np.moveaxis(planes, -ndim, self.channel_axis % ndim - ndim)

    def as_planes(self, given: Array) -> Array:
        """The inverse of `as_given`."""
        return _colours_first(given, len(self.spacing), self.channel_axis)


def pose(
    image: Any,
    lam: ArrayLike,
    model: Model,
    *,
    spacing: ArrayLike | None,
    channel_axis: int | None,
    coupled: bool,
    lam_name: str = "lam",
) -> Posed:
    check_choice(model, "model", MODEL_NAMES)
    check_flag(coupled, "coupled")
    if coupled and channel_axis is None:
        raise ValueError("coupled joins an image's colours" + advice("; say where they are, as with", channel_axis=-1))
    mask = np.ma.getmaskarray(image) if np.ma.is_masked(image) else None
    values = as_image(image if mask is None else np.ma.filled(image, 0), ndim=(1, 2, 3, 4))
    n_axes = _count_axes(values.shape, channel_axis)
    planes = _colours_first(values, n_axes, channel_axis)
    masked = None if mask is None else _colours_first(mask, n_axes, channel_axis)
    if masked is not None and any(colour.all() for colour in masked):
        raise ValueError("image is wholly masked, in one colour at least, so there is nothing to fill it from")
    weights = _checked_lam(lam, lam_name, values, n_axes, channel_axis)
    if masked is not None:
        weights = np.multiply(weights, ~masked, dtype=values.dtype)
    if isinstance(weights, np.ndarray) and not all(colour.any() for colour in weights):
        raise ValueError(f"{lam_name} must be above 0 at some pixel that is not masked, in each colour")
    return Posed(planes, masked, weights, _checked_spacing(spacing, n_axes), channel_axis, bool(coupled), model)


def _filled(plane: Array, known: Array) -> Array:
    first = plane.flat[known.argmax()]  # measuring from a known value keeps a flat image exactly flat
    mean = first + ((plane - first) * known).sum(dtype=np.float64) / np.count_nonzero(known)
    return np.where(known, plane, plane.dtype.type(mean))


def _colours_first(given: Array, n_axes: int, channel_axis: int | None) -> Array:
    ndim = n_axes + 1
    if channel_axis is None:
        return np.expand_dims(given, -ndim)
    return np.moveaxis(given, channel_axis % ndim - ndim, -ndim)


def _count_axes(shape: tuple[int, ...], channel_axis: int | None) -> int:
    """The number of axes of space: 1 for a signal, 2 for an image and 3 for a volume."""
    if channel_axis is not None:
        if len(shape) == 1 or channel_axis not in range(-len(shape), len(shape)):
            raise ValueError(f"channel_axis must be an axis of the image, and not its only one; not {channel_axis!r}")
        return len(shape) - 1
    hint = advice("; say which axis holds the colours, as with", channel_axis=-1)
    if len(shape) == 4:
        raise ValueError(f"image must have 1, 2 or 3 dimensions besides its colours, not shape {shape}" + hint)
    if len(shape) == 3 and shape[-1] in (3, 4):
        raise ValueError(f"image of shape {shape} is probably in colour" + hint + ". If it is a volume, transpose it")
    return len(shape)


def _checked_lam(lam: Any, name: str, image: Array, n_axes: int, channel_axis: int | None) -> float | Array:
    if not isinstance(lam, np.ndarray | list | tuple):
        check_number(lam, name)
        return float(lam)
    weights = as_floats(lam, name, (1, 2, 3, 4), dtype=image.dtype)
    shape = _colours_first(image, n_axes, channel_axis).shape
    if weights.shape not in (image.shape, shape[1:]):
        shapes = " or ".join(map(str, dict.fromkeys([image.shape, shape[1:]])))
        raise ValueError(f"{name} must be a number, or an array of shape {shapes}; not of shape {weights.shape}")
    if weights.min() < 0:
        raise ValueError(f"{name} must not be negative, and its least value is {weights.min():g}")
    if weights.shape == image.shape:
        return _colours_first(weights, n_axes, channel_axis)
    return np.broadcast_to(weights, shape)


def _checked_spacing(spacing: ArrayLike | None, n_axes: int) -> tuple[float, ...]:
    if spacing is None:
        return (1.0,) * n_axes
    steps = as_floats(spacing, "spacing", (0, 1), dtype=np.float64)
    if steps.shape != (n_axes,) or steps.min() <= 0:
        raise ValueError(f"spacing must hold a number above 0 for each of the {n_axes} axes of space, not {spacing!r}")
    return tuple(steps.tolist())


def check_room(image: Any, lam: Any, channel_axis: int | None, n_jobs: int | None, n_scales: int = 0) -> None:
    """Refuse a solve that cannot fit in memory. This reads only the image's shape and type, so it costs nothing."""
    if not isinstance(image, np.ndarray) or image.ndim not in (1, 2, 3, 4) or not image.size:
        return
    n_axes = _count_axes(image.shape, channel_axis)
    itemsize = 8 if image.itemsize >= 8 else 4
    # The image, its working copy, and u and xi both in the solver and in the result; then the layers.
    n_arrays: float = 2 + 2 * (1 + n_axes) + 2 * n_scales
    if isinstance(lam, np.ndarray) or np.ma.isMaskedArray(image):
        n_arrays += 4
    shape = _colours_first(image, n_axes, channel_axis).shape
    n_arrays += (2 + n_axes) * extra_share(shape, count_workers(n_jobs))
    needed = n_arrays * itemsize * image.size
    if needed > _WORTH_CHECKING:
        remedy = "crop or shrink it" if itemsize == 4 else "pass float32, or crop or shrink it"
        check_memory({f"image has shape {image.shape}; {remedy}": needed})
