"""Fang's Algorithm 1, hierarchical TV-L1 decomposition, as plain loops to read beside Sec. III.

Our copy of the paper lacks the algorithm's box, so this is reconstructed from the equations and the prose around it.
`decompose` solves the same problems to the same tolerance in far less time, and the tests hold it to this version.
"""

import numpy as np

from .._validation import Array
from .operators import divergence, energy, gradient, lower_bound, prox_data, prox_dual
from .pdhg import FIRST_ADAPTIVITY, TAU_SIGMA, balance, residuals


def algorithm_1(f: Array, n_scales: int = 6, lam0: float = 0.1, tol: float = 1e-3) -> tuple[Array, Array]:
    """The structure images F and the texture images V of Eq. 6, each of shape (n_scales, *f.shape).

    The paper calls n_scales K. Sec. V-B calls lam0 sigma, which is not the step size sigma of Eq. 11 below.
    A lone bright pixel is texture until lam passes 2 + sqrt(2):

    >>> spike = np.zeros((5, 6)); spike[2, 2] = 1
    >>> structures, textures = algorithm_1(spike, n_scales=3, lam0=1.0)
    >>> np.abs(textures[:, 2, 2]).round(1).tolist()
    [1.0, 1.0, 0.0]
    """
    structures, textures = [], []
    v = f = np.asarray(f, float)  # Eq. 3: the first scale decomposes the image itself
    for k in range(n_scales):
        lam = lam0 * 2**k  # Sec. V-B: lam doubles from one scale to the next
        u = solve_tvl1(v, lam, tol)  # Eq. 4: each later scale decomposes the texture that the last one left
        v = v - u
        textures.append(v)
        structures.append(f - v)  # Eq. 5: this is the sum of the u's so far
    return np.array(structures), np.array(textures)


def solve_tvl1(f: Array, lam: float, tol: float) -> Array:
    """The structure u that minimises Eq. 9, by the adaptive primal-dual iteration of Sec. III-C."""
    f = np.asarray(f, float)  # differences of unsigned integers would wrap around
    u, xi = f, np.zeros((2, *f.shape))  # the primal and dual variables of Eq. 10
    tau = sigma = TAU_SIGMA**0.5  # their step sizes; the iteration converges while tau * sigma < 1/8
    adaptivity = FIRST_ADAPTIVITY  # the fraction by which tau may change in one step
    # The paper's prose gives no stopping rule. No u has less energy than Eq. 10's lower bound, so this one is safe.
    while lower_bound(xi, f, lam) < (1 - tol) * energy(u, f, lam):
        u_next = prox_data(u + tau * divergence(xi), f, tau, lam)  # Eq. 11 and 12; the paper misprints this + as -
        xi_next = prox_dual(xi + sigma * gradient(2 * u_next - u))
        # The "residual balancing principle": lengthen the step of whichever variable is further from its optimum.
        tau, adaptivity = balance(tau, adaptivity, *residuals(u_next - u, xi_next - xi, tau, sigma))
        sigma = TAU_SIGMA / tau
        u, xi = u_next, xi_next
    return u
