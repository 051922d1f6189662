from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image
from samples import small

import decompext as dx
from decompext.pipeline.architecture.presets import PRESETS

pytestmark = pytest.mark.usefixtures("remembered_layers", "toy_network")


@pytest.mark.parametrize("preset", PRESETS)
def test_channels_add_up_to_the_score_and_maps_to_their_channel(preset, training, testing):
    images, labels = (column[::3] for column in training)
    classifier = small(preset, step=4, n_atoms=10, n_scales=1).fit(images, labels)
    image, scores = testing[0][0], classifier.decision_function(testing[0][:1])[0]
    for label, score in ((None, scores.max()), (classifier.classes_[1], scores[1])):
        found = classifier.explain(image, label=label)
        assert found.contributions.sum() + found.intercept == pytest.approx(score, abs=1e-4)
        assert {name: each.sum() for name, each in found.maps.items()} == pytest.approx(
            dict(found.contributions), abs=1e-4
        )
        assert all(each.shape == image.shape for each in found.maps.values())


@pytest.mark.parametrize(
    "encoder", [dx.Pooled(dx.LLC(n_atoms=24), levels=(1,)), dx.Fisher(n_atoms=3, n_components=8, levels=(1,))]
)
def test_the_evidence_lies_on_the_class_and_not_on_its_rival(encoder, training, testing):
    classifier = dx.ImageClassifier([dx.Channel("original", dx.SIFT(), encoder)]).fit(*training)
    halves = {"across": testing[0][0][:50, :60], "down": testing[0][-1][:50, :60]}
    for left, right in (("across", "down"), ("down", "across")):
        both = np.hstack([halves[left], halves[right]])
        for label, sign in ((left, 1), (right, -1)):
            (evidence,) = classifier.explain(both, label=label).maps.values()
            # Large noise would favour one half by chance, so the lead must also be most of all the evidence.
            lead = sign * (evidence[:, :60].sum() - evidence[:, 60:].sum())
            assert lead > max(0.3, 0.6 * np.abs(evidence).sum())


def test_the_command_prints_terms_that_add_up(cli, folder, tmp_path):
    cli("train", folder, "--out", tmp_path / "model", "--preset", "arch4", "--set", "n_atoms=12", "--set", "n_scales=2")
    arguments = ["explain", tmp_path / "model", folder / "down/14.png", "--out", tmp_path / "why.png"]
    code, out, _ = cli(*arguments)
    *terms, score = (float(line.split()[-1]) for line in out.splitlines())
    assert code == 0 and len(terms) == 5 and sum(terms) == pytest.approx(score, abs=1e-4) and "score of down" in out
    assert Image.open(tmp_path / "why.png").width > 1000
    assert "no class 'up'" in cli(*arguments, "--label", "up")[2]
    assert "would overwrite" in cli(*arguments[:-1], arguments[2])[2]


def test_an_encoder_that_cannot_say_where_gets_no_map(training, tmp_path):
    @dataclass(frozen=True, kw_only=True)
    class Mean(dx.Encoder):
        def encode(self, descriptors):
            return descriptors.values.mean(axis=0)

    found = dx.ImageClassifier([dx.Channel("original", dx.SIFT(), Mean())]).fit(*training).explain(training[0][0])
    assert found.maps == {"original-sift16": None}
    found.save(tmp_path / "why.png")
    assert (tmp_path / "why.png").exists()
