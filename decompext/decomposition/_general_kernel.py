"""The primal-dual iteration for any `Problem`, compiled. Read `NumpyIterate` in pdhg.py first.

Layout
------
The arrays are those of `Band` in bands.py. `state[0]` is w = u - f and `state[1 + k]` is xi along axis k. Each holds
one flat array for each colour, slab after slab, where a slab is a row of an image or a slice of a volume.

A pixel's neighbour along the first axis is one slab further on. Along the other axes it is `strides[k]` further on,
and `edges[k]` holds 1 / spacing for each pixel of a slab, or 0 where the neighbour would lie outside. `strides` is a
tuple, so the loops over it are unrolled. If lam is one number, `lam` holds a single vector of it for each colour.
"""

from typing import Any

import numpy as np

from .._jit import inline, kernel
from .._simd import full, load, maximum, minimum, sqrt, store, total
from .._validation import Array
from .problem import LEAST_LAM

LANES = 32  # several registers' worth, whose long chains of operations the processor can overlap
_RUN = 512  # pixels that are summed in the image's precision, before the sum goes on in float64


@inline
def _divergence(state: Array, c: int, at: int, slab: int, strides: Any, per_h: Array) -> Array:
    div = per_h[0] * (load(state, (1, c, at), LANES) - load(state, (1, c, at - slab), LANES))
    for k in range(len(strides)):
        div += per_h[1 + k] * (load(state, (2 + k, c, at), LANES) - load(state, (2 + k, c, at - strides[k]), LANES))
    return div


@kernel
def sweep(terms: Any, state: Array, grid: Any, steps: Array, spans: Array, rho: Array, scratch: Any) -> None:
    """len(rho) iterations in one pass through the slabs. Each trails the one before, so the slabs stay in cache.

    Iteration t visits the slabs i from spans[t, 0] up to spans[t, 1].

    One loop takes the primal step in slab i + 1 and the dual step in slab i. `carried[t]` holds iteration t's
    2 u+ - u for slab i, and is overwritten with that of slab i + 1 as the loop passes. `proposed` holds
    the new xi until its length is known. Only the length of `colours` is used: if it is a tuple, that loop is unrolled.
    """
    f, lam, squared = terms
    strides, per_h, edges = grid
    slab = edges.shape[1]
    last = f.shape[1] // slab - 2
    lam_step = int(lam.shape[1] > LANES)
    zero, one = f.dtype.type(0), f.dtype.type(1)
    tau = steps[0]
    colours, carried, proposed = scratch
    for front in range(spans[0, 0], spans[0, 1] + len(rho)):
        for t in range(len(rho)):
            i = front - t
            if not spans[t, 0] <= i < spans[t, 1]:
                continue
            relaxation = rho[t]
            sigma = steps[1] if i > 0 else zero  # slab 0 is padding
            sigma_first = sigma * per_h[0] if i < last else zero
            for j in range(0, slab, LANES):
                at = i * slab + j
                squares = full(zero, LANES)
                for c in range(len(colours)):
                    w = load(state, (0, c, at + slab), LANES)
                    moved = w + tau * _divergence(state, c, at + slab, slab, strides, per_h)
                    pull = tau * load(lam, (c, (at + slab) * lam_step), LANES)
                    shrunk = moved / (one + pull) if squared else moved - minimum(maximum(moved, zero - pull), pull)
                    ahead = load(f, (c, at + slab), LANES) + shrunk + (shrunk - w)
                    store(state, (0, c, at + slab), w + relaxation * (shrunk - w))

                    here = load(carried, (t, c, j), LANES)
                    z = load(state, (1, c, at), LANES) + sigma_first * (ahead - here)
                    squares += z * z
                    store(proposed, (0, c, 0), z)
                    for k in range(len(strides)):
                        slope = load(edges, (k, j), LANES) * (load(carried, (t, c, j + strides[k]), LANES) - here)
                        z = load(state, (2 + k, c, at), LANES) + sigma * slope
                        squares += z * z
                        store(proposed, (1 + k, c, 0), z)
                    store(carried, (t, c, j), ahead)
                scale = one / sqrt(maximum(squares, one))
                for c in range(len(colours)):
                    for k in range(1 + len(strides)):
                        xi = load(state, (1 + k, c, at), LANES)
                        store(state, (1 + k, c, at), xi + relaxation * (load(proposed, (k, c, 0), LANES) * scale - xi))


@kernel
def measure(
    terms: Any, state: Array, grid: Any, steps: Array, start: int, stop: int, before: Array, box: Array
) -> Array:
    """For each of these slabs, its part of the energy, of the lower bound and of the two residuals.

    `before` holds the state before the last step, from slab start - 1 on.
    """
    f, lam, squared = terms
    strides, per_h, edges = grid
    slab = edges.shape[1]
    last = f.shape[1] // slab - 2
    lam_step = int(lam.shape[1] > LANES)
    zero, half, one, least = f.dtype.type(0), f.dtype.type(0.5), f.dtype.type(1), f.dtype.type(LEAST_LAM)
    per_tau, per_sigma = one / steps[0], one / steps[1]
    sums = np.zeros((stop - start, 4))
    for i in range(start, stop):
        first_edge = full(per_h[0] if i < last else zero, LANES)
        for run in range(0, slab, _RUN):
            energy = bound = primal = dual = full(zero, LANES)
            for j in range(run, min(run + _RUN, slab), LANES):
                at = i * slab + j
                old = at - (start - 1) * slab
                squares = full(zero, LANES)
                for c in range(len(f)):
                    image = load(f, (c, at), LANES)
                    weight = load(lam, (c, at * lam_step), LANES)
                    w = load(state, (0, c, at), LANES)
                    dw = w - load(before, (0, c, old), LANES)
                    div = _divergence(state, c, at, slab, strides, per_h)
                    down, up = box[0, c] - image, box[1, c] - image
                    if squared:
                        t = minimum(maximum(div / maximum(weight, least), down), up)
                        least_term = t * (half * weight * t - div)
                        energy = energy + half * weight * w * w
                    else:
                        least_term = minimum(minimum(zero - down * (weight + div), up * (weight - div)), zero)
                        energy = energy + weight * abs(w)
                    bound = bound + (least_term - image * div)
                    primal = primal + abs(dw * per_tau + div - _divergence(before, c, old, slab, strides, per_h))
                    for k in range(1 + len(strides)):
                        beside = at + (strides[k - 1] if k else slab)
                        edge = load(edges, (k - 1, j), LANES) if k else first_edge
                        w_beside = load(state, (0, c, beside), LANES)
                        slope = edge * ((load(f, (c, beside), LANES) - image) + (w_beside - w))
                        squares += slope * slope
                        dxi = load(state, (1 + k, c, at), LANES) - load(before, (1 + k, c, old), LANES)
                        dw_beside = w_beside - load(before, (0, c, old + beside - at), LANES)
                        dual = dual + abs(dxi * per_sigma - edge * (dw_beside - dw))
                energy = energy + sqrt(squares)
            sums[i - start, 0] += total(energy)
            sums[i - start, 1] += total(bound)
            sums[i - start, 2] += total(primal)
            sums[i - start, 3] += total(dual)
    return sums
