"""Which images are copies of one picture, and which only look alike."""

import io

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageEnhance, ImageOps
from samples import textured_images
from scipy.ndimage import gaussian_filter

from decompext.data.groups import duplicates as copies
from decompext.data.groups.likeness import as_picture
from decompext.images.inspection import thumbnail


def originals(images):
    greys = [np.asarray(image, np.float32) / 255 for image in images]
    thumbnails, sizes = np.array([thumbnail(grey) for grey in greys]), [grey.size for grey in greys]
    return copies.find_copies(
        thumbnails, sizes, lambda rows: (as_picture(greys[row]) for row in rows)
    ).original.tolist()


def as_jpeg(image, quality):
    image.save(file := io.BytesIO(), "jpeg", quality=quality)
    return Image.open(file)


def photographs():
    names = "camera", "astronaut", "coffee"
    return [Image.fromarray(getattr(skimage.data, name)()).convert("L").resize((280, 200)) for name in names]


CHANGES = {
    "a quarter": lambda image: image.resize((70, 50)),
    "squared": lambda image: image.resize((224, 224)),
    "recompressed": lambda image: as_jpeg(image, 30),
    "mirrored and turned": lambda image: ImageOps.mirror(image).rotate(90, expand=True),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "gamma": lambda image: image.point(lambda value: 255 * (value / 255) ** 0.8),
    "cropped": lambda image: image.crop((3, 2, 277, 198)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_picture_is_a_copy(change):
    assert originals([*photographs(), *map(CHANGES[change], photographs())]) == [0, 1, 2] * 2


def plate(rng, noise, hole=None):
    """A square part under a fixed camera."""
    pixels = np.full((200, 240), 50.0)
    pixels[40:150, 60:190] = 190
    if hole:
        pixels[hole[0] : hole[0] + 4, hole[1] : hole[1] + 4] = 120
    return Image.fromarray(np.uint8(gaussian_filter(pixels, 0.8) + rng.normal(0, noise, pixels.shape)))


def test_each_exposure_of_a_fixed_camera_is_its_own_picture_and_keeps_its_copies(rng):
    parts = [plate(rng, 3) for _ in range(8)]
    assert originals([*parts, as_jpeg(parts[5], 70), ImageOps.flip(parts[2])]) == [*range(8), 5, 2]


def test_a_small_defect_makes_another_picture_even_without_noise(rng):
    assert originals([plate(rng, 0), plate(rng, 0, (70, 90)), plate(rng, 0, (120, 150))]) == [0, 1, 2]


def test_pieces_of_one_weave_are_different_pictures():
    assert originals(textured_images(0, (20, 20, 20))[0]) == list(range(60))


@pytest.mark.parametrize("dimmed", [4, 16])
def test_a_shared_scale_bar_makes_no_copies_of_faint_pictures(dimmed):
    tiles = skimage.data.grass()[:192, :192].reshape(4, 48, 4, 48).swapaxes(1, 2).reshape(16, 48, 48) // dimmed
    tiles[:, 42:45, 30:45] = 255
    assert originals([*tiles, tiles[5, :, ::-1]]) == [*range(16), 5]


def test_matches_do_not_chain():
    """A stain darkens so slowly that each frame matches the next."""
    stain = gaussian_filter(np.pad(np.ones((14, 14)), ((20, 166), (200, 66))), 2)
    frames = [np.asarray(photographs()[0]) - 8 * step * stain for step in range(12)]
    assert all(originals(frames[step : step + 2]) == [0, 0] for step in range(11))
    assert len(set(originals(frames))) > 2


def test_many_copies_of_one_picture_are_one_set():
    first, other, _ = photographs()
    assert originals([other, *(as_jpeg(first, quality) for quality in range(95, 45, -1))]) == [0, *[1] * 50]


def test_a_shared_round_field_of_view_makes_no_copies():
    y, x = np.mgrid[-1:1:128j, -1:1:128j]
    tiles = (150 + skimage.data.gravel() / 4).reshape(4, 128, 4, 128).swapaxes(1, 2).reshape(16, 128, 128)
    assert originals(np.float32([*tiles, 0.9 * tiles[3]]) * (x**2 + y**2 < 0.9)) == [*range(16), 3]


def test_the_work_for_each_image_is_bounded_when_all_look_alike(rng, monkeypatch):
    compared = []
    monkeypatch.setattr(copies, "same_picture", lambda *_: compared.append(1))
    originals([plate(rng, 3) for _ in range(40)])
    assert 39 <= len(compared) <= 2 * 40
