"""General solvers and other libraries, on the same problems."""

import itertools

import numpy as np
import pytest
from samples import fitted_calc, grid_of, kernel_problem, labelled_grids, photograph, unit_rows
from sklearn.linear_model import orthogonal_mp
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import decompext as dx
from decompext.coding.atoms import Atoms
from decompext.coding.lcsr.expansion import expand, field_energy
from decompext.coding.similarity import as_histograms
from decompext.coding.sparse.lasso import lasso_objective
from decompext.coding.sparse.lsc import joint_codes, similarity_graph
from decompext.descriptors.lbp import patterns
from decompext.learning.svm import train_one_against_all

cp = pytest.importorskip("cvxpy")


def minimum(objective, constraints=()):
    return cp.Problem(cp.Minimize(objective), list(constraints)).solve(solver=cp.CLARABEL)


@pytest.mark.parametrize("lam", [0.1, 0.4, 0.8, 1.6, 3.2])
def test_tvl1_is_within_tol_of_the_optimum(lam):
    f = photograph(19, 28)
    u = cp.Variable(f.shape)
    down = cp.vstack([u[1:] - u[:-1], np.zeros((1, 28))])
    right = cp.hstack([u[:, 1:] - u[:, :-1], np.zeros((19, 1))])
    variation = cp.sum(cp.norm(cp.vstack([cp.vec(down, order="C"), cp.vec(right, order="C")]), axis=0))
    optimum = minimum(variation + lam * cp.sum(cp.abs(u - f)))
    for tol, adaptive, dtype in itertools.product([1e-2, 1e-3, 1e-4], [True, False], [np.float32, np.float64]):
        solved = dx.tvl1(f.astype(dtype), lam, tol=tol, adaptive=adaptive)
        assert solved.energy * (1 - solved.gap) <= optimum * (1 + 1e-6)
        assert optimum * (1 - 1e-6) <= solved.energy <= optimum * (1 + tol)


def test_the_lasso_agrees_with_spams():
    spams = pytest.importorskip("spams")
    X, atoms = dx.dense_sift(photograph(60, 70)).values, dx.dense_sift(photograph(110, 100).T, floor=0.01).values
    theirs = spams.lasso(np.asfortranarray(X.T), D=np.asfortranarray(atoms.T), lambda1=0.15, mode=2).T.toarray()
    ours = dx.lasso(X, atoms, gamma=0.3).toarray()
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert lasso_objective(X, atoms, ours, 0.3) == pytest.approx(lasso_objective(X, atoms, theirs, 0.3), rel=1e-9)


def test_omp_agrees_with_scikit_learn(rng):
    X, atoms = unit_rows(rng, 50, 17), unit_rows(rng, 80, 17)
    np.testing.assert_allclose(dx.omp(X, atoms).toarray(), orthogonal_mp(atoms.T, X.T, n_nonzero_coefs=5).T, atol=1e-9)


def test_fisher_vectors_agree_with_scikit_image(rng):
    from skimage.feature import fisher_vector

    X = np.vstack([rng.normal(centre, spread, (n, 4)) for centre, spread, n in [(0, 1, 90), (2, 0.4, 30), (-2, 2, 50)]])
    mixture = GaussianMixture(3, covariance_type="diag", random_state=0).fit(X)
    # Theirs starts with a term for each weight, and its variance block has the opposite sign.
    theirs = fisher_vector(X[::3], mixture, improved=True)[3:] * np.repeat([1, -1], 12)
    ours = dx.fisher_vector(X[::3], mixture.weights_, mixture.means_, mixture.covariances_)
    np.testing.assert_allclose(ours, theirs / np.linalg.norm(theirs), atol=1e-8)


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
def test_lbp_agrees_with_scikit_image_where_it_does_not_interpolate(rng):
    from skimage.feature import local_binary_pattern

    image, axial = rng.random((11, 17)), 0b01010101
    theirs = local_binary_pattern(image, 8, 1).astype(int)
    np.testing.assert_array_equal(patterns(image, 0)[1:-1, 1:-1] & axial, theirs[1:-1, 1:-1] & axial)


@pytest.mark.parametrize("ranks", [(4, 30, 12), (3, 2, 4)], ids=["full rank", "low rank"])
def test_kernel_weights_reach_the_optimum_of_a_general_solver(rng, ranks):
    grams, y = kernel_problem(rng, ranks=ranks)
    n, counts = len(y), np.bincount(y)
    Z = np.where(y[:, None] == np.arange(3), np.sqrt(n / counts) - np.sqrt(counts / n), -np.sqrt(counts / n))
    P = np.eye(n) - 1 / n
    kernels = [n * G / np.trace(G) for G in (np.eye(n), *(P @ gram @ P for gram in grams))]
    m = cp.Variable(4, nonneg=True)
    M = sum(m[i] * (G + G.T) / 2 for i, G in enumerate(kernels)) + np.ones((n, n)) / n
    optimum = n * minimum(cp.matrix_frac(Z, M), [cp.sum(m) == 1])
    assert dx.learn_kernel_weights(grams, y).objective == pytest.approx(optimum, rel=5e-4)
    tight = dx.learn_kernel_weights(grams, y, tol=1e-6)
    np.testing.assert_allclose(tight.shares, m.value[1:] / m.value[1:].sum(), atol=3e-3)


