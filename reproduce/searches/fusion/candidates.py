"""The channels that were tried, by name."""

import decompext as dx
from decompext.parts import Descriptor
from decompext.pooling import Levels

from .trials import Mirrored, Patches


def fisher(n_atoms: int, n_components: int, levels: Levels, *, balanced: bool = True) -> dx.Fisher:
    return dx.Fisher(n_atoms=n_atoms, n_components=n_components, n_samples=20_000, levels=levels, balanced=balanced)


def sift(size: int, step: int = 4, floor: float | None = 1.0) -> dx.SIFT:
    return dx.SIFT(patch_size=size, step=step, floor=floor, root=True)


def bag(descriptor: Descriptor, n_components: int = 64, component: str = "original") -> dx.Channel:
    """Many Gaussians and no pyramid, which suits scenes and textures."""
    return dx.Channel(component, dx.Located(descriptor), fisher(128, n_components, (1,), balanced=False))


def layout(descriptor: Descriptor, n_components: int = 48, component: str = "original") -> dx.Channel:
    """Few Gaussians and a fine pyramid, which suits objects."""
    return dx.Channel(component, dx.Located(descriptor), fisher(32, n_components, (1, 2, 4)))


_SC = dx.Pooled(dx.SC(gamma=0.5, n_samples=30_000), power=1.0)
_LLC = dx.Pooled(dx.LLC(k=10, lam=0.66, sigma=0.81, n_samples=30_000), sign="positive", power=1.0)

CANDIDATES = {f"bag-sift{n}": bag(sift(n)) for n in (8, 12, 16, 24, 32)}
CANDIDATES |= {f"layout-sift{n}": layout(sift(n)) for n in (16, 24, 32, 48)}
CANDIDATES |= {f"sc-sift{n}": dx.Channel("original", dx.SIFT(patch_size=n, step=6, floor=2.0), _SC) for n in (16, 32)}
CANDIDATES |= {
    "llc-sift24": dx.Channel("original", dx.SIFT(patch_size=24, step=6, floor=2.0), _LLC),
    "bag-lbp": bag(dx.LBP(), 48),
    "layout-lbp": layout(dx.LBP(patch_size=16), 40),
    "bag-pixels": bag(Patches(patch_size=6), 30),
    "bag-color": bag(dx.ColorStatistics(step=6), 32, "color"),
    "layout-color": layout(dx.ColorStatistics(step=6), 32, "color"),
    "bag-structure3-sift24": bag(sift(24), 64, "structure3"),
    "layout-structure3-sift32": layout(sift(32), 48, "structure3"),
    "bag-texture3-sift12": bag(sift(12, floor=None), 64, "texture3"),
    "bag-texture6-sift12": bag(sift(12, floor=None), 64, "texture6"),
    "layout-texture1-sift24": layout(sift(24, floor=None), 48, "texture1"),
    "bag-texture3-lbp": bag(dx.LBP(), 48, "texture3"),
    "bag-mirrored-sift16": dx.Channel("original", Mirrored(sift(16)), fisher(128, 64, (1,), balanced=False)),
}
