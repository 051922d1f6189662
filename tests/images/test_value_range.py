"""The range of values is learned in `fit`, so the way in which pictures are stored does not matter."""

import json
import warnings
import zipfile
from functools import cache

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import seeds

import decompext as dx

NAMES = ("brick", "grass", "gravel")


def crops(first, last):
    """Squares of three materials, which share no pixel."""
    squares = [getattr(skimage.data, name)()[:480, :480].reshape(12, 40, 12, 40).swapaxes(1, 2) for name in NAMES]
    places = np.random.default_rng(3).permutation(144)[first:last]
    return [each.reshape(144, 40, 40)[place] for each in squares for place in places], np.repeat(NAMES, last - first)


def llc(**parameters):
    return dx.ImageClassifier("llc", n_atoms=32, step=4, n_jobs=1, **parameters)


def accuracy(store, **parameters):
    (images, labels), (new, truth) = crops(0, 6), crops(6, 20)
    model = dx.ImageClassifier("texture", n_atoms=2, part_params={"n_samples": 2000}, n_jobs=1, **parameters)
    with warnings.catch_warnings(action="ignore" if parameters else "error"):
        return model.fit(list(map(store, images)), labels).score(list(map(store, new)), truth)


@cache
def as_bytes():
    return accuracy(np.asarray)


@given(seeds, st.sampled_from(["u2", "i2", "u4", "i4", "i8", "f4", "f8"]), st.booleans())
def test_the_accuracy_holds_in_any_type_offset_and_scale(seed, kind, hot_pixels):
    rng = np.random.default_rng(seed)
    if kind[0] == "f":
        scale = 10 ** rng.uniform(-20, 20) if rng.random() < 0.5 else 10 ** rng.uniform(-4, 2)
        offset, hot = scale * rng.choice([0, rng.uniform(-3000, 3000)]), 1e5 * scale
    else:
        limits = np.iinfo("i4" if kind == "i8" else kind)
        scale = np.exp(rng.uniform(0, np.log(limits.max / 256)))
        offset, hot = rng.choice([0, rng.uniform(limits.min, limits.max - 256 * scale)]), limits.max

    def store(image):
        stored = (offset + scale * image.astype(float)).astype(kind)
        if hot_pixels:
            stored[3, 7] = stored[30, 22] = hot
        return stored

    assert accuracy(store) > as_bytes() - 0.05 > 0.9


def test_without_the_learned_range_faint_images_would_lose_accuracy():
    assert accuracy(lambda image: 1e-8 * image, value_range=(0, 1)) < as_bytes() - 0.2


@pytest.mark.parametrize(
    "store", [np.asarray, np.float32, lambda image: 257 * np.uint16(image), lambda image: image / 255]
)
def test_ordinary_images_and_floats_up_to_255_are_read_as_bytes_are(store):
    images, labels = crops(0, 4)
    stored = list(map(store, images))
    expected = llc(value_range=(0, 255)).fit(images, labels).decision_function(images)
    assert_allclose(llc().fit(stored, labels).decision_function(stored), expected, atol=1e-4)


def test_differences_of_brightness_survive(rng):
    def made(n):
        return [np.uint16(rng.normal(level, 12, (24, 30))) for level in (30_000, 30_040) for _ in range(n)]

    model = dx.ImageClassifier("texture", n_atoms=2).fit(made(6), np.repeat([0, 1], 6))
    assert model.score(made(8), np.repeat([0, 1], 8)) == 1


def test_a_saturated_frame_and_images_of_another_type_do_not_spoil_the_range():
    def store(image):
        return image if image[0, 0] % 2 else 2000 + 3 * np.uint16(image)

    images, labels = crops(0, 12)
    model = llc().fit([*map(store, images), np.full((40, 40), 65535, np.uint16)], [*labels, "brick"])
    words, bytes_ = model.extractor_.reader.learned
    assert 1900 < words.black < 2100 and 2650 < words.white < 2900 and not bytes_.is_unusual


def test_a_dead_column_and_a_scale_bar_do_not_stretch_the_range():
    def store(image):
        stored = 30_000 + np.uint16(image)
        stored[:, 9], stored[35:38, 20:36] = 0, 65535
        return stored

    assert accuracy(store) > as_bytes() - 0.05


