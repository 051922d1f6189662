"""Comparing methods with the seed as the unit."""

import json

import numpy as np
import pandas as pd
import pytest
from samples import small, textured_images
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import PredefinedSplit

import decompext as dx


def test_each_seed_has_its_own_dictionaries_and_splits_and_the_interval_is_over_seeds(monkeypatch):
    (images, labels), learned, learn = textured_images(0, (9, 6, 8)), [], dx.LLC.learn
    monkeypatch.setattr(dx.LLC, "learn", lambda *arguments: learned.append(learn(*arguments)) or learned[-1])
    images[1] = images[0]
    methods = {"guess": DummyClassifier(strategy="uniform"), "llc": small("llc", n_atoms=8)}
    result = dx.evaluate(methods, images, labels, cv=2, seeds=3)
    assert (
        result.seeds == [1, 1, 2, 2, 3, 3]
        and len({each["codebook"].tobytes() for each in learned}) == len(learned) == 3
    )
    assert len({tuple(test) for _, test in result.splits}) == 6
    assert not any({0, 1} & set(train) and {0, 1} & set(test) for train, test in result.splits)
    assert set(result.kernel_weights.channel) == {"original-sift16"}
    assert (result.predictions.label == labels[result.predictions.image]).all()

    scores, row = result.scores.pivot(index="trial", columns="method").accuracy, result.summary().loc["llc"]
    by_seed = (scores.llc - scores.guess).to_numpy().reshape(3, 2).mean(axis=1)
    np.testing.assert_allclose([row.low, row.high], stats.ttest_1samp(by_seed, 0).confidence_interval())
    assert row.direction == "confirmed" and row.low_on_new_images < row.difference < row.high_on_new_images


@pytest.mark.parametrize("protocol", [(), ("--train-per-class", 3, "--trials", 2)])
def test_the_command_takes_seeds(protocol, cli, folder, tmp_path):
    options = "--preset", "vq", "--preset", "calc", "--set", "n_atoms=10", "--json", tmp_path / "figures.json"
    code, out, messages = cli("evaluate", folder, "--seeds", 2, *protocol, *options)
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert code == 0 and "on new images" in out, messages
    assert figures["seed_by_trial"] == ([1, 1, 2, 2] if protocol else [1, 1, 1, 2, 2, 2])
    assert figures["methods"]["calc"]["direction"] in out


def test_seeds_keep_a_given_split_and_refuse_what_they_cannot_do(training):
    split, methods = (np.arange(0, 15, 2), np.arange(1, 15, 2)), {"llc": small("llc")}
    result = dx.evaluate(methods, *training, cv=[split], seeds=2)
    assert [test.tolist() for _, test in result.splits] == [split[1].tolist()] * 2 and len(result.summary()) == 1
    fixed = dx.evaluate(methods, *training, cv=PredefinedSplit(np.arange(15) % 2 - 1), seeds=2)
    assert [test.tolist() for _, test in fixed.splits] == [split[1].tolist()] * 2
    with pytest.raises(ValueError, match="some of the same images"):
        dx.evaluate(methods, *training, cv=[split, split[::-1]], seeds=2)
    with pytest.raises(ValueError, match="one label for each image"):
        dx.evaluate(methods, training[0], pd.get_dummies(training[1]), seeds=2)
