"""Fig. 7: the two stages of the learned features, with large patches on a structure and small ones on a texture."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import decompext as dx
from decompext.pipeline.channels import with_changes

from ..engine import charts
from ..engine.catalogue import Result
from ..engine.photographs import decomposed
from ..engine.studies import Tier

IMAGE, SCALE, N_ATOMS = "coffee", 3, 100
ILLUSTRATION, SIZE = True, (12, 5)


def compute(tier: Tier) -> Result:
    image, layers = decomposed(IMAGE, tier)
    chosen = [channel for channel in dx.get_preset("arch5-learned") if channel.scale == SCALE]
    channels = with_changes(
        chosen, {"n_atoms": 10 if tier == "smoke" else N_ATOMS, "step": 4 if tier == "smoke" else 8}
    )
    fitted = dx.SignatureExtractor(channels).fit([image, image.T, image[::-1]]).channels_
    pictures, rows = {}, []
    for channel, layer in zip(fitted, (layers.structures[SCALE - 1], layers.textures[SCALE - 1]), strict=True):
        stage_1, stage_2 = channel.descriptor, channel.encoder
        assert isinstance(stage_1, dx.LearnedPatches) and isinstance(stage_2, dx.Pooled)
        blocks = stage_1.describe(layer)
        filled, signature = (blocks.values != 0).sum(axis=1), stage_2.encode(blocks).reshape(21, -1)
        strongest = abs(stage_2.coder.transform(blocks)).toarray().max(axis=1)
        pictures[channel.side] = {
            f"{channel.side} {SCALE}": layer,
            f"stage 1: {stage_1.patch_size}x{stage_1.patch_size} atoms": charts.mosaic(stage_1.array("dictionary")),
            f"entries in {stage_1.block_size}x{stage_1.block_size} pooled cells": filled.reshape(blocks.grid)
            / filled.max(),
            "stage 2: the largest code": strongest.reshape(blocks.grid),
            "signature: atoms by cells": 1 - np.repeat(signature.T / signature.max(), 9, axis=1),
        }
        rows.append((channel.side, len(blocks.centers), stage_1.length, filled.mean(), signature.size))
    return Result(
        pd.DataFrame(rows, columns=["layer", "blocks", "block_length", "nonzero", "signature_length"]), pictures
    )


def draw(figure: Figure, result: Result) -> None:
    for row, steps in zip(figure.subplots(2, 5, gridspec_kw={"wspace": 0.15}), result.pictures.values(), strict=True):
        for column, (title, pixels) in enumerate(steps.items()):
            charts.show(row[column], pixels, title, signed=title.startswith("texture"))
            if column:
                charts.arrow(row[column - 1], row[column])
