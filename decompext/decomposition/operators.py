"""The operators, energy and lower bound of the discrete TV-L1 model (Fang, Eq. 7-10 and 12)."""

import numpy as np

from .._validation import Array


def gradient(u: Array) -> Array:
    """Eq. 7-8: forward differences down and across, zero at the far edge. (H, W) -> (2, H, W)."""
    grad = np.zeros((2, *u.shape), u.dtype)
    grad[0, :-1] = u[1:] - u[:-1]
    grad[1, :, :-1] = u[:, 1:] - u[:, :-1]
    return grad


def divergence(xi: Array) -> Array:
    """Backward differences, such that div = -gradient^T. (2, H, W) -> (H, W)."""
    div = np.zeros(xi.shape[1:], xi.dtype)
    div[:-1] += xi[0, :-1]
    div[1:] -= xi[0, :-1]
    div[:, :-1] += xi[1, :, :-1]
    div[:, 1:] -= xi[1, :, :-1]
    return div


def energy(u: Array, f: Array, lam: float) -> float:
    """Eq. 9: E(u) = sum |grad u|_2 + lam sum |u - f|."""
    return float(np.hypot(*gradient(u)).sum(dtype=np.float64) + lam * np.abs(u - f).sum(dtype=np.float64))


def prox_data(u_hat: Array, f: Array, tau: float, lam: float | Array) -> Array:
    """Eq. 12, first line: argmin |u - u_hat|^2 / (2 tau) + lam |u - f|_1, a shrinkage toward f."""
    return f + np.sign(u_hat - f) * np.maximum(np.abs(u_hat - f) - tau * lam, 0)


def prox_dual(xi_hat: Array) -> Array:
    """Eq. 12, second line: each pixel's vector, projected on the unit disc."""
    return xi_hat / np.maximum(1, np.hypot(*xi_hat))


def lower_bound(xi: Array, f: Array, lam: float) -> float:
    """No u has less energy than this, for any xi with |xi| <= 1 (from Eq. 10).

    E(u) >= sum(-u div xi + lam |u - f|), and some minimiser lies in [min f, max f]. Each pixel's
    term is piecewise linear in u, so it is least at an end of that range or at its kink.
    """
    div = divergence(xi)
    terms = [-t * div + lam * np.abs(t - f) for t in (f.min(), f, f.max())]
    return float(np.min(terms, axis=0).sum(dtype=np.float64))
