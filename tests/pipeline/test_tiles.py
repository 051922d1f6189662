"""Large images, piece by piece; and images that are like no class."""

import io

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from samples import small, textured_images

import decompext as dx
from decompext.images.own_output import own_output
from decompext.pipeline.tile_map import TileMap
from decompext.pipeline.tiling import Tiling
from decompext.pipeline.unknown import sketched

SIDE = 48


def squares(seed, counts):
    images, labels = textured_images(seed=seed, counts=counts)
    return [image[:SIDE, :SIDE] for image in images], np.array(labels)


def rings(number):
    return np.uint8(128 + 100 * np.sin(np.hypot(*np.mgrid[:SIDE, :SIDE] - 10.0 - number) / (1 + number / 10)))


@pytest.fixture(scope="module")
def classifier():
    images, labels = squares(0, (30, 40, 35))
    return small("texture", n_atoms=4).fit(images, np.where(labels == "down", "=down", labels))


@pytest.fixture(scope="module")
def mosaic():
    images, labels = squares(1, (3, 5, 4))
    order = np.random.default_rng(0).permutation(12).reshape(3, 4)
    return np.block([[images[i] for i in row] for row in order]), np.where(labels == "down", "=down", labels)[order]


@pytest.fixture
def files(classifier, mosaic, tmp_path):
    classifier.save(tmp_path / "model")
    Image.fromarray(mosaic[0]).save(tmp_path / "slide.png")
    return tmp_path / "model", tmp_path / "slide.png"


def test_a_mosaic_of_known_tiles_is_mapped_rightly(cli, files, classifier, mosaic, tmp_path):
    code, out, messages = cli("predict", *files, "--tile", SIDE, "--out", tmp_path / "maps")
    rows, truth = pd.read_csv(io.StringIO(out)), mosaic[1]
    assert code == 0 and "Warning" not in messages
    assert rows.label.str.lstrip("'").tolist() == truth.ravel().tolist() and "'=down" in set(rows.label)
    assert rows[["top", "left"]].to_numpy().tolist() == (SIDE * np.argwhere(truth)).tolist()
    numbers = np.asarray(Image.open(tmp_path / "maps/slide_classes.png"))
    assert (classifier.classes_[numbers] == truth.repeat(SIDE, 0).repeat(SIDE, 1)).all()
    shares = pd.read_csv(tmp_path / "maps/shares.csv")
    assert shares.share.tolist() == pytest.approx([np.mean(truth == name) for name in classifier.classes_], abs=1e-5)
    assert shares.number.tolist() == [0, 1, 2] and (tmp_path / "maps/slide_overlay.png").stat().st_size > 10_000


def test_a_tile_scores_as_the_same_pixels_do_alone_and_the_last_ends_at_the_edge(classifier, mosaic):
    image = mosaic[0][:100, :130]
    found = classifier.predict_tiles(image, SIDE, overlap=8)
    assert (found.tops.tolist(), found.lefts.tolist()) == ([0, 40, 52], [0, 40, 80, 82])
    pieces = [
        image[top : top + SIDE, left : left + SIDE] for top, left in zip(found.table.top, found.table.left, strict=True)
    ]
    np.testing.assert_array_equal(found.scores.reshape(12, 3), classifier.decision_function(pieces))


