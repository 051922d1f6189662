"""Each compiled kernel against its plain-numpy twin."""

from typing import get_args

import numpy as np
import pytest
from samples import fitted_calc, grid_of, labelled_grids, photograph, unit_rows
from scipy import sparse

import decompext as dx
from decompext.coding.assignment import soft_assign
from decompext.coding.atoms import Atoms
from decompext.coding.calc.templates import WordGrid, learn_templates
from decompext.coding.calc.variants import Weighting
from decompext.coding.codebook import nearest_words
from decompext.coding.similarity import most_alike
from decompext.coding.sparse.dictionary import learn_dictionary
from decompext.coding.sparse.ksvd import ksvd
from decompext.decomposition import _pdhg_kernel, bands, pdhg
from decompext.decomposition.problem import Problem
from decompext.parts import dense
from decompext.pooling import max_pool

precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def agree(run, dtype=np.float64, atol=None):
    compiled, plain = (dense(run(engine)) for engine in ("numba", "numpy"))
    assert np.any(plain)
    np.testing.assert_allclose(compiled, plain, rtol=0, atol=atol or (1e-9 if dtype == np.float64 else 2e-4))
    return compiled


@pytest.mark.filterwarnings("ignore:TV-L1 stopped")
@pytest.mark.parametrize("shape", [(23, 37), (1, 9), (9, 1), (50, 16), (3, 33), (70, 101), (4, 3300)])
@pytest.mark.parametrize("options", [{}, {"relaxation": 1, "check_every": 1}, {"adaptive": False, "check_every": 97}])
def test_tvl1(shape, options):
    image = np.tile(photograph(*shape), 31)[:, : shape[1]]  # the last two are several blocks of rows
    compiled, plain = (dx.tvl1(image, 0.6, max_iter=130, engine=e, **options) for e in ("numba", "numpy"))
    for name in ("structure", "dual", "history"):
        np.testing.assert_allclose(getattr(compiled, name), getattr(plain, name), atol=1e-9)


@pytest.mark.filterwarnings("ignore:TV-L1 stopped")
def test_tvl1_from_a_head_start():
    agree(lambda e: dx.tvl1(photograph(33, 35), 0.3, max_iter=5, engine=e).dual)


@pytest.mark.filterwarnings("ignore:TV-L1 stopped")
@pytest.mark.parametrize("shape", [(5, 7), (3, 16), (4, 3300)])
def test_tvl1_step_by_step(shape, rng):
    image = rng.random(shape)
    agree(lambda e: dx.tvl1(image, 1.5, tau=0.3, max_iter=3, check_every=2, engine=e).history, atol=1e-8)


def test_tvl1_in_many_blocks(rng, monkeypatch):
    monkeypatch.setattr(_pdhg_kernel, "_BLOCK", 32)
    problem = Problem(rng.random((1, 19, 5)), 1.5, (1, 1))
    compiled, plain = bands.CompiledIterate(problem), pdhg.NumpyIterate(problem)
    for iterate in (compiled, plain):
        iterate.advance(9, 0.3, 1.9)
    np.testing.assert_allclose(compiled.dual(), plain.dual(), atol=1e-12)


@pytest.mark.parametrize(("engine", "other"), [("numba", pdhg.NumpyIterate), ("numpy", bands.CompiledIterate)])
def test_each_engine_runs_its_own_iteration(engine, other, monkeypatch):
    monkeypatch.delattr(other, "advance")
    assert dx.tvl1(np.eye(2, 3), 1, tol=0.1, engine=engine).converged


def test_tvl1_in_float32():
    assert agree(lambda e: dx.tvl1(photograph().astype("f4"), 0.6, engine=e).structure, np.float32).dtype == np.float32


@precisions
@pytest.mark.parametrize("describe", [dx.dense_sift, dx.dense_lbp])
@pytest.mark.parametrize(("patch_size", "step"), [(16, 4), (12, 8), (7, 3), (6, 14), (41, 1)])
def test_descriptors(dtype, describe, patch_size, step):
    image = photograph(41, 53).astype(dtype)
    assert agree(lambda e: describe(image, patch_size=patch_size, step=step, engine=e).values, dtype).dtype == dtype


def test_learned_patches(rng):
    image, learned = photograph(35, 29), dx.LearnedPatches(patch_size=4, block_size=3, n_atoms=9, n_nonzero=3)
    image[:12] = 0.5
    learned = learned.with_arrays({"dictionary": unit_rows(rng, 9, 16)})
    agree(lambda e: learned.describe(image, engine=e).values)


