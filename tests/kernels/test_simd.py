"""The compiled vectors against their own Python bodies."""

import numba
import numpy as np
import pytest

from decompext import _simd as simd


def every_operation(rows, out):
    a, b = simd.load(rows, (0, 1), 8), simd.load(rows, (1, 2), 8)
    simd.prefetch(rows, (1, 0))
    simd.store(out, (0, 0), (2 - a) * b / 3 + simd.sqrt(abs(a)))
    simd.store(out, (1, 0), simd.where(a < b, simd.maximum(a, 0.25), simd.minimum(simd.full(rows[0, 0], 8), b)))
    out[2, 0], out[2, 1], out[2, 2] = simd.largest(a), simd.smallest(a), simd.total(b)
    out[2, 3], out[2, 4] = simd.bits(a > b), simd.lowest_bit(simd.bits(b == simd.largest(b)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_compiled_vectors_do_what_their_python_bodies_do(rng, dtype):
    rows, (compiled, plain) = rng.standard_normal((2, 11)).astype(dtype), np.zeros((2, 3, 8), dtype)
    numba.njit(every_operation)(rows, compiled)
    every_operation(rows, plain)
    np.testing.assert_allclose(compiled, plain, rtol=20 * np.finfo(dtype).eps)


def test_a_checked_build_refuses_a_vector_whose_last_lane_is_out_of_bounds():
    total = numba.njit(lambda array: simd.total(simd.load(array, 1, 4)), boundscheck=True)
    assert total(np.ones(5)) == 4
    with pytest.raises(IndexError):
        total(np.ones(4))
