"""The yardstick from outside: a linear SVM on a ResNet-50 that was trained on ImageNet. Needs the pretrained extra."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from decompext._validation import Array
from decompext.data.splits import Split
from decompext.experiments.outcome import mean_accuracy
from decompext.learning.labels import as_targets

NAME, WEIGHTS = "resnet50-probe", "microsoft/resnet-50"
_SIDE, _BATCH = 224, 8
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # of ImageNet's colours


def _prepared(path: str) -> Array:
    with Image.open(path) as image:
        square = ImageOps.fit(image.convert("RGB"), (_SIDE, _SIDE), Image.Resampling.BICUBIC)
    return (np.asarray(square, np.float32) / 255 - _MEAN) / _STD


def features(paths: Sequence[str]) -> Array:
    """The last pooled layer, at unit length."""
    import torch
    from transformers import ResNetModel

    torch.set_num_threads(1)  # idle threads spin, which would count against it
    network = ResNetModel.from_pretrained(WEIGHTS).eval()
    pooled = []
    with torch.inference_mode():
        for start in range(0, len(paths), _BATCH):
            batch = np.array([_prepared(path) for path in paths[start : start + _BATCH]])
            pooled.append(network(torch.from_numpy(batch).permute(0, 3, 1, 2)).pooler_output.flatten(1).numpy())
    return (stacked := np.vstack(pooled)) / np.linalg.norm(stacked, axis=1, keepdims=True)


def accuracy(table: pd.DataFrame, split: Split) -> float:
    used = table.iloc[np.concatenate(split)]
    n_train = len(split[0])
    X = features(list(used.path))
    sides = (np.arange(n_train), np.arange(n_train, len(used)))
    return mean_accuracy([X @ X.T], as_targets(used.label)[1], [sides], n_jobs=1)
