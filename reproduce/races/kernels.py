"""Each kernel against its fastest peer."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import decompext as dx
from decompext._validation import Array
from decompext.coding.sparse.dictionary import learn_dictionary
from decompext.coding.sparse.ksvd import ksvd
from decompext.coding.sparse.lasso import optimality_violation
from decompext.descriptors.grid import on_grid, patch_grid
from decompext.descriptors.learned import centred
from decompext.parts import dense
from decompext.pooling import power_normalise, pyramid_signature

from . import inputs, learning, peers, variation
from .learning import GAMMA
from .timing import Race, copy_floor, product_floor

TWIN_ROWS = 100


def cosine(first: Array, second: Array) -> float:
    return float(np.mean((power_normalise(first, 1) * power_normalise(second, 1)).sum(axis=-1)))


def sift() -> Race:
    image = inputs.photograph()

    def judge(ours: dx.Descriptors, theirs: Array) -> tuple[bool, str]:
        strong = np.linalg.norm(dense(ours.values), axis=1) > 0.99
        alike = cosine(ours.values[strong], theirs[strong])
        return alike > 0.9, f"mean cosine {alike:.2f}"

    ours = partial(dx.dense_sift, image)
    floor = copy_floor((image.size + inputs.descriptors().size) // 2)
    return Race(ours, partial(peers.vlfeat_sift, image, 16, 4), judge, floor, partial(ours, engine="numpy"), rounds=51)


def lbp() -> Race:
    image = inputs.photograph()

    def judge(ours: dx.Descriptors, theirs: Array) -> tuple[bool, str]:
        counts = np.square(dense(ours.values)).sum(axis=0)
        counts = np.r_[counts[0] + counts[57], counts[1:57], counts[58]]  # VLFeat has one bin for the two flat patterns
        alike = cosine(np.sort(counts), np.sort(np.square(theirs).sum(axis=(1, 2))))
        return alike > 0.99, f"cosine {alike:.3f} between sorted counts"

    ours = partial(dx.dense_lbp, image)
    floor = copy_floor((image.size + dense(ours().values).size) // 2)
    return Race(ours, partial(peers.vlfeat_lbp, image, 4), judge, floor, partial(ours, engine="numpy"), rounds=51)


@cache
def _dictionary() -> Array:
    return learn_dictionary(inputs.training_descriptors()[:50_000], 1024, gamma=GAMMA).atoms


def lasso() -> Race:
    X, atoms = inputs.descriptors(), _dictionary()

    def judge(*codes: Any) -> tuple[bool, str]:
        ours, theirs = (optimality_violation(X, atoms, each.toarray(), GAMMA) for each in codes)
        return ours <= 1e-3, f"conditions met to {ours:.0e}; theirs {theirs:.0e}"

    few = X[:: len(X) // TWIN_ROWS]
    ours, peer = partial(dx.lasso, X, atoms, gamma=GAMMA), partial(peers.spams_lasso, X, atoms, GAMMA)
    twin = partial(dx.lasso, few, atoms, gamma=GAMMA, engine="numpy")
    return Race(ours, peer, judge, product_floor(X, atoms), twin, len(few) / len(X), rounds=9)


def omp() -> Race:
    patches, varied = centred(sliding_window_view(inputs.photograph(), (10, 10)))
    X = patches[varied]
    atoms = ksvd(X[::8], 300, n_iter=5).atoms

    def judge(ours: Any, theirs: Any) -> tuple[bool, str]:
        left, rival = (np.square(X - codes @ atoms).sum() / np.square(X).sum() for codes in (ours, theirs))
        full = min(ours.nnz, theirs.nnz) > 4.9 * len(X)
        return full and left < rival + 0.01, f"{1 - left:.1%} of the variance explained; theirs {1 - rival:.1%}"

    few = X[:: len(X) // 2000]
    ours, peer = partial(dx.omp, X, atoms, n_nonzero=5), partial(peers.spams_omp, X, atoms, 5)
    twin = partial(dx.omp, few, atoms, n_nonzero=5, engine="numpy")
    return Race(ours, peer, judge, product_floor(X, atoms), twin, len(few) / len(X), rounds=9)


def llc() -> Race:
    X, words = inputs.descriptors(), inputs.codebook()

    def judge(ours: Any, theirs: Any) -> tuple[bool, str]:
        same = np.mean(np.abs((ours - theirs).toarray()).max(axis=1) < 1e-2)
        return same > 0.99, f"{same:.1%} of the codes agree"

    ours = partial(dx.llc, X, words, k=5)
    peer = partial(peers.faiss_llc, X, words, 5)
    return Race(ours, peer, judge, product_floor(X, words), partial(ours, engine="numpy"), rounds=31)


def calc() -> Race:
    """Context acts in full. The classes are crops of the other photographs."""
    descriptors = dx.dense_sift(inputs.photograph())
    words = inputs.codebook()
    rng = np.random.default_rng(0)
    photographs = inputs.other_photographs()
    encoder = dx.CALC(radius=8.5)  # 13 points, as at the paper's step

    def crop(label: int) -> dx.Descriptors:
        top, left = rng.integers(48, size=2)
        return dx.dense_sift(photographs[(label + rng.integers(3)) % 8][top : top + 152, left : left + 152])

    labelled = ((crop(label), label) for label in range(102) for _ in range(30))
    encoder = encoder.with_arrays(encoder.count_templates(words, labelled))

    def judge(ours: Any, theirs: Any) -> tuple[bool, str]:
        mine, rival = (np.sort(codes.indices.reshape(-1, 10)) for codes in (ours, theirs))
        same = np.mean((mine == rival).all(axis=1))
        return same > 0.99, f"{same:.1%} use the same words"

    X = dense(descriptors.values)
    ours, peer = partial(encoder.transform, descriptors), partial(peers.faiss_llc, X, words, 10)
    return Race(ours, peer, judge, product_floor(X, words), partial(ours, engine="numpy"))


def fisher() -> Race:
    learned = dx.Fisher().fit(inputs.training_descriptors()[:20_000]).arrays
    X = (inputs.descriptors() - learned["mean"]) @ learned["projection"].T
    mixture = [learned[name] for name in ("weights", "means", "variances")]

    def judge(ours: Array, theirs: Array) -> tuple[bool, str]:
        alike = cosine(ours, (theirs[256:].reshape(2, -1) * [[1], [-1]]).ravel())
        return alike > 0.99, f"cosine {alike:.3f}"

    floor = product_floor(np.hstack([X, X]), np.hstack(mixture[1:]))
    twin = partial(dx.fisher_vector, X[::8], *mixture, engine="numpy")
    ours = partial(dx.fisher_vector, X, *mixture)
    peer = partial(peers.skimage_fisher(*mixture), X)
    return Race(ours, peer, judge, floor, twin, 1 / 8, rounds=31)


def arch4() -> Race:
    """OpenCV is given only the iterations that its step needs to come within 1e-3; ours must also prove it."""
    image = inputs.photograph()
    extractor = dx.SignatureExtractor("arch4", n_jobs=1).fit(inputs.other_photographs()).extractor_
    layers = dx.decompose(image, tol=1e-4)
    counts = []
    for source, lam, history in zip([image, *layers.textures], layers.lambdas, layers.history, strict=False):
        plain = dx.tvl1(source, lam, adaptive=False, tau=0.02 * float(np.ptp(source)), relaxation=1, check_every=10)
        counts.append(next(p.iteration for p in plain.history if p.energy <= 1.0011 * history[-1].energy))

    def peer() -> list[Array]:
        textures, signatures = [image], []
        for lam, count in zip(layers.lambdas, counts, strict=True):
            textures.append(textures[-1] - peers.opencv_tvl1(textures[-1], lam, count))
        for channel in extractor.channels:
            size, coder = channel.descriptor.min_size, channel.encoder.learner
            assert isinstance(coder, dx.SC)
            layer = textures[channel.scale] if channel.side == "texture" else image - textures[channel.scale]
            codes = peers.spams_lasso(peers.vlfeat_sift(layer, size, 4), coder.atoms.rows, coder.gamma)
            described = on_grid(codes, *patch_grid(image.shape, size, 4), size, image.shape)
            signatures.append(pyramid_signature(codes, described, (1, 2, 4), "abs", 0.5))
        return signatures

    def judge(ours: list[Array], theirs: list[Array]) -> tuple[bool, str]:
        alike = cosine(np.array(ours), np.array(theirs))
        return alike > 0.5, f"mean cosine {alike:.2f}, with another SIFT"

    return Race(partial(extractor.signatures, image), peer, judge, rounds=3)


class Entry(NamedTuple):
    job: str
    peer: str
    target: float
    prepare: Callable[[], Race]


RACES = {
    "iteration": Entry("TV-L1, one iteration", "OpenCV", 10, variation.tvl1_iteration),
    "coarse": Entry("TV-L1 to 1e-3, lam 0.1", "pyproximal", 40, partial(variation.tvl1_solve, inputs.photograph, 0.1)),
    "fine": Entry("TV-L1 to 1e-3, lam 0.8", "pyproximal", 40, partial(variation.tvl1_solve, inputs.photograph, 0.8)),
    "volume": Entry(
        "TV-L1 on a 128^3 volume, lam 0.8", "pyproximal", 20, partial(variation.tvl1_solve, inputs.volume, 0.8)
    ),
    "rof": Entry("ROF to 1e-3, lam 10", "scikit-image", 10, partial(variation.rof_solve, inputs.noisy_photograph)),
    "rof-volume": Entry(
        "ROF on a 128^3 volume, lam 10", "scikit-image", 10, partial(variation.rof_solve, inputs.volume)
    ),
    "sift": Entry("Dense SIFT", "VLFeat", 3, sift),
    "lbp": Entry("LBP histograms", "VLFeat", 1.5, lbp),
    "lasso": Entry("Lasso", "SPAMS", 8, lasso),
    "dictionary": Entry("Dictionary learning", "SPAMS", 8, learning.dictionary),
    "ksvd": Entry("K-SVD", "SPAMS", 1, learning.k_svd),
    "kmeans": Entry("k-means", "faiss", 1, learning.k_means),
    "mixture": Entry("Gaussian mixture", "VLFeat", 1, learning.mixture),
    "omp": Entry("OMP", "SPAMS", 3.5, omp),
    "llc": Entry("LLC, with its search", "faiss and numpy", 1.5, llc),
    "fisher": Entry("Fisher vector", "scikit-image", 4, fisher),
    "arch4": Entry("arch4, image to signature", "OpenCV, VLFeat and SPAMS", 5, arch4),
    "calc": Entry("CALC, 102 classes", "plain LLC by faiss and numpy", 1 / 3, calc),
}
