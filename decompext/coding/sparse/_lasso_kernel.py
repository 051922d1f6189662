"""The active-set method of lasso.py, compiled. Read `lasso_numpy` there first; the names here are the same.

Layout
------
Atoms are padded to a multiple of 64 with zero atoms, which are never admitted. The active atoms are packed at the
front of a `Workspace`: place `a` holds atom `active[a]` and its coefficient `code[a]`. Beside them is the inverse of
their Gram matrix, in float64, which one rank-one update corrects when an atom enters or leaves. Everything past the
active places is zero, so that a loop may run over whole vectors.

A shortlist
-----------
Finding the worst atom means reading a row of the Gram matrix for every active atom, and that is most of the work. So
one scan names a shortlist: atom j belongs to lane j % 32, and each lane puts forward its worst atom. Atoms are then
admitted from the shortlist alone, until those left on it are much less wrong than its worst was. A code is finished
only when a scan of all atoms finds nothing wrong.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import aligned_zeros, inline, kernel, whole_vectors
from ..._simd import bits, full, largest, load, lowest_bit, maximum, smallest, store, total, where
from ..._validation import Array

DEPENDENT = 1e-12  # an atom with no more than this share of its square outside the active atoms' span lies in it
ADMISSIONS_PER_ATOM = 20  # a limit on the work, since rounding could make the method cycle
_LANES = 32  # atoms that are scanned at once, and so the length of the shortlist
_PLACES = 8  # active atoms that are updated at once
_RESCAN = 0.1  # scan again once the shortlist's worst excess has fallen to this share of what it was


class Workspace(NamedTuple):
    active: Array  # (capacity,) atoms
    code: Array  # (capacity,) coefficients
    inverse: Array  # (capacity, capacity)
    within: Array  # (capacity,) the entering atom's projection on the active ones
    overlap: Array  # (capacity,) the entering atom's inner products with the active ones
    rounded: Array  # (capacity,) `code` in the dictionary's precision
    hidden: Array  # (capacity,) the active atoms' correlations, which NaN replaces so that a scan passes over them
    listed: Array  # (_LANES,) the atoms on the shortlist
    listed_gram: Array  # (capacity, _LANES) their inner products with the active atoms
    lanes: Array  # (2, _LANES) room to read a vector lane by lane


def workspace(capacity: int, real: np.dtype) -> Workspace:
    room = whole_vectors(capacity + 1, _PLACES)
    code, within, overlap = aligned_zeros((3, room), np.float64)
    rounded, hidden = aligned_zeros((2, room), real)
    return Workspace(
        np.zeros(room, np.uint32),
        code,
        aligned_zeros((room, room), np.float64),
        within,
        overlap,
        rounded,
        hidden,
        np.zeros(_LANES, np.uint32),
        aligned_zeros((room, _LANES), real),
        aligned_zeros((2, _LANES), real),
    )


@inline
def _scan(correlations: Array, row: int, gram: Array, size: int, work: Workspace) -> tuple[Array, Array]:
    """In each lane, the largest |g| of an inactive atom, and the first atom of the block that holds it."""
    worst = blocks = full(gram.dtype.type(0), _LANES)
    for first in range(0, gram.shape[1], 2 * _LANES):
        second = first + _LANES
        g, next_g = load(correlations, (row, first), _LANES), load(correlations, (row, second), _LANES)
        for a in range(size):
            g -= work.rounded[a] * load(gram, (work.active[a], first), _LANES)
            next_g -= work.rounded[a] * load(gram, (work.active[a], second), _LANES)
        blocks, worst = where(abs(g) > worst, first, blocks), maximum(abs(g), worst)
        blocks, worst = where(abs(next_g) > worst, second, blocks), maximum(abs(next_g), worst)
    return worst, blocks


@inline
def _project(new: int, gram: Array, size: int, work: Workspace) -> float:
    """Fill in `within`, and return the square of the part of the new atom that lies in the active atoms' span."""
    for a in range(size):
        work.overlap[a] = gram[work.active[a], new]
    inside = full(0.0, _PLACES)
    for first in range(0, size + 1, _PLACES):
        within = full(0.0, _PLACES)
        for a in range(size):
            within += work.overlap[a] * load(work.inverse, (a, first), _PLACES)
        store(work.within, first, within)
        inside += within * load(work.overlap, first, _PLACES)
    return total(inside)


@inline
def _first_to_reach_zero(sign: float, step: float, size: int, work: Workspace) -> tuple[float, int]:
    """The step, cut short where an active coefficient would change sign, and that coefficient's place or -1."""
    leaving = -1
    for first in range(0, size, _PLACES):
        code = load(work.code, first, _PLACES)
        rate = sign * load(work.within, first, _PLACES) * code  # positive where a coefficient is heading for zero
        if bits(code * code < step * rate):
            to_zero = where(rate > 0, code * code / rate, np.inf)
            step = smallest(to_zero)
            leaving = first + lowest_bit(bits(to_zero == step))
    return step, leaving


