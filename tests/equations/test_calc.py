from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import fitted_calc, grid_of, labelled_grids, seeds, unit_rows
from scipy import sparse

import decompext as dx
from decompext.coding.calc.algorithm1 import code_numpy, entropy_weights
from decompext.coding.calc.algorithm2 import refine_codebook, refine_unlabelled, update_words
from decompext.coding.calc.variants import Penalty, Weighting, closeness_of, column_weights, match_weights
from decompext.coding.llc import local_covariances
from decompext.coding.neighbours import neighbour_offsets


def templates_of(calc):
    return calc.templates.toarray().T.reshape(-1, calc.n_atoms, calc.n_atoms)


def words_of(calc, descriptors):
    return np.square(descriptors.values[:, None] - calc.arrays["codebook"]).sum(axis=2).argmin(axis=1)


def system(rng, k=4):
    return local_covariances(unit_rows(rng, 1, 6), unit_rows(rng, k, 6), np.arange(k)[None], lam=1)[0][0]


def class_codes(covariance, diagonals, w):
    return np.array([code_numpy(covariance, *own) for own in zip(diagonals, w, strict=True)])


def test_the_papers_radius_holds_13_points():
    assert len(neighbour_offsets(grid_of(np.zeros((63, 1)), 7, 9), 17)) == 13


@pytest.mark.parametrize("radius", [0, 8, 17, 30])
def test_templates_and_matches_agree_with_a_brute_force_count(rng, radius):
    labelled = labelled_grids(rng)
    calc, counts = fitted_calc(rng, labelled, radius=radius, temperature=None, weighting="image"), np.zeros((3, 12, 12))
    for descriptors, label in labelled:
        words = words_of(calc, descriptors)
        close = np.linalg.norm(descriptors.centers[:, None] - descriptors.centers, axis=2) <= radius
        for i, j in np.argwhere(close):
            counts["abc".index(label), words[i], words[j]] += 1
    R = counts / np.maximum(counts.max(axis=2, keepdims=True), 1)
    np.testing.assert_allclose(templates_of(calc), R, rtol=1e-6)
    match = np.array([R[:, words[i], words[close[i]]].sum(axis=1) for i in range(len(words))])
    np.testing.assert_allclose(calc.weights(descriptors, words), match / match.max(), rtol=1e-5)


def test_templates_are_diagonal_when_the_radius_is_below_the_step(rng):
    for R in templates_of(fitted_calc(rng, radius=7.9)):
        assert R.any() and not (R - np.diag(np.diag(R))).any()


def test_rows_agree_when_the_radius_exceeds_the_image(rng):
    (R,) = templates_of(fitted_calc(rng, labelled_grids(rng, "a"), radius=1000))
    assert len(np.unique(R[0])) > 1
    np.testing.assert_allclose(R, [R[0]] * 12, rtol=1e-6)


def test_reweighting_scales_each_column_by_its_entropy(rng):
    np.testing.assert_allclose(entropy_weights(np.array([[3.0, 2, 0], [0, 2, 0]]), 0.5), [1, 1 / 4, 1])
    total = np.array([[1.0, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]])  # weights of 1/4, 1/2, 1, and unused
    np.testing.assert_allclose(column_weights(total, 1, stretch=True), [0, 1 / 3, 1, 1], atol=1e-12)
    labelled = labelled_grids(rng)
    plain, weighted = (templates_of(fitted_calc(rng, labelled, temperature=t)) for t in (None, 2.0))
    np.testing.assert_allclose(weighted, plain * entropy_weights(plain.sum(axis=0), 2.0), rtol=1e-5)


def test_the_variants_of_eq_12():
    match = np.array([[1.0, 2], [8, 4], [0, 0]])
    assert match_weights(match, "descriptor").tolist() == [[0.5, 1], [1, 0.5], [0, 0]]
    assert match_weights(match, "class").tolist() == [[0.125, 0.5], [1, 1], [0, 0]]
    assert match_weights(match, "image").tolist() == [[0.125, 0.25], [1, 0.5], [0, 0]]
    assert match_weights(match, "word", np.array([3, 0, 0])).tolist() == [[0.5, 1], [1, 0.5], [0, 0]]
    assert match_weights(match, "word", np.array([3, 3, 0])).tolist() == [[0.125, 0.25], [1, 0.5], [0, 0]]
    assert match_weights(match, "training", largest=4).tolist() == [[0.25, 0.5], [1, 1], [0, 0]]
    assert match_weights(match, "one").tolist() == [[1, 1]] * 3


