"""Every option of `tvl1` and `rof`, and every combination of them, against cvxpy."""

import itertools
from functools import reduce

import numpy as np
import pytest
from samples import variational_case
from scipy import sparse

import decompext as dx

cp = pytest.importorskip("cvxpy")


def differences(space, spacing):
    """For each axis, the matrix of forward differences on a flattened array."""
    for axis, (n, h) in enumerate(zip(space, spacing or [1] * len(space), strict=True)):
        along = sparse.diags([np.r_[-np.ones(n - 1), 0], np.ones(n - 1)], [0, 1]) / h
        yield reduce(sparse.kron, [along if k == axis else sparse.eye(side) for k, side in enumerate(space)])


@pytest.mark.parametrize("model", ["tvl1", "rof"])
@pytest.mark.parametrize("space", [(13,), (5, 7), (3, 4, 5)], ids=str)
@pytest.mark.parametrize(("colours", "coupled"), [(0, False), (3, False), (3, True)])
def test_every_option_is_within_its_gap_of_the_optimum(model, space, colours, coupled):
    for holes, weighted, uneven in itertools.product([False, True], repeat=3):
        image, weights, options = variational_case(
            space, colours=colours, coupled=coupled, holes=holes, weighted=weighted, uneven=uneven
        )
        lam = weights * (1.1 if model == "tvl1" else 4)

        def columns(array):
            return (np.moveaxis(array, 1, -1) if colours else array).reshape(-1, colours or 1)

        u = cp.Variable(columns(image).shape)
        slopes = [D @ u for D in differences(space, options["spacing"])]
        groups = [slice(None)] if coupled else [slice(c, c + 1) for c in range(colours or 1)]
        variation = sum(cp.sum(cp.norm(cp.hstack([each[:, group] for each in slopes]), axis=1)) for group in groups)
        texture = u - columns(np.ma.filled(image, 0))
        penalty = cp.abs(texture) if model == "tvl1" else cp.square(texture) / 2
        energy = variation + cp.sum(
            cp.multiply(np.reshape(lam, (-1, 1)) * ~columns(np.ma.getmaskarray(image)), penalty)
        )
        optimum = cp.Problem(cp.Minimize(energy)).solve(solver=cp.CLARABEL)

        for tol, dtype in [(0.1, np.float64), (1e-5, np.float64), (1e-3, np.float32)]:
            solved = getattr(dx, model)(image.astype(dtype), lam, tol=tol, check_every=5, **options)
            u.value = columns(solved.structure)
            assert solved.converged and solved.energy == pytest.approx(energy.value, rel=1e-5)
            assert energy.value * (1 - solved.gap) <= optimum * (1 + 1e-6)
            assert optimum * (1 - 1e-6) <= energy.value
            judged = dx.tvl1_gap(image, solved.structure, lam, dual=solved.dual, model=model, **options)
            assert judged == pytest.approx(solved.gap, abs=1e-5)
