"""Dense SIFT, after the variant of the ScSPM and LLC code that both papers build on.

Gaussian-derivative gradients feed 8 orientation maps, |g| max(cos(angle - centre), 0)^9, which are
summed over 4x4 cells with triangular weights. Entry (y * 4 + x) * 8 + t is cell (y, x) and
orientation t, where t = 0 points right and t = 2 down.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .._jit import aligned_zeros, inline, kernel, summing, whole_vectors
from .._validation import Array, Engine, as_image, check_choice, check_count, check_flag, check_number, compiled
from ..parts import Arrays, Descriptors, dense
from .grid import PatchDescriptor, on_grid, patch_grid

Gradient = Literal["derivative", "difference"]

CLAMP = 0.2
NOISE = 1e-4  # a histogram this short is rounding error, and becomes zero
LOWEST_FLOOR = 0.02  # keeps the TV-L1 solver's error from being stretched into features


def gradient_filters(gradient: Gradient) -> tuple[Array, Array]:
    """A 5-tap Gaussian of sigma 0.8, and its derivative scaled so that a unit step gives 1.

    "difference" takes finite differences of those five taps, as the ScSPM code does. The one-sided
    differences at the ends make that filter nearly a box, which blurs fine texture away.
    """
    check_choice(gradient, "gradient", ("derivative", "difference"))
    taps = np.arange(-2, 3)
    smooth = np.exp(-(taps**2) / (2 * 0.8**2))
    derivative = taps * smooth if gradient == "derivative" else -np.gradient(smooth)
    return smooth / smooth.sum(), 2 * derivative / np.abs(derivative).sum()


def orientation_maps(image: Array, gradient: Gradient) -> Array:
    smooth, derivative = gradient_filters(gradient)
    windows = sliding_window_view(np.pad(image, 2, mode="edge"), (5, 5))
    down = np.einsum("yxij,i,j->yx", windows, derivative, smooth)
    right = np.einsum("yxij,i,j->yx", windows, smooth, derivative)
    centres = np.arange(8)[:, None, None] * np.pi / 4
    return np.hypot(down, right) * np.maximum(np.cos(np.arctan2(down, right) - centres), 0) ** 9


def cell_weights(patch_size: int) -> Array:
    """(4, patch_size): how much each row (or column) of a patch counts toward each cell."""
    position = (np.arange(patch_size) + 0.5) * 4 / patch_size
    return np.maximum(1 - np.abs(position - (np.arange(4)[:, None] + 0.5)), 0)


def normalise(histograms: Array, floor: float) -> Array:
    """Normalise, clamp, normalise. A histogram shorter than the floor ends at length norm / floor."""
    norm = np.linalg.norm(histograms, axis=1, keepdims=True)
    clamped = np.minimum(histograms, CLAMP * norm)
    length = np.where(norm > NOISE, np.minimum(norm / floor, 1), 0)
    return clamped * length / np.maximum(np.linalg.norm(clamped, axis=1, keepdims=True), NOISE * CLAMP)


def square_rooted(values: Array) -> Array:
    """RootSIFT, with each row at the length that it had, so that faint patches stay short."""
    squares, sums = np.einsum("ij,ij->i", values, values), values @ np.ones(values.shape[1], values.dtype)
    return np.sqrt(values * (squares / np.maximum(sums, NOISE))[:, None])


def sift_numpy(image: Array, tops: Array, lefts: Array, patch_size: int, floor: float, gradient: Gradient) -> Array:
    weights = cell_weights(patch_size)
    patches = sliding_window_view(orientation_maps(image, gradient), (patch_size, patch_size), axis=(1, 2))
    rows = [np.einsum("tcij,yi,xj->cyxt", patches[:, top, lefts], weights, weights, optimize=True) for top in tops]
    return normalise(np.reshape(rows, (-1, 128)), floor).astype(image.dtype)


def dense_sift(
    image: ArrayLike,
    *,
    patch_size: int = 16,
    step: int = 4,
    floor: float = 1.0,
    gradient: Gradient = "derivative",
    engine: Engine = "numba",
) -> Descriptors:
    """128 numbers for each patch. `floor` is the contrast below which a descriptor stays short."""
    image = as_image(image)
    check_count(patch_size, "patch_size", 4)
    check_number(floor, "floor")
    tops, lefts = patch_grid(image.shape, patch_size, step)
    if not compiled(engine):
        return on_grid(
            sift_numpy(image, tops, lefts, patch_size, floor, gradient), tops, lefts, patch_size, image.shape
        )
    real, rows = image.dtype, whole_vectors(image.shape[0])
    columns = np.pad(image.T, ((2, 2), (2, 2 + rows - image.shape[0])), mode="edge")
    values = np.empty((len(tops), len(lefts), 128), real)
    _sift(
        np.ascontiguousarray(columns),
        np.array(gradient_filters(gradient), real),
        _in_fours(patch_size, real),
        tops,
        lefts,
        real.type(floor),
        aligned_zeros((patch_size, 8, rows), real),
        values,
    )
    return on_grid(values.reshape(-1, 128), tops, lefts, patch_size, image.shape)


@dataclass(frozen=True, kw_only=True)
class SIFT(PatchDescriptor):
    """Dense SIFT. With floor=None the floor is learned: half the median contrast, at most 1.

    The finest textures have a thirtieth of an image's contrast, and under a floor of 1 would get no codes.
    `root` gives RootSIFT, which is in neither paper.
    """

    floor: float | None = None
    gradient: Gradient = "derivative"
    root: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.patch_size, "patch_size", 4)
        gradient_filters(self.gradient)
        check_flag(self.root, "root")
        if self.floor is not None:
            check_number(self.floor, "floor")

    def sample(self, layer: Array, rng: np.random.Generator) -> Array | None:
        if self.floor is not None:
            return None
        far_above = 1e4  # under such a floor, a descriptor's length is proportional to its contrast
        values = dense_sift(
            layer,
            patch_size=self.patch_size,
            step=self.patch_size,
            floor=far_above,
            gradient=self.gradient,
            engine=self.engine,
        ).values
        return far_above * np.linalg.norm(values, axis=1)

    def learn(self, samples: Array, rng: np.random.Generator) -> Arrays:
        contrasts = samples[samples > LOWEST_FLOOR]
        floor = np.median(contrasts) / 2 if len(contrasts) else 1
        return {"floor": np.array([np.clip(floor, LOWEST_FLOOR, 1)], np.float32)}

    @property
    def length(self) -> int:
        return 128

    def check(self) -> None:
        if self.floor is None:
            check_number(self.expect("floor", 1)[0], "SIFT's floor")

    def describe(self, layer: Array) -> Descriptors:
        floor = self.floor or float(self.arrays.get("floor", [1.0])[0])
        plain = dense_sift(
            layer, patch_size=self.patch_size, step=self.step, floor=floor, gradient=self.gradient, engine=self.engine
        )
        return replace(plain, values=square_rooted(dense(plain.values))) if self.root else plain


@cache
def _in_fours(patch_size: int, real: np.dtype) -> tuple[Array, Array, Array]:
    """`cell_weights` without its zeros, as cells, offsets and weights. A pass of the kernel adds four at once."""
    cells, taps, weights = [], [], []
    for cell, row in enumerate(cell_weights(patch_size)):
        used = np.flatnonzero(row)
        taps.append(np.pad(used, (0, -len(used) % 4), mode="edge").reshape(-1, 4))
        weights.append(np.pad(row[used], (0, -len(used) % 4)).reshape(-1, 4))
        cells += [cell] * len(taps[-1])
    return np.array(cells, np.uint64), np.vstack(taps).astype(np.uint64), np.vstack(weights).astype(real)


@kernel
def _orient(columns: Array, x: int, filters: Array, work: Array, maps: Array) -> None:
    """The 8 orientation maps of column x. cos^9 needs no angle: it is a projection's ninth power."""
    real = columns.dtype.type
    zero, tiny, diagonal = real(0), real(1e-30), real(0.5**0.5)
    s0, s1, s2, d0, d1 = filters[0, 2], filters[0, 3], filters[0, 4], filters[1, 3], filters[1, 4]
    smoothed, derived, down, right = work[0], work[1], work[2], work[3]
    a, b, c, d, e = columns[x], columns[x + 1], columns[x + 2], columns[x + 3], columns[x + 4]
    for y in range(len(c)):
        smoothed[y] = s0 * c[y] + s1 * (b[y] + d[y]) + s2 * (a[y] + e[y])
        derived[y] = d0 * (d[y] - b[y]) + d1 * (e[y] - a[y])
    n = maps.shape[1]
    for y in range(n):
        down[y] = d0 * (smoothed[y + 3] - smoothed[y + 1]) + d1 * (smoothed[y + 4] - smoothed[y])
        right[y] = s0 * derived[y + 2] + s1 * (derived[y + 1] + derived[y + 3]) + s2 * (derived[y] + derived[y + 4])
    per_square = smoothed
    for y in range(n):
        per_square[y] = real(1) / (down[y] * down[y] + right[y] * right[y] + tiny)
    directions = ((real(1), zero), (diagonal, diagonal), (zero, real(1)), (-diagonal, diagonal))
    for t in range(4):
        cosine, sine = directions[t]
        toward, away = maps[t], maps[t + 4]
        for y in range(n):
            projection = cosine * right[y] + sine * down[y]
            cos2 = projection * projection * per_square[y]
            cos4 = cos2 * cos2
            response = projection * cos4 * cos4
            toward[y] = max(response, zero)
            away[y] = max(-response, zero)


