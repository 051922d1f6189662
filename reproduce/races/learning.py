"""The races of the steps that learn. Each is run to an objective at least as good as its peer's."""

from collections.abc import Callable
from functools import partial

import numpy as np

import decompext as dx
from decompext._validation import Array
from decompext.coding.atoms import Atoms
from decompext.coding.codebook import kmeans, nearest_words
from decompext.coding.fisher.mixture import Mixture, em_step, first_mixture, fit_mixture
from decompext.coding.fisher.vector import principal_components
from decompext.coding.sparse.dictionary import batch_sizes, learn_dictionary
from decompext.coding.sparse.ksvd import ksvd
from decompext.coding.sparse.lasso import lasso_objective

from . import inputs, peers
from .timing import Race, product_floor

GAMMA = 0.3


def _judge(objective: Callable[[Array], float], what: str) -> Callable[[Array, Array], tuple[bool, str]]:
    def judge(ours: Array, theirs: Array) -> tuple[bool, str]:
        reached, rival = objective(ours), objective(theirs)
        return reached <= 1.0005 * rival, f"{what} {reached:.4f}; theirs {rival:.4f}"

    return judge


def dictionary() -> Race:
    """SPAMS makes one pass, and we take as many batches as reach its objective."""
    X, held_out = np.split(inputs.training_descriptors(), [100_000])

    def objective(atoms: Array) -> float:
        return lasso_objective(held_out, atoms, dx.lasso(held_out, atoms, gamma=GAMMA), GAMMA)

    def watch(step: int, atoms: Array) -> None:
        if objective(atoms) <= goal:
            raise StopIteration(step)

    peer = partial(peers.spams_dictionary, X, 1024, gamma=GAMMA)
    atoms = peer()
    goal = objective(atoms)
    n_iter = 50
    try:
        learn_dictionary(X, 1024, gamma=GAMMA, n_iter=n_iter, callback=watch)
    except StopIteration as reached:
        n_iter = reached.value
    floor = product_floor(X.take(range(sum(batch_sizes(len(X), n_iter))), axis=0, mode="wrap"), atoms)
    judge = _judge(objective, "held-out objective")
    return Race(lambda: learn_dictionary(X, 1024, gamma=GAMMA, n_iter=n_iter).atoms, peer, judge, floor, rounds=3)


def k_svd() -> Race:
    """The first stage of the learned features. SPAMS makes one pass, and we take as many sweeps as reach its error."""
    X, held_out = np.split(inputs.training_patches(), [100_000])

    def error(atoms: Array) -> float:
        return np.square(held_out - dx.omp(held_out, atoms, n_nonzero=4) @ atoms).sum() / np.square(held_out).sum()

    def ours(n_iter: int) -> Array:
        return ksvd(X, 300, n_nonzero=4, n_iter=n_iter, growing=True).atoms

    peer = partial(peers.spams_dictionary, X, 300, n_nonzero=4)
    goal = error(peer())
    n_iter = next((n for n in range(5, 60, 5) if error(ours(n)) <= goal), 60)
    return Race(partial(ours, n_iter), peer, _judge(error, "held-out relative error"), rounds=7)


def k_means() -> Race:
    """faiss makes 20 of Lloyd's rounds, and we make our usual 15 over-relaxed ones."""
    X = inputs.training_descriptors()[:100_000]

    def error(words: Array) -> float:
        return float(np.square(X - words[nearest_words(X, Atoms(words), 1)[:, 0]]).sum(axis=1).mean())

    peer = partial(peers.faiss_kmeans, X, 1024, 20)
    return Race(lambda: kmeans(X, 1024, np.random.default_rng(0)), peer, _judge(error, "mean squared error"), rounds=3)


def mixture() -> Race:
    """Ten steps of EM from one start. The sides keep variances above zero differently, so faint SIFTs are left out."""
    rows = inputs.training_descriptors()
    rows = rows[np.linalg.norm(rows, axis=1) > 0.99][:25_000]
    mean, projection, _ = principal_components(rows, 80)
    X, held_out = np.split((rows - mean) @ projection.T, [20_000])
    start = first_mixture(X, kmeans(X, 256, np.random.default_rng(0)))
    least_variance = 1e-6

    def judge(ours: Mixture, theirs: Mixture) -> tuple[bool, str]:
        reached, rival = (em_step(held_out, each, 0, "numba")[1] for each in (ours, theirs))
        return reached >= rival - 0.05, f"held-out log-likelihood {reached:.2f}; theirs {rival:.2f}"

    ours = partial(fit_mixture, X, start, least_variance, tol=0, max_iter=10)
    return Race(ours, partial(peers.vlfeat_mixture, X, start, least_variance, 10), judge, rounds=5)
