"""The primal-dual iteration for TV-L1 (Fang, Eq. 11, corrected).

    u+  = prox_data(u + tau div xi)
    xi+ = prox_dual(xi + sigma grad(2 u+ - u)),    tau sigma < 1/8

The paper prints a minus sign before div. Since div = -grad^T, that climbs the energy and diverges.
Over-relaxation is ours: moving `relaxation` times as far as each step proposes converges for any
value below 2, and 1.9 needs 40% fewer iterations. A run's last step is plain, which leaves |xi| <= 1.
"""

import numpy as np

from .._jit import aligned_zeros, inline, kernel, summing, whole_vectors
from .._validation import Array
from .operators import divergence, energy, gradient, lower_bound, prox_data, prox_dual

TAU_SIGMA = 0.124  # just under 1 / |grad|^2


def pdhg_step(u: Array, xi: Array, f: Array, lam: float, tau: float, sigma: float) -> tuple[Array, Array]:
    """Eq. 11, with the sign corrected."""
    u_next = prox_data(u + tau * divergence(xi), f, tau, lam)
    return u_next, prox_dual(xi + sigma * gradient(2 * u_next - u))


def residuals(du: Array, dxi: Array, tau: float, sigma: float) -> tuple[float, float]:
    """The primal and dual residuals of a step that changed u by du and xi by dxi."""
    primal = np.abs(du / tau + divergence(dxi)).sum(dtype=np.float64)
    dual = np.abs(dxi / sigma - gradient(du)).sum(dtype=np.float64)
    return float(primal), float(dual)


class NumpyIterate:
    """The state (u, xi) of a solve for an image f that spans [0, 1]."""

    def __init__(self, f: Array, lam: float) -> None:
        self.f, self.lam = f, lam
        self.u, self.xi = f.copy(), np.zeros((2, *f.shape), f.dtype)

    def texture(self) -> Array:
        return self.f - self.u

    def advance(self, n_steps: int, tau: float, relaxation: float) -> None:
        for step in range(n_steps):
            u, xi = pdhg_step(self.u, self.xi, self.f, self.lam, tau, TAU_SIGMA / tau)
            rho = relaxation if step < n_steps - 1 else 1
            self.u, self.xi = self.u + rho * (u - self.u), self.xi + rho * (xi - self.xi)

    def measured_step(self, tau: float) -> tuple[float, float, float, float]:
        """Take one step. Returns the energy, its lower bound and the two residuals."""
        u, xi = self.u, self.xi
        self.advance(1, tau, 1)
        primal, dual = residuals(self.u - u, self.xi - xi, tau, TAU_SIGMA / tau)
        return energy(self.u, self.f, self.lam), lower_bound(self.xi, self.f, self.lam), primal, dual


class CompiledIterate:
    """The same, compiled. It tracks w = u - f, so that a pixel left alone has a texture of exactly zero.

    A border of zeros stands in for the boundary conditions, and `across` switches off the difference
    that would leave the last column.
    """

    def __init__(self, f: Array, lam: float) -> None:
        height, width = f.shape
        shape = (height + 2, whole_vectors(width) + 2 * _MARGIN)
        self.inside = np.s_[..., 1:-1, _MARGIN : _MARGIN + width]
        self.real, self.lam = f.dtype.type, lam
        self.f, self.state = aligned_zeros(shape, f.dtype), aligned_zeros((3, *shape), f.dtype)
        self.f[self.inside] = f
        self.xi = self.state[1:][self.inside]
        self.before = np.empty_like(self.state)
        self.across = (np.arange(whole_vectors(width)) < width - 1).astype(f.dtype)

    def texture(self) -> Array:
        return 0 - self.state[0][self.inside]

    def advance(self, n_steps: int, tau: float, relaxation: float) -> None:
        for done in range(0, n_steps, _DEPTH):
            rho = np.full(min(_DEPTH, n_steps - done), relaxation, self.real)
            if done + _DEPTH >= n_steps:
                rho[-1] = 1
            extrapolated = aligned_zeros((len(rho), 2, len(self.across) + _MARGIN), self.real)
            steps = np.array([tau, TAU_SIGMA / tau, tau * self.lam], self.real)
            _sweep(self.f, self.state, self.across, steps, rho, extrapolated)

    def measured_step(self, tau: float) -> tuple[float, float, float, float]:
        np.copyto(self.before, self.state)
        self.advance(1, tau, 1)
        np.subtract(self.state, self.before, out=self.before)
        constants = np.array([self.lam, 1 / tau, tau / TAU_SIGMA, 0, 1], self.real)
        return _measure(self.f, self.state, self.before, self.across, constants)


_MARGIN = 16  # columns of zeros, a whole vector so that rows stay aligned
_BAND = 8  # rows that one iteration visits before the next takes over
_DEPTH = 40  # iterations in flight in one sweep


