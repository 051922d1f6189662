"""The kernel for volumes, masks, coupled colours and ROF, and the bands that threads share."""

import numpy as np
import pytest
from samples import variational_case

import decompext as dx
from decompext.decomposition import bands

pytestmark = pytest.mark.filterwarnings("ignore:.* stopped at max_iter")
EVERYTHING = {"colours": 3, "coupled": True, "holes": True, "weighted": True, "uneven": True}


@pytest.mark.parametrize("solve", [dx.tvl1, dx.rof])
@pytest.mark.parametrize(
    ("space", "case"),
    [
        ((601,), {"holes": True}),
        ((9,), EVERYTHING | {"colours": 5}),
        ((33, 35), EVERYTHING),  # large enough for a warm start
        ((1, 32), {"uneven": True}),
        ((7, 1), {"weighted": True}),
        ((9, 16, 32), {}),
        ((2, 1, 7), {"uneven": True}),
        ((4, 7, 19), EVERYTHING),
    ],
)
def test_the_general_kernel_equals_its_twin(solve, space, case, monkeypatch):
    monkeypatch.setattr(bands, "_OWN_CACHE", 1)  # so that a step is measured in several pieces
    image, weights, options = variational_case(space, **case)
    tau = None if len(space) == 2 else 0.3  # with a given tau, the residuals change it from the start
    compiled, plain = (
        solve(image, 0.6 * weights, tol=0, max_iter=100, check_every=45, tau=tau, engine=engine, **options)
        for engine in ("numba", "numpy")
    )
    assert plain.texture.any()
    for name in ("structure", "dual", "history"):
        np.testing.assert_allclose(getattr(compiled, name), getattr(plain, name), atol=1e-9)


@pytest.mark.parametrize(
    ("solve", "space", "case"),
    [
        (dx.tvl1, (67, 37), {}),
        (dx.tvl1, (38, 9), {"colours": 2}),
        (dx.rof, (67, 37), EVERYTHING),
        (dx.tvl1, (41, 5, 7), {"holes": True}),
    ],
)
def test_any_number_of_threads_gives_the_same_bytes(solve, space, case, monkeypatch):
    monkeypatch.setattr(bands, "_LEAST_PIXELS", 1)
    assert bands.count_bands((1, *space), 3) == 3
    image, weights, options = variational_case(space, **case)
    one, *others = (
        solve(image.astype(np.float32), 0.3 * weights, max_iter=250, n_jobs=n, **options) for n in (1, 2, 3, 7)
    )
    for other in others:
        assert other.history == one.history
        assert other.structure.tobytes() == one.structure.tobytes()
        assert other.dual.tobytes() == one.dual.tobytes()
