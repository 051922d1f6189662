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


def on_white(texture):
    """A disc of the texture, off centre, with a white spot inside it."""
    y, x = np.mgrid[:128, :160]
    distance = np.hypot(y - 60, x - 62)
    return np.where((distance > 52) | (distance < 4), 1.0, 0.9 * texture[:128, :160]), distance <= 52


def test_an_object_on_white_is_cut_out_and_a_cluttered_photograph_is_not():
    pixels, disc = on_white(skimage.data.brick() / 255)
    pixels[5, 150] = 0.5  # a speck
    assert (marks.silhouette(pixels) != disc).sum() <= 4
    assert marks.silhouette(skimage.data.camera() / 255) is None and marks.silhouette(np.ones((40, 50))) is None


def test_the_clutter_mark_is_shown_only_by_templates_that_know_the_object():
    brick, gravel = skimage.data.brick() / 255, skimage.data.gravel() / 255
    sift = dx.get_preset("calc")[0].descriptor
    pixels, disc = on_white(brick)
    scene = marks.in_clutter(pixels, disc, gravel[:128, :160], sift)
    from_centre = np.hypot(*(scene.descriptors.centers - [60, 62]).T)
    assert from_centre[scene.on_object].max() < 52 < 59 < from_centre[scene.on_clutter].min()
    assert scene.on_object[from_centre < 44].all() and scene.on_clutter[from_centre > 65].all()

    known = [sift.describe(texture[256:]) for texture in (brick, gravel)]
    samples = np.vstack([each.values for each in known])
    calc = dx.CALC(n_atoms=24, weighting="image", temperature=None, words="k-means")
    of_object, of_clutter = (marks.w_marks(calc.fit(samples, [(each, 0)]), scene)[2] for each in known)
    assert of_object >= marks.SEPARATED > 1 - marks.SEPARATED >= of_clutter


def test_the_marks_are_seen_in_a_template_that_has_them():
    striped = np.eye(8) + np.outer(np.ones(8), [0, 0, 0.8, 0, 0, 0, 0, 0]) * (1 - np.eye(8))
    weights = np.where(np.arange(8) == 2, 0.05, 0.5)
    lightness, weight = marks.column_marks(sparse.csr_array(striped), sparse.csr_array(striped * weights))
    assert (lightness, weight) == pytest.approx(((1 + 7 * 0.8) / 8, 0.1))
    assert marks.column_marks(*[sparse.csr_array(np.eye(8))] * 2) == (1 / 8, 1)