@inline
def _primal_row(f: Array, state: Array, i: int, steps: Array, rho: float, extrapolated: Array) -> None:
    tau, threshold = steps[0], steps[2]
    image, w = f[i, _MARGIN:], state[0, i, _MARGIN:-_MARGIN]
    down, above = state[1, i, _MARGIN:], state[1, i - 1, _MARGIN:]
    right, left = state[2, i, _MARGIN:], state[2, i, _MARGIN - 1 :]
    for j in range(len(w)):
        moved = w[j] + tau * (down[j] - above[j] + right[j] - left[j])
        shrunk = moved - min(max(moved, -threshold), threshold)
        change = shrunk - w[j]
        extrapolated[j] = image[j] + shrunk + change
        w[j] += rho * change


@inline
def _dual_row(
    state: Array, i: int, here: Array, below: Array, sigma_down: float, sigma_across: Array, rho: float
) -> None:
    one = state.dtype.type(1)
    down, right, beside = state[1, i, _MARGIN:], state[2, i, _MARGIN:], here[1:]
    for j in range(len(sigma_across)):
        z_down = down[j] + sigma_down * (below[j] - here[j])
        z_right = right[j] + sigma_across[j] * (beside[j] - here[j])
        scale = one / np.sqrt(max(one, z_down * z_down + z_right * z_right))
        down[j] += rho * (z_down * scale - down[j])
        right[j] += rho * (z_right * scale - right[j])


@kernel
def _sweep(f: Array, state: Array, across: Array, steps: Array, rho: Array, extrapolated: Array) -> None:
    """len(rho) iterations in one pass down the image.

    The dual row trails the primal row, and each iteration trails the one before by a row, so the
    rows at work stay in cache however large the image is.
    """
    height, sigma = f.shape[0] - 2, steps[1]
    sigma_across = across * sigma
    for top in range(1, height + len(rho) + 1, _BAND):
        for t in range(len(rho)):
            for i in range(max(1, top - t), min(height + 2, top + _BAND - t)):
                newest, previous = extrapolated[t, i & 1], extrapolated[t, 1 - (i & 1)]
                if i <= height:
                    _primal_row(f, state, i, steps, rho[t], newest)
                if i > 1:
                    sigma_down = sigma if i <= height else f.dtype.type(0)
                    _dual_row(state, i - 1, previous, newest, sigma_down, sigma_across, rho[t])


@kernel
def _divergence_row(state: Array, i: int, div: Array) -> None:
    down, above = state[1, i, _MARGIN:], state[1, i - 1, _MARGIN:]
    right, left = state[2, i, _MARGIN:], state[2, i, _MARGIN - 1 :]
    for j in range(len(div)):
        div[j] = down[j] - above[j] + right[j] - left[j]


@summing
def _measure(
    f: Array, state: Array, change: Array, across: Array, constants: Array
) -> tuple[float, float, float, float]:
    """`energy`, `lower_bound` and `residuals`. Rows are summed in the image's precision, then in float64."""
    lam, per_tau, per_sigma, zero, one = constants
    height, div = f.shape[0] - 2, np.empty_like(across)
    total_energy = total_bound = total_primal = total_dual = 0.0
    for i in range(1, height + 1):
        next_row = min(i + 1, height)  # the last row's difference is with itself
        image, image_below = f[i, _MARGIN:], f[next_row, _MARGIN:]
        w, w_below = state[0, i, _MARGIN:], state[0, next_row, _MARGIN:]
        row_energy = row_bound = row_primal = row_dual = zero
        _divergence_row(state, i, div)
        for j in range(len(across)):
            down = (image_below[j] - image[j]) + (w_below[j] - w[j])
            right = across[j] * ((image[j + 1] - image[j]) + (w[j + 1] - w[j]))
            row_energy += np.sqrt(down * down + right * right) + lam * abs(w[j])
            row_bound += min(lam * image[j], -image[j] * div[j], lam * (one - image[j]) - div[j])
        dw, dw_below = change[0, i, _MARGIN:], change[0, next_row, _MARGIN:]
        d_down, d_right = change[1, i, _MARGIN:], change[2, i, _MARGIN:]
        _divergence_row(change, i, div)
        for j in range(len(across)):
            row_primal += abs(dw[j] * per_tau + div[j])
            row_dual += abs(d_down[j] * per_sigma - (dw_below[j] - dw[j]))
            row_dual += abs(d_right[j] * per_sigma - across[j] * (dw[j + 1] - dw[j]))
        total_energy += float(row_energy)
        total_bound += float(row_bound)
        total_primal += float(row_primal)
        total_dual += float(row_dual)
    return total_energy, total_bound, total_primal, total_dual
