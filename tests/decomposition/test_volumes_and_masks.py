"""Volumes, masks, coupled colours and ROF as a user meets them: refusals, pictures, the command and the classifier."""

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure
from PIL import Image
from samples import photograph, small, variational_case

import decompext as dx
from decompext import _memory
from decompext.decomposition import hierarchy, posing
from decompext.pipeline.model_file import FORMAT, KIND
from decompext.store.archive import read_archive

F = photograph(6, 9)
HALF = np.arange(9) < np.full((6, 1), 4)


@pytest.mark.parametrize("solve", [dx.tvl1, dx.rof, lambda image, lam, **more: dx.decompose(image, lam0=lam, **more)])
@pytest.mark.parametrize(
    ("image", "lam", "options", "message"),
    [
        (F, -1, {}, "lam0? must be a number above 0"),
        (F, F - 0.5 - F.min(), {}, "lam0? must not be negative"),
        (F, F.T, {}, r"lam0? must be a number, or an array of shape \(6, 9\)"),
        (F, F * np.nan, {}, "lam0? contains NaN"),
        (np.ma.masked_array(F, HALF), 1.0 * HALF, {}, "lam0? must be above 0 at some pixel that is not masked"),
        (np.ma.masked_array(F, True), 1, {}, "image is wholly masked"),
        (np.ma.masked_array(np.where(HALF, F, np.nan), HALF), 1, {}, "image contains NaN"),
        (F, 1, {"spacing": (1, 1, 1)}, "spacing must hold a number above 0 for each of the 2 axes"),
        (F, 1, {"spacing": (1, 0)}, "spacing must"),
        (F, 1, {"coupled": True}, "coupled .* `channel_axis=-1`"),
        (F, 1, {"channel_axis": 2}, "channel_axis must"),
        (np.dstack([F] * 4), 1, {}, "probably in colour"),
    ],
)
def test_bad_problems_are_refused_by_name(solve, image, lam, options, message):
    with pytest.raises(ValueError, match=message):
        solve(image, lam, **options)


def test_a_volume_that_cannot_fit_is_refused_before_it_is_copied(monkeypatch):
    with pytest.raises(MemoryError, match=r"image has shape \(9000, 9000, 9000\); crop"):
        dx.tvl1(np.broadcast_to(np.uint8(0), (9000,) * 3), 1)
    monkeypatch.setattr(_memory, "memory_limit", lambda: 1.5e9)
    with pytest.raises(MemoryError, match="GB of memory"):  # one solve would fit, but not its layers
        dx.decompose(np.broadcast_to(np.float32(0), (256,) * 3))
    monkeypatch.setattr(_memory, "memory_limit", lambda: 1e9)
    monkeypatch.setattr(posing, "count_workers", abs)
    with pytest.raises(MemoryError, match="GB of memory"):  # each thread holds a copy of its neighbours' slices
        dx.tvl1(np.broadcast_to(np.float32(0), (256,) * 3), 1, n_jobs=16)


def test_the_gap_of_colours_is_that_of_the_worst():
    image = np.dstack([F, F[::-1]])
    structure = dx.tvl1(image, 0.5, tol=1e-5, channel_axis=2).structure
    assert dx.tvl1_gap(image, structure, 0.5, channel_axis=2) < 2e-5
    structure[..., 1] = image[..., 1]
    assert dx.tvl1_gap(image, structure, 0.5, channel_axis=2) == dx.tvl1_gap(F[::-1], F[::-1], 0.5) > 0.1


def test_results_draw_on_given_axes_or_at_a_given_size():
    image, _, options = variational_case((9,), colours=2)
    axes = (figure := Figure()).subplots(2, 2)
    assert dx.rof(image, 2, **options).plot(axes=axes) is figure
    assert [text.get_text() for text in axes[1, 1].get_legend().get_texts()] == ["colour 0", "colour 1"]
    np.testing.assert_allclose(axes[0, 0].lines[1].get_ydata(), image[:, 1])
    layers = dx.decompose(F, n_scales=2)
    assert layers.plot(axes=(figure := Figure()).subplots(2, 2)) is figure and figure.axes[3].images
    assert layers.plot(figsize=(5, 3)).get_size_inches().tolist() == [5, 3]
    with pytest.raises(ValueError, match="axes must be 2 by 2"):
        layers.plot(axes=axes[0])


