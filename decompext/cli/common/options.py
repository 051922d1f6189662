"""The options that several commands share, and what they build."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

    from ...pipeline.classifier import ImageClassifier
    from ...pipeline.model import Model

Data = Annotated[str, typer.Argument(help="A folder with a subfolder for each class, a labels table or a benchmark.")]
ModelFile = Annotated[Path, typer.Argument(help="A file that `train` wrote.")]
JsonFile = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the figures and settings here.")]
ReportFolder = Annotated[Path | None, typer.Option(metavar="DIR", help="Write report.html, tables and charts here.")]
Images = Annotated[list[str], typer.Argument(help="Images, folders, tables of paths, or patterns such as *.jpg.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change n_atoms, n_scales, step, max_size, value_range, bands, plane, C or a part's parameter.",
    ),
]
ReadingSettings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set max_size, value_range, bands or plane.")
]
StorageSettings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Set value_range, bands or plane, if they differ from training's; or weights, a network's folder.",
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(metavar="ROLE=NAME,...", help="What a table's columns mean: path=scan,label=dx,group=patient."),
]
LabelSeparator = Annotated[
    str | None, typer.Option(metavar="TEXT", help="What stands between an image's labels, where a cell has several.")
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help='Leave out files or folders such as "*_mask.png". It may be repeated.'),
]
Groups = Annotated[
    str | None,
    typer.Option(
        metavar="LEVEL",
        parser=lambda text: int(text) if text.isdigit() else text,
        help='The level of folders that are specimens; 0 for none. "identical" groups only identical images.',
    ),
]
ClassWeight = Annotated[
    str | None, typer.Option(metavar="balanced", help="Make a rare class count as much as all the others together.")
]
Augment = Annotated[
    list[str] | None,
    typer.Option(metavar="rotations|scales", help="For images at any angle or magnification. It may be repeated."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the splits and the dictionaries.")]
Jobs = Annotated[int, typer.Option(help="Worker threads; -1 for all cores.")]
CacheFolder = Annotated[str | None, typer.Option("--cache", metavar="DIR", help="Keep finished work in this folder.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write a cache.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the images over this Dask cluster.")]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Name the images that cannot be used, and go on.")]
Partial = Annotated[bool, typer.Option("--partial", help="Accept a benchmark that is incomplete.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show only results, warnings and errors.")]

STORAGE = ("value_range", "bands", "plane")  # how the pixels are stored, which may differ between training and use
AFTER_TRAINING = (*STORAGE, "weights")
_READING = ("max_size", *STORAGE)
_OVERRIDES = ("n_atoms", "n_scales", "step", *_READING, "C")


def cache_choice(folder: str | None, no_cache: bool, *, default: bool = True) -> str | bool:
    if folder and no_cache:
        raise ValueError("give --cache or --no-cache, not both")
    return default and not no_cache if folder is None else folder


def parse_setting(setting: str) -> tuple[str, Any]:
    name, equals, text = (piece.strip() for piece in setting.partition("="))
    if not equals or not text:
        raise ValueError(f"--set takes NAME=VALUE, such as n_atoms=256; not {setting!r}")
    if name in ("weights", "sha256") and text.lower() != "none":  # text, even if it looks like a number
        return name, text
    try:
        return name, ast.literal_eval(text.title() if text.lower() in ("none", "true", "false") else text)
    except (ValueError, SyntaxError):
        return name, text


def parse_settings(settings: Sequence[str] | None) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for name, value in map(parse_setting, settings or ()):
        if parsed.setdefault(name, value) != value:
            raise ValueError(f"--set gives {name} more than one value; keep one")
    return parsed


def reading_settings(settings: Sequence[str] | None, allowed: Sequence[str] = _READING) -> dict[str, Any]:
    """The values of --set, for a command that takes only those which say how images are read."""
    parsed = parse_settings(settings)
    if unknown := sorted(parsed.keys() - set(allowed)):
        raise ValueError(f"here --set takes only {', '.join(allowed)}; not {unknown[0]}")
    return parsed


def parse_augment(values: Sequence[str] | None) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",")] if values else None


def parse_columns(text: str | None) -> dict[str, list[str]] | None:
    """Naming the label several times, as in label=cat,label=dog, gives a column of 0 and 1 for each class."""
    if text is None:
        return None
    columns: dict[str, list[str]] = {}
    for pair in text.split(","):
        role, _, name = (piece.strip() for piece in pair.partition("="))
        if not name:
            raise ValueError(f"--columns takes ROLE=NAME pairs, such as path=scan,label=dx; not {pair!r}")
        columns.setdefault(role.lower(), []).append(name)
    return columns


def build_classifiers(
    presets: Sequence[str] | None, settings: Sequence[str] | None, **parameters: Any
) -> "dict[str, ImageClassifier]":
    """A part's parameter is changed in each preset that has it."""
    from ...learning.labels import check_class_weight
    from ...learning.svm import check_penalty
    from ...pipeline.architecture.presets import DEFAULT_PRESET, get_preset
    from ...pipeline.classifier import ImageClassifier
    from ...pipeline.estimator import parameter_names, plan_extractor

    changes = parse_settings(settings)
    overrides = {name: changes.pop(name) for name in _OVERRIDES if name in changes}
    names = {preset: parameter_names(get_preset(preset)) for preset in presets or [DEFAULT_PRESET]}
    known = set(_OVERRIDES).union(*names.values())
    if unknown := sorted(changes.keys() - known):
        raise ValueError(f"--set has no {unknown[0]!r} for this preset; choose from {', '.join(sorted(known))}")
    built = {}
    for preset, own in names.items():
        part_params = {name: value for name, value in changes.items() if name in own}
        built[preset] = ImageClassifier(preset, part_params=part_params or None, **overrides, **parameters)
        plan_extractor(built[preset])
        check_penalty(built[preset].C)
        check_class_weight(built[preset].class_weight)
    return built


def open_model(path: Path, settings: Sequence[str] | None, cache: Any = False) -> "Model":
    """A saved model, set to read images as --set says. No classifier is made, since scikit-learn is slow to import."""
    from ...pipeline.model_file import read_model

    model = read_model(path, [])
    changes = reading_settings(settings, AFTER_TRAINING)
    return model._replace(extractor=model.extractor.for_new_images(cache=cache, **changes))


def load_table(
    data: str, partial: bool, columns: str | None, label_separator: str | None, exclude: Sequence[str] | None
) -> "pd.DataFrame":
    from ...data.benchmarks import BENCHMARKS, load_benchmark
    from ...data.datasets import load_dataset

    if partial and (data not in BENCHMARKS or Path(data).exists()):
        raise ValueError(f"--partial goes with a benchmark's name: {', '.join(BENCHMARKS)}")
    if partial and not (columns or label_separator or exclude):  # load_dataset refuses these for a benchmark
        return load_benchmark(data, partial=True)
    return load_dataset(data, columns=parse_columns(columns), label_separator=label_separator, exclude=exclude)


def files_of(table: "pd.DataFrame") -> list[Any]:
    """The files of a data set: its images, and the tables or lists that label them."""
    files = [*table.attrs.get("tables", ()), *table["path"]]
    if table.attrs.get("benchmark") == "voc2007":
        files += Path(files[0]).parents[1].glob("ImageSets/Main/*.txt")
    return files
