"""The runner, and the single check of each image."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from samples import python, small

import decompext as dx
from decompext.coding.calc import coder as calc
from decompext.experiments import runner
from decompext.experiments.runner import run_splits
from decompext.images import reading as image_module
from decompext.learning.labels import as_targets
from decompext.pipeline import extraction
from decompext.store.cache import Cache

pytestmark = pytest.mark.usefixtures("remembered_layers")
TRAIN, TEST = np.arange(15), np.arange(15, 24)


@pytest.fixture
def data(training, testing):
    """One test image of each class has a wrong label, so that no score is perfect."""
    return training[0] + testing[0], np.r_[training[1], np.roll(testing[1], 1)]


def outcomes(methods, data, splits=None, learn_from=TRAIN, **options):
    ran = run_splits(methods, *data, splits or {1: (TRAIN, TEST)}, learn_from, **options)
    return {(name, split): outcome for name, split, outcome in ran}


@pytest.mark.parametrize("preset", ["arch5", "llc", "calc"])
def test_shared_dictionaries_give_the_classifiers_own_scores(preset, data, training, testing):
    method = small(preset, C=3, random_state=5)
    outcome = outcomes({"method": method}, data, seed=5)["method", 1]
    fitted = method.fit(*training)
    np.testing.assert_allclose(outcome.scores, fitted.decision_function(testing[0]), atol=2e-3)
    np.testing.assert_allclose(list(outcome.shares.values()), fitted.kernel_weights_, atol=1e-3)
    np.testing.assert_array_equal(fitted.classes_[outcome.predicted], fitted.predict(testing[0]))
    direct = dx.evaluate({"method": method}, *data, cv=[(TRAIN, TEST)]).class_scores.accuracy
    np.testing.assert_allclose(outcome.class_scores(as_targets(data[1])[1]), direct)
    assert 0 < direct.mean() < 100


def test_each_gram_matrix_is_built_once_and_kept_in_the_cache(data, tmp_path, monkeypatch):
    encoded, encode = [], dx.Pooled.encode
    monkeypatch.setattr(dx.Pooled, "encode", lambda *arguments: encoded.append(1) or encode(*arguments))
    methods, aside = {"arch2": small("arch2"), "arch3": small("arch3")}, np.array([0, 6, 10])
    splits = {1: (TRAIN[:13], TEST), 2: (np.r_[aside, TEST], np.array([2, 7, 12]))}
    first = outcomes(methods, data, splits, aside, cache=tmp_path)
    assert len(encoded) == 3 * 22  # arch3 has arch2's two channels, and no split uses two of the images
    assert first["arch3", 2].test.tolist() == [2, 7, 12] and len(list(tmp_path.rglob("*-gram.dxc"))) == 3
    for path in [*tmp_path.rglob("*-signature.dxc"), *tmp_path.rglob("*-outcome.dxc")]:
        path.unlink()
    second = outcomes(methods, data, splits, aside, cache=tmp_path)
    assert len(encoded) == 3 * 22 and all(np.array_equal(first[key].scores, second[key].scores) for key in first)
    Cache(tmp_path).trim(0)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_signatures_that_would_fill_the_disk_are_made_in_several_passes(data, monkeypatch):
    methods, passes, encoded = {"arch3": small("arch3")}, [], runner.encoded
    monkeypatch.setattr(runner, "encoded", lambda own, *rest: passes.append(own.channels) or encoded(own, *rest))
    at_once = outcomes(methods, data)["arch3", 1]
    monkeypatch.setattr(runner, "_DISK_OF_A_PASS", 2.5 * 4 * len(data[0]) * passes[0][0].encoder.length)
    np.testing.assert_array_equal(outcomes(methods, data)["arch3", 1].scores, at_once.scores)
    assert list(map(len, passes)) == [3, 2, 1]


def test_several_passes_decompose_each_image_once(data, monkeypatch):
    decomposed, decompose = Counter(), extraction.Layers._decompose
    monkeypatch.setattr(extraction.Layers, "_decompose", lambda own: decomposed.update([own.digest]) or decompose(own))
    monkeypatch.setattr(runner, "_DISK_OF_A_PASS", 1)
    outcomes({"arch2": small("arch2"), "arch4": small("arch4")}, data)
    assert set(decomposed.values()) == {1}


def test_cached_layers_serve_any_channels_that_need_no_more_scales(data, tmp_path, monkeypatch):
    def run(layer, **options):
        method = small([dx.Channel(layer, dx.SIFT(), dx.LLC())], n_scales=None)
        return outcomes({"one": method}, data, **options)["one", 1].scores

    expected = {layer: run(layer) for layer in ("structure1", "structure3", "texture2")}
    depths, decompose = [], extraction.Layers._decompose
    monkeypatch.setattr(
        extraction.Layers, "_decompose", lambda own: depths.append(own.extractor.depth) or decompose(own)
    )
    for layer, scores in expected.items():
        np.testing.assert_array_equal(run(layer, cache=tmp_path), scores)
    assert Counter(depths) == {1: len(data[0]), 3: len(data[0])}


def test_a_cache_too_small_for_a_gram_matrix_and_a_users_own_coder_still_work(data, tmp_path, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Mine(dx.LLC):
        pass

    monkeypatch.setenv("DECOMPEXT_CACHE_GB", "0.000004")
    coders = {"ours": dx.LLC(), "mine": Mine()}
    methods = {name: small([dx.Channel("original", dx.SIFT(), coder)]) for name, coder in coders.items()}
    found = outcomes(methods, data, cache=tmp_path)
    np.testing.assert_array_equal(found["mine", 1].scores, found["ours", 1].scores)
    assert sum(size for _, size, _ in Cache(tmp_path).entries()) <= 4000


def test_dictionaries_are_never_learned_from_a_test_image(data):
    with pytest.raises(ValueError, match="every split's training side"):
        outcomes({"llc": small("llc")}, data, learn_from=np.array([0, 6, 10, 20]))


def test_each_pass_decodes_a_file_once(cli, folder, tmp_path, monkeypatch):
    decoded, decode = Counter(), image_module.decode_file
    monkeypatch.setattr(image_module, "decode_file", lambda path, *rest: decoded.update([path]) or decode(path, *rest))

    def passes(*arguments):
        decoded.clear()
        assert cli(*arguments, "--no-cache")[0] == 0
        return set(decoded.values())

    # Checking, the descriptors' samples, the encoders' samples, and encoding; then checking and scoring.
    assert max(passes("train", folder, "--out", tmp_path / "model", "--set", "n_atoms=4", "--set", "step=12")) <= 4
    assert passes("predict", tmp_path / "model", folder) == {2}
    # One check for all folds; then each image is sampled and encoded twice, and scored once.
    assert max(passes("evaluate", folder, "--preset", "llc", "--set", "n_atoms=8", "--folds", 3)) <= 1 + 2 * 3 + 1


NUMPY_ONLY = """
import sys, numpy as np, decompext as dx
from decompext.pipeline.architecture.channels import with_changes
images = np.random.default_rng(0).random((4, 26, 30))
channels = [dx.Channel("texture1", dx.LBP(), dx.SC()), dx.Channel("original", dx.Located(dx.Pixels()), dx.Fisher())]
channels += [dx.Channel("original", dx.LearnedPatches(patch_size=4, block_size=2), dx.OMP())]
channels += [dx.Channel("original", dx.SIFT(step=3), coder) for coder in (dx.CALC(), dx.LSC(), dx.LSVQ(), dx.LLC())]
channels = with_changes(channels, {"n_atoms": 6, "k": 3, "n_components": 4, "n_samples": 16, "n_iter": 1})
model = dx.ImageClassifier(channels, engine="numpy").fit(images, list("abab"))
plain = model.decision_function(images)
model.explain(images[0])
modules = [module for name, module in sys.modules.items() if name.startswith("decompext")]
print([name for module in modules for name, each in vars(module).items() if getattr(each, "signatures", 0) and
       hasattr(each, "py_func")])
