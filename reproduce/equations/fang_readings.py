"""The numbers that `verify` prints for Fang's equations. All come from the numpy versions."""

from collections.abc import Iterator
from unittest import mock

import numpy as np
from scipy.optimize import minimize_scalar

import decompext as dx
from decompext._validation import Array
from decompext.decomposition.operators import divergence, energy, gradient, lower_bound, prox_data, prox_dual
from decompext.decomposition.pdhg import pdhg_step
from decompext.learning import mkl
from decompext.parts import dense
from decompext.pooling import max_pool_numpy

from .entry import Reading
from .samples import coding_problem, kernel_problem, small_image

LAM = 0.5


def solution() -> Iterator[Reading]:
    f = small_image()
    solved, brighter = (dx.tvl1(image, LAM, tol=1e-4, engine="numpy") for image in (f, 3 * f + 1))
    yield Reading("energy of the image itself", energy(f, f, LAM), low=solved.energy)
    yield Reading("energy of the structure", solved.energy, low=lower_bound(solved.dual, f, LAM))
    yield Reading("its gap to the dual bound", solved.gap, 0, 1e-4)
    yield Reading("energy of 3 f + 1, over that of f", brighter.energy / solved.energy, 2.999, 3.001)


def hierarchy() -> Iterator[Reading]:
    f = small_image()
    layers = dx.decompose(f, n_scales=7, engine="numpy")
    yield Reading(
        "largest |structure + texture - image|", np.abs(layers.structures + layers.textures - f).max(), 0, 1e-12
    )
    second = energy(layers.textures[0] - layers.textures[1], layers.textures[0], 0.2)
    best = dx.tvl1(layers.textures[0], 0.2, tol=1e-4, engine="numpy").energy
    yield Reading("energy of scale 2, over a tight solve on texture 1", second / best, 0.9999, 1.0011)
    yield Reading("largest value of texture 7", np.abs(layers.textures[6]).max(), 0, 1e-6)


def adjointness() -> Iterator[Reading]:
    u = small_image()
    xi = np.random.default_rng(0).standard_normal((2, *u.shape))
    forward = float(np.vdot(gradient(u), xi))
    yield Reading("<grad u, xi>", forward)
    yield Reading("<grad u, xi> + <u, div xi>", forward + float(np.vdot(u, divergence(xi))), -1e-10, 1e-10)


def iteration() -> Iterator[Reading]:
    f, tau, sigma = small_image(), 0.05, 2.4
    (u, xi), (printed, printed_xi) = [(f, np.zeros((2, *f.shape)))] * 2
    for _ in range(1500):
        u, xi = pdhg_step(u, xi, f, LAM, tau, sigma)
        before, printed = printed, prox_data(printed - tau * divergence(printed_xi), f, tau, LAM)
        printed_xi = prox_dual(printed_xi + sigma * gradient(2 * printed - before))
    bound = lower_bound(xi, f, LAM)
    yield Reading("a lower bound on the energy", bound)
    yield Reading("energy after 1,500 steps, as printed", energy(printed, f, LAM), low=100 * bound)
    yield Reading("energy after 1,500 steps, corrected", energy(u, f, LAM), bound, 1.01 * bound)


def proximal_maps() -> Iterator[Reading]:
    u_hat, f, tau = np.array([0.9]), np.array([0.2]), 0.3
    searched = minimize_scalar(lambda u: (u - u_hat[0]) ** 2 / (2 * tau) + LAM * abs(u - f[0])).x
    yield Reading("the minimiser, by search", searched)
    yield Reading("the minimiser, by shrinkage", prox_data(u_hat, f, tau, LAM)[0], searched - 1e-6, searched + 1e-6)
    yield Reading("length of (3, 4) once projected", np.hypot(*prox_dual(np.array([3.0, 4.0]))), 1 - 1e-12, 1 + 1e-12)


def lasso() -> Iterator[Reading]:
    X, atoms = coding_problem()
    codes, halved = (dx.lasso(X, atoms, gamma=gamma, engine="numpy") for gamma in (0.3, 0.6))
    yield Reading("violation of the optimality conditions", dx.lasso_violation(X, atoms, codes), 0, 1e-7)
    yield Reading("the same, were the squared error halved", dx.lasso_violation(X, atoms, halved), low=0.1)


def split_pooling() -> Iterator[Reading]:
    codes = dense(dx.omp(*coding_problem(), engine="numpy"))
    pooled = max_pool_numpy(codes, np.zeros((len(codes), 1), int), 1, "split").reshape(2, -1)
    yield Reading(
        "largest |larger half - max |code||", np.abs(pooled.max(axis=0) - np.abs(codes).max(axis=0)).max(), 0, 0
    )


def kernel_weights() -> Iterator[Reading]:
    grams, y = kernel_problem()
    learned = dx.learn_kernel_weights(grams, y)
    yield Reading("sum of the weights", learned.weights.sum(), 1 - 1e-12, 1 + 1e-12)
    yield Reading("share of the kernel that is noise", learned.shares[2], 0, learned.shares[:2].max())
    yield Reading("objective, over the linear program's bound", learned.objective / learned.history[-1][1], 1, 1.001)
    yield Reading("largest |sum of a z|", np.abs(mkl.class_vectors(np.eye(3)[y]).sum(axis=0)).max(), 0, 1e-12)


def linear_system() -> Iterator[Reading]:
    grams, y = kernel_problem()
    traces, Z = np.array([np.trace(mkl.centred(gram)) for gram in grams]), mkl.class_vectors(np.eye(3)[y])

    def bound() -> float:
        shares, constraints = np.full(4, 0.25), []
        for _ in range(100):
            constraints.append(mkl.constraint(grams, traces, shares, Z))
            shares, eta = mkl.best_shares(np.array(constraints), 1e-6)
        return -eta

    def as_printed(M: Array, Z: Array, theta_0: float) -> Array:
        return np.linalg.solve(np.eye(len(M)) / 2 + (M - theta_0 * np.eye(len(M))) / (2 * theta_0), Z)

    optimum = dx.learn_kernel_weights(grams, y).objective
    yield Reading("the optimum of Eq. 16", optimum)
    with mock.patch.object(mkl, "worst_case", as_printed):
        stalled = bound()
    yield Reading("-eta after 100 columns, as printed", stalled, high=0.5 * optimum)
    yield Reading("-eta after 100 columns, corrected", bound(), 0.99 * optimum, 1.001 * optimum)
