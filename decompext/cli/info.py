"""`info`."""

from typing import TYPE_CHECKING

from .._messages import counted, span
from ..reporting.tables import plain_table
from .common import options

if TYPE_CHECKING:
    from ..pipeline.model import Model

_UNKNOWN = "not recorded"


def _facts(model: "Model") -> dict[str, object]:
    training, seen, extractor = model.training, model.seen, model.extractor
    facts: dict[str, object] = dict.fromkeys(
        ["Preset", "Training images", "Their longer side", "Class weight"], _UNKNOWN
    )
    if training:
        groups = f", of {counted(training.n_groups, 'specimen')}" if training.n_groups else ""
        facts["Preset"] = training.preset or "none: its channels were given one by one"
        facts["Training images"] = f"{training.n_images:,}{groups}"
        facts["Class weight"] = training.class_weight or "none"
    if seen:
        facts["Their longer side"] = f"{span([seen.smallest, seen.largest])} pixels"
    facts |= {"C": f"{model.C:g}", "Seed": model.seed}
    facts |= {name: getattr(extractor.reader, name) for name in ("max_size", *options.STORAGE)}
    for each in extractor.reader.learned or ():
        if each.is_unusual and extractor.reader.value_range is None:
            facts[f"Learned range of {each.storage}"] = f"{each.black:g} to {each.white:g}"
    return facts | {
        "Labels per image": "any number" if model.multilabel else "one",
        "Augmented by": " and ".join(extractor.augment) or None,
        "Tells unknown images": "yes" if model.novelty else "no",
        "Probabilities": "yes" if len(model.head.calibration) else "no",
        "Written by": f"decompext {model.written_by}" if model.written_by else _UNKNOWN,
    }


def info(model: options.ModelFile) -> None:
    """Say what a model is: its preset, settings, classes, training counts and image sizes."""
    from ..pipeline.model_file import read_model

    trained = read_model(model, [])
    print(plain_table([[f"{what}:", "none" if fact is None else str(fact)] for what, fact in _facts(trained).items()]))
    counts = [f"{n:,}" for n in trained.training.counts] if trained.training else [_UNKNOWN] * len(trained.classes)
    classes = [[str(name), count] for name, count in zip(trained.classes, counts, strict=True)]
    print("\n" + plain_table([["class", "training images"], *classes], numbers=True))
    plain_names = trained.extractor.plain_names.items()
    for channel, (name, sees), share in zip(trained.extractor.channels, plain_names, trained.head.shares, strict=True):
        print(f"\n{name}, with {share:.0%} of the weight. {sees}")
        for part in (channel.descriptor, channel.encoder):
            print("   ", *repr(part).split())
