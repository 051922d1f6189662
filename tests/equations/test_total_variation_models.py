"""What the theory says of volumes, missing pixels, coupled colours and ROF."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import photograph, seeds, variational_case

import decompext as dx
from decompext.decomposition import operators
from decompext.decomposition.pdhg import NumpyIterate, pdhg_step, residuals, step_product
from decompext.decomposition.problem import Problem

spaces = st.lists(st.integers(1, 5), min_size=1, max_size=3)
models = pytest.mark.parametrize("solve", [dx.tvl1, dx.rof])


@given(seeds, spaces)
def test_on_any_grid_div_is_minus_the_adjoint_and_the_steps_are_short_enough(seed, space):
    rng = np.random.default_rng(seed)
    u = rng.standard_normal((2, *space))
    xi = rng.standard_normal((len(space), *u.shape))
    problem = Problem(u, 1, tuple(rng.uniform(0.3, 3, len(space))))
    assert np.vdot(problem.gradient(u), xi) == pytest.approx(-np.vdot(u, problem.divergence(xi)), abs=1e-10)
    chequers = (-1.0) ** np.indices(u.shape).sum(axis=0)  # which has about the steepest gradient for its length
    assert step_product(problem.spacing) * np.square(problem.gradient(chequers)).sum() < chequers.size


@given(seeds, spaces, st.booleans())
def test_no_feasible_dual_bounds_any_model_from_above(seed, space, squared):
    rng = np.random.default_rng(seed)
    f = rng.normal(3, 2, (2, *space))
    problem = Problem(f, rng.choice([0, 0.4, 2], f.shape), tuple(rng.uniform(0.5, 2, len(space))), squared)
    iterate = NumpyIterate(problem)
    iterate.advance(100, 0.3, 1.9)
    for noise in (0, 0.01, 1):
        xi = problem.prox_dual(iterate.xi + noise * rng.standard_normal(iterate.xi.shape))
        assert problem.lower_bound(xi) <= problem.energy(iterate.u) + 1e-12


def test_on_a_grey_image_the_general_step_is_fangs():
    f = photograph(7, 11)
    iterate = NumpyIterate(Problem(f[None], 0.7, (1, 1)))
    iterate.advance(5, 0.1, 1)
    u, xi = iterate.u[0], iterate.xi[:, 0]
    u_next, xi_next = pdhg_step(u, xi, f, 0.7, 0.1, 1.24)
    measures = operators.energy(u_next, f, 0.7), operators.lower_bound(xi_next, f, 0.7)
    assert iterate.measured_step(0.1) == pytest.approx((*measures, *residuals(u_next - u, xi_next - xi, 0.1, 1.24)))


@models
def test_a_volume_of_equal_slices_has_the_images_energy_per_slice(solve):
    f = photograph(11, 17)
    flat = solve(f, 0.9, tol=1e-6).energy
    for axis in range(3):
        assert solve(np.stack([f] * 5, axis), 0.9, tol=1e-6).energy == pytest.approx(5 * flat, rel=2e-6)


@pytest.mark.parametrize(("radius", "spacing"), [(6, (1, 1, 1)), (5, (1, 0.5, 0.5))])
def test_a_ball_goes_to_the_texture_below_lam_three_over_its_radius(radius, spacing):
    z, y, x = np.ogrid[-12:13, -18:19, -20:21]
    ball = np.float32(0.2) * (np.sqrt((z * spacing[0]) ** 2 + (y * spacing[1]) ** 2 + (x * spacing[2]) ** 2) <= radius)
    assert dx.tvl1(ball, 2.8 / radius, spacing=spacing).structure[12, 18, 20] == pytest.approx(0, abs=0.005)
    assert dx.tvl1(ball, 3.6 / radius, spacing=spacing).structure[12, 18, 20] == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("contrast", [0.3, 1.0])
def test_rof_takes_two_over_lam_r_from_a_disc_and_keeps_the_mean(contrast):
    y, x = np.mgrid[-22:23, -30:31]
    disc = contrast * (np.hypot(y, x) <= 10)
    u = dx.rof(disc, 2.0, tol=1e-6).structure
    assert contrast - u[22, 30] == pytest.approx(2 / (2.0 * 10), rel=0.1)
    assert u.mean() == pytest.approx(disc.mean(), rel=1e-3)


@models
@given(seeds, st.floats(0.01, 100))
def test_the_unit_of_length_does_not_matter(solve, seed, unit):
    image, _, options = variational_case((5, 8), uneven=True, seed=seed)
    scaled = solve(image, 1 / unit, spacing=unit * np.array(options["spacing"]))
    assert unit * scaled.energy == pytest.approx(solve(image, 1, **options).energy, rel=2e-3)


def test_equal_colours_when_coupled_are_one_grey_image_at_a_larger_lam():
    f = photograph(11, 17)
    seen = []
    coupled = dx.tvl1(
        np.dstack([f] * 3), 0.5, tol=1e-6, channel_axis=2, coupled=True, callback=lambda _, u: seen.append(u)
    )
    assert coupled.energy == pytest.approx(3**0.5 * dx.tvl1(f, 0.5 * 3**0.5, tol=1e-6).energy, rel=2e-6)
    np.testing.assert_array_equal(seen[-1], coupled.structure)


@models
def test_a_hole_is_filled_across_an_edge_whatever_it_held(solve):
    step = np.float64(np.arange(20) >= 7) * np.ones((15, 1))
    hole = np.zeros(step.shape, bool)
    hole[6:9, 3:12] = True
    masked = solve(np.ma.masked_invalid(np.where(hole, np.nan, step)), 50, tol=1e-5)
    np.testing.assert_allclose(masked.structure, step, atol=0.02)
    assert not masked.texture[hole].any()
    spoiled = np.where(hole, -9999, step)
    weightless = solve(spoiled, 50 * ~hole, tol=1e-5)
    np.testing.assert_allclose(weightless.structure, masked.structure, atol=1e-4)
    np.testing.assert_allclose(weightless.structure + weightless.texture, spoiled)


def test_an_image_that_is_flat_outside_its_holes_is_all_structure():
    solved = dx.tvl1(np.ma.masked_equal(np.float32([[0.1, 7, 0.1], [0.1, 0.1, 7]]), 7), 1)
    assert solved.converged and (solved.structure == np.float32(0.1)).all()


@pytest.mark.parametrize("model", ["tvl1", "rof"])
def test_a_hierarchy_with_every_option_is_a_chain_of_solves(model):
    image, weights, options = variational_case(
        (4, 5, 6), colours=3, coupled=True, holes=True, weighted=True, uneven=True
    )
    layers = dx.decompose(image, n_scales=2, lam0=0.4 * weights, model=model, **options)
    first = getattr(dx, model)(image, 0.4 * weights, **options)
    second = getattr(dx, model)(np.ma.masked_array(first.texture, image.mask), 0.8 * weights, **options)
    np.testing.assert_array_equal(layers.textures, [first.texture, second.texture])
    np.testing.assert_allclose(layers.structures, [first.structure, first.structure + second.structure], atol=1e-12)
    assert "lam = up to 1.2, up to 2.4" in repr(layers)
