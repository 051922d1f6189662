"""What someone at a notebook expects of the estimators and their results."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from samples import photograph, small
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import decompext as dx
from decompext._messages import log_once
from decompext.experiments.runner import run_splits
from decompext.learning.labels import as_targets
from decompext.pipeline.architecture.presets import PRESETS
from decompext.pipeline.estimator import plan_extractor


@pytest.mark.parametrize(
    ("solve", "array"),
    [
        (lambda: dx.tvl1(np.stack([photograph()] * 3), 0.5, channel_axis=0), "texture"),
        (lambda: dx.decompose(255 * photograph(), n_scales=2), "textures"),
    ],
)
def test_a_decomposition_is_brief_and_draws_and_saves_itself(solve, array, tmp_path):
    result = solve()
    figure = result.plot()
    assert len(repr(result)) < 120 and "converged" in repr(result) and isinstance(figure, Figure)
    shown = figure.axes[0].images[0].get_array()
    assert (
        shown.shape[:2] == (23, 37)
        and np.corrcoef(np.atleast_3d(shown)[..., 0].ravel(), photograph().ravel())[0, 1] > 0.999
    )
    assert Image.open(io.BytesIO(figure._repr_png_())).width > 500
    result.save(tmp_path / "layers.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "layers.npz")[array], getattr(result, array))
    with pytest.raises(ValueError, match=r"must end in \.npz"):
        result.save(tmp_path / "layers.txt")


def test_an_explanation_has_one_scale_and_no_panel_that_repeats_or_is_empty(training, tmp_path):
    def pictures(found):
        return {axes.get_title(): axes.images[0].get_array() for axes in found.plot().axes if axes.images}

    found = small("llc").fit(*training).explain(training[0][0])
    assert len(repr(found)) < 120 and list(pictures(found)) == ["The image", "Where the evidence lies"]
    found.save(tmp_path / "why.pdf")
    assert (tmp_path / "why.pdf").read_bytes().startswith(b"%PDF")

    flat = np.ones(found.image.shape)
    maps = {"original-a": 3 * flat, "original-b": flat, "original-unused": 0 * flat, "original-unmapped": None}
    contributions = found.contributions.reindex(list(maps), fill_value=1.0)
    shown = pictures(type(found)("x", 4.0, 0.0, contributions, flat, {"original": flat}, maps))
    assert list(shown)[2:] == ["original-a", "original-b"]
    total, strong, weak = (pixels.mean() for pixels in list(shown.values())[1:])
    assert total < strong < weak  # on scales of their own, all three would be equally dark


@pytest.mark.usefixtures("toy_network")
def test_every_presets_channels_have_distinct_plain_names():
    for preset in PRESETS.keys() - {"lcsr"}:
        words = plan_extractor(dx.ImageClassifier(preset)).plain_names
        assert len(set(words.values())) == len(words) and not any(name in each for name, each in words.items())
    words = plan_extractor(dx.ImageClassifier("arch4")).plain_names
    assert words["texture3-sift12"] == "Texture 3 (detail under 10 px): edges in 12 px patches"


def test_a_grid_search_reaches_a_parts_parameter(training):
    search = GridSearchCV(small("llc"), {"k": [3, 4]}, cv=2, error_score="raise").fit(*training)
    assert search.best_estimator_.channels_[0].encoder.coder.k == search.best_params_["k"]
    changed = clone(small("llc").set_params(preset="sc", gamma=0.7).set_params(patch_size=12))
    (channel,) = plan_extractor(changed).channels
    assert (channel.encoder.coder.gamma, channel.descriptor.patch_size) == (0.7, 12)
    with pytest.raises(ValueError, match="Invalid parameter 'gamma'"):
        small("llc").set_params(gamma=0.7)
    with pytest.raises(ValueError, match="Invalid parameter 'gama'"):
        small("sc", part_params={"gama": 0.7}).fit(*training)


@pytest.mark.filterwarnings("error:the balanced class weights")
def test_balanced_weights_are_scikit_learns_in_the_classifier_the_engine_and_the_cache(training, tmp_path):
    (images, labels), train = training, np.array([0, 1, 2, 3, 4, 5, 6, 10, 11, 12])
    some = [images[i] for i in train], labels[train]
    signatures = dx.SignatureExtractor("llc", n_atoms=16).fit(*some).transform(images)
    rare = {}
    for weight in (None, "balanced"):  # in one cache, so the second must not be given the first's result
        peer = OneVsRestClassifier(SVC(kernel="linear", C=0.5, class_weight=weight)).fit(signatures[train], some[1])
        expected, method = peer.decision_function(signatures), small("llc", C=0.5, class_weight=weight, cache=tmp_path)
        np.testing.assert_allclose(clone(method).fit(*some).decision_function(images), expected, atol=0.01)
        split = {0: (train, np.arange(15))}
        ((*_, outcome),) = run_splits({"m": method}, images, as_targets(labels)[1], split, train, cache=tmp_path)
        np.testing.assert_allclose(outcome.scores, expected, atol=0.01)
        rare[weight] = expected[7:10, 1].mean()  # new images of the class that has one training image
    assert rare["balanced"] > rare[None] + 0.3
    with pytest.warns(UserWarning, match="changed nothing"):
        weighted = small("llc", C=1000, class_weight="balanced").fit(*some).decision_function(images)
    np.testing.assert_allclose(weighted, small("llc", C=1000).fit(*some).decision_function(images), atol=0.01)
    with pytest.raises(ValueError, match="class_weight must be"):
        small("llc", class_weight="even").fit(*some)


def test_progress_is_shown_on_request_and_a_notice_once(training, capsys, caplog):
    log_once.cache_clear()
    large = [image.repeat(2, 0).repeat(2, 1) for image in training[0]]
    classifier = small("llc", max_size=36).fit(large, training[1])
    assert capsys.readouterr() == ("", "")
    classifier.set_params(verbose=True).fit(large, training[1]).predict(large[:4])
    out, progress = capsys.readouterr()
    assert out == "" and "Checking images: done in" in progress and "Classifying: done in" in progress
    assert caplog.text.count("are shrunk") == 1
