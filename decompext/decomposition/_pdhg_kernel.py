"""The primal-dual iteration for Fang's own model, a grey image with one lam, compiled. Read pdhg.py first.

Layout
------
The arrays are those of `Band` in bands.py. The state is three flat planes: w = u - f, and xi's parts down and across.
The mask `across` switches off the differences that would leave a row. The image must span [0, 1].
"""

import numpy as np

from .._jit import aligned_zeros, inline, kernel, summing
from .._validation import Array

_BLOCK = 6400  # pixels, in whole rows, that one iteration visits before the next takes over


def scratch(across: Array, depth: int) -> tuple[Array, Array, Array]:
    """The arrays that `sweep` works in, for up to `depth` iterations. `across` is the mask of one row."""
    stride = len(across)
    rows = max(1, _BLOCK // stride)
    extrapolated = aligned_zeros(((rows + 2) * stride,), across.dtype)
    return np.tile(across, rows), extrapolated, aligned_zeros((depth, stride), across.dtype)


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
def sweep(f: Array, state: Array, steps: Array, rho: Array, across: Array, extrapolated: Array, carried: Array) -> None:
    """len(rho) iterations in one pass down the image, a block of rows at a time.

    The dual step trails the primal step by a row, and each iteration trails the one before by another, so
    the rows at work stay in cache however large the image is. `extrapolated` holds 2 u+ - u for a block and the
    row above it, which `carried` keeps for each iteration. `steps` holds tau, sigma and tau lam.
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
def measure(f: Array, state: Array, before: Array, across: Array, constants: Array) -> Array:
    """For each row, its part of `energy`, of `lower_bound` and of the two `residuals`."""
    lam, per_tau, per_sigma, zero, one = constants
    stride = len(across)
    sums = np.empty((len(f) // stride - 2, 4))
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
        row = sums[i // stride - 1]
        row[0], row[1], row[2], row[3] = row_energy, row_bound, row_primal, row_dual
    return sums
