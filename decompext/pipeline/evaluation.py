"""An alias: programs may import these names from here. The code is in `decompext.experiments.evaluation`."""

from ..experiments.evaluation import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
