"""Fig. 2: the framework, on one test crop: decompose, code each layer, weigh the kernels, classify."""

import numpy as np
from matplotlib.figure import Figure

import decompext as dx

from .. import charts
from ..catalogue import Result
from ..experiments.studies import Tier
from ..photographs import demo_crops

N_SCALES, N_ATOMS = 3, 64
ILLUSTRATION, SIZE = True, (11, 6)


def compute(tier: Tier) -> Result:
    crops = demo_crops(tier)
    train, image = crops.query("split == 'train'"), crops.query("split == 'test' and label == 'cat'").pixels.iloc[0]
    model = dx.ImageClassifier("arch4", n_scales=N_SCALES, n_atoms=N_ATOMS).fit(train.pixels, train.label)
    layers = dx.decompose(image, n_scales=N_SCALES)
    pictures = {"image": image, "layers": [*layers.structures, *layers.textures]}
    pictures["signatures"] = [each.reshape(21, -1) for each in model._extractor.signatures(image)]
    pictures["scores"] = dict(zip(model.classes_, model.decision_function([image])[0], strict=True))
    return Result(model.kernel_weights_.reset_index(), pictures)


def draw(figure: Figure, result: Result) -> None:
    pictures, shares = result.pictures, result.table
    grid = figure.add_gridspec(len(shares), 5, width_ratios=[1.5, 1, 2.2, 1.3, 1.8], wspace=0.12)
    source = charts.show(figure.add_subplot(grid[:, 0]), pictures["image"], "image")
    weights = figure.add_subplot(grid[:, 3], title="3. kernel weights", xlabel="share", yticks=[])
    weights.barh(-np.arange(len(shares)), shares.share, height=0.3, color=charts.COLOURS[0])
    weights.set_ylim(0.55 - len(shares), 0.45)
    for row, name in enumerate(shares.channel):
        layer, signature = figure.add_subplot(grid[row, 1]), figure.add_subplot(grid[row, 2])
        charts.show(layer, pictures["layers"][row], "1. " * (row == 0) + name, signed=name.startswith("texture"))
        pooled = pictures["signatures"][row]
        charts.show(signature, 1 - pooled / (pooled.max() or 1), "2. signature: cells by atoms" * (row == 0))
        charts.arrow(source, layer)
        charts.arrow(layer, signature)
        charts.arrow(signature, weights, meets=(0, 1 - (row + 0.5) / len(shares)))
    scores = figure.add_subplot(grid[1:-1, 4], title="one SVM for each class", xlabel="score")
    scores.barh(list(pictures["scores"]), list(pictures["scores"].values()), color=charts.COLOURS[1])
    scores.yaxis.tick_right()
    charts.arrow(weights, scores)