@inline
def _add_outer(factor: float, size: int, work: Workspace) -> None:
    """inverse += factor * outer(within, within), over the first `size` places."""
    for first in range(0, size, _PLACES):
        scaled = factor * load(work.within, first, _PLACES)
        for a in range(size):
            store(work.inverse, (a, first), load(work.inverse, (a, first), _PLACES) + work.within[a] * scaled)


@inline
def _drop(leaving: int, size: int, work: Workspace) -> None:
    """Take an atom out of the inverse Gram matrix, and move the last active atom into its place."""
    inverse = work.inverse
    last = size - 1
    for a in range(size):
        work.within[a] = inverse[leaving, a]
    _add_outer(-1 / inverse[leaving, leaving], size, work)
    for a in range(size):
        inverse[a, leaving] = inverse[a, last]
        inverse[a, last] = 0
    for a in range(size):
        inverse[leaving, a] = inverse[last, a]
        inverse[last, a] = 0
    store(work.listed_gram, (leaving, 0), load(work.listed_gram, (last, 0), _LANES))
    work.active[leaving], work.hidden[leaving] = work.active[last], work.hidden[last]
    work.code[leaving] = work.code[last]
    work.code[last] = 0


@kernel
def solve_rows(
    correlations: Array,
    gram: Array,
    ridges: Array,
    half_gamma: float,
    slack: float,
    capacity: int,
    work: Workspace,
) -> tuple[Array, Array, Array, int]:
    """`lasso_numpy` for each row of `correlations`, which is overwritten.

    Returns the codes' values and atoms end to end, each code's count of them, and how many codes did not converge.
    """
    active, code, within, listed, lanes = work.active, work.code, work.within, work.listed, work.lanes
    values = np.empty(len(correlations) * capacity, gram.dtype)
    atoms, counts = np.empty(len(values), np.int32), np.empty(len(correlations), np.int32)
    rounding = 2 * np.finfo(gram.dtype).eps
    stored = unfinished = 0
    for row in range(len(correlations)):
        size = 0
        enough = slack
        allowed = ADMISSIONS_PER_ATOM * len(gram)
        while allowed > 0:
            worst, blocks = _scan(correlations, row, gram, size, work)
            top = largest(worst)
            if size == 0:
                enough = max(slack, rounding * top)
            if top - half_gamma <= enough:
                break

            # The shortlist. lanes[1] holds its correlations, and NaN where there is no atom to admit.
            store(lanes, (0, 0), blocks)
            store(lanes, (1, 0), full(gram.dtype.type(np.nan), _LANES))
            wrong = bits(worst > half_gamma)
            n_listed = 0
            while wrong:
                lane = lowest_bit(wrong)
                listed[n_listed] = np.uint32(lanes[0, lane]) + lane
                lanes[1, n_listed] = correlations[row, listed[n_listed]]
                wrong = wrong & (wrong - 1)
                n_listed += 1
            for a in range(size):
                for entry in range(n_listed):
                    work.listed_gram[a, entry] = gram[active[a], listed[entry]]

            least_excess = 0.0
            allowed -= 1
            while True:
                g = load(lanes, (1, 0), _LANES)
                for a in range(size):
                    g -= work.rounded[a] * load(work.listed_gram, (a, 0), _LANES)
                magnitude = largest(maximum(abs(g), 0))
                if magnitude - half_gamma <= least_excess:
                    break
                least_excess = max(enough, _RESCAN * (top - half_gamma))
                entry = lowest_bit(bits(abs(g) == magnitude))
                new, sign = listed[entry], 2.0 * (bits(g > 0) >> entry & 1) - 1
                for other in range(n_listed):
                    lanes[0, other] = gram[new, listed[other]]

                excess = magnitude - half_gamma
                coefficient = 0.0
                square = float(gram[new, new]) + ridges[row]
                while True:
                    outside = square - _project(new, gram, size, work)
                    step = excess / outside if outside > DEPENDENT * square and size < capacity else np.inf
                    step, leaving = _first_to_reach_zero(sign, step, size, work)
                    if step == np.inf:
                        break
                    for first in range(0, size, _PLACES):
                        store(code, first, load(code, first, _PLACES) - step * sign * load(within, first, _PLACES))
                    coefficient += step * sign
                    if leaving < 0:
                        break
                    excess -= step * outside
                    correlations[row, active[leaving]] = work.hidden[leaving]
                    _drop(leaving, size, work)
                    size -= 1
                if step == np.inf:
                    allowed = 0
                    break

                within[size] = -1  # with this entry, one rank-one update also writes the new row and column
                _add_outer(1 / outside, size + 1, work)
                active[size], code[size], work.hidden[size] = new, coefficient, lanes[1, entry]
                correlations[row, new] = lanes[1, entry] = np.nan
                store(work.listed_gram, (size, 0), load(lanes, (0, 0), _LANES))
                size += 1
                for a in range(size):
                    work.rounded[a] = code[a]

        for a in range(size):
            values[stored + a], atoms[stored + a] = code[a], active[a]
            code[a] = 0
            for first in range(0, size, _PLACES):
                store(work.inverse, (a, first), full(0.0, _PLACES))
        stored += size
        counts[row] = size
        unfinished += allowed <= 0
    return values[:stored].copy(), atoms[:stored].copy(), counts, unfinished
