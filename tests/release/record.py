"""Records a release for test_release.py. From a checkout of that release: python -m release.record FOLDER,
with tests/ on PYTHONPATH. A record is never made again, since later releases are held to it.
"""

import inspect
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
from release.surface import arguments, commands, members, resolve

import decompext as dx
from decompext.pipeline.presets import PRESETS

OFFERED_BY_THE_MANUAL = [
    "decompext.data.splits:per_class_splits",
    "decompext.data.splits:fold_splits",
    "decompext.data.splits:fixed_split",
    "decompext.data.benchmarks:load_benchmark",
    "decompext.pipeline.evaluation:Evaluation",
    "decompext.pipeline.explanation:Explanation",
]
LEFT_OUT_OF_THE_MANUAL = {
    "decompext:CALC": {"refined_words", "weights", "learned_arrays"},
    "decompext:LCSR": {"field"},
}
RESULTS = [
    "decompext.decomposition.tvl1:TVL1Result",
    "decompext.decomposition.tvl1:Checkpoint",
    "decompext.decomposition.hierarchy:Decomposition",
    "decompext.learning.mkl:KernelWeights",
]


def surface():
    lessons = "".join(path.read_text() for path in Path("docs/lessons").glob("*.py"))
    taught = re.findall(r"from (decompext\S+) import (.+)", lessons)
    paths = [f"decompext:{name}" for name in dx.__all__] + OFFERED_BY_THE_MANUAL
    paths += sorted({f"{module}:{name}" for module, names in taught for name in names.split(", ")})
    classes = {path: members(resolve(path)) for path in paths + RESULTS if inspect.isclass(resolve(path))}
    for path, names in LEFT_OUT_OF_THE_MANUAL.items():
        classes[path] = sorted(set(classes[path]) - names)
    methods = [
        f"{path}.{name}"
        for path, names in classes.items()
        for name in names
        if callable(getattr(resolve(path), name, None))
    ]
    manual = "".join(path.read_text() for path in [Path("Makefile"), *Path().glob("[dr]*/**/*.[mp][dy]")])
    return {
        "arguments": {path: arguments(resolve(path)) for path in paths + methods},
        "members": classes,
        "commands": {path: commands(resolve(path)) for path in ("decompext.cli:app", "reproduce.__main__:app")},
        "module commands": sorted(set(re.findall(r"python -m (reproduce\.[\w.]*\w)", manual))),
        "presets": list(PRESETS),
    }


def models():
    """One channel each, so that no part can hide behind a kernel weight of zero."""
    sift, words = dx.SIFT(step=6), {"n_atoms": 12}
    encoders = {type(coder).__name__: coder for coder in (dx.VQ(**words), dx.SVQ(**words), dx.LSVQ(**words))}
    encoders |= {"SC": dx.SC(**words), "LSC": dx.LSC(n_templates=20, **words), "LCSR": dx.LCSR(**words)}
    encoders |= {"LLC": dx.LLC(lam=0.3, **words), "OMP": dx.Pooled(dx.OMP(**words), sign="split", power=0.7)}
    encoders |= {"Fisher": dx.Fisher(n_atoms=3, n_components=6, balanced=True)}
    encoders |= {f"CALC-{w}": dx.CALC(weighting=w, temperature=2.0, **words) for w in ("descriptor", "class", "image")}
    encoders |= {"CALC-refined": dx.CALC(refine=True, **words)}
    descriptors = {
        "LBP": ("original", dx.LBP()),
        "Pixels": ("original", dx.Pixels()),
        "LearnedPatches": ("original", dx.LearnedPatches(patch_size=4, block_size=2, n_atoms=8, n_nonzero=2)),
        "ColorStatistics": ("color", dx.ColorStatistics()),
        "wrappers": ("original", dx.Scaled(dx.Mirrored(dx.Located(dx.SIFT(root=True))), factor=0.5)),
        "texture": ("texture2", dx.SIFT(gradient="difference")),
    }
    channels = {name: dx.Channel("original", sift, encoder) for name, encoder in encoders.items()}
    channels |= {name: dx.Channel(*pair, dx.SVQ(**words)) for name, pair in descriptors.items()}
    built = {name: dx.ImageClassifier([channel]) for name, channel in channels.items()}
    built |= {f"preset-{name}": dx.ImageClassifier(name, **words) for name in ("calc", "calc-control")}
    return built | {
        name: dx.ImageClassifier("lsvq", probability=True, max_size=50, value_range=(10, 240), **words)
        for name in ("probabilities", "many-labels")
    }


def main(folder):
    photographs = [skimage.data.astronaut(), skimage.data.chelsea(), skimage.data.coffee()]
    crops = [each[40 + 25 * n : 84 + 25 * n, 90 + 40 * n : 146 + 40 * n] for each in photographs for n in range(7)]
    training, labels = [crop for n, crop in enumerate(crops) if n % 7], np.repeat(["astronaut", "cat", "coffee"], 6)
    many = pd.get_dummies(labels).assign(early=np.arange(18) % 6 < 2).astype(float)
    recorded = {"images": np.array(crops[::7])}
    for name, model in models().items():
        model.fit(training, many if name == "many-labels" else labels).save(folder / f"{name}.dxm")
        recorded[name] = model.decision_function(recorded["images"])
        if model.probability:
            recorded[f"{name} probabilities"] = model.predict_proba(recorded["images"])
    np.savez_compressed(folder / "scores.npz", **recorded)
    one_entry_a_line = re.sub(r"\n {3,}|\n  (?=[]}])", " ", json.dumps(surface(), indent=1))
    (folder / "surface.json").write_text(one_entry_a_line + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
