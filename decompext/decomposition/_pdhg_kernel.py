"""The primal-dual iteration of pdhg.py, compiled. Read `NumpyIterate` there first.

Layout
------
The state is three planes: w = u - f, and xi's parts down and across. Tracking w in place of u gives a pixel that is
left alone a texture of exactly zero. Each plane is one flat array, row after row, with the rows padded to whole
vectors, so that one loop can run over many rows. A row of zeros above and below stands in for the boundary
conditions, and the mask `across` switches off the differences that would leave a row.
"""

import numpy as np

from .._jit import aligned_zeros, inline, kernel, summing, whole_vectors
from .._validation import Array
from .pdhg import TAU_SIGMA


class CompiledIterate:
    """The state of a solve, with the methods of `NumpyIterate`."""

    def __init__(self, f: Array, lam: float) -> None:
        height, self.width = f.shape
        self.real, self.lam, self.stride = f.dtype.type, lam, whole_vectors(self.width)
        self.f = aligned_zeros(((height + 2) * self.stride,), f.dtype)
        self.state = aligned_zeros((3, len(self.f)), f.dtype)
        self.before = np.empty_like(self.state)
        self._inside(self.f)[:] = f
        self.xi = self._inside(self.state[1:])
        band = max(1, _BAND // self.stride)
        self.across = np.tile(np.arange(self.stride) < self.width - 1, band).astype(f.dtype)
        self.extrapolated = aligned_zeros(((band + 2) * self.stride,), f.dtype)
        self.carried = aligned_zeros((_DEPTH, self.stride), f.dtype)

    def _inside(self, planes: Array) -> Array:
        return planes.reshape(*planes.shape[:-1], -1, self.stride)[..., 1:-1, : self.width]

    def texture(self) -> Array:
        return 0 - self._inside(self.state[0])

    def set_texture(self, texture: Array) -> None:
        self._inside(self.state[0])[:] = -texture

    def advance(self, n_steps: int, tau: float, relaxation: float) -> None:
        steps = np.array([tau, TAU_SIGMA / tau, tau * self.lam], self.real)
        for done in range(0, n_steps, _DEPTH):
            rho = np.full(min(_DEPTH, n_steps - done), relaxation, self.real)
            if done + _DEPTH >= n_steps:
                rho[-1] = 1
            _sweep(self.f, self.state, self.across, steps, rho, self.extrapolated, self.carried)

    def measured_step(self, tau: float) -> tuple[float, float, float, float]:
        np.copyto(self.before, self.state)
        self.advance(1, tau, 1)
        constants = np.array([self.lam, 1 / tau, tau / TAU_SIGMA, 0, 1], self.real)
        return _measure(self.f, self.state, self.before, self.across[: self.stride], constants)


_BAND = 6400  # pixels, in whole rows, that one iteration visits before the next takes over
_DEPTH = 40  # iterations in flight in one sweep


@inline
def _primal(f: Array, state: Array, start: int, stop: int, stride: int, steps: Array, rho: float, out: Array) -> None:
    tau, threshold = steps[0], steps[2]
    image, w = f[start:], state[0, start:stop]
    down, above, right, left = state[1, start:], state[1, start - stride :], state[2, start:], state[2, start - 1 :]
    for j in range(len(w)):
        moved = w[j] + tau * (down[j] - above[j] + right[j] - left[j])
        shrunk = moved - min(max(moved, -threshold), threshold)
        change = shrunk - w[j]
        out[j] = image[j] + shrunk + change
        w[j] += rho * change


@inline
def _dual(
    state: Array, start: int, stop: int, here: Array, below: Array, sigma: float, sigma_across: Array, rho: float
) -> None:
    one = state.dtype.type(1)
    down, right, beside = state[1, start:stop], state[2, start:], here[1:]
    for j in range(len(down)):
        old_down, old_right = down[j], right[j]
        z_down = old_down + sigma * (below[j] - here[j])
        z_right = old_right + sigma_across[j] * (beside[j] - here[j])
        scale = one / np.sqrt(max(one, z_down * z_down + z_right * z_right))
        down[j] = old_down + rho * (z_down * scale - old_down)
        right[j] = old_right + rho * (z_right * scale - old_right)


@kernel
def _sweep(
    f: Array, state: Array, across: Array, steps: Array, rho: Array, extrapolated: Array, carried: Array
) -> None:
    """len(rho) iterations in one pass down the image, a band of rows at a time.

    The dual step trails the primal step by a row, and each iteration trails the one before by another, so
    the rows at work stay in cache however large the image is. `extrapolated` holds 2 u+ - u for a band and the
    row above it, which `carried` keeps for each iteration.
    """
    stride, sigma, sigma_across = carried.shape[1], steps[1], across * steps[1]
    end = len(f) - stride
    for top in range(stride, end + len(rho) * stride, len(across)):
        for t in range(len(rho)):
            start, stop = max(stride, top - t * stride), min(end, top - t * stride + len(across))
            if start >= stop:
                continue
            kept, last = carried[t], extrapolated[stop - start :]
            for j in range(len(kept)):
                extrapolated[j] = kept[j]
            _primal(f, state, start, stop, stride, steps, rho[t], extrapolated[stride:])
            here = extrapolated[stride:] if start == stride else extrapolated  # the first row has none above it
            _dual(state, max(stride, start - stride), stop - stride, here, here[stride:], sigma, sigma_across, rho[t])
            if stop == end:  # the last row's difference is with itself
                _dual(state, end - stride, end, last, last, sigma, sigma_across, rho[t])
            for j in range(len(kept)):
                kept[j] = last[j]


@summing
def _measure(
    f: Array, state: Array, before: Array, across: Array, constants: Array
) -> tuple[float, float, float, float]:
    """`energy`, `lower_bound` and `residuals`. Rows are summed in the image's precision, then in float64."""
    lam, per_tau, per_sigma, zero, one = constants
    stride, total_energy, total_bound, total_primal, total_dual = len(across), 0.0, 0.0, 0.0, 0.0
    for i in range(stride, len(f) - stride, stride):
        under = min(i + stride, len(f) - 2 * stride)
        image, image_below = f[i:], f[under:]
        w, w_below, old_w, old_w_below = state[0, i:], state[0, under:], before[0, i:], before[0, under:]
        down, above, left = state[1, i:], state[1, i - stride :], state[2, i - 1 :]
        old_down, old_above, old_left = before[1, i:], before[1, i - stride :], before[2, i - 1 :]
        row_energy = row_bound = row_primal = row_dual = zero
        for j in range(stride):
            u_down = (image_below[j] - image[j]) + (w_below[j] - w[j])
            u_right = across[j] * ((image[j + 1] - image[j]) + (w[j + 1] - w[j]))
            div = down[j] - above[j] + left[j + 1] - left[j]
            row_energy += np.sqrt(u_down * u_down + u_right * u_right) + lam * abs(w[j])
            row_bound += min(lam * image[j], -image[j] * div, lam * (one - image[j]) - div)
        for j in range(stride):
            dw, d_down, d_right = w[j] - old_w[j], down[j] - old_down[j], left[j + 1] - old_left[j + 1]
            row_primal += abs(dw * per_tau + d_down - (above[j] - old_above[j]) + d_right - (left[j] - old_left[j]))
            row_dual += abs(d_down * per_sigma - (w_below[j] - old_w_below[j] - dw))
            row_dual += abs(d_right * per_sigma - across[j] * (w[j + 1] - old_w[j + 1] - dw))
        total_energy += float(row_energy)
        total_bound += float(row_bound)
        total_primal += float(row_primal)
        total_dual += float(row_dual)
    return total_energy, total_bound, total_primal, total_dual
