"""The models beyond Fang's: any number of dimensions, a lam for each pixel, coupled colours, and ROF.

    TV-L1:  E(u) = sum |grad u|_2 + sum lam |u - f|
    ROF:    E(u) = sum |grad u|_2 + sum lam / 2 (u - f)^2

Each method is the function of that name in operators.py, which has Fang's grey image and is the one to read first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._validation import Array
from .operators import prox_data


@dataclass(frozen=True, eq=False)
class Problem:
    """An energy to minimise. u has the shape of f, and xi has one such array for each axis of space."""

    f: Array  # (colours, *space); the colours share one total variation
    lam: float | Array  # one number, or an array of f's shape that is 0 where a pixel is missing
    spacing: tuple[float, ...]  # the distance between neighbours along each axis of space
    squared: bool = False  # true for ROF

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """Each colour's least and greatest value. Clipping u to them raises neither term, so a minimiser lies there."""
        space = tuple(range(1, self.f.ndim))
        return self.f.min(space, keepdims=True), self.f.max(space, keepdims=True)

    def gradient(self, u: Array) -> Array:
        """Forward differences along each axis of space, zero at the far edge."""
        grad = np.zeros((len(self.spacing), *u.shape), u.dtype)
        for k, h in enumerate(self.spacing):
            along = u.swapaxes(0, k + 1)
            grad[k].swapaxes(0, k + 1)[:-1] = (along[1:] - along[:-1]) / h
        return grad

    def divergence(self, xi: Array) -> Array:
        """Backward differences, such that div = -gradient^T."""
        div = np.zeros(xi.shape[1:], xi.dtype)
        for k, h in enumerate(self.spacing):
            flow = xi[k].swapaxes(0, k + 1)[:-1] / h
            div.swapaxes(0, k + 1)[:-1] += flow
            div.swapaxes(0, k + 1)[1:] -= flow
        return div

    def penalty(self, texture: Array) -> Array:
        """The data term at each pixel, before it is weighted by lam."""
        return texture**2 / 2 if self.squared else np.abs(texture)

    def energy(self, u: Array) -> float:
        variation = lengths(self.gradient(u)).sum(dtype=np.float64)
        penalty = self.penalty(u - self.f)
        if np.ndim(self.lam):
            return float(variation + (self.lam * penalty).sum(dtype=np.float64))
        return float(variation + self.lam * penalty.sum(dtype=np.float64))

    def prox_data(self, u_hat: Array, tau: float) -> Array:
        """TV-L1 moves u toward f by a fixed distance, and ROF by a fixed share of the way."""
        if self.squared:
            return self.f + (u_hat - self.f) / (1 + tau * self.lam)
        return prox_data(u_hat, self.f, tau, self.lam)

    def prox_dual(self, xi_hat: Array) -> Array:
        """All of a pixel's entries, projected on the unit ball together."""
        return xi_hat / np.maximum(1, lengths(xi_hat))

    def lower_bound(self, xi: Array) -> float:
        """No u has less energy than this, for any xi with |xi| <= 1.

        It is the sum over the pixels of the least of -t div xi + lam penalty(t - f), for t in the box. For TV-L1 the
        least is at an end or at the kink. For ROF it is at the vertex of the parabola, or at the end nearest to that.
        """
        div = self.divergence(xi)
        low, high = self.box
        if self.squared:
            candidates = [np.clip(self.f + div / np.maximum(self.lam, LEAST_LAM), low, high)]
        else:
            candidates = [low, self.f, high]
        terms = [-t * div + self.lam * self.penalty(t - self.f) for t in candidates]
        return float(np.min(terms, axis=0).sum(dtype=np.float64))


LEAST_LAM = 1e-30  # dividing by this in place of a missing pixel's 0 sends the vertex to the proper end of the box


def lengths(field: Array) -> Array:
    """The Euclidean length at each pixel, over the axes and the colours. (axes, colours, *space) -> space."""
    return np.abs(np.hypot.reduce(field.reshape(-1, *field.shape[2:])))
