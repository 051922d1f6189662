"""The fast ways of learning dictionaries and mixtures, against the plain ones."""

import numpy as np
import pytest
from samples import unit_rows
from scipy import sparse

import decompext as dx
from decompext.coding.fisher.mixture import Mixture, em_step
from decompext.coding.sparse import ksvd_dual
from decompext.coding.sparse.dictionary import squared_lengths
from decompext.coding.sparse.ksvd import ksvd


def sparse_rows(rng, n, length):
    return sparse.csr_array(rng.random((n, length)) * (rng.random((n, length)) < 0.05))


def test_the_samples_gram_matrix_over_several_blocks_and_slabs(rng, monkeypatch):
    monkeypatch.setattr(ksvd_dual, "SPARSE_CHUNK", 128)
    X = sparse_rows(rng, 203, 1100)
    K, weights, expected = ksvd_dual.SampleGram(X), sparse_rows(rng, 7, 203), (X @ X.T).toarray()
    np.testing.assert_allclose([K.row(sample) for sample in range(203)], expected, atol=1e-12)
    np.testing.assert_allclose(K.product(weights), weights @ expected, atol=1e-12)


def test_ksvd_on_long_samples_learns_the_plain_versions_atoms(rng, monkeypatch):
    monkeypatch.setattr(ksvd_dual, "_FEATURES", 250)
    X = sparse_rows(rng, 110, 600)
    X = sparse.csr_array(sparse.vstack([X, 0 * X[:3], 2 * X[:15] + 0.01 * X[15:30]]))  # near twins, to be restarted
    assert ksvd_dual.suits_dual_form(X, squared_lengths(X), 70)
    compiled, plain = (ksvd(X, 70, n_nonzero=3, n_iter=3, engine=engine) for engine in ("numba", "numpy"))
    np.testing.assert_allclose(compiled.atoms, plain.atoms, atol=1e-9)
    np.testing.assert_allclose(compiled.history, plain.history)


@pytest.mark.parametrize("length", [3, 21])
def test_a_step_of_em(rng, length):
    X = rng.standard_normal((1100, length)) * 2 + 30
    mixture = Mixture(rng.dirichlet(np.ones(37)), X[:37] + 0.1, rng.uniform(0.3, 4, (37, length)))
    (compiled, likelihood), (plain, expected) = (em_step(X, mixture, 0.01, engine) for engine in ("numba", "numpy"))
    assert likelihood == pytest.approx(expected)
    for ours, theirs in zip(compiled, plain, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_the_lasso_with_many_active_atoms_and_rows_too_faint_to_code(rng):
    X, atoms = unit_rows(rng, 9, 24) * np.geomspace(0.002, 2, 9)[:, None], 1.5 * unit_rows(rng, 150, 24)
    compiled, plain = (dx.lasso(X, atoms, gamma=0.02, engine=engine) for engine in ("numba", "numpy"))
    assert np.diff(plain.indptr)[0] == 0 and np.diff(plain.indptr)[-1] > 16
    np.testing.assert_allclose(compiled.toarray(), plain.toarray(), atol=1e-7)


def test_ksvd_on_growing_batches(rng):
    X = unit_rows(rng, 150, 19)
    compiled, plain = (ksvd(X, 5, n_nonzero=2, n_iter=3, growing=True, engine=engine) for engine in ("numba", "numpy"))
    np.testing.assert_allclose(compiled.atoms, plain.atoms, atol=1e-9)
    np.testing.assert_allclose(compiled.history, plain.history)


def test_ksvd_on_many_sparse_samples(rng):
    X = sparse_rows(rng, 90, 150)
    assert not ksvd_dual.suits_dual_form(X, squared_lengths(X), 8)
    compiled, plain = (ksvd(X, 8, n_nonzero=3, n_iter=2, engine=engine).atoms for engine in ("numba", "numpy"))
    np.testing.assert_allclose(compiled, plain, atol=1e-9)


def test_arrays_in_fortran_order_give_the_same_results(rng):
    X = unit_rows(rng, 40, 16)
    mixture = Mixture(np.array([0.4, 0.6]), X[:2], rng.uniform(0.1, 1, (2, 16)))
    turned = Mixture(*map(np.asfortranarray, mixture))
    stepped = [em_step(*given, 0, "numba")[0].means for given in ((X, mixture), (np.asfortranarray(X), turned))]
    np.testing.assert_allclose(*stepped, atol=1e-12)
    np.testing.assert_allclose(*(ksvd(each, 6, n_iter=2).atoms for each in (X, np.asfortranarray(X))), atol=1e-9)