@pytest.mark.parametrize("lam", [0, 0.4])
def test_beta_zero_with_w_one_is_llc(rng, lam):
    calc = fitted_calc(rng, lam=lam, alpha=1, beta=0, sigma=0.5, weighting="one")
    grid = labelled_grids(rng)[0][0]
    expected = dx.llc(grid.values, calc.arrays["codebook"], k=4, lam=lam, sigma=0.5)
    np.testing.assert_allclose(calc.transform(grid).toarray(), expected.toarray(), atol=1e-9)


def test_alpha_zero_leaves_only_context(rng):
    calc, grid = fitted_calc(rng, alpha=0, beta=1, sigma_c=1, temperature=None), labelled_grids(rng)[0][0]
    np.testing.assert_array_equal(replace(calc, sigma=0.01).encode(grid), calc.encode(grid))
    assert np.abs(replace(calc, sigma_c=0.1).encode(grid) - calc.encode(grid)).max() > 1e-3


@given(seeds)
def test_codes_sum_to_w_and_grow_with_it(seed):
    rng = np.random.default_rng(seed)
    problem, w = (system(rng), rng.random((3, 4))), rng.random(3)
    codes = class_codes(*problem, w)
    np.testing.assert_allclose(codes.sum(axis=1), w)
    np.testing.assert_allclose(class_codes(*problem, 1.7 * w), 1.7 * codes)


@given(seeds, st.integers(0, 3), st.sampled_from(["exponential", "linear"]), st.booleans())
def test_a_stronger_cooccurrence_lessens_a_words_penalty_and_raises_its_code(seed, j, closeness, mixed):
    rng = np.random.default_rng(seed)
    strengths = np.tile(rng.uniform(0, 0.5, 4), (2, 1))
    strengths[1, j] += 0.5
    penalties = Penalty(1, 0.3, 0.7, mixed).diagonal(rng.random(4), closeness_of(strengths, 0.7, closeness))
    weaker, stronger = class_codes(system(rng), penalties, np.ones(2))
    assert penalties[1, j] < penalties[0, j] and abs(stronger[j]) > abs(weaker[j])


@given(seeds, st.floats(0.01, 3), st.floats(0.05, 3))
def test_algorithm_2_never_raises_its_objective(seed, lam, sigma):
    rng = np.random.default_rng(seed)
    X, table = unit_rows(rng, 200, 5), rng.random((200, 10))
    refined = refine_codebook(
        X,
        rng.uniform(0.2, 1, 200),
        X[:10] * 0.7,
        lambda d, near: lam * 0.5 * d**2 + 0.1 * np.take_along_axis(table, near, axis=1),
        k=3,
        lam=lam,
        alpha=0.5,
        sigma=sigma,
        tol=0,
    )
    assert (np.diff(refined.history) <= 0).all() and refined.history[-1] < refined.history[0]


def test_algorithm_2_without_labels_lowers_eq_18_with_the_plain_distance(rng):
    X = unit_rows(rng, 200, 5)
    refined = refine_unlabelled(X, X[:10] * 0.7, k=3, lam=0.4, alpha=0.7, beta=0.3)
    assert len(refined.history) > 2 and (np.diff(refined.history) < 0).all()
    least = []
    for x in X:  # the least of c Phi c with sum(c) = 1 is 1 / sum(Phi^-1)
        shifted = (refined.atoms - x)[np.argsort(np.linalg.norm(refined.atoms - x, axis=1))[:3]]
        phi = shifted @ shifted.T + 0.4 * np.diag(0.7 * np.square(shifted).sum(axis=1) + 0.3)
        least.append(1 / np.linalg.inv(phi).sum())
    assert refined.history[-1] == pytest.approx(np.mean(least))


