"""The papers' architectures, and our own, by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...coding.assignment import LSVQ, SVQ, VQ
from ...coding.averaging import Average
from ...coding.calc.encoder import CALC
from ...coding.fisher.vector import Fisher
from ...coding.lcsr.coder import LCSR
from ...coding.llc import LLC
from ...coding.soft_pooling import SoftPooled
from ...coding.sparse.dictionary import SC
from ...coding.sparse.ksvd import OMP
from ...coding.sparse.lsc import LSC
from ...descriptors.brightness import Brightness
from ...descriptors.color import ColorStatistics
from ...descriptors.lbp import LBP
from ...descriptors.learned import LearnedPatches
from ...descriptors.pixels import Pixels
from ...descriptors.renditions import Augmented
from ...descriptors.sift import SIFT
from ...descriptors.wrappers import Located, Mirrored, Scaled
from ...parts import Coder, Descriptor, Encoder
from ...pooling import Levels, Pooled, Sign
from .channels import Channel
from .network import Network

DEFAULT_PRESET = "general"


class Preset(NamedTuple):
    summary: str
    build: Callable[[], list[Channel]]


def _whole(encoder: Encoder | Coder, *descriptors: Descriptor) -> list[Channel]:
    return [Channel("original", descriptor, encoder) for descriptor in descriptors]


def _scales(side: str, encoder: Encoder | Coder, descriptor: Descriptor) -> list[Channel]:
    return [Channel(f"{side}{k}", descriptor, encoder) for k in range(1, 7)]


def _decomposed(encoder: Encoder | Coder, for_structure: Descriptor, for_texture: Descriptor) -> list[Channel]:
    return _scales("structure", encoder, for_structure) + _scales("texture", encoder, for_texture)


def _xiao(encoder: Encoder | Coder, sign: Sign = "positive", power: float = 0.5) -> list[Channel]:
    """reproduce/searches/power.py and sift.py chose the settings that the paper leaves open."""
    pooled = Pooled(encoder, sign=sign, power=power) if isinstance(encoder, Coder) else encoder
    return _whole(pooled, SIFT(patch_size=16, step=8, floor=2.0))


def _placed_colors() -> Channel:
    fisher = Fisher(n_atoms=32, n_components=32, n_samples=20_000, levels=(1, 2, 4), balanced=True)
    return Channel("color", Scaled(Located(ColorStatistics(step=6))), fisher)


def _general() -> list[Channel]:
    """Two channels for scenes, two for objects, three for materials and two for colour.

    reproduce/searches/general.py shows what each one is worth.
    """

    def bag(descriptor: Descriptor, n_atoms: int, n_components: int, component: str = "original") -> Channel:
        fisher = Fisher(n_atoms=n_atoms, n_components=n_components, n_samples=max(120 * n_atoms, 10_000), levels=(1,))
        return Channel(component, Scaled(descriptor), fisher)

    def layout(patch_size: int, step: int, factor: float, n_atoms: int) -> Channel:
        sift = SIFT(patch_size=patch_size, step=step, floor=2.0, root=True)
        coder = SC(n_atoms=n_atoms, gamma=0.3, n_samples=30 * n_atoms)
        return Channel("original", Scaled(sift, factor=factor), SoftPooled(coder, power=0.7))

    zooms = (1.414, 1.0, 0.707, 0.5, 0.354, 0.25, 0.177)  # half an octave apart
    edges = SIFT(patch_size=16, step=5, floor=1.0, root=True)
    return [
        bag(Augmented(Mirrored(Located(Pixels(step=4))), zooms=(1.0, 0.5, 0.25)), 256, 30),
        bag(Augmented(Mirrored(Located(edges)), zooms=zooms[1:5]), 256, 64),
        layout(patch_size=16, step=3, factor=0.5, n_atoms=2048),
        layout(patch_size=64, step=5, factor=1.0, n_atoms=1024),
        bag(Augmented(Mirrored(LBP(patch_size=20, step=10)), zooms=zooms), 32, 56),
        bag(Augmented(LBP(patch_size=20, step=14), zooms=zooms, rotations=True), 32, 56),
        bag(Augmented(Brightness(patch_size=8, step=8), zooms=zooms), 8, 16),
        _placed_colors(),
        bag(ColorStatistics(patch_size=8), 16, 16, "color"),
    ]


def _fusion() -> list[Channel]:
    """Chosen by reproduce/searches/fusion: three channels for what is there, three for where, and one for colour."""

    def bag(descriptor: Descriptor, n_components: int) -> Channel:
        fisher = Fisher(n_atoms=128, n_components=n_components, n_samples=20_000, levels=(1,))
        return Channel("original", Scaled(Mirrored(Located(descriptor))), fisher)

    def layout(descriptor: Descriptor, n_atoms: int, gamma: float, levels: Levels) -> Channel:
        coder = SC(n_atoms=n_atoms, gamma=gamma, n_samples=30 * n_atoms)
        return Channel("original", descriptor, Pooled(coder, levels=levels, power=1.0))

    fine = (1, 2, 3, 4, 6)
    return [
        bag(Pixels(step=3), 30),
        bag(SIFT(patch_size=16, floor=1.0, root=True), 64),
        bag(SIFT(patch_size=32, floor=1.0, root=True), 64),
        layout(Scaled(SIFT(patch_size=32, step=6, floor=2.0)), 1024, 0.5, (1, 2, 4)),
        layout(Scaled(SIFT(patch_size=64, step=5, floor=2.0, root=True)), 1024, 0.3, fine),
        layout(Scaled(SIFT(patch_size=16, step=2, floor=2.0, root=True), factor=0.35), 2048, 0.3, fine),
        _placed_colors(),
    ]


def _texture() -> list[Channel]:
    """Chosen by reproduce/searches/texture.py, but for the colour channel. No channel looks at where a patch lies."""

    def bag(descriptor: Descriptor, n_atoms: int, n_components: int, component: str = "original") -> Channel:
        fisher = Fisher(n_atoms=n_atoms, n_components=n_components, n_samples=30_000, levels=(1,))
        return Channel(component, descriptor, fisher)

    return [
        bag(Mirrored(LBP(step=4)), 32, 56),
        bag(Mirrored(SIFT(patch_size=8, step=3, floor=0.3, root=True)), 64, 64),
        bag(Brightness(patch_size=8), 8, 16),
        bag(ColorStatistics(patch_size=8), 16, 16, "color"),
    ]


def _pretrained() -> list[Channel]:
    """In reproduce/searches/network.py, the class token was best on objects, and the patches' codes on scenes."""
    codes = Pooled(SC(gamma=0.3, n_samples=30_000), levels=(1,))
    return [*_fusion(), Channel("color", Network(features="whole"), Average()), Channel("color", Network(), codes)]


