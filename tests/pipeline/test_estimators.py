import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from benchmark_fixtures import VOC_CLASSES, make_voc
from samples import small, textured_images
from scipy.ndimage import gaussian_filter
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import decompext as dx
from decompext.data.splits import inner_folds
from decompext.learning.labels import as_targets
from decompext.pipeline import signatures
from decompext.pipeline import training as training_step
from decompext.pipeline.architecture.presets import PRESETS
from decompext.store import spill

pytestmark = pytest.mark.usefixtures("remembered_layers")


@pytest.mark.usefixtures("toy_network")
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_learns_and_scores_the_same_after_loading(preset, training, testing, tmp_path):
    if preset == "lcsr":
        pytest.importorskip("maxflow")
    # With Gaussians enough for each class to own some, Fisher vectors of such plain images are only noise.
    classifier = small(preset, step=4, n_atoms=2 if preset.startswith(("fisher", "texture")) else 12).fit(*training)
    scores = classifier.decision_function(testing[0])
    assert np.mean(classifier.classes_[scores.argmax(axis=1)] == testing[1]) > 0.75
    classifier.save(tmp_path / "model")
    loaded = dx.ImageClassifier.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.decision_function(testing[0]), scores)
    pd.testing.assert_series_equal(loaded.kernel_weights_, classifier.kernel_weights_)


def test_presets_have_the_papers_settings():
    counts = {name: len(dx.get_preset(name)) for name in ("arch1", "arch2", "arch3", "arch4", "arch5")}
    assert counts == {"arch1": 1, "arch2": 2, "arch3": 3, "arch4": 12, "arch5": 18}
    settings = {(c.side, c.descriptor.patch_size, c.descriptor.step, c.encoder.length) for c in dx.get_preset("arch4")}
    assert settings == {("structure", 24, 4, 21 * 1024), ("texture", 12, 4, 21 * 1024)}
    calc, control = (dx.get_preset(name)[0].encoder for name in ("calc", "calc-control"))
    assert (calc.k, calc.radius, calc.n_atoms, calc.n_samples) == (10, 17, 1024, 100_000) and calc.beta > 0
    assert control.control and (control.lam, control.beta, control.radius) == (calc.lam, calc.beta, calc.radius)


def test_the_weight_vectors_are_the_svms_on_the_combined_kernel(training, testing, monkeypatch):
    monkeypatch.setattr(spill, "BLOCK", 100)
    monkeypatch.setattr(signatures, "_STRIP", 4)
    classifier = small().fit(*training)
    extractor = dx.SignatureExtractor("arch4", n_atoms=16, n_scales=2).fit(training[0])
    seen, unseen = (np.split(extractor.transform(images).astype(float), 4, axis=1) for images, _ in (training, testing))
    learned = dx.learn_kernel_weights([X @ X.T for X in seen], training[1])
    np.testing.assert_allclose(classifier.kernel_weights_, learned.shares, atol=1e-3)
    kernel, against = (
        sum(s * A @ B.T for s, A, B in zip(learned.scales, rows, seen, strict=True)) for rows in (seen, unseen)
    )
    expected = [
        SVC(C=10, kernel="precomputed").fit(kernel, training[1] == c).decision_function(against)
        for c in classifier.classes_
    ]
    np.testing.assert_allclose(classifier.decision_function(testing[0]), np.transpose(expected), atol=5e-3)


def test_a_large_training_set_weighs_its_kernels_on_a_subset(training, testing, monkeypatch):
    sizes, learn = [], training_step.learn_kernel_weights
    monkeypatch.setattr(training_step, "KERNEL_SUBSET", 9)
    monkeypatch.setattr(
        training_step, "learn_kernel_weights", lambda grams, y: sizes.append(y.sum(axis=0)) or learn(grams, y)
    )
    assert small().fit(*training).score(*testing) > 0.75
    assert sizes[0].sum() == 9 and sizes[0].min() >= 2