print(np.allclose(model.set_params(engine="numba").decision_function(images), plain, atol=0.02))
"""


def test_the_numpy_engine_compiles_nothing_and_gives_the_same_scores():
    ran = python("-c", NUMPY_ONLY)
    assert ran.stdout.decode().split() == ["[]", "True"], ran.stderr.decode()


def test_calcs_that_share_their_words_describe_each_image_once_and_score_as_the_classifier(data, monkeypatch):
    def method(**changes):
        return dx.ImageClassifier([dx.Channel("original", dx.SIFT(step=8, floor=1.0), dx.CALC(n_atoms=16, **changes))])

    methods = {
        "calc": method(weighting="training", leave_out=True, radius=9),
        "control": method(control=True, lam=2.0),
        "other k": method(k=4),
    }
    located, locate = [], calc.locate_patches
    monkeypatch.setattr(calc, "locate_patches", lambda *arguments: located.append(1) or locate(*arguments))
    scored = outcomes(methods, data, {1: (TRAIN, TEST), 2: (TRAIN, TEST[1:])})
    assert len(located) == 2 * (len(TRAIN) + len(TEST)) + len(TRAIN)  # the last are the control's first samples
    for name, classifier in methods.items():
        classifier.fit([data[0][i] for i in TRAIN], data[1][TRAIN])
        expected = classifier.decision_function([data[0][i] for i in TEST])
        np.testing.assert_allclose(scored[name, 1].scores, expected, atol=2e-3)


def test_any_encoder_can_relearn_from_each_splits_labels_beside_other_channels(data):
    prepared = []

    @dataclass(frozen=True, kw_only=True)
    class NearestMeans(dx.Encoder):
        supervised = True

        def prepare(self, descriptors):
            prepared.append(1)
            return replace(descriptors, values=descriptors.values.mean(axis=0, keepdims=True))

        def learn(self, samples, labelled, rng):
            means = pd.DataFrame([each.values.mean(axis=0) for each, _ in labelled], [q for _, q in labelled])
            return {"means": means.groupby(level=0).mean().to_numpy()}

        def relearn(self, labelled):
            return self.with_arrays(self.learn(None, labelled, None))

        def encode(self, descriptors):
            return self.array("means") @ descriptors.values.mean(axis=0)

    sift = dx.SIFT(step=8, floor=1.0)
    channels = [dx.Channel("original", sift, NearestMeans()), dx.Channel("original", sift, dx.Average())]
    method = dx.ImageClassifier(channels, augment="scales")
    scored = outcomes({"m": method}, data, {1: (TRAIN, TEST), 2: (TRAIN[:12], TEST)}, np.array([0, 6, 10]))
    assert 24 < len(prepared) <= 7 * 24  # once for each size of each image, and not again for the second split
    for split, n in ((1, 15), (2, 12)):
        expected = method.fit(data[0][:n], data[1][:n]).decision_function(data[0][15:])
        np.testing.assert_allclose(scored["m", split].scores, expected, atol=2e-2)
