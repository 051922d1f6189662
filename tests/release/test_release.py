"""The two promises: programs written for a release keep working, and its models keep their scores.

Each folder here has one release's models, which are never edited. The latest also lists what its manual offered.
"""

import json
import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from release.surface import arguments, as_given, commands, members, resolve

import decompext as dx
from decompext.cli.common.options import build_classifiers
from decompext.pipeline.estimator import plan_extractor

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/surface.json"))
# CHANGELOG.md gives the upgrade step for each of these.
ON_PURPOSE = {f"decompext:{name}": ["preset has another default"] for name in ("ImageClassifier", "SignatureExtractor")}
CALCS = ("lam", "alpha", "beta", "sigma", "sigma_c", "temperature", "weighting", "power")
ON_PURPOSE["decompext:CALC"] = [f"{name} has another default" for name in CALCS]


@pytest.fixture(params=RELEASES)
def released(request):
    return json.loads((HERE / request.param / "surface.json").read_text())


def breaks(before, now):
    """The ways in which a call that suited the arguments `before` would fail, or mean something else, `now`."""
    current = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for place, (name, kind, default) in enumerate(before):
        if name.startswith("_"):
            continue
        if name not in current:
            yield f"{name} is gone"
        elif kind != "KEYWORD_ONLY" and current[name][:2] != (place, kind):
            yield f"{name} has moved"
        # `engine` only chooses between two implementations of the same result.
        elif default is not None and current[name][2] != default and name != "engine":
            yield f"{name} has another default"
    known = {name for name, _, _ in before}
    for name, kind, default in now:
        if name not in known and default is None and not kind.startswith("VAR_"):
            yield f"{name} is new and required"


def test_the_comparison_notices_each_kind_of_break():
    before = arguments(lambda a, b, *, c=1, d=2: None)
    assert not list(breaks(before, arguments(lambda a, b=0, e=0, *, d=2, c=1: None)))
    assert list(breaks(before, arguments(lambda b, a, *, c=3, e: None))) == [
        "a has moved",
        "b has moved",
        "c has another default",
        "d is gone",
        "e is new and required",
    ]


def test_functions_and_methods_take_the_same_arguments(released):
    found = {path: list(breaks(before, arguments(resolve(path)))) for path, before in released["arguments"].items()}
    assert {path: broken for path, broken in found.items() if broken} == ON_PURPOSE
    assert {path.split(":")[1].split(".")[0] for path in found if path.startswith("decompext:")} <= set(dx.__all__)


def test_classes_keep_their_members(released):
    lost = {path: set(before) - set(members(resolve(path))) for path, before in released["members"].items()}
    assert {path: names for path, names in lost.items() if names} == {}


def test_commands_keep_their_flags(released):
    for program, before in released["commands"].items():
        now = commands(resolve(program))
        for name, inputs in before.items():
            assert inputs.keys() <= now[name].keys(), name
            assert all(inputs.get(flag) for flag, required in now[name].items() if required), name


def test_presets_keep_their_names(released):
    for name in released["presets"]:
        assert (name == "lcsr" and not find_spec("maxflow")) or dx.get_preset(name)


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.dxm")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_gives_its_recorded_scores(path, tmp_path):
    if path.stem == "LCSR":
        pytest.importorskip("maxflow")
    recorded, model = np.load(path.with_name("scores.npz")), dx.ImageClassifier.load(path)
    images = as_given(model, recorded.get(f"{path.stem} images", recorded["images"]), tmp_path)
    # A solver stops anywhere within its tolerance, and rounding on another processor moves that point.
    tolerance = {"texture": 2e-2, "SC": 5e-3, "LSC": 5e-3}.get(path.stem, 1e-3)
    np.testing.assert_allclose(model.decision_function(images), recorded[path.stem], atol=tolerance)
    if model.probability:
        chances = model.predict_proba(images)
        np.testing.assert_allclose(chances, recorded[f"{path.stem} probabilities"], atol=tolerance)
    if f"{path.stem} unknown" in recorded:
        np.testing.assert_array_equal(model.predict_unknown(images), recorded[f"{path.stem} unknown"])


@pytest.mark.parametrize("preset", ["calc", "calc-control"])
def test_the_changelog_says_how_to_get_the_former_calc(preset):
    row = next(line for line in (HERE.parents[1] / "CHANGELOG.md").read_text().splitlines() if "former presets" in line)
    (classifier,) = build_classifiers([preset], re.findall(r"`(\w+=[^`]+)`", row)).values()
    former = dx.ImageClassifier.load(HERE / "829010c" / f"preset-{preset}.dxm").extractor_.channels[0].encoder
    now = plan_extractor(classifier).channels[0].encoder
    assert replace(now, n_atoms=former.n_atoms) == former
