"""The view of why a trained model gave an image its score."""

import warnings
from functools import cache, lru_cache
from typing import Any

import numpy as np

from .._validation import Array
from ..data.datasets import load_dataset
from ..pipeline.classifier import ImageClassifier
from ..pipeline.explanation import Explanation
from ..plotting.style import BLUE, ORANGE, short
from .drawing import chart, drawn_over, grey, visible_gain
from .sources import Source, UserFile
from .view import Choice, Picture, Scene, View

_PLACES = {"the class that it chose": 0, "the runner-up": 1, "the least likely class": -1}
_CROPS = ("brick", "astronaut", "cat", "coffee", "grass", "gravel", "tissue")
_MOST_CLASSES, _MOST_CHANNELS = 10, 2  # how many get a bar, and how many a map of their own


@cache
def _small_model() -> ImageClassifier:
    train = load_dataset("demo").query("split == 'train'")
    return ImageClassifier("arch4", n_atoms=32, n_scales=2, step=8, max_size=96).fit(train.path, train.label)


@lru_cache(maxsize=1)
def _loaded(model: UserFile) -> ImageClassifier:
    try:
        return ImageClassifier.load(model.path)
    except (ValueError, OSError) as error:
        raise model.named(error) from None


def _judge(
    classifier: ImageClassifier, image: Any, name: str, place: int
) -> tuple[Array, Explanation, tuple[str, ...]]:
    """Every class's score, the explanation of the class in this place, and what the library warned of."""

    def named(problem: object) -> str:
        return str(problem).replace(image, name) if isinstance(image, str) else str(problem)

    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        try:
            scores = classifier.decision_function([image])[0]
        except ValueError as error:
            raise ValueError(named(error)) from None
        scores = np.array([-scores, scores]) if scores.ndim == 0 else scores  # two classes share one score
        found = classifier.explain(image, label=classifier.classes_[np.argsort(-scores, kind="stable")[place]])
    return scores, found, tuple(dict.fromkeys(named(each.message) for each in warned))


def _evidence(layer: Array, evidence: Array) -> bytes:
    limit = max(float(np.quantile(np.abs(evidence), 0.998)), 1e-12)
    opacity = 0.85 * np.clip(np.abs(evidence) / limit, 0, 1)
    return drawn_over(
        layer, lambda axes: axes.imshow(evidence, cmap="PuOr_r", vmin=-limit, vmax=limit, alpha=opacity, aspect="auto")
    )


def _bars(names: list[Any], values: Any, label: str) -> bytes:
    def draw(axes: Any) -> None:
        axes.barh(range(len(names)), values, color=[ORANGE if value > 0 else BLUE for value in values])
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(xlabel=label, yticks=range(len(names)), yticklabels=[short(name, 22) for name in names])
        axes.invert_yaxis()

    return chart(draw, height=max(3.6, 0.2 * len(names)))


def show_model(source: Source, model: UserFile | None, explained: str, crop: str) -> Scene:
    if model is None:
        classifier, subject = _small_model(), f"a test crop of {crop}"
        image = load_dataset("demo").query(f"split == 'test' and label == '{crop}'").path.iloc[3]
        code = (
            'import decompext as dx\n\ndata = dx.load_dataset("demo")\ntrain = data[data.split == "train"]\n'
            'model = dx.ImageClassifier("arch4", n_atoms=32, n_scales=2, step=8, max_size=96)\n'
            "model.fit(train.path, train.label)\n"
            f'image = data[(data.split == "test") & (data.label == "{crop}")].path.iloc[3]\n'
        )
    else:
        classifier, subject, image = _loaded(model), source.name, source.original
        code = (
            source.code(load=False) + f"model = dx.ImageClassifier.load({model.name!r})\nimage = {source.expression}\n"
        )
    scores, found, doubts = _judge(classifier, image, subject, _PLACES[explained])
    order, classes = np.argsort(-scores, kind="stable"), classifier.classes_

    maps = {name: evidence for name, evidence in found.maps.items() if evidence is not None}
    terms, leading = {**found.contributions, "intercept": found.intercept}, order[:_MOST_CLASSES]
    sums = "Each channel's part of the score. One that was given no weight in training has no bar."
    pictures = [
        Picture("image", grey(found.layers.get("color", found.image)), "The image, as the model sees it."),
        Picture("scores", _bars(list(classes[leading]), scores[leading], "score"), "The highest score wins."),
        Picture("terms", _bars(list(terms), list(terms.values()), "contribution"), sums),
    ]
    if maps:
        caption = f"Where the evidence lies, from {len(maps)} of the {len(found.maps)} channels."
        total = np.sum(list(maps.values()), axis=0)
        pictures.append(Picture("evidence", _evidence(found.image, total), f"{caption} Orange is for, purple against."))
    for rank, name in enumerate(sorted(maps, key=lambda name: -abs(terms[name]))[:_MOST_CHANNELS]):
        layer = found.layers[name.partition("-")[0]]
        layer = 0.5 + visible_gain(layer) * layer if name.startswith("texture") else layer
        picture = _evidence(found.image if layer.ndim == 3 else layer, maps[name])
        pictures.append(
            Picture(f"channel{rank}", picture, f"The evidence of {name}, over the layer that it describes.")
        )
    return Scene(
        f"For {subject}, {'the built-in model' if model is None else model.name} chose {classes[order[0]]}. "
        f"The score of {found.label} is {found.score:+.2f}.",
        pictures,
        code + f"found = model.explain(image, label={str(found.label)!r})\ncontributions = found.contributions",
        {"contributions": found.contributions.to_numpy()},
        doubts,
    )


MODEL = View(
    name="model",
    title="A trained model",
    introduction="Open a model that `decompext train` wrote, and it classifies the image that is chosen at the top of "
    "the page. Until you do, a small built-in model classifies a crop that it was not trained on.",
    equations=(r"\mathrm{score} = b + \sum_l w_l \cdot s_l",),
    symbols="Each channel l turns the image into a signature s, and the class has a weight vector w for it. The score "
    "is a plain sum, so it divides exactly among the channels, and among the patches that made each signature.",
    suggestions=(
        "See whether the evidence lies on the object or on its background. A model can be right for the wrong reason.",
        "Explain the runner-up, and find the channel that argues most for it.",
        "The built-in model is tiny. Go through its test crops, and see where it is least sure.",
    ),
    lesson=8,
    show=show_model,
    controls={"explained": Choice("Explain", tuple(_PLACES)), "crop": Choice("The built-in model's test crop", _CROPS)},
    uses_model=True,
)
