"""Image classification by TV-L1 decomposition (Fang et al. 2014) and context-aware coding (Xiao et al. 2014).

Names resolve on first use, so importing the package loads and compiles nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "checks": "kernel_weights_gap lasso_violation llc_violation omp_violation tvl1_gap",
    "coding.assignment": "LSVQ SVQ VQ",
    "coding.calc": "CALC",
    "coding.dictionary": "SC",
    "coding.fisher": "Fisher fisher_vector",
    "coding.ksvd": "OMP",
    "coding.lasso": "lasso",
    "coding.lcsr": "LCSR",
    "coding.llc": "LLC llc",
    "coding.lsc": "LSC",
    "coding.omp": "omp",
    "data.benchmarks": "load_benchmark",
    "data.datasets": "load_dataset",
    "data.images": "load_image",
    "decomposition.hierarchy": "decompose",
    "decomposition.tvl1": "tvl1",
    "descriptors.color": "ColorStatistics",
    "descriptors.lbp": "LBP dense_lbp",
    "descriptors.learned": "LearnedPatches",
    "descriptors.pixels": "Pixels",
    "descriptors.sift": "SIFT dense_sift",
    "descriptors.wrappers": "Located Mirrored Scaled",
    "learning.mkl": "learn_kernel_weights",
    "parts": "Coder Descriptor Descriptors Encoder",
    "pipeline.channels": "Channel",
    "pipeline.classifier": "ImageClassifier",
    "pipeline.evaluation": "evaluate",
    "pipeline.presets": "get_preset",
    "pipeline.transformer": "SignatureExtractor",
    "pooling": "Pooled",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)

if TYPE_CHECKING:  # for editors and type checkers; a test holds this list to the one above
    from .checks import kernel_weights_gap as kernel_weights_gap
    from .checks import lasso_violation as lasso_violation
    from .checks import llc_violation as llc_violation
    from .checks import omp_violation as omp_violation
    from .checks import tvl1_gap as tvl1_gap
    from .coding.assignment import LSVQ as LSVQ
    from .coding.assignment import SVQ as SVQ
    from .coding.assignment import VQ as VQ
    from .coding.calc import CALC as CALC
    from .coding.dictionary import SC as SC
    from .coding.fisher import Fisher as Fisher
    from .coding.fisher import fisher_vector as fisher_vector
    from .coding.ksvd import OMP as OMP
    from .coding.lasso import lasso as lasso
    from .coding.lcsr import LCSR as LCSR
    from .coding.llc import LLC as LLC
    from .coding.llc import llc as llc
    from .coding.lsc import LSC as LSC
    from .coding.omp import omp as omp
    from .data.benchmarks import load_benchmark as load_benchmark
    from .data.datasets import load_dataset as load_dataset
    from .data.images import load_image as load_image
    from .decomposition.hierarchy import decompose as decompose
    from .decomposition.tvl1 import tvl1 as tvl1
    from .descriptors.color import ColorStatistics as ColorStatistics
    from .descriptors.lbp import LBP as LBP
    from .descriptors.lbp import dense_lbp as dense_lbp
    from .descriptors.learned import LearnedPatches as LearnedPatches
    from .descriptors.pixels import Pixels as Pixels
    from .descriptors.sift import SIFT as SIFT
    from .descriptors.sift import dense_sift as dense_sift
    from .descriptors.wrappers import Located as Located
    from .descriptors.wrappers import Mirrored as Mirrored
    from .descriptors.wrappers import Scaled as Scaled
    from .learning.mkl import learn_kernel_weights as learn_kernel_weights
    from .parts import Coder as Coder
    from .parts import Descriptor as Descriptor
    from .parts import Descriptors as Descriptors
    from .parts import Encoder as Encoder
    from .pipeline.channels import Channel as Channel
    from .pipeline.classifier import ImageClassifier as ImageClassifier
    from .pipeline.evaluation import evaluate as evaluate
    from .pipeline.presets import get_preset as get_preset
    from .pipeline.transformer import SignatureExtractor as SignatureExtractor
    from .pooling import Pooled as Pooled


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'decompext' has no attribute {name!r}")
    return getattr(import_module(f".{_HOME_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
