"""Improved Fisher vectors (Fang, Sec. V-F), as VLFeat defines them.

With t = (x_i - mu_k) / sigma_k and posteriors q_ik, over a cell's N descriptors:

    u_k = sum_i q_ik t / (N sqrt(pi_k)),    v_k = sum_i q_ik (t^2 - 1) / (N sqrt(2 pi_k))

The vector is all u, then all v, with a signed square root and unit length.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .._jit import kernel
from .._parallel import pinned
from .._validation import Array, Engine, as_floats, as_samples_and_atoms, check_count, check_flag, compiled
from ..parts import Arrays, Descriptors, Encoder, Labelled, Learner, Rows, as_rows, dense
from ..pooling import Levels, count_cells, level_shapes, power_normalise, pyramid_cells
from .codebook import kmeans

_CHUNK, _LANES = 512, 64
_LEAST_PART = 1e-4  # of a cell's unit vector; a Gaussian that nothing fell on stays near zero
_VARIANCE_FLOOR = 1e-4  # of the largest variance; flat patches would otherwise shrink a Gaussian to a point


def fisher_sums_numpy(X: Array, weights: Array, means: Array, variances: Array) -> Array:
    """(2, K, D): the sums in u and v."""
    t = (X[:, None] - means) / np.sqrt(variances)
    q = softmax(np.log(weights) - (t**2 + np.log(variances)).sum(axis=2) / 2, axis=1)
    return np.array([np.einsum("ik,ikd->kd", q, t), np.einsum("ik,ikd->kd", q, t**2 - 1)])


def cell_vectors(
    X: Array, cells: Array, n_cells: int, weights: Array, means: Array, variances: Array, engine: Engine
) -> Array:
    """An improved Fisher vector for each cell. Scaling to unit length makes N drop out."""
    if not compiled(engine):
        members = [X[(cells == cell).any(axis=1)] for cell in range(n_cells)]
        sums = np.array([fisher_sums_numpy(rows, weights, means, variances) for rows in members])
    else:
        # The log-density is linear in (x, x^2). Working from the mixture's centre keeps that from cancelling.
        centre, (n, length) = means.mean(axis=0), X.shape
        means = means - centre
        linear = np.vstack([(means / variances).T, (-0.5 / variances).T])
        constant = np.log(weights) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
        cutoff = np.log(1e-6 if X.dtype == np.float32 else 1e-20)  # nearly every posterior is below it
        sums, mixture = np.zeros((n_cells, 2, *means.shape), X.dtype), (constant, means, variances**-0.5)
        powers = np.empty((min(n, _CHUNK), 2 * length), X.dtype)
        for start in range(0, n, _CHUNK):
            chunk = powers[: n - start]
            _powers(X[start : start + _CHUNK], centre, chunk)
            _accumulate(chunk, chunk @ linear, mixture, X.dtype.type(cutoff), cells[start : start + _CHUNK], sums)
    sums /= np.sqrt([weights, 2 * weights])[..., None]
    return power_normalise(sums.reshape(n_cells, -1))


def divide_terms(X: Array, weights: Array, means: Array, variances: Array, terms: Array) -> Array:
    """Give each row its part of `terms`, (2, K, D), in proportion to what it added to each sum.

    A sum near zero would give its rows large parts of opposite signs, so such terms are spread evenly.
    """
    q = softmax(
        np.log(weights)
        - ((means**2 / variances + np.log(variances)).sum(axis=1) + X**2 @ (1 / variances).T) / 2
        + X @ (means / variances).T,
        axis=1,
    )
    n, first, second = q.sum(axis=0)[:, None], q.T @ X, q.T @ X**2
    sums = np.array(
        [(first - n * means) / np.sqrt(variances), (second - 2 * means * first + n * means**2) / variances - n]
    )
    per_u, per_v = terms * sums / (sums**2 + 1)
    linear, square = per_u / np.sqrt(variances), per_v / variances
    constant = (square * means**2 - linear * means - per_v).sum(axis=1)
    parts = (q * (X @ (linear - 2 * square * means).T + X**2 @ square.T + constant)).sum(axis=1)
    return parts + (terms.sum() - parts.sum()) / len(X)


def fisher_vector(
    X: ArrayLike, weights: ArrayLike, means: ArrayLike, variances: ArrayLike, *, engine: Engine = "numba"
) -> Array:
    """The improved Fisher vector, of length 2 K D, of the rows X under a diagonal Gaussian mixture."""
    X, means = as_samples_and_atoms(as_floats(X, "X", 2), means, "means")
    weights = as_floats(weights, "weights", 1, dtype=X.dtype)
    variances = as_floats(variances, "variances", 2, dtype=X.dtype)
    for name, array, shape in (("weights", weights, means.shape[:1]), ("variances", variances, means.shape)):
        if array.shape != shape or array.min() <= 0:
            raise ValueError(f"{name} must be positive and of shape {shape}, to go with means")
    return cell_vectors(X, np.zeros((len(X), 1), np.intp), 1, weights, means, variances, engine)[0]


@dataclass(frozen=True, kw_only=True)
class Fisher(Encoder, Learner):
    """PCA to `n_components`, a mixture of `n_atoms` Gaussians, and a Fisher vector for each cell.

    `balanced`, which is in neither paper, gives each Gaussian's part of a cell's vector the same length, so that
    a pattern that fills the image does not drown the rare ones.
    """

    n_atoms: int = 256
    n_components: int = 80
    levels: Levels = (1, (3, 1))
    balanced: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.n_components, "n_components")
        check_flag(self.balanced, "balanced")
        level_shapes(self.levels)

    @property
    def length(self) -> int:
        return count_cells(self.levels) * 2 * self.n_atoms * self.n_components

    def check(self, n_features: int | None) -> None:
        self.expect("mean", self.expect("projection", self.n_components, n_features).shape[1])
        self.expect("means", self.n_atoms, self.n_components)
        spreads = (
            self.expect("variances", self.n_atoms, self.n_components),
            self.expect("weights", self.n_atoms),
        )
        if min(array.min() for array in spreads) <= 0:
            raise ValueError("Fisher's weights and variances must be positive")

    def learn(self, samples: Rows, labelled: Labelled | None, rng: np.random.Generator) -> Arrays:
        from sklearn.decomposition import PCA
        from sklearn.mixture import GaussianMixture

        X, seed = dense(samples), int(rng.integers(2**31))
        if self.n_components > min(X.shape):
            raise ValueError(f"n_components={self.n_components} is too many for descriptors of shape {X.shape}")
        with pinned(openmp=True), np.errstate(invalid="ignore"):  # a blank sample has no variance to explain
            pca = PCA(self.n_components, random_state=seed).fit(X.astype(np.float64))
            reduced = pca.transform(X)
            mixture = GaussianMixture(
                self.n_atoms,
                covariance_type="diag",
                reg_covar=max(_VARIANCE_FLOOR * pca.explained_variance_[0], 1e-8),
                tol=0.02,
                init_params="random_from_data",
                weights_init=np.full(self.n_atoms, 1 / self.n_atoms),
                means_init=kmeans(reduced.astype(X.dtype), self.n_atoms, rng, engine=self.engine),
                precisions_init=np.full((self.n_atoms, self.n_components), 10 / (reduced.var() + 1e-8)),
                random_state=seed,
            ).fit(reduced)
        learned = {"mean": pca.mean_, "projection": pca.components_, "weights": mixture.weights_}
        learned |= {"means": mixture.means_, "variances": mixture.covariances_}
        return {name: np.ascontiguousarray(array, X.dtype) for name, array in learned.items()}

    @property
    def _mixture(self) -> tuple[Array, Array, Array]:
        return self.array("weights"), self.array("means"), self.array("variances")

    def _reduced(self, descriptors: Descriptors) -> Array:
        X = dense(as_rows(descriptors))
        self.check(X.shape[1])
        return ((X - self.array("mean")) @ self.array("projection").T).astype(self.array("means").dtype, copy=False)

    def encode(self, descriptors: Descriptors) -> Array:
        cells, n_cells = pyramid_cells(descriptors, self.levels), count_cells(self.levels)
        vectors = cell_vectors(self._reduced(descriptors), cells, n_cells, *self._mixture, self.engine)
        if self.balanced:
            vectors = vectors.reshape(n_cells, 2, self.n_atoms, self.n_components)
            vectors /= np.maximum(np.sqrt(np.square(vectors).sum(axis=(1, 3), keepdims=True)), _LEAST_PART)
        return power_normalise(vectors.ravel(), 1)

    def evidence(self, descriptors: Descriptors, weights: Array) -> Array:
        X, cells = self._reduced(descriptors), pyramid_cells(descriptors, self.levels)
        terms = (weights * self.encode(descriptors)).reshape(-1, 2, self.n_atoms, self.n_components)
        evidence = np.zeros(len(X))
        for cell in np.unique(cells):
            inside = (cells == cell).any(axis=1)
            evidence[inside] += divide_terms(X[inside].astype(np.float64), *self._mixture, terms[cell])
        return evidence


@kernel
def _powers(X: Array, centre: Array, out: Array) -> None:
    for i in range(len(X)):
        plain, squared = out[i], out[i, len(centre) :]
        for d in range(len(centre)):
            plain[d] = X[i, d] - centre[d]
        for d in range(len(centre)):
            squared[d] = plain[d] * plain[d]


@kernel
def _accumulate(
    powers: Array,
    logits: Array,
    mixture: tuple[Array, Array, Array],
    cutoff: float,
    cells: Array,
    sums: Array,
) -> None:
    constant, means, per_sigma = mixture
    real, n_gaussians = means.dtype.type, len(means)
    likely, posteriors = np.empty(n_gaussians + 1, np.uint32), np.empty(n_gaussians, means.dtype)
    lanes, open_lanes = np.empty(_LANES, means.dtype), np.empty(_LANES + 1, np.uint32)
    logit = np.full(n_gaussians + -n_gaussians % (2 * _LANES), -np.inf, means.dtype)
    for i in range(len(powers)):
        for k in range(n_gaussians):
            logit[k] = logits[i, k] + constant[k]
        lanes[:] = -np.inf  # a running maximum over floats does not vectorise, but many side by side do
        for first in range(0, len(logit), 2 * _LANES):
            one, other = logit[first:], logit[first + _LANES :]
            for lane in range(len(lanes)):
                lanes[lane] = max(lanes[lane], one[lane], other[lane])
        top, n_open, n_likely, total = lanes[0], 0, 0, real(0)
        for lane in range(len(lanes)):
            top = max(top, lanes[lane])
        for lane in range(len(lanes)):
            open_lanes[np.uint64(n_open)] = lane
            n_open += lanes[lane] - top > cutoff
        for e in range(n_open):
            for step in range(len(logit) // _LANES):
                likely[np.uint64(n_likely)] = member = np.uint32(step * _LANES + open_lanes[e])
                n_likely += logit[member] - top > cutoff
        for e in range(n_likely):
            posteriors[e] = np.exp(logit[likely[e]] - top)
            total += posteriors[e]
        for e in range(n_likely):
            k, q = likely[e], posteriors[e] / total
            for level in range(cells.shape[1]):
                cell = np.uint32(cells[i, level])
                for d in range(means.shape[1]):
                    t = (powers[i, d] - means[k, d]) * per_sigma[k, d]
                    sums[cell, 0, k, d] += q * t
                    sums[cell, 1, k, d] += q * (t * t - real(1))
