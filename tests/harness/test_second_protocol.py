"""What the second protocol's studies add: fresh seeds, equal weights, and decompositions at chosen scales."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import decompext as dx
from decompext.experiments.runner import run_splits
from reproduce.fang2014 import decompositions, layerings
from reproduce.fang2014.layerings import COARSENESSES, GAUSSIAN, KINDS, ROF, TVL1, Layering
from reproduce.harness.items import Item, item_ids
from reproduce.harness.running import missing_data
from reproduce.harness.studies import SECOND_PROTOCOL, Method
from reproduce.searches import scales


def test_the_two_protocols_share_no_seed():
    seeds = {1: set(), SECOND_PROTOCOL: set()}
    for study in (study for name in item_ids() for study in Item(name).studies.values()):
        seeds[study.first_seed] |= set(study.seeds_at(study.tier))
    assert all(seeds.values()) and not seeds[1] & seeds[SECOND_PROTOCOL]


def test_equal_weights_train_on_the_mean_gram_matrix(training, testing):
    images, labels = training[0] + testing[0], np.r_[training[1], testing[1]]
    train, test = np.split(np.arange(len(images)), [len(training[0])])
    methods = {flag: Method("arch3", equal_weights=flag).classifier("smoke") for flag in (False, True)}
    learned, equal = (found for *_, found in run_splits(methods, images, labels, {1: (train, test)}, train))
    assert np.ptp(list(learned.shares.values())) > 0.01 and np.ptp(list(equal.shares.values())) == 0

    fitted = methods[True].set_params(random_state=0).fit(*training)
    X = np.array([np.concatenate(fitted.extractor_.signatures(image)) for image in images], float)
    gram = X @ X[train].T / 3
    expected = OneVsRestClassifier(SVC(kernel="precomputed", C=10)).fit(gram[train], labels[train])
    np.testing.assert_allclose(equal.scores, expected.decision_function(gram[test]), atol=5e-3)
    np.testing.assert_allclose(fitted.decision_function(testing[0]), equal.scores, atol=5e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_coarser_layering_keeps_less_of_a_disc(kind):
    image = 0.3 + 0.3 * (np.hypot(*np.mgrid[-20:21, -24:30]) <= 6)
    fine, coarse = (Layering(kind, coarseness)(image) for coarseness in (0.25, 1))
    assert np.ptp(fine[0][0]) > 2 * np.ptp(coarse[0][0]) and len(fine[0]) == 6
    np.testing.assert_allclose(fine[0] + fine[1], np.broadcast_to(image, fine[0].shape), atol=1e-6)


def test_the_usual_layering_is_the_librarys_and_no_two_share_a_cache(rng):
    image = rng.random((14, 19))
    np.testing.assert_array_equal(Layering(TVL1)(image)[1], dx.decompose(image).textures)
    assert len({Layering(*each).cache_key for each in product(KINDS, COARSENESSES)}) == 15


def test_a_study_waits_for_the_search_which_resumes_and_gives_each_kind_its_best_scales(tmp_path, monkeypatch):
    best, tried = {TVL1: 2.0, ROF: 0.25, GAUSSIAN: 0.5}, []

    def accuracy(development, layering):
        tried.append((development, layering))
        if len(tried) == 8:
            raise KeyboardInterrupt
        return 80 - abs(np.log(layering.coarseness / best[layering.kind]))

    for module in (layerings, scales):
        monkeypatch.setattr(module, "SEARCHED", tmp_path / "scales.csv")
    monkeypatch.setattr(scales, "accuracy", accuracy)
    monkeypatch.setattr(scales, "Development", lambda benchmark, *_: benchmark)
    with pytest.raises(KeyboardInterrupt):
        scales.main("unused")
    waiting = SimpleNamespace(studies={"it": decompositions._study("kth-tips", "paper")}, benchmark=str)
    assert "search scales" in missing_data(waiting, "it", "paper") and not missing_data(waiting, "it", "smoke")

    scales.main("unused")
    assert len(tried) == 1 + len(set(tried)) == 1 + len(pd.read_csv(tmp_path / "scales.csv")) == 46
    study = decompositions._study("kth-tips", "paper")
    assert not study.awaits
    assert {kind: study.methods[name].decomposer.coarseness for kind, name in decompositions.NAMES.items()} == best
