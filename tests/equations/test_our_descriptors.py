"""The descriptors that are in neither paper."""

import numpy as np
import pytest
from samples import photograph

import decompext as dx
from decompext.descriptors.color import OPPONENTS


@pytest.mark.parametrize("size", [12, 16])
def test_colour_statistics_match_a_brute_force_count(size, rng):
    image, cell = rng.random((size + 4, size + 8, 3)), size // 4
    cells = (image[4:, 8:] @ OPPONENTS).reshape(4, cell, 4, cell, 3)
    expected = np.concatenate([cells.mean(axis=(1, 3)), cells.std(axis=(1, 3))], axis=2)
    np.testing.assert_allclose(dx.ColorStatistics(patch_size=size).describe(image).values[-1], expected.ravel())


def test_root_sift_keeps_each_length_and_located_adds_the_place():
    image = photograph(20, 36) * np.linspace(0.01, 1, 36)
    plain, rooted = dx.SIFT().describe(image).values, dx.Located(dx.SIFT(root=True), weight=2).describe(image).values
    np.testing.assert_allclose(np.linalg.norm(rooted[:, :128], axis=1), np.linalg.norm(plain, axis=1))
    np.testing.assert_allclose(rooted[-1, :128] ** 2, plain[-1] * (plain[-1] @ plain[-1]) / plain[-1].sum())
    np.testing.assert_allclose(rooted[0, 128:], [2 * (8 / 20 - 0.5), 2 * (8 / 36 - 0.5)])


def test_pixels_lose_their_mean_and_faint_patches_stay_short(rng):
    image = rng.random((10, 14)) * np.linspace(0.001, 1, 14) ** 3
    patch = image[4:, 8:].ravel()
    values = dx.Pixels().describe(image).values
    np.testing.assert_allclose(values[-1], (patch - patch.mean()) / 6 / np.hypot(patch.std(), 0.02))
    assert np.linalg.norm(values[0]) < 0.7 < 0.98 < np.linalg.norm(values[-1]) < 1


def test_mirrored_descriptors_are_centred_on_the_pixels_that_they_saw(rng):
    image = rng.random((9, 16))  # the grid cannot be symmetric
    descriptor = dx.Mirrored(dx.Pixels(patch_size=3))
    found = descriptor.describe(image)
    assert len(found.values) == descriptor.count(image.shape) == np.prod(found.grid) == 16
    for number, (values, (y, x)) in enumerate(zip(found.values, found.centers.astype(int), strict=True)):
        seen = image[y - 1 : y + 2, x - 1 : x + 2][:, :: 1 if number < 8 else -1]
        np.testing.assert_allclose(values, dx.Pixels(patch_size=3).describe(seen).values[0])


def test_scaled_sees_a_larger_copy_alike_and_keeps_the_layers_own_coordinates():
    image = photograph(40, 64).astype(np.float32)
    plain, halved = (
        dx.SIFT().describe(image),
        dx.Scaled(dx.SIFT(), factor=0.5, enlarge_to=1).describe(np.kron(image, np.ones((2, 2)))),
    )
    assert np.corrcoef(plain.values.ravel(), halved.values.ravel())[0, 1] > 0.99
    np.testing.assert_allclose(halved.centers, 2 * plain.centers + 0.5)
    assert halved.image_shape == (80, 128)
    with pytest.raises(ValueError, match="factor must be at most 4"):
        dx.Scaled(dx.SIFT(), factor=1e6)


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (28, 28), (170, 201)])
def test_no_image_is_too_small_for_scaled(shape, rng):
    found = (descriptor := dx.Scaled(dx.SIFT(patch_size=64, step=16))).describe(rng.random(shape))
    assert len(found.values) == descriptor.count(shape) >= 30
    assert (found.centers > -0.5).all() and (found.centers < np.array(shape) - 0.5).all()


def test_scaled_enlarges_a_small_layer_and_maps_its_centres_back():
    found = dx.Scaled(dx.Pixels(patch_size=4), factor=0.5, enlarge_to=48).describe(photograph(4, 9))
    assert found.grid == (4, 9)  # an area of 6 x 6 counts as 48 x 48, so a patch covers one pixel
    np.testing.assert_allclose(found.centers, np.argwhere(np.ones((4, 9))))