def test_a_volume_is_drawn_as_its_middle_slices_in_proportion(rng):
    volume = rng.random((3, 5, 7))
    drawn = dx.tvl1(volume, 1, spacing=(2, 1, 1)).plot().axes[0].images[0].get_array()
    np.testing.assert_allclose(drawn[:5, :7], volume[1])
    np.testing.assert_allclose(drawn[-6:, :7], volume[:, 2].repeat(2, axis=0))
    np.testing.assert_allclose(drawn[:5, -6:], volume[:, :, 3].repeat(2, axis=0).T)


def test_the_command_solves_a_stack_as_a_volume_with_holes(cli, tmp_path, rng):
    volume = rng.random((5, 6, 9), np.float32)
    volume[:, HALF & (F.mean() < F)] = np.nan
    tifffile.imwrite(stack := tmp_path / "stack.tif", volume, photometric="minisblack")
    Image.fromarray(np.uint8(np.isnan(volume[0]))).save(mask := tmp_path / "mask.png")
    command = "decompose", stack, "--out", tmp_path / "out", "--model", "rof", "--lam", 9
    code, _, messages = cli(*command, "--mask", mask, "--spacing", "2,1,1")
    assert code == 0 and "5 planes" in messages
    expected = dx.rof(np.ma.masked_invalid(volume), 9, spacing=(2, 1, 1)).structure
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/stack_structure1.tiff"), expected)
    assert "NaN" in cli(*command)[2]
    assert "--spacing has 2 numbers" in cli(*command, "--mask", mask, "--spacing", "1,1")[2]
    Image.new("L", (6, 9)).save(mask)
    assert "the mask has shape (9, 6)" in cli(*command, "--mask", mask)[2]
    tifffile.imwrite(stack, np.zeros((2, 5, 6, 9), np.uint8), imagej=True, metadata={"axes": "TZYX"})
    assert "not one volume" in cli(*command)[2]


def test_the_command_couples_colours_and_takes_a_map_of_lam(cli, tmp_path, rng):
    colours = rng.integers(0, 256, (6, 9, 3), np.uint8)
    Image.fromarray(colours).save(path := tmp_path / "a.png")
    Image.fromarray(np.uint8(51 + 204 * HALF)).save(weights := tmp_path / "weights.png")
    options = "--coupled", "--lam-map", weights, "--lam", 2, "--format", "npz"
    assert cli("decompose", path, "--out", tmp_path / "out", *options)[0] == 0
    expected = dx.tvl1(colours, np.where(HALF, 2, 0.4), channel_axis=-1, coupled=True).structure
    np.testing.assert_allclose(np.load(tmp_path / "out/a.npz")["structures"][0], expected, atol=1e-4)


def test_the_command_gives_rof_the_same_effect_however_a_picture_is_stored(cli, tmp_path):
    picture = np.uint8(255 * photograph(30, 41) / photograph(30, 41).max())
    shares = []
    for name, stored in {"bytes": picture, "twelve_bits": 16 * np.uint16(picture)}.items():
        tifffile.imwrite(path := tmp_path / f"{name}.tif", stored)
        cli("decompose", path, "--out", tmp_path / "out", "--model", "rof", "--lam", 10, "--format", "npz")
        layers = np.load(tmp_path / "out" / f"{name}.npz")
        shares.append(layers["textures"].std() / (layers["structures"] + layers["textures"]).std())
    assert shares[1] == pytest.approx(shares[0], rel=0.03)
    assert 0.05 < shares[0] < 0.9


def test_a_classifier_of_rof_layers_is_cached_and_saved_apart_from_tvl1(training, testing, tmp_path, monkeypatch):
    images = testing[0][:2]
    options = {"n_scales": 1, "cache": tmp_path / "cache"}
    by_tvl1 = small(**options).fit(*training).decision_function(images)
    classifier = small(decomposer="rof", **options).fit(*training)
    scores = classifier.decision_function(images)
    assert not np.allclose(scores, by_tvl1, atol=1e-3)
    with monkeypatch.context() as patch:
        patch.delattr(hierarchy, "decompose")  # so these layers can only come from the cache
        small(decomposer="rof", step=8, **options).fit(*training)
    classifier.save(path := tmp_path / "model.dxm")
    assert read_archive(path, KIND, FORMAT)[0]["decomposition"]["kind"] == "ROF"  # which older releases refuse
    loaded = dx.ImageClassifier.load(path)
    assert loaded.decomposer == "rof"
    np.testing.assert_array_equal(loaded.decision_function(images), scores)