def test_tiles_are_shrunk_as_much_as_the_training_images_were():
    images, labels = textured_images(seed=0)
    large = [np.kron(image[:SIDE, :SIDE], np.ones((4, 4), np.uint8)) for image in images]
    shrinking = small("llc", max_size=SIDE).fit(large, labels)
    half_as_wide = large[0][: 2 * SIDE, : 2 * SIDE]
    with pytest.warns(UserWarning, match="another size"):
        expected = shrinking.decision_function([np.asarray(dx.load_image(half_as_wide, max_size=SIDE // 2))])
    np.testing.assert_allclose(shrinking.predict_tiles(large[0], 2 * SIDE).scores[0, :1], expected, atol=1e-6)


def test_overlapping_tiles_give_each_pixel_the_class_with_the_highest_mean_score(rng):
    tiling, shape = Tiling(10, overlap=6), (23, 37)
    tops, lefts = map(tiling.starts, shape)
    scores, flags = rng.normal(size=(len(tops), len(lefts), 3)), rng.random((len(tops), len(lefts))) < 0.3
    sums = np.zeros((*shape, 4))
    for (i, j), flag in np.ndenumerate(flags):
        sums[tops[i] : tops[i] + 10, lefts[j] : lefts[j] + 10] += [*scores[i, j], flag - 0.5]
    expected = np.where(sums[..., 3] > 0, 3, sums[..., :3].argmax(axis=2))
    found = TileMap(np.array(list("abc")), scores, flags, tops, lefts, (10, 10), np.zeros(shape))
    np.testing.assert_array_equal(found.class_map(), expected)
    assert found.shares.tolist() == pytest.approx(np.bincount(expected.ravel()) / expected.size)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tile", 8], "smaller than a patch"),
        (["--tile", 48, "--overlap", 48], "less than the tile"),
        (["--overlap", 4], "go with --tile"),
        (["--tile", 48, "--set", "weights=here"], "this model has none"),
    ],
)
def test_impossible_tiles_are_refused_before_any_output(cli, files, options, cause):
    code, out, message = cli("predict", *files, *options)
    assert (code, out) == (1, "") and cause in message


def test_too_many_tiles_are_refused_and_a_bad_file_can_be_skipped(cli, files, classifier, tmp_path):
    with pytest.raises(ValueError, match="over the limit of 1,000,000"):
        classifier.predict_tiles(np.zeros((1100, 1100), np.uint8), SIDE, overlap=SIDE - 1)
    (bad := tmp_path / "bad.png").write_text("no")
    assert cli("predict", *files, bad, "--tile", SIDE)[:2] == (1, "")
    code, out, messages = cli("predict", *files, bad, "--tile", 400, "--skip-bad")
    assert code == 0 and out.endswith(",0,0,144,192\n") and "bad.png" in messages and "predict --tile 48" in messages


def test_a_large_image_predicted_whole_is_pointed_to_tiles(cli, files):
    assert "predict --tile 48" in cli("predict", *files)[2]


def with_gap(image, gap, kind, path):
    """The image with no data in the gap, as each kind of source says so."""
    if kind == "transparent":
        return np.dstack([image] * 3 + [np.uint8(255 * ~gap)])
    if kind == "masked":
        return np.ma.masked_array(image, gap)
    if kind == "NaN":
        return np.where(gap, np.nan, image / 255)
    stored = np.where(gap, 0, np.maximum(image, 1)) if kind == "0" else np.where(gap, -9999, image / 255)
    tifffile.imwrite(path, stored, extratags=[(42113, "s", 0, kind)])
    return path


@pytest.mark.parametrize("kind", ["0", "-9999", "NaN", "transparent", "masked"])
def test_pixels_with_no_data_are_empty_and_the_rest_of_their_tile_keeps_its_class(classifier, mosaic, kind, tmp_path):
    image, truth = mosaic[0], mosaic[1].repeat(SIDE, 0).repeat(SIDE, 1)
    gap = np.indices(image.shape)[1] >= 2.5 * SIDE
    found = classifier.predict_tiles(with_gap(image, gap, kind, tmp_path / "a.tif"), SIDE)
    expected = np.where(gap, "(empty)", truth)
    assert (found.shares.index.to_numpy()[found.class_map()] == expected).all()
    assert found.shares.tolist() == pytest.approx([np.mean(expected == name) for name in found.shares.index])
    assert found.table.label.isna().tolist() == [False, False, False, True] * 3


def test_blank_glass_has_no_class_unless_training_had_some(classifier, mosaic, rng):
    glass = np.uint8(rng.normal((235, 228, 200), 2, (3 * SIDE, 2 * SIDE, 3)))
    slide = np.hstack([np.dstack([mosaic[0]] * 3), glass])
    for overlap in (0, SIDE // 2):
        assert classifier.predict_tiles(slide, SIDE, overlap=overlap).shares["(empty)"] == pytest.approx(1 / 3)
    images, labels = squares(0, (4, 5, 4))
    images += [glass[top : top + SIDE, :SIDE] for top in (0, 20, 40, 60)]
    shares = small("llc").fit(images, [*labels, *["glass"] * 4]).predict_tiles(slide, SIDE).shares
    assert shares["glass"] == pytest.approx(1 / 3) and "(empty)" not in shares


def test_an_image_with_nothing_in_it_is_all_empty(cli, files, tmp_path):
    Image.new("L", (SIDE, SIDE), 240).save(files[1])
    code, out, _ = cli("predict", *files, "--tile", SIDE, "--unknown", "--out", tmp_path)
    assert code == 0 and out.endswith(f"slide.png,,,,,false,0,0,{SIDE},{SIDE}\n")
    assert pd.read_csv(tmp_path / "shares.csv").iloc[-1].tolist()[1:] == [4, "(empty)", 1]


def test_with_many_labels_a_tile_gets_those_that_predict_gives(cli, files):
    images, labels = squares(0, (8, 9, 8))
    marks = pd.DataFrame({"across": labels == "across", "lines": np.isin(labels, ["across", "down"])}).astype(int)
    model = small("llc").fit(images, marks)
    tiles = [images[np.flatnonzero(marks.sum(axis=1) == count)[0]] for count in (2, 1, 0)]
    assert model.predict(tiles).tolist() == [[1, 1], [0, 1], [0, 0]]
    found = model.predict_tiles(np.hstack(tiles), SIDE)
    assert found.shares.to_dict() == pytest.approx({"across": 1 / 3, "lines": 2 / 3, "(none)": 1 / 3})
    model.save(files[0])
    Image.fromarray(np.hstack(tiles)).save(files[1])
    for table in (found.table, pd.read_csv(io.StringIO(cli("predict", *files, "--tile", SIDE)[1]))):
        given = sorted(zip(table.left // SIDE, table.label.fillna(""), strict=True))
        assert given == [(0, "across"), (0, "lines"), (1, "lines"), (2, "")]


def test_the_map_of_a_geotiff_has_its_coordinates(cli, files, mosaic, tmp_path):
    keys = (1, 1, 0, 2, 1026, 34737, 9, 0, 3072, 0, 1, 32633)
    tags = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)), (34735, "H", 12, keys)]
    tifffile.imwrite(tmp_path / "land.tif", mosaic[0], extratags=[*tags, (34737, "s", 0, " UTM 33N|")], byteorder=">")
    assert cli("predict", files[0], tmp_path / "land.tif", "--tile", SIDE, "--out", tmp_path / "maps")[0] == 0
    with (
        tifffile.TiffFile(tmp_path / "land.tif") as land,
        tifffile.TiffFile(tmp_path / "maps/land_classes.tif") as ours,
    ):
        assert ours.geotiff_metadata == land.geotiff_metadata and "ModelTiepoint" in ours.geotiff_metadata
        np.testing.assert_array_equal(ours.asarray(), Image.open(tmp_path / "maps/land_classes.png"))
    assert own_output([str(tmp_path / "maps/land_classes.tif")])


def test_strangers_are_unknown_and_about_one_member_in_twenty(classifier):
    assert classifier.predict_unknown([rings(number) for number in range(12)]).all()
    assert 0 < classifier.predict_unknown(squares(2, (60, 70, 70))[0]).mean() < 0.12


def test_unknown_is_a_column_and_a_colour_of_the_map(cli, files, mosaic, tmp_path):
    image = mosaic[0].copy()
    image[:SIDE, SIDE : 2 * SIDE] = rings(0)
    Image.fromarray(image).save(files[1])
    rows = pd.read_csv(io.StringIO(cli("predict", *files, "--tile", SIDE, "--unknown", "--out", tmp_path)[1]))
    assert rows.unknown[1] and rows.unknown.sum() < 4
    assert pd.read_csv(tmp_path / "shares.csv").iloc[-1].share == pytest.approx(rows.unknown.mean(), abs=1e-5)
    Image.fromarray(rings(1)).save(files[1])
    header, row = cli("predict", *files, "--unknown")[1].splitlines()
    assert header == "path,label,score,runner_up,margin,unknown" and row.endswith(",true")


def test_the_threshold_is_set_on_other_specimens_and_not_on_other_pictures_of_the_same_one():
    images, labels = squares(0, (8, 10, 9))
    shifted = [np.roll(image, 3, axis=1) for image in images]  # the same specimens, but no copies
    twice, specimens = (images + shifted, np.tile(labels, 2)), np.tile(range(len(images)), 2)
    models = [small("texture", n_atoms=4).fit(*twice, groups) for groups in (specimens, None)]
    flagged = [model.predict_unknown(squares(3, (9, 9, 9))[0]).mean() for model in models]
    assert flagged[0] < 0.3 and flagged[1] > flagged[0] + 0.2


def test_a_model_with_no_threshold_says_how_to_get_one(cli, files):
    code, out, message = cli("predict", "tests/fixtures/format1.dxm", files[1], "--unknown")
    assert (code, out) == (1, "") and "train it again" in message
    images, labels = squares(0, (1, 3, 2))
    with pytest.raises(ValueError, match="at least two of each class"):
        small("llc").fit(images, labels).predict_unknown(images)


def test_sketches_keep_dot_products(rng):
    X = rng.random((30, 20_000)).astype(np.float32) ** np.arange(1, 31)[:, None]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    errors = (sketches := sketched(X, 5)) @ sketches.T - X @ X.T
    assert np.abs(errors).mean() < 0.03
