"""15-Scenes with 30 training and 50 test images a class, over ten splits. Needs the pretrained extra."""

from pathlib import Path

import pandas as pd

import decompext as dx
from decompext.pipeline.architecture.channels import reads_network

from ...harness.studies import Method, Protocol, presets
from .common import over_two_seeds

NETWORK = tuple(filter(reads_network, dx.get_preset("pretrained")))
METHODS = presets("fusion", "pretrained") | {"the network alone": Method(NETWORK)}


def measure(cache: Path) -> pd.DataFrame:
    return over_two_seeds("scene15", METHODS, Protocol((30,), None, 5, pool=80), cache)