@summing
def _clamped_length(histogram: Array, limit: float) -> float:
    squares = histogram.dtype.type(0)
    for i in range(len(histogram)):
        squares += min(histogram[i], limit) * min(histogram[i], limit)
    return np.sqrt(squares)


@inline
def _normalise(histogram: Array, floor: float, out: Array) -> None:
    real = out.dtype.type
    norm = _clamped_length(histogram, real(np.inf))
    limit = real(CLAMP) * norm
    scale = min(norm / floor, real(1)) / _clamped_length(histogram, limit) if norm > NOISE else real(0)
    for i in range(len(out)):
        out[i] = min(histogram[i], limit) * scale


@kernel
def _sift(
    columns: Array,
    filters: Array,
    groups: tuple[Array, Array, Array],
    tops: Array,
    lefts: Array,
    floor: float,
    ring: Array,
    out: Array,
) -> None:
    """A column of patches at a time: sum the maps across into 4 cells, then down into 4.

    `ring` holds the maps of the last patch_size columns, so the whole maps never exist.
    """
    (patch_size, _, rows), (cells, taps, weights) = ring.shape, groups
    work = np.empty((4, columns.shape[1]), columns.dtype)
    across = np.empty((4, 8 * rows), columns.dtype)
    by_row = np.empty((rows, 32), columns.dtype)
    histograms = np.empty((len(tops), 4, 32), columns.dtype)
    flat_ring, flat_across, flat_histograms = (
        ring.reshape(patch_size, -1),
        across.reshape(32, rows),
        histograms.reshape(-1, 128),
    )
    oriented = 0
    for column, left in enumerate(lefts):
        for x in range(max(oriented, left), left + patch_size):
            _orient(columns, x, filters, work, ring[x % patch_size])
        oriented = left + patch_size
        slots = (left + np.arange(patch_size)) % patch_size
        across[:] = 0
        for group in range(len(taps)):
            cell, (a, b, c, d), (i, j, k, m) = cells[group], weights[group], taps[group]
            sums, p, q = across[cell], flat_ring[slots[i]], flat_ring[slots[j]]
            r, s = flat_ring[slots[k]], flat_ring[slots[m]]
            for e in range(len(sums)):
                sums[e] += a * p[e] + b * q[e] + c * r[e] + d * s[e]
        for y in range(rows):
            for e in range(32):
                by_row[y, e] = flat_across[e, y]
        histograms[:] = 0
        for group in range(len(taps)):
            cell, (a, b, c, d), (i, j, k, m) = cells[group], weights[group], taps[group]
            for row in range(len(tops)):
                top = np.uint64(tops[row])
                for e in range(by_row.shape[1]):
                    histograms[row, cell, e] += (
                        a * by_row[top + i, e]
                        + b * by_row[top + j, e]
                        + c * by_row[top + k, e]
                        + d * by_row[top + m, e]
                    )
        for row in range(len(tops)):
            _normalise(flat_histograms[row], floor, out[row, column])
