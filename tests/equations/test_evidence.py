"""How `explain` divides a score among the descriptors."""

import numpy as np
import pytest
from samples import grid_of, unit_rows
from scipy import sparse

import decompext as dx
from decompext.coding.fisher.vector import divide_terms, fisher_sums_numpy
from decompext.pooling import pooled_evidence


def test_the_descriptor_that_wins_an_entry_gets_its_term_and_ties_share_it(rng):
    words = unit_rows(rng, 3, 5)
    encoder = dx.Pooled(dx.VQ(n_atoms=3).with_arrays({"codebook": words}), levels=(1,), power=1)
    evidence = encoder.evidence(grid_of(words[[0, 2, 2]], 1, 3), np.array([3.0, 7.0, -4.0]))
    np.testing.assert_allclose(evidence * 2**0.5, [3, -2, -2])


def test_each_sign_of_a_split_code_has_its_own_winner():
    codes = sparse.csr_array([[1.0, -3, 0], [-2, 4, 0], [0, 4, -5]])
    evidence = pooled_evidence(codes, grid_of(codes, 1, 3), (1,), "split", 10.0 ** np.arange(6))
    assert evidence.tolist() == [1 + 10_000, 10 / 2 + 1000, 10 / 2 + 100_000]


def test_a_row_gets_fisher_terms_in_proportion_to_its_own_sums(rng):
    X, terms = rng.standard_normal((11, 3)) + 1, rng.standard_normal((2, 2, 3))
    mixture = np.array([0.3, 0.7]), rng.standard_normal((2, 3)), rng.uniform(0.3, 3, (2, 3))
    own = np.array([fisher_sums_numpy(row[None], *mixture) for row in X])
    parts = (terms * own * own.sum(axis=0) / (own.sum(axis=0) ** 2 + 1)).sum(axis=(1, 2, 3))
    np.testing.assert_allclose(divide_terms(X, *mixture, terms), parts + (terms.sum() - parts.sum()) / 11)


@pytest.mark.parametrize("levels", [(1,), (1, (3, 1))])
def test_fisher_evidence_lies_on_the_descriptors_that_moved_the_score(rng, levels):
    """Any division adds up to the score, since a remainder is spread evenly. So this test also asks who gets what."""
    centres = np.array([[0.0, 0, 0], [9, 0, 0], [0, 9, 0]])
    encoder = dx.Fisher(n_atoms=3, n_components=3, levels=levels).with_arrays(
        {"mean": np.zeros(3), "projection": np.eye(3), "weights": np.array([0.5, 0.3, 0.2])}
        | {"means": centres, "variances": np.ones((3, 3))}
    )
    # Descriptors lie a little above their Gaussians' means. That counts for the class at the second Gaussian,
    # against it at the third, and not at all at the first.
    gaussians = rng.permutation(np.repeat([0, 1, 2], [40, 26, 30]))
    grid = grid_of(centres[gaussians] + rng.uniform(1, 2, (96, 3)), 12, 8)
    weights = np.zeros((encoder.length // 18, 2, 3, 3))
    weights[:, 0, 1], weights[:, 0, 2] = 1, -2
    evidence, terms = encoder.evidence(grid, weights.ravel()), weights * encoder.encode(grid).reshape(weights.shape)
    assert evidence.sum() == pytest.approx(terms.sum())
    shares = np.bincount(gaussians, evidence)
    np.testing.assert_allclose(shares, terms.sum(axis=(0, 1, 3)), atol=0.01 * np.abs(terms).sum())
    assert evidence[gaussians == 1].min() > 0 > evidence[gaussians == 2].max()
