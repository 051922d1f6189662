"""The primal-dual iteration for TV-L1 (Fang, Eq. 11, corrected).

    u+  = prox_data(u + tau div xi)
    xi+ = prox_dual(xi + sigma grad(2 u+ - u)),    tau sigma < 1/8

The paper prints a minus sign before div. Since div = -grad^T, that climbs the energy and diverges.

Over-relaxation is not in the paper. Moving `relaxation` times as far as each step proposes converges for any
value below 2, and 1.9 needs 40% fewer iterations. The last step of a run is not relaxed, which leaves |xi| <= 1.
"""

import numpy as np

from .._validation import Array
from .operators import divergence, gradient, prox_data, prox_dual
from .problem import Problem

TAU_SIGMA = 0.124  # the product of the two step sizes: just under 1 / |grad|^2, which is 1/8
# The constants of residual balancing, which Goldstein et al. (Fang's reference 56) call alpha, eta and Delta.
FIRST_ADAPTIVITY, _ADAPTIVITY_DECAY, _IMBALANCE = 0.5, 0.95, 1.5


def pdhg_step(u: Array, xi: Array, f: Array, lam: float, tau: float, sigma: float) -> tuple[Array, Array]:
    """Eq. 11, with the sign corrected."""
    u_next = prox_data(u + tau * divergence(xi), f, tau, lam)
    return u_next, prox_dual(xi + sigma * gradient(2 * u_next - u))


def residuals(du: Array, dxi: Array, tau: float, sigma: float) -> tuple[float, float]:
    """How far u and xi each are from their optimality conditions, after a step that changed them by du and dxi.

    These are the residuals of Goldstein et al., whom Fang cites for the method. Both vanish at Eq. 10's saddle point.
    """
    primal = np.abs(du / tau + divergence(dxi)).sum(dtype=np.float64)
    dual = np.abs(dxi / sigma - gradient(du)).sum(dtype=np.float64)
    return float(primal), float(dual)


def balance(tau: float, adaptivity: float, primal: float, dual: float) -> tuple[float, float]:
    """Residual balancing: the next primal step tau, and the next adaptivity.

    The variable with the larger residual gets a longer step, and the other a shorter one. The adaptivity is the
    fraction by which tau may change. It shrinks with every change, so that the steps settle.
    """
    if primal > _IMBALANCE * dual:
        return tau / (1 - adaptivity), adaptivity * _ADAPTIVITY_DECAY
    if primal < dual / _IMBALANCE:
        return tau * (1 - adaptivity), adaptivity * _ADAPTIVITY_DECAY
    return tau, adaptivity


def step_product(spacing: tuple[float, ...]) -> float:
    """tau sigma on any grid: just under 1 / |grad|^2, which is 1 / (4 sum 1 / h^2) for the spacings h."""
    return TAU_SIGMA * 2 / sum(h**-2 for h in spacing)


class NumpyIterate:
    """The state (u, xi) of a solve. Its step is `pdhg_step`, with the operators of any `Problem`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.u = problem.f.copy()
        self.xi = np.zeros((len(problem.spacing), *self.u.shape), self.u.dtype)

    def texture(self) -> Array:
        return self.problem.f - self.u

    def set_texture(self, texture: Array) -> None:
        self.u = self.problem.f - texture

    def dual(self) -> Array:
        return self.xi

    def set_dual(self, axis: int, values: Array) -> None:
        self.xi[axis] = values

    def advance(self, n_steps: int, tau: float, relaxation: float) -> None:
        problem = self.problem
        sigma = step_product(problem.spacing) / tau
        for step in range(n_steps):
            u = problem.prox_data(self.u + tau * problem.divergence(self.xi), tau)
            xi = problem.prox_dual(self.xi + sigma * problem.gradient(2 * u - self.u))
            rho = relaxation if step < n_steps - 1 else 1
            self.u, self.xi = self.u + rho * (u - self.u), self.xi + rho * (xi - self.xi)

    def measured_step(self, tau: float) -> tuple[float, float, float, float]:
        """Take one step. Returns the energy, its lower bound and the two `residuals`."""
        problem = self.problem
        u, xi = self.u, self.xi
        self.advance(1, tau, 1)
        du, dxi = self.u - u, self.xi - xi
        primal = np.abs(du / tau + problem.divergence(dxi)).sum(dtype=np.float64)
        dual = np.abs(dxi / (step_product(problem.spacing) / tau) - problem.gradient(du)).sum(dtype=np.float64)
        return problem.energy(self.u), problem.lower_bound(self.xi), float(primal), float(dual)
