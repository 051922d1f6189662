"""k-means, the principal components and EM, against scikit-learn's."""

import numpy as np
import pytest
from samples import photograph
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

import decompext as dx
from decompext.coding.codebook import kmeans
from decompext.coding.fisher.mixture import first_mixture, fit_mixture
from decompext.coding.fisher.vector import principal_components


def test_kmeans_fits_as_well_as_twenty_of_lloyds_rounds():
    X = dx.dense_sift(photograph(110, 100), step=2).values
    ours = [cdist(X, kmeans(X, 40, np.random.default_rng(seed)), "sqeuclidean").min(axis=1).sum() for seed in range(3)]
    theirs = [KMeans(40, init="random", n_init=1, max_iter=20, random_state=seed).fit(X).inertia_ for seed in range(3)]
    assert np.mean(ours) < 1.01 * np.mean(theirs)


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_principal_components_agree_with_scikit_learn(rng, shape):
    X = rng.standard_normal(shape) * np.linspace(1, 3, shape[1]) + 5
    (mean, projection, variance), theirs = principal_components(X, 3), PCA(3).fit(X)
    np.testing.assert_allclose(np.abs((X - mean) @ projection.T), np.abs(theirs.transform(X)), atol=1e-9)
    assert variance == pytest.approx(theirs.transform(X)[:, 0].var())


def test_em_agrees_with_scikit_learn(rng):
    X = np.vstack([rng.normal(centre, spread, (n, 4)) for centre, spread, n in [(0, 1, 90), (2, 0.4, 30), (-2, 2, 50)]])
    start = first_mixture(X, X[[0, 1, 100]])
    settings = {"weights_init": start.weights, "means_init": start.means, "precisions_init": 1 / start.variances}
    theirs = GaussianMixture(3, covariance_type="diag", reg_covar=0.01, tol=0.002, **settings).fit(X)
    assert theirs.n_iter_ > 3
    expected = theirs.weights_, theirs.means_, theirs.covariances_
    for ours, reference in zip(fit_mixture(X, start, 0.01, tol=0.002), expected, strict=True):
        np.testing.assert_allclose(ours, reference, atol=1e-8)
