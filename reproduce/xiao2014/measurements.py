"""The numbers that `verify` prints for CALC's equations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

import decompext as dx
from decompext._validation import Array
from decompext.coding.assignment import soft_assign_numpy
from decompext.coding.atoms import Atoms
from decompext.coding.calc.algorithm1 import closeness_numpy, code_numpy, entropy_weights
from decompext.coding.calc.algorithm2 import refine_codebook
from decompext.coding.calc.templates import WordGrid, learn_templates
from decompext.coding.calc.variants import unnormalised_weights
from decompext.coding.codebook import nearest_words_numpy
from decompext.coding.lcsr.expansion import expand, field_energy
from decompext.coding.llc import covariances_numpy, locality_adaptor
from decompext.coding.neighbours import neighbour_offsets
from decompext.coding.similarity import as_histograms
from decompext.coding.sparse.lsc import joint_codes, similarity_graph
from decompext.parts import dense

from ..harness.equations import Measurement
from ..harness.samples import calc_problem, coding_problem, labelled_patches


def assignment() -> Iterator[Measurement]:
    X, words = coding_problem()
    hard, sharp = (soft_assign_numpy(X, words, k, beta) for k, beta in ((1, 0), (20, 1e5)))
    soft = soft_assign_numpy(np.zeros((1, 1)), np.array([[1.0], [2.0]]), 2, np.log(2))[0]
    yield Measurement("codes' ratio for words at 1 and 2, at beta = ln 2", soft[0] / soft[1], 8 - 1e-9, 8 + 1e-9)
    yield Measurement("largest |soft - hard| at beta = 1e5", np.abs(sharp - hard).max(), 0, 1e-6)


def laplacian() -> Iterator[Measurement]:
    X, words = coding_problem()
    graph = similarity_graph(as_histograms(X), 3, engine="numpy")
    L = np.diag(graph.sum(axis=1)) - dense(graph)
    alone, joint = (joint_codes(X, Atoms(words), graph, 0.3, beta, engine="numpy") for beta in (0, 0.2))
    yield Measurement("trace(C' L C) without the term", rough := np.trace(alone.T @ L @ alone))
    yield Measurement("trace(C' L C) with it", np.trace(joint.T @ L @ joint), 0, 0.9 * rough)


def spatial() -> Iterator[Measurement]:
    described = labelled_patches()[0][0]
    field = dx.LCSR(n_atoms=12, beta=0.3).fit(described).field(described, engine="numpy")
    yield Measurement("energy of the nearest words", nearest := field_energy(field, np.zeros(len(field.costs), int)))
    yield Measurement(
        "energy after alpha-expansion", field_energy(field, expand(field, engine="numpy")), 0, 0.999 * nearest
    )


def templates() -> Iterator[Measurement]:
    described = labelled_patches()[0][0]
    words = np.random.default_rng(0).integers(5, size=described.grid)

    def template(radius: float) -> Array:
        return learn_templates([[WordGrid(described, words, radius)]], 5, engine="numpy")[0].toarray().reshape(5, 5)

    yield Measurement("points within r = 17, at a step of 8", len(neighbour_offsets(described, 17)), 13, 13)
    yield Measurement("largest |R - I| for r below the step", np.abs(template(7) - np.eye(5)).max(), 0, 0)
    yield Measurement(
        "largest difference between rows for r past the image", np.ptp(template(500), axis=0).max(), 0, 1e-6
    )


def entropy() -> Iterator[Measurement]:
    pure, common = entropy_weights(np.array([[2.0, 1], [0, 1], [0, 1], [0, 1]]), 1)
    yield Measurement("weight of a word seen beside one word", pure, 1, 1)
    yield Measurement("weight of one seen beside four alike", common, 0.25 - 1e-12, 0.25 + 1e-12)
    faint, light = unnormalised_weights(np.array([[0.25, 0.25], [0, 0.25], [0, 0.25], [0, 0.25]]), 1)
    yield Measurement("unnormalised, the weight of the lightest column", light, 0, 0)
    yield Measurement("and of one with a quarter of its entries", faint, 0.75 - 1e-12, 0.75 + 1e-12)


def closed_form() -> Iterator[Measurement]:
    X, words = coding_problem()
    w = 0.7
    near = nearest_words_numpy(X[:1], words, 4)
    covariances, distances = covariances_numpy(X[:1], words, near, 0)
    locality = 0.2 * locality_adaptor(distances, 1.0) ** 2
    context = 0.1 / closeness_numpy(np.array([0.9, 0, 0.4, 0.1]), 1) ** 2

    def cost(c: Array) -> float:
        return float(np.square(w * X[0] - c @ words[near[0]]).sum() + (locality[0] + context) @ c**2)

    code = code_numpy(covariances[0], locality[0] + context, w)
    general = minimize(cost, np.full(4, w / 4), constraints={"type": "eq", "fun": lambda c: c.sum() - w}, tol=1e-14)
    yield Measurement("Eq. 9 at a general solver's minimum", general.fun)
    yield Measurement("Eq. 9 at the closed form", cost(code), general.fun - 1e-9, general.fun + 1e-9)
    yield Measurement("largest difference between the two codes", np.abs(code - general.x).max(), 0, 1e-5)


def limits() -> Iterator[Measurement]:
    calc, described = calc_problem()
    plain = replace(calc, alpha=1.0, beta=0.0, weighting="one").transform(described, engine="numpy")
    llc = dx.llc(described.values, calc.codebook.rows, k=calc.k, lam=calc.lam, engine="numpy")
    w = calc.weights(
        described, nearest_words_numpy(dense(described.values), calc.codebook.rows, 1)[:, 0], engine="numpy"
    )
    yield Measurement("largest |CALC - LLC| at beta = 0 and w = 1", abs(plain - llc).max(), 0, 1e-6)
    yield Measurement("mean w for the image's own class", w[:, -1].mean(), low=w[:, :-1].mean(axis=0).max())


def refinement() -> Iterator[Measurement]:
    X, words = coding_problem()
    w = np.ones(len(words))

    def penalty(d: Array, near: Array) -> Array:
        return 0.3 * 0.5 * d**2 + 0.1

    history = refine_codebook(words, w, X[:6], penalty, k=3, lam=0.3, alpha=0.5, sigma=1.0, engine="numpy").history
    yield Measurement("Eq. 18 at the start", history[0])
    yield Measurement("Eq. 18 at the end", history[-1], 0, 0.9 * history[0])