_SIFT12, _SIFT16, _SIFT24 = (SIFT(patch_size=size) for size in (12, 16, 24))
_LARGE, _SMALL = LearnedPatches(patch_size=10, block_size=9), LearnedPatches(patch_size=5, block_size=4)
# At a step of 4, SIFT codes with the usual gamma of 0.3 reach most atoms in most cells, and the square
# root then evens them out. reproduce/searches/sparsity.py chose this one.
_SC = SC(gamma=0.8)
_STAGE_2 = Pooled(OMP(n_nonzero=10, n_samples=10_000, n_iter=5), sign="split")
# With w = 1 and templates this faint, CALC's context term is only a ridge.
_LLC_RIDGE = CALC(
    lam=0.48,
    alpha=0.43,
    beta=0.57,
    sigma=0.43,
    sigma_c=0.93,
    temperature=2.0,
    weighting="one",
    entropy="normalised",
    words="k-means",
    power=1.0,
)

PRESETS = {
    "general": Preset("For any pictures: training weighs channels for scenes, objects and materials", _general),
    "fusion": Preset("For scenes and objects: Fisher vectors and sparse codes at several scales, and colour", _fusion),
    "texture": Preset("For materials and tissue: patterns, brightness and colour, wherever they lie", _texture),
    "pretrained": Preset("fusion, and a pretrained network's features (needs the pretrained extra)", _pretrained),
    "arch1": Preset("SIFT 16 on the image, sparse coding", lambda: _whole(_SC, _SIFT16)),
    "arch2": Preset("SIFT 12 and 24 on the image", lambda: _whole(_SC, _SIFT12, _SIFT24)),
    "arch3": Preset(
        "SIFT 24, SIFT 12 and LBP 12 on the image", lambda: _whole(_SC, _SIFT24, _SIFT12) + _whole(SC(), LBP())
    ),
    "arch4": Preset("SIFT 24 on structures, SIFT 12 on textures", lambda: _decomposed(_SC, _SIFT24, _SIFT12)),
    "arch5": Preset("arch4, and LBP 12 on textures", lambda: get_preset("arch4") + _scales("texture", SC(), LBP())),
    "arch1-learned": Preset("Two-stage features from large patches", lambda: _whole(_STAGE_2, _LARGE)),
    "arch3-learned": Preset("Two-stage features of both sizes", lambda: _whole(_STAGE_2, _LARGE, _SMALL)),
    "arch5-learned": Preset(
        "Two-stage features: large on structures, small on textures",
        lambda: _decomposed(_STAGE_2, _LARGE, _SMALL),
    ),
    "fisher": Preset("Fisher vectors of SIFT 12 and 24", lambda: _whole(Fisher(), _SIFT12, _SIFT24)),
    "fisher-decomposed": Preset("Fisher vectors on arch4's channels", lambda: _decomposed(Fisher(), _SIFT24, _SIFT12)),
    "vq": Preset("Vector quantisation", lambda: _xiao(VQ())),
    "svq": Preset("Soft assignment to all words", lambda: _xiao(SVQ())),
    "lsvq": Preset("Soft assignment to the 5 nearest words", lambda: _xiao(LSVQ())),
    "sc": Preset("Sparse coding", lambda: _xiao(SC(), "abs", 1.0)),
    "llc": Preset("Approximate locality-constrained linear coding", lambda: _xiao(LLC())),
    "lsc": Preset("Laplacian sparse coding", lambda: _xiao(LSC(), "abs", 1.0)),
    "lcsr": Preset("Spatially regularised LLC (needs the lcsr extra)", lambda: _xiao(LCSR())),
    "calc": Preset("Context-aware and locality-constrained coding", lambda: _xiao(CALC())),
    "calc-control": Preset(
        "calc without context: w = 1, and flat templates with the same mean penalty",
        lambda: _xiao(CALC(control=True)),
    ),
    "llc-ridge": Preset("LLC on 10 words, with a locality penalty and a ridge", lambda: _xiao(_LLC_RIDGE)),
}


def has_the_papers_descriptors(channels: Sequence[Channel]) -> bool:
    """Whether every channel has one of the papers' descriptors, with no wrapper. All of their presets do."""
    return all(type(channel.descriptor) in (SIFT, LBP, LearnedPatches) for channel in channels)


def get_preset(name: str) -> list[Channel]:
    """The channels of a named architecture, to use or to edit.

    Parameters
    ----------
    name : str
        A name that `decompext presets` lists, such as "arch4" or "llc".

    Returns
    -------
    list of Channel
        A new list, whose channels have learned nothing yet.

    Examples
    --------
    >>> [channel.descriptor.patch_size for channel in get_preset("arch2")]
    [12, 24]
    """
    if name not in PRESETS:
        raise ValueError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name].build()
