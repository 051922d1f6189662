"""Each view, without a browser: its Python gives its result, and its controls' extremes and odd images are handled."""

import numpy as np
import pytest
from PIL import Image
from samples import small

from decompext.explorer import TOPICS
from decompext.explorer.sources import UserFile, from_file, sample
from decompext.explorer.view import Choice

VIEWS = {view.name: view for views in TOPICS.values() for view in views}


def opened(path):
    return from_file(UserFile(str(path), str(path)))


def show(name, source, model=None, **changes):
    view = VIEWS[name]
    settings = {name: control.checked(control.start) for name, control in view.controls.items()} | changes
    return view.show(
        **settings, **({"source": source} if view.uses_image else {}), **({"model": model} if view.uses_model else {})
    )


def assert_code_gives_results(scene):
    exec(scene.code, names := {})
    for name, result in scene.results.items():
        np.testing.assert_allclose(names[name], result, atol=1e-4, rtol=1e-4)


@pytest.fixture(scope="module")
def source(photograph):
    return opened(photograph)


@pytest.mark.parametrize("end", [0, -1], ids=["lowest", "highest"])
@pytest.mark.parametrize("name", VIEWS)
def test_the_python_gives_the_same_result_at_each_end_of_the_controls(name, end, source):
    settings = {
        key: control.options[end] if isinstance(control, Choice) else (control.low, control.high)[end]
        for key, control in VIEWS[name].controls.items()
    }
    assert_code_gives_results(show(name, source, **settings | ({"second": 5} if name == "weights" else {})))


def test_the_python_loads_a_sample():
    assert_code_gives_results(show("patch", sample("Cat")))


@pytest.mark.filterwarnings("ignore:.*another size")
def test_a_users_model_is_explained_with_two_classes_or_more(source, model_file, training, tmp_path):
    images, labels = training
    small("llc").fit(images, np.asarray(labels) == labels[0]).save(tmp_path / "two.dxm")
    for path in (model_file, tmp_path / "two.dxm"):
        model = UserFile(str(path), str(path))
        best, worst = (
            show("model", source, model, explained=each) for each in VIEWS["model"].controls["explained"].options[::2]
        )
        assert float(best.summary.split()[-1][:-1]) > float(worst.summary.split()[-1][:-1])
        assert_code_gives_results(best)


def test_the_printed_sign_diverges_and_the_corrected_one_does_not(source):
    corrected, printed = (
        show("steps", source, step=200, sign=sign) for sign in VIEWS["steps"].controls["sign"].options
    )
    assert np.abs(corrected.results["u"]).max() < 1.1 < 5 < np.abs(printed.results["u"]).max()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_blank_image_of_the_least_size_gives_a_scene_or_a_reason(tmp_path):
    Image.new("L", (48, 60), 200).save(tmp_path / "blank.png")
    blank = opened(tmp_path / "blank.png")
    for name in ("solve", "steps", "scales", "patch", "context"):
        assert "nan" not in show(name, blank).summary
    with pytest.raises(ValueError, match="too few patches with any contrast"):
        show("dictionary", blank)


def test_a_strip_is_refused_by_its_size(tmp_path):
    Image.new("L", (3000, 100)).save(tmp_path / "strip.png")
    with pytest.raises(ValueError, match=r"strip\.png is 3000 x 100 pixels, which is too small or too narrow"):
        opened(tmp_path / "strip.png")
