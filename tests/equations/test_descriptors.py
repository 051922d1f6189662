import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import grid_of, photograph, seeds
from scipy import sparse

import decompext as dx
from decompext.descriptors.lbp import uniform_bins
from decompext.descriptors.learned import blocks_numpy
from decompext.pooling import max_pool, power_normalise, pyramid_cells, pyramid_signature


def test_the_grid_is_centred_and_runs_row_by_row():
    described = dx.dense_sift(photograph(23, 37), patch_size=12, step=4)
    assert described.grid == (3, 7) and described.image_shape == (23, 37)
    assert described.centers[[0, 1, 7]].tolist() == [[6.5, 5.5], [6.5, 9.5], [10.5, 5.5]]


@pytest.mark.parametrize(("down", "right", "orientation"), [(0, 1, 0), (1, 1, 1), (1, 0, 2), (0, -1, 4), (-1, 0, 6)])
def test_a_ramp_fills_its_orientation(down, right, orientation):
    y, x = np.mgrid[:20, :26]
    histogram = dx.dense_sift(0.05 * (down * y + right * x)).values.reshape(-1, 8).sum(axis=0)
    assert histogram.argmax() == orientation and histogram[orientation] > 0.85 * histogram.sum()


def test_sift_cells_run_row_by_row():
    image = np.zeros((16, 16))
    image[1:3, 13:15] = 1
    assert dx.dense_sift(image).values.reshape(4, 4, 8).sum(axis=2).argmax() == 3


@given(st.floats(1, 50), st.floats(-3, 3))
def test_sift_ignores_brightness_and_contrast_above_the_floor(contrast, brightness):
    plain = dx.dense_sift(photograph(), floor=1e-3).values
    np.testing.assert_allclose(dx.dense_sift(contrast * photograph() + brightness, floor=1e-3).values, plain, atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(plain, axis=1), 1)


def test_faint_patches_stay_short_until_the_floor_is_learned(rng):
    faint = 0.02 * photograph(60, 80)
    np.testing.assert_allclose(dx.dense_sift(faint / 2).values, dx.dense_sift(faint).values / 2, atol=1e-12)
    sift = dx.SIFT()
    lengths = np.linalg.norm(sift.with_arrays(sift.learn(sift.sample(faint, rng), rng)).describe(faint).values, axis=1)
    assert np.median(lengths) == pytest.approx(1)
    assert np.linalg.norm(sift.describe(faint).values, axis=1).max() < 0.5


def test_noise_on_a_constant_makes_no_features(rng):
    noisy = 0.5 + 1e-9 * rng.standard_normal((50, 60))
    assert not dx.dense_sift(noisy).values.any()
    np.testing.assert_array_equal(dx.dense_lbp(noisy).values, dx.dense_lbp(np.zeros((50, 60))).values)
    learned = dx.LearnedPatches(n_atoms=8, block_size=2)
    assert learned.with_arrays(learned.learn(learned.sample(noisy, rng), rng)).describe(noisy).values.nnz == 0


def test_lbp_matches_a_brute_force_count(rng):
    image = rng.integers(0, 4, (15, 21)) / 3
    rings = [[(code >> bit) & 1 for bit in range(8)] for code in range(256)]
    uniform = [ring for ring in rings if sum(ring[bit] != ring[bit - 1] for bit in range(8)) <= 2]
    assert len(uniform) == 58 == uniform_bins().max()
    described = dx.dense_lbp(image, patch_size=6, step=4)
    for values, (row, column) in zip(described.values, (described.centers - 2.5).astype(int), strict=True):
        counts = np.zeros(59)
        for y in range(row, row + 6):
            for x in range(column, column + 6):
                around = [(y - round(np.sin(a)), x + round(np.cos(a))) for a in np.arange(8) * np.pi / 4]
                ring = [int(image[np.clip(i, 0, 14), np.clip(j, 0, 20)] > image[y, x]) for i, j in around]
                counts[uniform.index(ring) if ring in uniform else 58] += 1
        np.testing.assert_allclose(values**2 * 36, counts, atol=1e-9)


def test_a_learned_block_is_eq_14_over_the_codes_of_its_patches(rng):
    image, learned = photograph(22, 30), dx.LearnedPatches(patch_size=3, block_size=2, n_atoms=6, n_nonzero=2)
    learned = learned.with_arrays(learned.learn(learned.sample(image, rng), rng))
    described = learned.describe(image)
    top, left = (described.centers[4] - 4.5).astype(int)
    cells = []
    for y, x in [(0, 0), (0, 4), (4, 0), (4, 4)]:
        patches = np.array([image[top + y + i :, left + x + j :][:3, :3].ravel() for i in range(4) for j in range(4)])
        codes = dx.omp(
            patches - patches.mean(axis=1, keepdims=True), learned.arrays["dictionary"], n_nonzero=2
        ).toarray()
        cells += [np.maximum(codes, 0).max(axis=0), np.maximum(-codes, 0).max(axis=0)]
    block = np.concatenate(cells)
    np.testing.assert_allclose(described.values.toarray()[4], block / max(np.linalg.norm(block), 0.1), atol=1e-9)


def test_pooling_of_a_worked_example():
    codes = sparse.csr_array([[1.0, -3], [-2, 0], [0, 0.5]])
    descriptors = dx.Descriptors(codes, np.array([[1, 2], [1, 17], [9, 3]]), (3, 1), (10, 20))
    cells = pyramid_cells(descriptors, (1, (1, 2), 2))
    assert cells.tolist() == [[0, 1, 3], [0, 2, 4], [0, 1, 5]]
    assert max_pool(codes, cells, 7, "abs").tolist() == [[2, 3], [1, 3], [2, 0], [1, 3], [2, 0], [0, 0.5], [0, 0]]
    assert max_pool(codes, cells, 7, "positive")[0].tolist() == [1, 0.5]
    assert max_pool(codes, cells, 7, "split")[0].tolist() == [1, 0.5, 2, 3]
    np.testing.assert_allclose(power_normalise(np.array([9.0, -16, 0])), [0.6, -0.8, 0])


@given(seeds)
def test_a_signature_ignores_the_order_of_descriptors(seed):
    rng = np.random.default_rng(seed)
    codes, order = sparse.csr_array(rng.standard_normal((35, 6))), rng.permutation(35)
    grid = grid_of(codes, 5, 7)
    shuffled = dx.Descriptors(codes[order], grid.centers[order], grid.grid, grid.image_shape)
    signatures = [pyramid_signature(each.values, each, (1, 2, 4), "abs", 0.5) for each in (grid, shuffled)]
    np.testing.assert_array_equal(*signatures)


def test_sift_needs_a_learned_floor_only_if_it_is_given_none():
    dx.SIFT(floor=0.5).check()
    with pytest.raises(ValueError, match="floor"):
        dx.SIFT(floor=None).check()


def test_a_faint_block_of_learned_codes_stays_short():
    blocks = blocks_numpy(np.array([[0.03], [0.04], [3], [4]]), np.array([[0, 1], [2, 3]]))
    np.testing.assert_allclose(blocks, [[0.3, 0.4], [0.6, 0.8]])
