"""The rivals, each on one thread. A function raises ImportError if its library is missing."""

import ctypes
import ctypes.util
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from decompext._validation import Array
from decompext.coding.fisher.mixture import Mixture


def opencv_tvl1(image: Array, lam: float, n_iter: int) -> Array:
    """OpenCV works in bytes, so the image is stretched over them and the result brought back."""
    import cv2

    cv2.setNumThreads(1)
    low, span = image.min(), np.ptp(image) / 255
    observed = np.round((image - low) / span).astype(np.uint8)
    result = np.empty_like(observed)
    cv2.denoise_TVL1([observed], result, lam, n_iter)
    return image - (observed.astype(np.float32) - result) * span


def pyproximal_tvl1(
    image: Array, lam: float, tau: float, n_iter: int, callback: Callable[[Array], None] | None = None
) -> Array:
    import pylops
    import pyproximal
    from pyproximal.optimization.primaldual import PrimalDual

    gradient = pylops.Gradient(image.shape, kind="forward", edge=False, dtype="float32")
    data, variation = pyproximal.L1(sigma=lam, g=image.ravel()), pyproximal.L21(ndim=image.ndim)
    sigma = 0.248 / image.ndim / tau
    solved = PrimalDual(data, variation, gradient, image.ravel(), tau, sigma, niter=n_iter, callback=callback)
    return solved.reshape(image.shape)


@cache
def _vlfeat() -> ctypes.CDLL:
    if (name := ctypes.util.find_library("vl")) is None:
        raise ImportError("VLFeat is missing: apt-get install libvlfeat-dev")
    library = ctypes.CDLL(name)
    library.vl_dsift_new_basic.restype = ctypes.POINTER(_DsiftFilter)
    library.vl_lbp_new.restype = library.vl_gmm_new.restype = ctypes.c_void_p
    library.vl_set_num_threads(ctypes.c_size_t(1))
    return library


class _DsiftFilter(ctypes.Structure):
    """The head of VlDsiftFilter. Its accessors are inline in C, so the library does not export them."""

    _fields_ = (
        ("size_steps_bounds_and_geometry", ctypes.c_int * 13),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("n_frames", ctypes.c_int),
        ("length", ctypes.c_int),
        ("frames", ctypes.c_void_p),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


def _address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


@cache
def _dsift_filter(shape: tuple[int, int], patch_size: int, step: int) -> Any:
    """Kept for the life of the process, so that VLFeat is not charged for allocating."""
    made = _vlfeat().vl_dsift_new_basic(shape[1], shape[0], step, patch_size // 4)
    made.contents.flat_window = 1
    margin = patch_size // 8  # VLFeat places bins' centres, not patches, inside its bounds
    made.contents.size_steps_bounds_and_geometry[4:8] = (margin, margin, shape[1] - margin, shape[0] - margin)
    return made


def vlfeat_sift(image: Array, patch_size: int, step: int) -> Array:
    """A view, which the next call with these settings overwrites."""
    image = np.ascontiguousarray(image, np.float32)
    made = _dsift_filter(image.shape, patch_size, step)
    _vlfeat().vl_dsift_process(made, _address(image))
    return np.ctypeslib.as_array(made.contents.descriptors, (made.contents.n_frames, 128))


def vlfeat_lbp(image: Array, cell: int) -> Array:
    """(58, rows, columns)."""
    height, width = image.shape
    library = _vlfeat()
    made = ctypes.c_void_p(library.vl_lbp_new(0, 0))
    features = np.empty((58, height // cell, width // cell), np.float32)
    library.vl_lbp_process(made, _address(features), _address(image), *map(ctypes.c_size_t, (width, height, cell)))
    library.vl_lbp_delete(made)
    return features


def vlfeat_mixture(X: Array, start: Mixture, least_variance: float, n_iter: int) -> Mixture:
    """EM in float32, from this start."""
    library = _vlfeat()
    vl_type_float = 1
    made = ctypes.c_void_p(
        library.vl_gmm_new(vl_type_float, ctypes.c_size_t(X.shape[1]), ctypes.c_size_t(len(start.weights)))
    )
    given = dict(zip(("priors", "means", "covariances"), start, strict=True))
    fitted = []
    for name, array in given.items():
        getattr(library, f"vl_gmm_set_{name}")(made, _address(array))
    library.vl_gmm_set_covariance_lower_bound(made, ctypes.c_double(least_variance))
    library.vl_gmm_set_max_num_iterations(made, ctypes.c_size_t(n_iter))
    library.vl_gmm_em(made, _address(X), ctypes.c_size_t(len(X)))
    for name, array in given.items():
        (getter := getattr(library, f"vl_gmm_get_{name}")).restype = ctypes.POINTER(ctypes.c_float)
        fitted.append(np.ctypeslib.as_array(getter(made), array.shape).copy())
    library.vl_gmm_delete(made)
    return Mixture(*fitted)


def spams_lasso(X: Array, dictionary: Array, gamma: float) -> sparse.csr_array:
    import spams

    return sparse.csr_array(spams.lasso(X.T, dictionary.T, lambda1=gamma / 2, mode=2, numThreads=1).T)


def spams_dictionary(X: Array, n_atoms: int, *, gamma: float = 0, n_nonzero: int = 0) -> Array:
    """One pass, with the lasso's penalty `gamma` or with `n_nonzero` atoms per code."""
    import spams

    sparsity = {"mode": 3, "lambda1": n_nonzero} if n_nonzero else {"mode": 2, "lambda1": gamma / 2}
    settings = {"K": n_atoms, "batchsize": 512, "iter": len(X) // 512} | sparsity
    return np.ascontiguousarray(spams.trainDL(X.T, numThreads=1, verbose=False, **settings).T)


def spams_omp(X: Array, dictionary: Array, n_nonzero: int) -> sparse.csr_array:
    import spams

    return sparse.csr_array(spams.omp(X.T, dictionary.T, L=n_nonzero, eps=0.0, lambda1=0.0, numThreads=1).T)


def faiss_kmeans(X: Array, n_words: int, n_iter: int) -> Array:
    import faiss

    faiss.omp_set_num_threads(1)
    clusters = faiss.Kmeans(X.shape[1], n_words, niter=n_iter)
    clusters.train(X)
    return np.asarray(clusters.centroids)


def faiss_llc(X: Array, words: Array, k: int) -> sparse.csr_array:
    import faiss

    faiss.omp_set_num_threads(1)
    near = faiss.knn(X, words, k)[1]
    shifted = words[near] - X[:, None]
    covariances = shifted @ shifted.transpose(0, 2, 1)
    covariances += 1e-4 * np.trace(covariances, axis1=1, axis2=2)[:, None, None] * np.eye(k, dtype=X.dtype)
    solved = np.linalg.solve(covariances, np.ones((len(X), k, 1), X.dtype))[..., 0]
    codes = solved / solved.sum(axis=1, keepdims=True)
    return sparse.csr_array((codes.ravel(), near.ravel(), np.arange(len(X) + 1) * k), shape=(len(X), len(words)))


def skimage_fisher(weights: Array, means: Array, variances: Array) -> Callable[[Array], Array]:
    from skimage.feature import fisher_vector
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(len(weights), covariance_type="diag")
    mixture.weights_, mixture.means_, mixture.covariances_ = weights, means, variances
    mixture.precisions_cholesky_ = variances**-0.5
    return lambda X: fisher_vector(X, mixture, improved=True)
