import numpy as np
import pytest
from samples import photograph

import decompext as dx
from decompext.descriptors.color import OPPONENTS

GREY = dx.Channel("original", dx.SIFT(), dx.LLC(n_atoms=8))
COLOR = dx.Channel("color", dx.Located(dx.ColorStatistics()), dx.LLC(n_atoms=8))
TINTS = {"red": [0.587, -0.299, 0], "green": [-0.587, 0.299, 0]}  # neither changes the luma


def tinted(image, name):
    return (0.3 + image / 640)[..., None] + 0.3 * np.array(TINTS[name])


def test_colour_tells_apart_what_grey_cannot_and_is_saved_and_cached(training, tmp_path):
    labels = ["red", "green"] * 4
    images = [tinted(image, name) for image, name in zip(training[0], labels, strict=False)]
    dx.ImageClassifier([GREY, COLOR], cache=tmp_path).fit(images, labels).save(tmp_path / "model")
    loaded = dx.ImageClassifier.load(tmp_path / "model").set_params(cache=tmp_path)
    assert loaded.predict([tinted(training[0][-1], name) for name in TINTS]).tolist() == list(TINTS)
    assert np.isfinite(loaded.decision_function([training[0][0]])).all()


def test_a_grey_set_leaves_the_colour_channel_out(training):
    as_rgb = [np.dstack([image] * 3) for image in training[0]]
    assert list(dx.ImageClassifier([GREY, COLOR]).fit(as_rgb, training[1]).kernel_weights_.index) == ["original-sift16"]
    with pytest.raises(ValueError, match="all grey"):
        dx.ImageClassifier([COLOR]).fit(*training)


@pytest.mark.parametrize("size", [12, 16])
def test_colour_statistics_match_a_brute_force_count(size, rng):
    image, cell = rng.random((size + 4, size + 8, 3)), size // 4
    cells = (image[4:, 8:] @ OPPONENTS).reshape(4, cell, 4, cell, 3)
    expected = np.concatenate([cells.mean(axis=(1, 3)), cells.std(axis=(1, 3))], axis=2)
    np.testing.assert_allclose(dx.ColorStatistics(patch_size=size).describe(image).values[-1], expected.ravel())


def test_root_sift_keeps_each_length_and_located_adds_the_place():
    image = photograph(20, 36) * np.linspace(0.01, 1, 36)
    plain, rooted = dx.SIFT().describe(image).values, dx.Located(dx.SIFT(root=True), 2).describe(image).values
    np.testing.assert_allclose(np.linalg.norm(rooted[:, :128], axis=1), np.linalg.norm(plain, axis=1))
    np.testing.assert_allclose(rooted[-1, :128] ** 2, plain[-1] * (plain[-1] @ plain[-1]) / plain[-1].sum())
    np.testing.assert_allclose(rooted[0, 128:], [2 * (8 / 20 - 0.5), 2 * (8 / 36 - 0.5)])
