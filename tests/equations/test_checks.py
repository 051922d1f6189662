"""The public checks pass right answers and catch the usual mistakes of a port."""

import pytest
from samples import kernel_problem, photograph, unit_rows

import decompext as dx


def test_the_gap_bounds_the_excess_energy_with_or_without_a_dual():
    image = photograph()
    solved, wrong = dx.tvl1(image, 0.5, tol=1e-4), dx.tvl1(image, 0.25)
    assert dx.tvl1_gap(image, solved.structure, 0.5, dual=solved.dual) == pytest.approx(solved.gap, abs=1e-9)
    assert dx.tvl1_gap(image, solved.structure, 0.5) < 1.1e-4
    assert dx.tvl1_gap(image, wrong.structure, 0.5) > 0.02
    assert dx.tvl1_gap(image, wrong.structure, 0.5, dual=50 * solved.dual) > 0.02  # an infeasible dual proves nothing


def test_the_coders_checks(rng):
    X, atoms = unit_rows(rng, 7, 6), unit_rows(rng, 15, 6)
    assert dx.lasso_violation(X, atoms, dx.lasso(X, atoms, gamma=0.2), gamma=0.2) < 1e-7
    assert dx.lasso_violation(X, atoms, dx.lasso(X, atoms, gamma=0.4), gamma=0.2) == pytest.approx(0.2)
    codes = dx.omp(X, atoms, n_nonzero=3)
    assert dx.omp_violation(X, atoms, codes) < 1e-12 < 0.01 < dx.omp_violation(X, atoms, 0.9 * codes)
    codes = dx.llc(X, atoms, k=3)
    assert dx.llc_violation(X, atoms, codes, k=3) < 1e-9 < 0.01 < dx.llc_violation(X, atoms, codes, k=4)
    with pytest.raises(ValueError, match=r"codes must have shape \(7, 15\)"):
        dx.omp_violation(X, atoms, codes.T)


def test_the_kernel_weights_check(rng):
    grams, y = kernel_problem(rng)
    assert dx.kernel_weights_gap(grams, y, dx.learn_kernel_weights(grams, y).weights) < 1e-3
    assert dx.kernel_weights_gap(grams, y, [1, 1, 1]) > 0.1
