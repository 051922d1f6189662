"""The pursuit of omp.py, compiled, in Rubinstein, Zibulevsky and Elad's batch form. Read `omp_numpy` there first.

Layout
------
No residual is formed. Its correlations with the atoms are x D^T - a (D D^T), and a scan computes them 64 at a time,
from the rows of the Gram matrix that belong to the picked atoms. Atoms are padded to a multiple of 64 with zero atoms.

The least-squares fit needs only the Cholesky factor L of the picked atoms' Gram matrix, which gains a row with each
pick. `along` holds x's coordinates along the picked atoms, made orthonormal in turn; the code solves a L = along.

One fit is too small to fill a vector, so a group of samples is fitted at once: the last axis of each small array is
the sample, and is the vector's lane. A sample that has finished goes on with the rest, and adds atoms of weight zero.
"""

import numpy as np

from ..._jit import inline, kernel
from ..._simd import bits, largest, load, lowest_bit, sqrt, store, where
from ..._validation import Array

_BLOCK = 64  # atoms that are scanned at once
GROUP = 8  # samples that are fitted at once


@inline
def _scan(
    correlations: Array, i: int, gram: Array, code: Array, picked: Array, m: int, size: int, magnitudes: Array
) -> tuple[float, int]:
    """The largest magnitude among the residual's correlations, and the first block of atoms that has it."""
    top, top_block = gram.dtype.type(0), 0
    for first in range(0, gram.shape[1], _BLOCK):
        g = load(correlations, (i, first), _BLOCK)
        for t in range(size):
            g -= code[t, m] * load(gram, (picked[t, m], first), _BLOCK)
        store(magnitudes, (m, first), abs(g))
        most = largest(abs(g))
        top_block += (first - top_block) * (most > top)  # an `if` here would be mispredicted
        top = max(top, most)
    return top, top_block


@kernel
def pursue_rows(
    correlations: Array, gram: Array, rounding: float, magnitudes: Array, values: Array, atoms: Array
) -> None:
    """Fill in each row's `values` and `atoms`. `magnitudes` is room for a group's correlations."""
    n, n_nonzero = values.shape
    factor = np.zeros((n_nonzero, n_nonzero, GROUP), gram.dtype)  # L, with the reciprocals of its diagonal
    along, code = np.zeros((n_nonzero, GROUP), gram.dtype), np.zeros((n_nonzero, GROUP), gram.dtype)
    tops, blocks = np.zeros((n_nonzero, GROUP), gram.dtype), np.zeros(GROUP, np.uint32)
    picked = np.zeros((n_nonzero, GROUP), np.uint32)
    for start in range(0, n, GROUP):
        n_members = min(GROUP, n - start)
        for size in range(n_nonzero):
            for m in range(n_members):
                tops[size, m], blocks[m] = _scan(correlations, start + m, gram, code, picked, m, size, magnitudes)
            for m in range(n_members):
                lane = lowest_bit(bits(load(magnitudes, (m, blocks[m]), _BLOCK) == tops[size, m])) % _BLOCK
                picked[size, m] = new = np.uint32(blocks[m] + lane)
                along[size, m] = correlations[np.uint64(start + m), new]
                for t in range(size + 1):
                    factor[size, t, m] = gram[picked[t, m], new]

            # The new row of L. `outside` ends as the squared length of the new atom outside the span of the others.
            outside, correlation = load(factor, (size, size, 0), GROUP), load(along, (size, 0), GROUP)
            for t in range(size):
                overlap = load(factor, (size, t, 0), GROUP)
                for earlier in range(t):
                    overlap -= load(factor, (t, earlier, 0), GROUP) * load(factor, (size, earlier, 0), GROUP)
                overlap *= load(factor, (t, t, 0), GROUP)
                store(factor, (size, t, 0), overlap)
                outside -= overlap * overlap
                correlation -= overlap * load(along, (t, 0), GROUP)
            worth_adding = load(tops, (size, 0), GROUP) > rounding * load(tops, (0, 0), GROUP)
            scale = where(worth_adding, where(outside > rounding, 1 / sqrt(outside), 0), 0)
            store(factor, (size, size, 0), scale)
            store(along, (size, 0), correlation * scale)

            for t in range(size, -1, -1):
                value = load(along, (t, 0), GROUP)
                for later in range(t + 1, size + 1):
                    value -= load(factor, (later, t, 0), GROUP) * load(code, (later, 0), GROUP)
                store(code, (t, 0), value * load(factor, (t, t, 0), GROUP))
        for m in range(n_members):
            for t in range(n_nonzero):
                values[np.uint64(start + m), t], atoms[np.uint64(start + m), t] = code[t, m], picked[t, m]
