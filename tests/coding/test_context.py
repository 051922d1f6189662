"""The `calc` preset uses context, and its control does not."""

from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from scipy import sparse

import decompext as dx
from decompext.pipeline.architecture.channels import with_changes
from reproduce.xiao2014 import marks, planted


def test_every_pyramid_cell_of_the_planted_set_holds_the_same_tiles(rng):
    for label in (0, 1):
        cells = planted.arrangement(label, rng).reshape(4, 9, 4, 12).swapaxes(1, 2).reshape(16, -1)
        assert (np.sort(cells) == np.arange(12).repeat(9)).all()


def test_calc_finds_planted_context_and_coders_without_context_guess():
    scores = planted.accuracies(("llc", "calc-control", "calc"), 10, 40, seed=1)
    assert scores["calc"] >= 90
    assert abs(scores["llc"] - 50) < 17 and abs(scores["calc-control"] - 50) < 17  # three standard errors


@pytest.mark.parametrize(("preset", "acts"), [("calc", True), ("calc-control", False), ("llc-ridge", False)])
def test_shuffling_the_other_patches_changes_a_code_only_under_calc(rng, preset, acts):
    (channel,) = with_changes(dx.get_preset(preset), {"n_atoms": 48})
    photographs = [getattr(skimage.data, name)()[::2, ::2] / 255 for name in ("camera", "brick", "coins")]
    labelled = [(channel.descriptor.describe(each[:96]), q) for q, each in enumerate(photographs)]
    calc = channel.encoder.fit(np.vstack([each.values for each, _ in labelled]), labelled)
    image = channel.descriptor.describe(photographs[0][96:])
    order = rng.permutation(len(image.centers))
    before, after = calc.transform(image)[order].toarray(), calc.transform(replace(image, values=image.values[order]))
    change = np.linalg.norm(after.toarray() - before, axis=1) / np.linalg.norm(before, axis=1)
    assert np.median(change) >= 0.1 if acts else change.max() < 1e-4


def test_the_control_follows_calc_through_changes_in_python():
    changes = {"beta": 0.9, "weighting": "image", "radius": 9, "refine": True}
    calc, control = (with_changes(dx.get_preset(name), changes)[0].encoder for name in ("calc", "calc-control"))
    assert control == replace(calc, control=True) != calc


def test_the_marks_are_seen_in_a_template_that_has_them():
    striped = np.eye(8) + np.outer(np.ones(8), [0, 0, 0.8, 0, 0, 0, 0, 0]) * (1 - np.eye(8))
    weights = np.where(np.arange(8) == 2, 0.05, 0.5)
    lightness, weight = marks.column_marks(sparse.csr_array(striped), sparse.csr_array(striped * weights))
    assert (lightness, weight) == pytest.approx(((1 + 7 * 0.8) / 8, 0.1))
    assert marks.column_marks(*[sparse.csr_array(np.eye(8))] * 2) == (1 / 8, 1)