def test_the_svms_are_one_against_all(rng):
    (gram, *_), y = kernel_problem(rng)
    coefficients, intercepts = train_one_against_all(gram, np.eye(3)[y], 10)
    theirs = OneVsRestClassifier(SVC(C=10, kernel="precomputed")).fit(gram, y).decision_function(gram)
    np.testing.assert_allclose(gram @ coefficients.T + intercepts, theirs, atol=1e-8)


def test_eq_16_solves_eq_9(rng):
    settings = {"lam": 0.4, "alpha": 0.7, "beta": 0.3, "sigma": 0.5, "sigma_c": 0.6, "temperature": None}
    calc, grid = fitted_calc(rng, weighting="image", **settings), labelled_grids(rng)[2][0]
    words, R = calc.arrays["codebook"], calc.templates.toarray().reshape(12, 12, 3)
    distances = np.linalg.norm(grid.values[:, None] - words, axis=2)
    w, ours = calc.weights(grid, distances.argmin(axis=1)), calc.transform(grid).toarray()
    for i in (0, 11, 27):
        near, solutions = np.argsort(distances[i])[:4], []
        d = np.exp(distances[i, near] / 0.5)
        for q in range(3):
            c, g = cp.Variable(4), np.exp(R[near[0], near, q] / 0.6)
            penalty = 0.7 * cp.sum_squares(cp.multiply(d / d.max(), c)) + 0.3 * cp.sum_squares(c / g)
            minimum(cp.sum_squares(w[i, q] * grid.values[i] - c @ words[near]) + 0.4 * penalty, [cp.sum(c) == w[i, q]])
            solutions.append(c.value)
        np.testing.assert_allclose(ours[i, near], np.max(solutions, axis=0), atol=1e-5)


def test_lsc_agrees_with_cvxpy(rng):
    X, atoms = unit_rows(rng, 14, 6, True), unit_rows(rng, 9, 6, True)
    graph = similarity_graph(as_histograms(X), 3)
    W = graph.toarray()
    assert (W == W.T).all() and not W.diagonal().any() and np.count_nonzero(W, axis=1).min() >= 3
    C, L = cp.Variable((14, 9)), cp.psd_wrap(np.diag(W.sum(axis=1)) - W)
    smoothness = sum(cp.quad_form(C[:, j], L) for j in range(9))
    minimum(cp.sum_squares(X - C @ atoms) + 0.3 * cp.sum(cp.abs(C)) + 0.2 * smoothness)
    np.testing.assert_allclose(joint_codes(X, Atoms(atoms), graph, 0.3, 0.2), C.value, atol=1e-4)

    lsc, x, c = dx.LSC(n_atoms=9, k=3, beta=0.2).fit(X), unit_rows(rng, 1, 6, True)[0], cp.Variable(9)
    alike = np.minimum(x / x.sum(), lsc.arrays["templates"]).sum(axis=1)
    pull = sum(alike[j] * cp.sum_squares(c - lsc.arrays["template_codes"][j]) for j in np.argsort(-alike)[:3])
    minimum(cp.sum_squares(x - c @ lsc.arrays["dictionary"]) + 0.3 * cp.norm1(c) + 0.2 * pull)
    np.testing.assert_allclose(lsc.transform([x]).toarray()[0], c.value, atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_lcsr_against_exhaustive_search(seed):
    pytest.importorskip("maxflow")
    rng = np.random.default_rng(seed)
    words = unit_rows(rng, 7, 5, True)
    field = dx.LCSR(n_atoms=7, k=3, m=2, beta=0.6, arrays={"codebook": words}).field(
        grid_of(unit_rows(rng, 6, 5, True), 2, 3)
    )
    apart = field.distance[field.distance > 0]
    for _ in range(2):
        picks = expand(field)
        found = field_energy(field, picks)
        optimum = min(field_energy(field, np.array(each)) for each in itertools.product(range(3), repeat=6))
        assert optimum - 1e-12 <= found <= 2 * apart.max() / apart.min() * optimum
        for word in range(7):  # no expansion move helps: the property that the bound rests on
            moves = [{pick, *np.flatnonzero(row == word)} for pick, row in zip(picks, field.candidates, strict=True)]
            assert min(field_energy(field, np.array(each)) for each in itertools.product(*moves)) >= found - 1e-7
        field.costs[np.arange(6), picks] = np.inf
