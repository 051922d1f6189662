"""CPU time to classify an image of 15-Scenes on one thread, and memory for the tiles of a 100-megapixel image.

Nothing else should be running. Needs the pretrained extra.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

import decompext as dx

from ...races.processes import measure as run_command
from .common import classifier, one_split

METHODS = ("fusion", "texture", "texture + scales", "texture + rotations", "pretrained")
TILE, ACROSS = 200, 50


def _seconds_an_image(name: str, cache: Path) -> float:
    train, test = one_split("scene15", 2, 2)
    model = classifier(name, cache).fit(train.path, train.label).set_params(cache=False, n_jobs=1)
    model.predict(test.path[:1])  # loads the network
    start = time.process_time()
    model.predict(test.path)
    return (time.process_time() - start) / len(test)


def _mosaic(cache: Path) -> dict[str, float]:
    """A colour PNG of 50 x 50 test images of KTH-TIPS, through the command line."""
    train, test = one_split("kth-tips", 20, 15)
    whole = {row: image for row, path in enumerate(test.path) if (image := dx.load_image(path)).shape == (TILE, TILE)}
    order = np.random.default_rng(0).choice(list(whole), (ACROSS, ACROSS))
    with tempfile.TemporaryDirectory() as name:
        folder, pixels = Path(name), {row: np.rint(255 * image).astype(np.uint8) for row, image in whole.items()}
        model = classifier("texture", cache).fit(train.path, train.label)
        model.save(folder / "model")
        picture = Image.fromarray(np.block([[pixels[row] for row in rows] for rows in order]))
        picture.convert("RGB").save(folder / "mosaic.png", compress_level=1)
        run = run_command("predict", folder / "model", folder / "mosaic.png", "--tile", TILE, "--out", folder)
        numbers = np.asarray(PngImageFile(folder / "mosaic_classes.png"))  # Image.open would warn of its size
        mapped = model.classes_[numbers[TILE // 2 :: TILE, TILE // 2 :: TILE]]
    alone = dict(zip(whole, model.predict(list(whole.values())), strict=True))
    return {
        "mosaic: peak GB": run.peak_gb,
        "mosaic: seconds": run.seconds,
        "mosaic: tiles mapped to their true class (%)": 100 * np.mean(mapped == test.label.to_numpy()[order]),
        "mosaic: tiles mapped as when alone (%)": 100 * np.mean(mapped == np.vectorize(alone.get)(order)),
    }


def measure(cache: Path) -> pd.DataFrame:
    figures = {name: _seconds_an_image(name, cache) for name in METHODS} | _mosaic(cache)
    return pd.DataFrame(figures.items(), columns=["what", "figure"])
