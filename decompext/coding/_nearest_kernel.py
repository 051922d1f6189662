"""The search for each descriptor's k nearest words, compiled. `nearest_words_numpy` in codebook.py is its twin.

Layout
------
|x - b|^2 / 2 is the *score* |b|^2 / 2 - x.b plus a term that is the same for every word, so the search needs only the
correlations x.b. The words are padded to a multiple of 64, with infinite scores. Word j belongs to *lane* j % 64.

1. One vectorised pass finds the least score in each lane.
2. The k lanes with the least of those are *open*. The k-th least is a bound: k words score no more than it.
3. The words of the open lanes that are within the bound, which are *close*, are sorted by insertion.

A list grows by writing the candidate and then adding a condition to its length, which needs no branch.
"""

import numpy as np

from .._jit import kernel
from .._validation import Array

LANES = 64


@kernel
def select_nearest(correlations: Array, half_squares: Array, nearest: Array) -> None:
    """For each row, the k words with the least scores, least first. Ties go to the lowest index."""
    n, width = correlations.shape
    k = nearest.shape[1]
    lanes, best = np.empty(LANES, correlations.dtype), np.empty(k + 1, correlations.dtype)
    open_lanes, close = np.empty(LANES + 1, np.uint32), np.empty(width + 1, np.uint32)
    chosen = np.empty(k + 1, np.uint32)
    for i in range(n):
        row = correlations[i]
        # Step 1.
        lanes[:] = np.inf
        # Two at a time, or the compiler makes the minimum a masked store, which some processors are slow at.
        for first in range(0, width, 2 * LANES):
            second = min(first + LANES, width - LANES)
            a, p, b, q = half_squares[first:], row[first:], half_squares[second:], row[second:]
            for lane in range(len(lanes)):
                lanes[lane] = min(lanes[lane], a[lane] - p[lane], b[lane] - q[lane])
        # Step 2.
        n_open = 0
        n_close = 0
        bound = correlations.dtype.type(np.inf if k > LANES else -np.inf)
        for lane in range(len(lanes)):
            rank = np.int32(0)
            least = lanes[lane]
            for other in range(len(lanes)):
                rank = np.int32(rank + (lanes[other] < least))
            open_lanes[np.uint64(n_open)] = lane
            n_open += rank < k
        for e in range(n_open):
            bound = max(bound, lanes[open_lanes[e]])
        # Step 3.
        for e in range(n_open):
            for step in range(width // LANES):
                close[np.uint64(n_close)] = member = np.uint32(step * LANES + open_lanes[e])
                n_close += half_squares[member] - row[member] <= bound
        for place in range(k):
            best[place], chosen[place] = np.inf, 0
        for e in range(n_close):
            place = min(e, k)
            score = half_squares[close[e]] - row[close[e]]
            while place > 0 and (score, close[e]) < (best[place - 1], chosen[place - 1]):
                best[place], chosen[place] = best[place - 1], chosen[place - 1]
                place -= 1
            best[place], chosen[place] = score, close[e]
        for place in range(k):
            nearest[i, place] = chosen[place]
