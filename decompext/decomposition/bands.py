"""The state of a compiled solve, cut along its first axis into a band for each thread.

A change spreads by one slab per iteration, where a slab is a row of an image or a slice of a volume. So a band that
also holds n of its neighbours' slabs can run n iterations alone, and its own slabs come out exactly as they would in
one piece. The bands then refresh those borders from each other. Sums are kept slab by slab and added in order, so
no result depends on the number of bands.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._jit import aligned_zeros, whole_vectors
from .._validation import Array
from . import _general_kernel, _pdhg_kernel
from ._general_kernel import LANES
from .pdhg import TAU_SIGMA, step_product
from .problem import Problem

_LEAST_PIXELS, _LEAST_SLABS = 100_000, 12  # a smaller band would not repay its thread
_SLABS_PER_BORDER = 32  # a border is computed twice, so it is kept to about this share of a band
_LEAST_BORDER = 8  # thinner ones would make the threads wait for each other too often
_WORKING_SLABS = 10  # roughly what a band needs for its padding and scratch arrays
_MOST_DEPTH = 40  # iterations in flight in one sweep
_MOST_UNROLLED = 4  # colours; each number up to this has its own compiled loop
# The bytes that those iterations may be at work on. Slices are too large for a core's own cache, and use the shared.
_OWN_CACHE, _SHARED_CACHE = 512 << 10, 12 << 20


def count_bands(shape: tuple[int, ...], n_threads: int) -> int:
    """How many threads a problem of this shape, (colours, *space), can keep busy."""
    slabs = shape[1] if len(shape) > 2 else 1
    return max(1, min(n_threads, math.prod(shape) // _LEAST_PIXELS, slabs // _LEAST_SLABS))


def extra_share(shape: tuple[int, ...], n_threads: int) -> float:
    """About how much more than the problem its bands hold, as a share of it: their borders, padding and scratch."""
    return (count_bands(shape, n_threads) - 1) * (2 * _LEAST_BORDER + _WORKING_SLABS) / shape[1]


def padded_slab(shape: tuple[int, ...]) -> int:
    """A slab's length in whole vectors. Arrays that lie a power of two apart would compete for one place in cache."""
    length = whole_vectors(math.prod(shape[2:]), LANES)
    return length + LANES if length % 512 == 0 else length


