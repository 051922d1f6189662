"""How `explain` divides a score among the descriptors."""

import numpy as np
import pytest
from samples import grid_of, unit_rows
from scipy import sparse

import decompext as dx
from decompext.coding.fisher import divide_terms, fisher_sums_numpy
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


def test_fisher_evidence_adds_up_to_the_score(rng):
    grid = grid_of(unit_rows(rng, 24, 5), 6, 4)
    encoder = dx.Fisher(n_atoms=2, n_components=3).fit(grid.values)
    weights = rng.standard_normal(encoder.length)
    assert encoder.evidence(grid, weights).sum() == pytest.approx(weights @ encoder.encode(grid))