def test_scikit_learn_can_drive_them(training, testing):
    classifier = small("llc")
    assert cross_val_score(classifier, *training, cv=2).min() > 0.75
    search = GridSearchCV(classifier, {"n_atoms": [8, 12], "C": [1]}, cv=2).fit(*training)
    assert search.best_estimator_.channels_[0].encoder.coder.n_atoms == search.best_params_["n_atoms"]
    pipeline = make_pipeline(dx.SignatureExtractor("calc", n_atoms=16), LinearSVC()).fit(*training)
    assert pipeline.score(*testing) > 0.75
    assert len(pipeline[0].get_feature_names_out()) == 21 * 16
    assert pickle.loads(pickle.dumps(search.best_estimator_)).score(*testing) == search.score(*testing)
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(testing[0])


def test_an_image_scores_the_same_alone_in_a_batch_and_from_a_file(training, folder):
    classifier, table = small().fit(*training), dx.load_dataset(folder)
    scores = classifier.decision_function(training[0])
    np.testing.assert_array_equal(classifier.decision_function([training[0][4]])[0], scores[4])
    np.testing.assert_array_equal(classifier.decision_function(table.path), scores)


def test_two_classes_follow_scikit_learn_and_keep_their_type(tmp_path):
    images, labels = textured_images(0, (5, 0, 3))
    numbers = np.where(labels == "down", 7, -1)
    small("llc").fit(images, numbers).save(tmp_path / "model")
    loaded = dx.ImageClassifier.load(tmp_path / "model")
    assert loaded.predict(images).tolist() == numbers.tolist()
    assert (loaded.decision_function(images) > 0).tolist() == (numbers == 7).tolist()


def test_n_scales_drops_or_repeats_scales(training):
    names = small(n_scales=7, n_atoms=4).fit(*training).kernel_weights_.index
    assert list(names[5:9]) == ["structure6-sift24", "structure7-sift24", "texture1-sift12", "texture2-sift12"]


def blur(image):
    structures = np.array([gaussian_filter(image, sigma) for sigma in (4, 1)])
    return structures, image - structures


@dataclass(frozen=True, kw_only=True)
class Threshold(dx.Coder):
    cut: float = 0.5

    def learn(self, samples, rng):
        return {"probes": samples[rng.permutation(len(samples))[: self.n_atoms]]}

    def code(self, descriptors):
        return np.maximum(descriptors.values @ self.arrays["probes"].T - self.cut, 0)


def test_a_users_own_coder_and_decomposition_are_saved_and_never_cached(training, testing, tmp_path):
    channels = [dx.Channel(side, dx.SIFT(), Threshold(cut=0.25)) for side in ("structure2", "texture1")]
    classifier = dx.ImageClassifier(channels, n_atoms=9, decomposer=blur, cache=tmp_path / "cache")
    assert clone(classifier).fit(*training).score(*testing) > 0.75
    assert not list((tmp_path / "cache").rglob("*.dxc"))
    classifier.fit(*training).save(tmp_path / "model")
    for parts, missing in (((), "Threshold"), ([Threshold], "blur")):
        with pytest.raises(ValueError, match=rf"parts=\[{missing}\]"):
            dx.ImageClassifier.load(tmp_path / "model", parts)
    loaded = dx.ImageClassifier.load(tmp_path / "model", parts=[Threshold, blur])
    np.testing.assert_array_equal(loaded.decision_function(testing[0]), classifier.decision_function(testing[0]))


def test_a_preset_takes_as_many_scales_as_a_users_decomposition_has(training):
    assert len(dx.ImageClassifier("arch4", n_atoms=8, decomposer=blur).fit(*training).kernel_weights_) == 4
    with pytest.raises(ValueError, match="gave 2 scales, but the channels use 3"):
        small(n_scales=3, decomposer=blur).fit(*training)


@pytest.mark.parametrize(
    "encoder", [dx.CALC(), dx.CALC(refine=True), dx.LSC(), dx.SVQ(), dx.OMP(), dx.Fisher(n_components=8)]
)
def test_any_encoder_takes_any_descriptor_on_any_layer(encoder, training, testing):
    descriptors = {"texture1": dx.LBP(), "structure2": dx.LearnedPatches(patch_size=4, block_size=2, n_nonzero=2)}
    channels = [dx.Channel(component, descriptor, encoder) for component, descriptor in descriptors.items()]
    assert small(channels, n_atoms=2 if isinstance(encoder, dx.Fisher) else 12).fit(*training).score(*testing) > 0.6