class Band:
    """Some slabs of a problem, in the kernels' layout.

    The state is w = u - f, and xi's part along each axis. Tracking w in place of u gives a pixel that is left alone a
    texture of exactly zero. Each part is one flat array for each colour, with the slabs padded to whole vectors, so
    that one loop can run over many rows. A slab of zeros at either end stands in for the boundary conditions.
    """

    def __init__(self, problem: Problem, slabs: slice) -> None:
        f = problem.f[:, slabs]
        colours, self.count, *self.slab_shape = f.shape
        self.has_borders = slabs.start > 0, slabs.stop < problem.f.shape[1]
        # Fang's own model has a kernel to itself, on whose rounding saved models and published figures depend.
        is_plain = colours == 1 and problem.spacing == (1, 1) and not problem.squared and not np.ndim(problem.lam)
        self.plain_lam = float(problem.lam) if is_plain else None
        self.slab = whole_vectors(f.shape[-1]) if is_plain else padded_slab(f.shape)
        self.f = self._flat(f)
        self.state = aligned_zeros((f.ndim, *self.f.shape), f.dtype)
        self.grid = self._grid(problem.spacing)
        if isinstance(problem.lam, np.ndarray):
            lam = self._flat(problem.lam[:, slabs])
        else:
            lam = np.full((colours, LANES), problem.lam, f.dtype)
        self.terms = self.f, lam, problem.squared
        slab_bytes = self.slab * colours * (f.ndim + 2) * f.itemsize
        self.depth = min(_MOST_DEPTH, max(1, _OWN_CACHE // slab_bytes, min(8, _SHARED_CACHE // slab_bytes)))
        piece = self.count if is_plain else min(self.count, max(4, _OWN_CACHE // slab_bytes))
        self.before = aligned_zeros((f.ndim, colours, (piece + 2) * self.slab), f.dtype)
        self.scratch: Any = _pdhg_kernel.scratch(self.grid[2][0], _MOST_DEPTH) if is_plain else self._scratch()

    def _scratch(self) -> tuple[Any, Array, Array]:
        """The arrays that the general sweep works in."""
        strides, per_h, _ = self.grid
        colours = len(self.f)
        return (
            (0,) * colours if colours <= _MOST_UNROLLED else np.zeros(colours),
            aligned_zeros((self.depth, colours, self.slab + whole_vectors(max(strides))), self.f.dtype),
            aligned_zeros((len(per_h), colours, LANES), self.f.dtype),
        )

    def _flat(self, values: Array) -> Array:
        flat = aligned_zeros((len(values), (self.count + 2) * self.slab), values.dtype)
        self.inside(flat)[:] = values
        return flat

    def _grid(self, spacing: tuple[float, ...]) -> tuple[tuple[int, ...], Array, Array]:
        per_h = 1 / np.array(spacing, self.f.dtype)
        strides = tuple(math.prod(self.slab_shape[k + 1 :]) for k in range(len(self.slab_shape)))
        edges = aligned_zeros((len(strides), self.slab), self.f.dtype)
        for k, along in enumerate(self._unpadded(edges)):
            along.swapaxes(0, k)[:-1] = per_h[1 + k]
        return strides, per_h, edges

    def _unpadded(self, slabs: Array) -> Array:
        return slabs[..., : math.prod(self.slab_shape)].reshape(*slabs.shape[:-1], *self.slab_shape)

    def _slabs(self, flat: Array) -> Array:
        return flat.reshape(*flat.shape[:-1], -1, self.slab)

    def inside(self, flat: Array) -> Array:
        """A view of flat arrays as (..., slabs, *slab_shape), without the padding."""
        return self._unpadded(self._slabs(flat)[..., 1:-1, :])

    def advance(self, rho: Array, tau: float, sigma: float) -> None:
        """One iteration for each relaxation in rho."""
        if self.plain_lam is not None:
            steps = np.array([tau, sigma, tau * self.plain_lam], self.f.dtype)
            _pdhg_kernel.sweep(self.f[0], self.state[:, 0], steps, rho, *self.scratch)
            return
        # With each iteration, one more slab of a border goes stale, and need not be computed.
        stale = np.arange(1, len(rho) + 1)[:, None] * self.has_borders
        spans = np.column_stack([stale[:, 0], self.count + 1 - stale[:, 1]])
        for done in range(0, len(rho), self.depth):
            self._sweep(spans[done : done + self.depth], rho[done : done + self.depth], tau, sigma)

    def _sweep(self, spans: ArrayLike, rho: Array, tau: float, sigma: float) -> None:
        steps = np.array([tau, sigma], self.f.dtype)
        _general_kernel.sweep(self.terms, self.state, self.grid, steps, np.asarray(spans), rho, self.scratch)

    def measured_step(self, tau: float, sigma: float, box: Array) -> Array:
        """Take one step. Returns (slabs, 4): the energy, its lower bound and the two residuals."""
        unrelaxed = np.ones(1, self.f.dtype)
        if self.plain_lam is not None:
            np.copyto(self.before, self.state)
            self.advance(unrelaxed, tau, sigma)
            constants = np.array([self.plain_lam, 1 / tau, tau / TAU_SIGMA, 0, 1], self.f.dtype)
            return _pdhg_kernel.measure(self.f[0], self.state[:, 0], self.before[:, 0], self.grid[2][0], constants)
        # A copy of a volume's whole state would double its memory, so the step is taken a few slabs at a time.
        steps = np.array([tau, sigma], self.f.dtype)
        state, before = self._slabs(self.state), self._slabs(self.before)
        piece = before.shape[2] - 2
        before[:, :, -2:] = state[:, :, :2]
        self._sweep([[0, 1]], unrelaxed, tau, sigma)
        sums = []
        for start in range(1, self.count + 1, piece):
            stop = min(start + piece, self.count + 1)
            before[:, :, :2] = before[:, :, -2:]  # the step has already changed these two
            before[:, :, 2 : 2 + stop - start] = state[:, :, start + 1 : stop + 1]
            self._sweep([[start, stop]], unrelaxed, tau, sigma)
            sums.append(
                _general_kernel.measure(self.terms, self.state, self.grid, steps, start, stop, self.before, box)
            )
        return np.concatenate(sums)


def _as_one_row(signal: Problem) -> Problem:
    lam = signal.lam[:, None] if isinstance(signal.lam, np.ndarray) else signal.lam
    return Problem(signal.f[:, None], lam, signal.spacing * 2, signal.squared)


class CompiledIterate:
    """The state of a solve, with the methods of `NumpyIterate`."""

    def __init__(self, problem: Problem, n_threads: int = 1) -> None:
        self.shape = problem.f.shape
        self.real = problem.f.dtype
        self.product = step_product(problem.spacing)
        self.box = np.array(problem.box).reshape(2, -1)
        whole = _as_one_row(problem) if len(problem.spacing) == 1 else problem
        self.laid_out = whole.f.shape
        n_slabs = self.laid_out[1]
        n_bands = count_bands(self.shape, n_threads)
        border = int(np.clip(n_slabs // n_bands // _SLABS_PER_BORDER, _LEAST_BORDER, _MOST_DEPTH // 2))
        self.longest_run = border if n_bands > 1 else _MOST_DEPTH
        self.cuts = [n_slabs * b // n_bands for b in range(n_bands + 1)]
        self.held = [slice(max(0, start - border), min(n_slabs, stop + border)) for start, stop in pairwise(self.cuts)]
        self.pool = ThreadPoolExecutor(n_bands)  # it starts threads only when given work, and ends them when dropped
        self.bands: list[Band] = self._each(lambda b: Band(whole, self.held[b]))
        self.states = [band.inside(band.state) for band in self.bands]

    def _each(self, work: Callable[[int], Any]) -> list[Any]:
        """The result of the work on each band, given its number. This thread takes the first."""
        others = [self.pool.submit(work, b) for b in range(1, len(self.held))]
        return [work(0), *(future.result() for future in others)]

    def _within(self, b: int, start: int, stop: int) -> slice:
        """Where band b holds these slabs of the whole."""
        return slice(start - self.held[b].start, stop - self.held[b].start)

    def _lend(self, owner: int, borrower: int, start: int, stop: int) -> None:
        slabs = self.states[owner][:, :, self._within(owner, start, stop)]
        self.states[borrower][:, :, self._within(borrower, start, stop)] = slabs

    def _refresh_borders(self) -> None:
        for b, cut in enumerate(self.cuts[1:-1]):
            self._lend(b, b + 1, self.held[b + 1].start, cut)
            self._lend(b + 1, b, cut, self.held[b].stop)

    def _gather(self, parts: slice) -> Array:
        whole = np.empty((len(self.states[0][parts]), *self.laid_out), self.real)

        def copy(b: int) -> None:
            start, stop = self.cuts[b : b + 2]
            whole[:, :, start:stop] = self.states[b][parts, :, self._within(b, start, stop)]

        self._each(copy)
        return whole.reshape(-1, *self.shape)

    def _scatter(self, part: int, values: Array) -> None:
        self._each(lambda b: np.copyto(self.states[b][part], values.reshape(self.laid_out)[:, self.held[b]]))

    def texture(self) -> Array:
        w = self._gather(slice(1))[0]
        return np.subtract(0, w, out=w)

    def set_texture(self, texture: Array) -> None:
        self._scatter(0, -texture)

    def dual(self) -> Array:
        return self._gather(slice(1 - len(self.shape), None))

    def set_dual(self, axis: int, values: Array) -> None:
        self._scatter(axis + 1 - len(self.shape), values)

    def advance(self, n_steps: int, tau: float, relaxation: float) -> None:
        rho = np.full(n_steps, relaxation, self.real)
        rho[-1:] = 1
        for done in range(0, n_steps, self.longest_run):
            self._run(rho[done : done + self.longest_run], tau)

    def _run(self, rho: Array, tau: float) -> None:
        self._each(lambda b: self.bands[b].advance(rho, tau, self.product / tau))
        self._refresh_borders()

    def measured_step(self, tau: float) -> tuple[float, float, float, float]:
        sums = self._each(lambda b: self.bands[b].measured_step(tau, self.product / tau, self.box))
        self._refresh_borders()
        owned = [sums[b][self._within(b, *slabs)] for b, slabs in enumerate(pairwise(self.cuts))]
        energy, bound, primal, dual = np.concatenate(owned).cumsum(axis=0)[-1].tolist()
        return energy, bound, primal, dual
