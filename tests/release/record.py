"""Records a release for test_release.py. From a checkout of that release: python -m release.record FOLDER,
with tests/ on PYTHONPATH. A record is never made again, since later releases are held to it.

Each record has models of what its release added or changed. The earlier records hold the other parts.
"""

import inspect
import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
from release.surface import arguments, as_given, commands, members, resolve

import decompext as dx
from decompext.pipeline.architecture.presets import PRESETS

OFFERED_BY_THE_MANUAL = [
    "decompext.data.splits:per_class_splits",
    "decompext.data.splits:fold_splits",
    "decompext.data.splits:fixed_split",
    "decompext.data.benchmarks:load_benchmark",
    "decompext.experiments.results:Evaluation",
    "decompext.lessons:check",
    "decompext.pipeline.explanation:Explanation",
    "decompext.pipeline.tile_map:TileMap",
]
LEFT_OUT_OF_THE_MANUAL = {
    "decompext:CALC": {"count_templates", "refined_words", "weights", "learned_arrays"},
    "decompext:LCSR": {"field"},
}
RESULTS = [
    "decompext.decomposition.tvl1:TVL1Result",
    "decompext.decomposition.tvl1:Checkpoint",
    "decompext.decomposition.hierarchy:Decomposition",
    "decompext.learning.mkl:KernelWeights",
]


def surface():
    lessons = "".join(path.read_text() for path in Path("docs/lessons").glob("[0-9]*.py"))
    taught = re.findall(r"from (decompext\S+) import (.+)", lessons)
    paths = [f"decompext:{name}" for name in dx.__all__] + OFFERED_BY_THE_MANUAL
    paths += sorted({f"{module}:{name}" for module, names in taught for name in names.split(", ")} - set(paths))
    classes = {path: members(resolve(path)) for path in paths + RESULTS if inspect.isclass(resolve(path))}
    for path, names in LEFT_OUT_OF_THE_MANUAL.items():
        classes[path] = sorted(set(classes[path]) - names)
    methods = [
        f"{path}.{name}"
        for path, names in classes.items()
        for name in names
        if callable(getattr(resolve(path), name, None))
    ]
    return {
        "arguments": {path: arguments(resolve(path)) for path in paths + methods},
        "members": classes,
        "commands": {path: commands(resolve(path)) for path in ("decompext.cli:app", "reproduce.__main__:app")},
        "presets": list(PRESETS),
    }


CALC_READINGS = {
    "word": {"weighting": "word", "scaling": "row-sum", "stretch": True, "temperature": 1.0, "sigma_c": 0.05},
    "training": {"weighting": "training", "neighbours": "other-patches", "closeness": "linear", "power": 0.5},
    "mixed": {"neighbours": "other-words", "scaling": "matrix-max", "closeness": "relative", "mixed": True},
    "leave-out": {"weighting": "image", "leave_out": True, "refine": "unlabelled"},
    "shuffled": {"shuffled": True},
}
TELL_UNKNOWN = ("preset-texture", "twelve-bits")
# The models that have test images of their own, and how each stores a picture of bytes.
STORED_AS = {
    "twelve-bits": lambda picture: picture.astype(np.uint16) * 16,
    "floats-to-255": lambda picture: picture.astype(np.float32),
    "bands": lambda picture: np.dstack([picture, ~picture[..., :2]]),
    "plane": lambda picture: np.stack([~picture[..., 0], picture[..., 1]]),
}


def models():
    """Most have one channel, so that no part can hide behind a kernel weight of zero."""
    words = {"n_atoms": 12}
    channels = {
        f"CALC-{name}": dx.Channel("original", dx.SIFT(step=6), dx.CALC(**reading, **words))
        for name, reading in CALC_READINGS.items()
    }
    channels["Brightness"] = dx.Channel("original", dx.Brightness(), dx.Average(levels=(1, 2)))
    colors = [dx.Channel("color", dx.ColorStatistics(), dx.SVQ(**words))]
    built = {name: dx.ImageClassifier([channel]) for name, channel in channels.items()}
    built |= {f"preset-{name}": dx.ImageClassifier(name, **words) for name in ("calc", "calc-control", "llc-ridge")}
    built |= {name: dx.ImageClassifier("llc", **words) for name in ("twelve-bits", "floats-to-255")}
    return built | {
        "preset-texture": dx.ImageClassifier("texture", n_atoms=2, part_params={"n_components": 4}),
        "bands": dx.ImageClassifier(colors, bands=(4, 1, 0)),
        "plane": dx.ImageClassifier("llc", plane=1, **words),
        "augment": dx.ImageClassifier("llc", augment=["rotations", "scales"], **words),
        "probabilities": dx.ImageClassifier("lsvq", probability=True, class_weight="balanced", **words),
        "many-labels": dx.ImageClassifier("lsvq", probability=True, max_size=50, value_range=(10, 240), **words),
    }


def record_model(name, model, crops, folder, scratch):
    """Train on six of every seven crops, save the model, and give its answers for the others."""
    stored = [STORED_AS.get(name, np.asarray)(crop) for crop in crops]
    images = as_given(model, stored, scratch)
    labels = np.repeat(["astronaut", "cat", "coffee"], 6)
    # With one group for each class there are no folds, and so no sketches for `predict_unknown`, which are large.
    groups = None if model.probability or name in TELL_UNKNOWN else labels
    if name == "many-labels":
        labels = pd.get_dummies(labels).assign(early=np.arange(18) % 6 < 2).astype(float)
    model.fit([image for n, image in enumerate(images) if n % 7], labels, groups).save(folder / f"{name}.dxm")
    recorded = {name: model.decision_function(images[::7])}
    if name in STORED_AS:
        recorded[f"{name} images"] = np.array(stored[::7])
    if model.probability:
        recorded[f"{name} probabilities"] = model.predict_proba(images[::7])
    if name in TELL_UNKNOWN:
        recorded[f"{name} unknown"] = model.predict_unknown(images[::7])
    return recorded


def main(folder):
    photographs = [skimage.data.astronaut(), skimage.data.chelsea(), skimage.data.coffee()]
    crops = [each[40 + 25 * n : 84 + 25 * n, 90 + 40 * n : 146 + 40 * n] for each in photographs for n in range(7)]
    recorded = {"images": np.array(crops[::7])}
    with tempfile.TemporaryDirectory() as scratch:
        for name, model in models().items():
            recorded |= record_model(name, model, crops, folder, Path(scratch))
    np.savez_compressed(folder / "scores.npz", **recorded)
    one_entry_a_line = re.sub(r"\n {3,}|\n  (?=[]}])", " ", json.dumps(surface(), indent=1))
    (folder / "surface.json").write_text(one_entry_a_line + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
