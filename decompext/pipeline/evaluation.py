"""An alias: programs may import these names from here. The code is in `decompext.experiments`."""

from ..experiments.evaluation import evaluate
from ..experiments.results import Evaluation

__all__ = ["Evaluation", "evaluate"]