def test_an_empty_channel_gets_no_weight(training):
    def nothing_left(image):
        return image[None], np.zeros((1, *image.shape))

    assert small(n_scales=1, decomposer=nothing_left).fit(*training).kernel_weights_.tolist() == [1, 0]


@pytest.mark.parametrize("preset", ["arch5", "calc", "fisher", "lsc", "arch3-learned"])
@pytest.mark.filterwarnings("ignore")
def test_blank_images_give_finite_scores(preset):
    blanks = [np.full((60, 70), level) for level in (0, 0.2, 0.5, 1)]
    classifier = small(preset, n_atoms=12, step=4).fit(blanks, list("aabb"))
    assert np.isfinite(classifier.decision_function(blanks)).all()


def test_probabilities_are_calibrated_on_folds_that_keep_groups_together(training, testing, tmp_path):
    assert not hasattr(small(), "predict_proba")
    groups = np.arange(15) // 2
    for train, held_out in inner_folds(*as_targets(training[1]), False, groups, 0):
        assert not set(groups[train]) & set(groups[held_out])
    small("llc", probability=True).fit(*training, groups).save(tmp_path / "model")
    loaded = dx.ImageClassifier.load(tmp_path / "model")
    chances = loaded.predict_proba(testing[0])
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_array_equal(loaded.classes_[chances.argmax(axis=1)], loaded.predict(testing[0]))
    assert 0.6 < chances.max(axis=1).mean() < 0.99
    with pytest.raises(ValueError, match="two groups in each class; 'across' has one"):
        small("llc", probability=True).fit(*training, training[1])


def test_many_labels_with_difficult_examples(tmp_path):
    make_voc(tmp_path)
    table = dx.load_benchmark("voc2007", root=tmp_path, partial=True)
    train, test = table[table.split == "train"], table[table.split == "test"]
    assert train[VOC_CLASSES].isna().any(axis=None)
    small("arch2", probability=True).fit(train.path, train[VOC_CLASSES]).save(tmp_path / "model")
    loaded, truth = dx.ImageClassifier.load(tmp_path / "model"), test[VOC_CLASSES].to_numpy()
    assert list(loaded.classes_) == VOC_CLASSES
    for predicted in (loaded.predict(test.path), loaded.predict_proba(test.path) > 0.5):
        assert np.mean((predicted == truth)[np.isfinite(truth)]) > 0.85


def test_methods_are_compared_on_the_same_splits(training):
    result = dx.evaluate({"guess": DummyClassifier(), "mine": small("llc")}, *training, cv=StratifiedKFold(3))
    assert result.scores.groupby("method").accuracy.mean().round(1).to_dict() == {"guess": 33.3, "mine": 100}
    by_method = result.predictions.groupby("method")
    assert by_method.get_group("guess").image.tolist() == by_method.get_group("mine").image.tolist()
    assert result.summary(baseline="mine").difference.round(1).to_dict() == {"guess": -66.7, "mine": 0}
    with pytest.raises(ValueError, match="baseline must be one of guess, mine"):
        result.summary("llc")


def test_labels_match_by_name_when_a_class_is_not_tested(training):
    test = np.array([0, 14])
    result = dx.evaluate({"mine": small("llc")}, *training, cv=[(np.arange(1, 14), test)])
    assert result.class_scores.set_index("label").accuracy.to_dict() == {"across": 100, "down": 100}


def test_a_given_split_that_loses_a_whole_class_is_refused(training):
    images, labels = [*training[0], training[0][0]], [*training[1], "across"]
    with pytest.raises(ValueError, match="class 'across' cannot be tested"):
        dx.evaluate({"m": small("llc")}, images, labels, cv=[(range(14), [14, 15])])
