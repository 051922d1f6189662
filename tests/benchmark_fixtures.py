"""Small generated sets in the benchmarks' layouts."""

from pathlib import Path

import numpy as np
from PIL import Image

VOC_CLASSES = ["bars", "checks", "stripes"]

# What the left and right halves show. "bars" and the others occur alone and in every pair.
_SCENES = [
    ("bars", None),
    (None, "checks"),
    ("stripes", None),
    ("checks", "bars"),
    ("bars", "stripes"),
    ("stripes", "checks"),
    (None, None),
]


def _texture(name, rng):
    rows, columns = np.mgrid[:64, :40] * rng.uniform(0.7, 0.9) + rng.uniform(0, 6)
    waves = {
        "bars": np.sin(columns),
        "checks": np.sin(rows) * np.sin(columns),
        "stripes": np.sin(rows),
        None: np.zeros_like(rows),
    }
    return 128 + 80 * waves[name] + rng.normal(0, 6, rows.shape)


def make_voc(root):
    """Write 40 trainval and 24 test images of 64 x 80 under root/voc2007, and return its VOC2007 folder.

    Load it with `load_benchmark("voc2007", root=root, partial=True)`. In every ninth image the first
    class that is present is marked as difficult.
    """
    folder = Path(root) / "voc2007" / "VOCdevkit" / "VOC2007"
    lists = folder / "ImageSets" / "Main"
    lists.mkdir(parents=True)
    (folder / "JPEGImages").mkdir()
    rng = np.random.default_rng(0)
    for split, numbers in {"trainval": range(40), "test": range(40, 64)}.items():
        lines = {name: [] for name in VOC_CLASSES}
        for number in numbers:
            halves = _SCENES[number % len(_SCENES)]
            pixels = np.hstack([_texture(name, rng) for name in halves]).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / "JPEGImages" / f"{number:06}.jpg", quality=92)
            difficult = next(filter(None, halves), None) if number % 9 == 0 else None
            for name in VOC_CLASSES:
                label = 0 if name == difficult else 1 if name in halves else -1
                lines[name].append(f"{number:06} {label:2}\n")
        (lists / f"{split}.txt").write_text("".join(f"{number:06}\n" for number in numbers))
        for name in VOC_CLASSES:
            (lists / f"{name}_{split}.txt").write_text("".join(lines[name]))
    return folder