def test_the_word_update_minimises_eq_18_for_a_plain_distance(rng):
    X, w, words = unit_rows(rng, 40, 3), rng.uniform(0.2, 1, 40), unit_rows(rng, 6, 3)
    codes = rng.standard_normal((40, 6)) * [1, 1, 1, 0, 1, 1]

    def objective(B):
        return (
            np.square(w[:, None] * X - codes @ B).sum() + 0.3 * (np.square(X[:, None] - B).sum(axis=2) * codes**2).sum()
        )

    best = update_words(X, w, sparse.csr_array(codes), words, 0.3)
    np.testing.assert_array_equal(best[3], words[3])
    assert all(objective(best + 1e-4 * rng.standard_normal((6, 3))) > objective(best) for _ in range(20))


@pytest.mark.parametrize("refine", [True, "unlabelled"])
def test_refining_moves_the_words_and_recounts_the_templates(rng, refine):
    labelled = labelled_grids(rng)
    plain, refined = (fitted_calc(rng, labelled, refine=choice, n_samples=120) for choice in (False, refine))
    assert np.abs(plain.arrays["codebook"] - refined.arrays["codebook"]).max() > 1e-3
    recounted = plain.count_templates(refined.arrays["codebook"], labelled)
    np.testing.assert_array_equal(refined.arrays["strengths"], recounted["strengths"])


@pytest.mark.parametrize("weighting", get_args(Weighting))
def test_a_lone_image_an_unseen_word_and_a_blank_give_finite_codes(rng, weighting):
    calc = dx.CALC(n_atoms=12, k=4, weighting=weighting, temperature=2.0)
    words = np.vstack([unit_rows(rng, 11, 6, True), np.full(6, 9.0)])
    calc = calc.with_arrays(calc.count_templates(words, labelled_grids(rng, "abb")))
    assert not templates_of(calc)[:, 11].any()
    for values in (np.zeros((12, 6)), np.full((12, 6), 9.0)):
        assert np.isfinite(calc.encode(grid_of(values, 3, 4))).all()


def test_bad_input_is_refused_by_name(rng):
    with pytest.raises(ValueError, match="CALC learns from labels"):
        dx.CALC(n_atoms=12).fit(unit_rows(rng, 50, 6))
    with pytest.raises(ValueError, match="k=10 is more than the 5 words"):
        dx.CALC(n_atoms=5)
    with pytest.raises(ValueError, match="radius"):
        dx.CALC(radius=-1)
    calc = fitted_calc(rng)
    with pytest.raises(ValueError, match="another codebook"):
        calc.with_arrays({**calc.arrays, "codebook": unit_rows(rng, 12, 6)}).encode(labelled_grids(rng)[0][0])


def test_algorithm_2_starts_from_eq_18_and_moves_the_words_toward_their_update(rng):
    X, w, words, table = unit_rows(rng, 12, 4), rng.uniform(0.2, 1, 12), unit_rows(rng, 3, 4), rng.random((12, 3))
    distances = np.linalg.norm(X[:, None] - words, axis=2)
    penalties = 0.2 * 0.6 * np.exp(2 * (distances - distances.max(axis=1, keepdims=True)) / 0.7) + table
    phi = (words - X[:, None]) @ (words - X[:, None]).transpose(0, 2, 1) + penalties[..., None] * np.eye(3)
    codes = np.linalg.inv(phi).sum(axis=2)
    codes *= (w / codes.sum(axis=1))[:, None]
    objective = np.square(w[:, None] * X - codes @ words).sum() + (penalties * codes**2).sum()

    def penalty(d, near):
        return 0.2 * 0.6 * d**2 + np.take_along_axis(table, near, axis=1)

    refined = refine_codebook(X, w, words, penalty, k=3, lam=0.2, alpha=0.6, sigma=0.7, max_iter=1)
    assert refined.history[0] == pytest.approx(objective / 12)
    np.testing.assert_allclose(refined.atoms, update_words(X, w, sparse.csr_array(codes), words, 0.2 * 0.6))


def test_templates_need_not_hold_the_first_word():
    calc, words = dx.CALC(n_atoms=2, k=2, temperature=None), np.array([[9.0, 9], [0, 1]])
    calc = calc.with_arrays(calc.count_templates(words, [(grid_of(np.ones((6, 2)), 2, 3), "a")]))
    assert (templates_of(calc)[0] > 0).tolist() == [[False, False], [False, True]]