@precisions
@pytest.mark.parametrize("code", [dx.lasso, dx.omp, dx.llc, lambda *a, engine: dx.llc(*a, k=7, lam=0.2, engine=engine)])
def test_coders(rng, dtype, code):
    X, atoms = unit_rows(rng, 40, 13).astype(dtype), unit_rows(rng, 70, 13)
    assert agree(lambda e: code(X, atoms, engine=e), dtype).dtype == dtype


def test_the_lasso_when_atoms_must_leave(rng):
    X, atoms = unit_rows(rng, 30, 5, True), unit_rows(rng, 40, 5, True)
    agree(lambda e: dx.lasso(X, atoms, gamma=0.002, engine=e), atol=1e-6)


@pytest.mark.parametrize(("n_words", "k"), [(5, 5), (200, 1), (200, 10), (130, 70)])
def test_nearest_words_with_ties(rng, n_words, k):
    X, words = rng.integers(0, 3, (1100, 4)).astype(float), Atoms(rng.integers(0, 3, (n_words, 4)).astype(float))
    agree(lambda e: nearest_words(X, words, k, engine=e))


@pytest.mark.parametrize("k", [1, 5, 30])
def test_soft_assignment(rng, k):
    X, words = unit_rows(rng, 20, 6), Atoms(unit_rows(rng, 30, 6))
    agree(lambda e: soft_assign(X, words, k, 10, engine=e))


def test_sparse_correlations(rng):
    X, atoms = sparse.csr_array(rng.random((1030, 1100)) * (rng.random((1030, 1100)) < 0.02)), unit_rows(rng, 300, 1100)
    chunks = [chunk[:, :300].copy() for _, chunk in Atoms(atoms).correlations(X)]
    np.testing.assert_allclose(np.vstack(chunks), X @ atoms.T, atol=1e-12)


def test_dictionary_learning(rng):
    X = unit_rows(rng, 60, 7)
    agree(lambda e: learn_dictionary(X, 10, n_iter=11, engine=e).atoms, atol=1e-6)
    agree(lambda e: learn_dictionary(np.vstack([X, X**2]), 70, n_iter=2, engine=e).atoms, atol=1e-6)  # two blocks
    agree(lambda e: ksvd(X, 10, n_nonzero=3, n_iter=3, engine=e).atoms)


@pytest.mark.parametrize("sign", ["abs", "positive", "split"])
def test_pooling(rng, sign):
    codes = sparse.csr_array(rng.standard_normal((30, 7)) * (rng.random((30, 7)) < 0.3))
    cells = rng.integers(0, 4, (30, 2)) + np.array([0, 4])
    agree(lambda e: max_pool(codes, cells, 9, sign, engine=e))


def test_templates(rng):
    layout = grid_of(np.zeros((24, 1)), 4, 6)
    classes = [[WordGrid(layout, rng.integers(0, 9, 24), 17) for _ in range(count)] for count in (1, 3)]
    agree(lambda e: learn_templates(classes, 10, temperature=2, engine=e)[0])


@pytest.mark.parametrize("weighting", get_args(Weighting))
@pytest.mark.parametrize("labels", ["aab", "abcdefghijklmnopqrs"])
def test_calc(rng, weighting, labels):
    calc = fitted_calc(rng, labelled_grids(rng, labels), weighting=weighting, sigma_c=0.5, temperature=None)
    grid = labelled_grids(rng)[1][0]
    agree(lambda e: calc.transform(grid, engine=e), atol=1e-6)


def test_lsc(rng):
    X, others = unit_rows(rng, 70, 7, True), unit_rows(rng, 90, 7, True)
    agree(lambda e: most_alike(X, others, 4, engine=e)[0])
    lsc = dx.LSC(n_atoms=9).fit(others)
    agree(lambda e: lsc.code(grid_of(X, 7, 10), engine=e), atol=1e-7)


def test_lcsr(rng):
    pytest.importorskip("maxflow")
    grid = grid_of(unit_rows(rng, 70, 7, True), 7, 10)
    lcsr = dx.LCSR(n_atoms=25, k=5, m=2, beta=0.3).fit(grid.values)
    agree(lambda e: lcsr.code(grid, engine=e))


@precisions
def test_fisher_vector(rng, dtype):
    X, weights = (rng.standard_normal((600, 5)) * 2 + 30).astype(dtype), rng.dirichlet(np.ones(37))
    mixture = weights, rng.standard_normal((37, 5)) * 2 + 30, rng.uniform(0.3, 2, (37, 5))
    agree(lambda e: dx.fisher_vector(X, *mixture, engine=e), dtype)
