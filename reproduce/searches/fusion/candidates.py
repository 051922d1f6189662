"""The channels that were tried, by name, and three descriptors that the package does not have. @50 is at half size."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import decompext as dx
from decompext._validation import Array
from decompext.descriptors.color import OPPONENTS
from decompext.pooling import Levels


@dataclass(frozen=True)
class Joined(dx.Descriptor):
    """Two descriptors of the same patches, end to end."""

    cache_key = "1"
    a: dx.Descriptor
    b: dx.Descriptor

    def describe(self, layer: Array) -> dx.Descriptors:
        first = self.a.describe(layer)
        return replace(first, values=np.hstack([first.values, self.b.describe(layer).values]))


@dataclass(frozen=True)
class Chroma(dx.Descriptor):
    """A descriptor of red against green, then of yellow against blue."""

    cache_key = "1"
    a: dx.Descriptor

    def describe(self, layer: Array) -> dx.Descriptors:
        first, second = (self.a.describe((2 * layer @ axis).astype(np.float32)) for axis in OPPONENTS.T[:2])
        return replace(first, values=np.hstack([first.values, second.values]))


@dataclass(frozen=True)
class Quad(dx.Descriptor):
    """Four descriptors at the corners of a square, `gap` grid steps wide."""

    cache_key = "1"
    a: dx.Descriptor
    gap: int

    def describe(self, layer: Array) -> dx.Descriptors:
        plain = self.a.describe(layer)
        near = slice(-self.gap)
        far = slice(self.gap, None)
        values = plain.values.reshape(*plain.grid, -1)
        centers = plain.centers.reshape(*plain.grid, 2)
        corners = np.dstack([values[rows, columns] for rows in (near, far) for columns in (near, far)]) / 2
        middles = (centers[near, near] + centers[far, far]).reshape(-1, 2) / 2
        return replace(plain, values=corners.reshape(len(middles), -1), centers=middles, grid=corners.shape[:2])


FINE = (1, 2, 3, 4, 6)


def root_sift(size: int, step: int = 4, floor: float | None = 1.0) -> dx.SIFT:
    return dx.SIFT(patch_size=size, step=step, floor=floor, root=True)


def sift(size: int, step: int) -> dx.SIFT:
    return dx.SIFT(patch_size=size, step=step, floor=2.0)


def bag(descriptor: dx.Descriptor, n_components: int = 64, component: str = "original", **changes: Any) -> dx.Channel:
    """Fisher vectors with many Gaussians and no pyramid, which suits scenes and textures."""
    fisher = dx.Fisher(n_atoms=128, n_components=n_components, n_samples=20_000, levels=(1,))
    return dx.Channel(component, dx.Located(descriptor), replace(fisher, **changes))


def layout(descriptor: dx.Descriptor, n_components: int = 48, component: str = "original") -> dx.Channel:
    """Few Gaussians and a pyramid, which suits objects."""
    return bag(descriptor, n_components, component, n_atoms=32, levels=(1, 2, 4), balanced=True)


def coded(
    descriptor: dx.Descriptor, gamma: float = 0.5, levels: Levels = (1, 2, 4), n_atoms: int = 1024, **pooling: Any
) -> dx.Channel:
    coder = dx.SC(n_atoms=n_atoms, gamma=gamma, n_samples=30 * n_atoms)
    return dx.Channel("original", descriptor, dx.Pooled(coder, levels=levels, power=1.0, **pooling))


def mirrored(channel: dx.Channel) -> dx.Channel:
    return replace(channel, descriptor=dx.Mirrored(channel.descriptor))


_SC = dx.Pooled(dx.SC(gamma=0.5, n_samples=30_000), power=1.0)
_LLC = dx.Pooled(dx.LLC(k=10, lam=0.66, sigma=0.81, n_samples=30_000), sign="positive", power=1.0)
_HALF = dx.Scaled(root_sift(16, 2), factor=0.5)
_LARGE = dx.Scaled(root_sift(40, 5, 2.0))

CANDIDATES = {f"bag-sift{n}": bag(root_sift(n)) for n in (8, 16, 24, 32)}
CANDIDATES |= {f"layout-sift{n}": layout(root_sift(n)) for n in (16, 24, 32, 48)}
CANDIDATES |= {f"sc-sift{n}": dx.Channel("original", sift(n, 6), _SC) for n in (16, 32)}
CANDIDATES |= {
    "bag-sift16-low-floor": bag(root_sift(16, floor=0.25)),
    "bag-sift24-stripes": bag(root_sift(24), levels=(1, (3, 1))),
    "bag-sift24-256": bag(root_sift(24, 3), 96, n_atoms=256, n_samples=40_000),
    "bag-sift32-balanced": bag(root_sift(32), balanced=True),
    "bag-sift16@50": bag(_HALF),
    "bag-sift16@50-balanced": bag(_HALF, balanced=True),
    "bag-sift24@140": bag(dx.Scaled(root_sift(24, 5), factor=1.4)),
    "bag-quad-sift": bag(Quad(root_sift(16), 4), 96),
    "bag-sift-and-lbp": bag(Joined(root_sift(24), dx.LBP(patch_size=24)), 80),
    "sc-sift48": coded(sift(48, 6)),
    "sc-sift16@50": coded(dx.Scaled(sift(16, 3), factor=0.5)),
    "sc-sift16@50-denser": coded(dx.Scaled(sift(16, 3), factor=0.5), 0.3),
    "sc-sift16@50-fine": coded(dx.Scaled(sift(16, 3), factor=0.5), levels=FINE),
    "sc-sift16@35": coded(dx.Scaled(sift(16, 2), factor=0.35)),
    "sc-root16@50": coded(dx.Scaled(root_sift(16, 3, 2.0), factor=0.5), 0.3),
    "sc-root16@35-2048": coded(dx.Scaled(root_sift(16, 2, 2.0), factor=0.35), 0.3, FINE, 2048),
    "sc-root12@25": coded(dx.Scaled(root_sift(12, 1, 2.0), factor=0.25), 0.3, FINE),
    "sc-root40": coded(_LARGE, 0.3, FINE),
    "sc-root40-split": coded(_LARGE, 0.3, FINE, sign="split"),
    "sc-root40-2048": coded(_LARGE, 0.3, FINE, 2048),
    "sc-root64": coded(dx.Scaled(root_sift(64, 5, 2.0)), 0.3, FINE),
    "llc-sift24": dx.Channel("original", sift(24, 6), _LLC),
    "two-stage": dx.Channel(
        "original",
        dx.Scaled(dx.LearnedPatches(patch_size=5, block_size=5, n_atoms=64, n_nonzero=3), factor=0.71),
        dx.Pooled(dx.OMP(n_nonzero=10, n_samples=10_000, n_iter=5), sign="split"),
    ),
    **{f"bag-lbp{n}": bag(dx.LBP(patch_size=n), 48) for n in (8, 12, 24)},
    "bag-lbp12-deaf": bag(dx.LBP(dead_zone=0.008), 48),
    "bag-lbp12@50": bag(dx.Scaled(dx.LBP(step=2), factor=0.5), 48),
    "bag-quad-lbp": bag(Quad(dx.LBP(patch_size=8), 2), 80),
    "layout-lbp16": layout(dx.LBP(patch_size=16), 40),
    "bag-pixels6": bag(dx.Pixels(), 30),
    "bag-color": bag(dx.ColorStatistics(step=6), 32, "color"),
    "layout-color": layout(dx.ColorStatistics(step=6), 32, "color"),
    "layout-color@50": layout(dx.Scaled(dx.ColorStatistics(step=3), factor=0.5), 32, "color"),
    "layout-chroma-sift": layout(Chroma(dx.Scaled(root_sift(16, 3), factor=0.5)), 48, "color"),
    **{f"mirrored-sift{n}": mirrored(bag(root_sift(n))) for n in (16, 32)},
    "mirrored-lbp12": mirrored(bag(dx.LBP(), 48)),
    "mirrored-pixels6": mirrored(bag(dx.Pixels(step=3), 30)),
    "mirrored-pixels7@50": mirrored(bag(dx.Scaled(dx.Pixels(patch_size=7, step=2), factor=0.5), 40)),
}
DECOMPOSED = {
    "bag-structure3-sift24": bag(root_sift(24), 64, "structure3"),
    "layout-structure3-sift32": layout(root_sift(32), 48, "structure3"),
    "bag-texture3-sift12": bag(root_sift(12, floor=None), 64, "texture3"),
    "layout-texture1-sift24": layout(root_sift(24, floor=None), 48, "texture1"),
    "bag-texture3-lbp": bag(dx.LBP(), 48, "texture3"),
}
CANDIDATES |= DECOMPOSED