def test_a_rare_bright_class_keeps_its_contrast():
    images, labels = crops(0, 14)
    images = [*(500 + np.uint16(image) for image in images), *(3600 + 3 * np.uint16(image) for image in images[:2])]
    (learned,) = llc().fit(images, [*labels, "bright", "bright"]).extractor_.reader.learned
    assert learned.black < 550 and max(image.max() for image in images) < learned.white < 6000


def test_a_saturated_spot_or_a_black_frame_is_clipped_and_not_refused():
    images, labels = crops(0, 4)
    images = [3000 + np.uint16(image) for image in images]
    spotted = images[0].copy()
    spotted[:6, :6] = 65535
    assert llc().fit(images, labels).predict([spotted, 0 * spotted, *images, *images])[0] == "brick"


def test_floats_up_to_1_and_up_to_255_can_be_mixed():
    images, labels = crops(0, 4)
    mixed = [image / (255 if row % 2 else 1) for row, image in enumerate(images)]
    expected = llc().fit(images, labels).decision_function(images)
    assert_allclose(llc().fit(mixed, labels).decision_function([image / 255 for image in images]), expected, atol=1e-3)


def test_the_model_keeps_the_range_in_a_format_that_older_releases_refuse(tmp_path):
    images, labels = crops(0, 4)
    tiny = [1e-9 * image for image in images]
    model = llc().fit(tiny, labels)
    model.save(tmp_path / "m")
    loaded = dx.ImageClassifier.load(tmp_path / "m")
    assert json.loads(zipfile.Path(tmp_path / "m", "header.json").read_text())["version"] == 3
    assert_array_equal(loaded.decision_function(tiny), model.decision_function(tiny))
    assert_array_equal(loaded.decision_function(tiny[:1])[0], model.decision_function(tiny)[0])
    assert_allclose(loaded.predict_tiles(tiny[0], 40).scores[0, 0], model.decision_function(tiny)[0], atol=1e-5)
    assert loaded.value_range is None  # so that fitting it again learns the range again


@pytest.mark.parametrize("n_seeds", [None, 2])
def test_test_images_have_no_part_in_the_range(n_seeds):
    images, labels = crops(0, 6)
    train, test = np.flatnonzero(np.arange(18) % 3), np.flatnonzero(np.arange(18) % 3 == 0)

    def scores(gain):
        stored = [1e-6 * image * (gain if row == test[0] else 1) for row, image in enumerate(images)]
        result = dx.evaluate(llc(), stored, labels, cv=[(train, test)], seeds=n_seeds)
        return result.predictions.query(f"image != {test[0]}").filter(like="score_")

    assert_array_equal(scores(1), scores(2))


def test_new_images_with_the_same_numbers_are_read_and_those_on_another_scale_are_refused():
    images, labels = crops(0, 4)
    model = llc().fit(images, labels)
    for store in (np.float32, np.uint16, np.int64, lambda image: image / 255):
        assert_allclose(model.decision_function(list(map(store, images))), model.decision_function(images), atol=1e-4)
    for store in (lambda image: 16 * np.uint16(image), lambda image: 1e-6 * image, lambda image: 1e3 * image):
        with pytest.raises(ValueError, match=r"1 of 12 images.*\n.*images\[0\].* another scale"):
            model.predict([store(images[0]), *images[1:]])


@pytest.mark.filterwarnings("ignore:.*another range")
@pytest.mark.parametrize("store", [lambda image: image / 255, lambda image: 257 * np.uint16(image)])
def test_a_faint_image_of_a_new_type_is_read_unless_that_type_leaves_most_images_faint(store):
    images, labels = crops(0, 4)
    model = llc().fit(images, labels)
    faint = [120 + image // 30 for image in images]
    for batch in (faint[:1], [faint[0] - 120, *faint[:3], *images]):
        assert_allclose(model.decision_function(list(map(store, batch))), model.decision_function(batch), atol=1e-3)
    with pytest.raises(ValueError, match="another scale"):
        model.predict([30_000 + np.uint16(image) for image in images])
