"""`decompext check`, copies in `evaluate`, and images unlike those that a model was trained on."""

import io
import json
import shutil
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from samples import small

import decompext as dx

LLC = ("--preset", "llc", "--set", "n_atoms=8")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def photographs():
    """Twelve different crops, as p/<class>/<number>.png."""
    for name in ("camera", "astronaut"):
        Path("p", name).mkdir(parents=True)
        whole = Image.fromarray(getattr(skimage.data, name)()).convert("L")
        for n in range(6):
            whole.crop((x := 160 * (n % 3), y := 80 + 200 * (n // 3), x + 160, y + 120)).save(f"p/{name}/{n}.png")


def findings(out):
    """The report's lists, by their titles."""
    sections = [section.splitlines() for section in out.replace("\\", "/").split("\n\n")[2:]]
    return {title.split(" (")[0]: [line.strip() for line in lines] for title, *lines in sections}


def test_clean_data_is_described_and_nothing_is_named(cli, photographs):
    code, out, _ = cli("check", "p")
    assert code == 0 and list(findings(out)) == ["No unusable images, masks or copies were found."]
    assert all(fact in out for fact in ("12 in 2 classes", "160 pixels", "12 grey", "12 of uint8"))


def test_check_names_each_fault_and_its_table_groups_the_copies(cli, photographs):
    shutil.copy("p/camera/0.png", "p/camera/same.png")
    Image.open("p/camera/1.png").resize((80, 60)).save("p/camera/small.jpg", quality=60)
    ImageOps.mirror(Image.open("p/camera/4.png")).point(lambda value: value * 0.8).save("p/astronaut/wrong.png")
    for name, angle in (("a_jpg.rf.1f.jpg", 30), ("a_jpg.rf.2e.jpg", 70)):
        Image.open("p/astronaut/2.png").rotate(angle).save(f"p/astronaut/{name}")
    Image.open("p/astronaut/1.png").rotate(45).point(lambda value: 255 * (value > 99)).save("p/camera/outline.png")
    Image.new("L", (50, 50), 9).save("p/camera/blank.png")
    Path("p/camera/empty.png").touch()
    code, out, _ = cli("check", "p", "--out", "report")
    assert code == 1 and findings(out) == {
        "Images that cannot be used": ["p/camera/empty.png: the file is empty"],
        "Probable masks or annotations": ["p/camera/outline.png"],
        "Blank images": ["p/camera/blank.png"],
        "Copies with conflicting labels": ["p/astronaut/wrong.png (astronaut), p/camera/4.png (camera)"],
        "Near copies": [
            "p/astronaut/a_jpg.rf.1f.jpg, p/astronaut/a_jpg.rf.2e.jpg",
            "p/camera/1.png, p/camera/small.jpg",
        ],
        "Identical images": ["p/camera/0.png, p/camera/same.png"],
    }
    grouped, listed = dx.load_dataset("report/grouped_labels.csv"), dx.load_dataset("p")
    assert all(map(Path.samefile, map(Path, grouped.path), listed.path)) and grouped.label.equals(listed.label)
    assert grouped.group.nunique() == len(grouped) - 4
    assert pd.read_csv("report/findings.csv").set.nunique() == 7


def test_copies_join_the_users_groups_and_are_named_across_sides(cli, photographs):
    Image.open("p/camera/1.png").resize((240, 180)).save("big.png")
    rows = ["p/camera/0.png;x;ann;train", "p/camera/1.png;x y;ann;train", "big.png;x y;bo;test"]
    Path("t.csv").write_text("\n".join(["scan;dx;patient;split", *rows, "p/camera/2.png;y;cy;test"]))
    columns = "--columns", "path=scan,label=dx,group=patient", "--label-separator", " "
    out = cli("check", "t.csv", *columns, "--out", ".")[1]
    assert findings(out)["Copies on both sides of the split"] == ["p/camera/1.png (train), big.png (test)"]
    grouped = dx.load_dataset("grouped_labels.csv")
    assert list(grouped.group) == ["ann", "ann", "ann", "cy"] and list(grouped.y) == [0, 1, 1, 1]


@pytest.mark.parametrize("protocol", [("--folds", 3), ("--train-per-class", 3), ()])
def test_identical_files_stay_on_one_side_of_drawn_splits(cli, folder, protocol):
    for path in list(folder.glob("*/*.png")):
        shutil.copy(path, path.with_suffix(".copy.png"))
    code, _, messages = cli("evaluate", folder, *protocol, *LLC, "--out", "r")
    splits = pd.read_csv("r/splits.csv")
    assert code == 0 and "repeats: 15" in messages and "both sides" not in messages
    assert splits.groupby(["trial", splits.path.str.replace(".copy", "")]).split.nunique().max() == 1


def test_identical_arrays_stay_in_one_fold_with_their_groups(training):
    images, labels = training[0] * 2, np.tile(training[1], 2)
    groups = [0, 0, *range(2, 30)]
    for train, test in dx.evaluate({"llc": small("llc")}, images, labels, cv=2, groups=groups).splits:
        assert not set(train % 15) & set(test % 15) and (0 in train) == (16 in train)


@pytest.fixture(scope="module")
def model(training):
    return small("llc").fit(*training)


UNLIKE = {
    r"range.*value_range=\(": lambda image: image // 12,
    "size.*pixels": lambda image: image.repeat(3, 0).repeat(3, 1),
    "size": lambda image: image[::2, ::2],
}


@pytest.mark.parametrize("difference", UNLIKE)
def test_a_saved_model_warns_once_of_images_unlike_its_own(model, testing, difference):
    model.save("m")
    with pytest.warns(UserWarning, match=f"images .* have another {difference}") as caught:
        dx.ImageClassifier.load("m").predict([UNLIKE[difference](image) for image in testing[0]])
    assert len(caught) == 1


def test_like_images_get_no_warning_nor_do_large_ones_that_are_shrunk_alike(model, training, testing):
    shrinking = small("llc", max_size=50).fit(*training)
    with warnings.catch_warnings(action="error"):
        model.predict([*testing[0], *(0.6 * image / 255 for image in testing[0]), np.zeros((20, 20))])
        shrinking.predict([image.repeat(2, 0).repeat(2, 1) for image in testing[0]])


def test_a_test_side_unlike_the_training_side_is_named_once(training, testing):
    images, labels = [*training[0], *(image // 12 for image in testing[0])], [*training[1], *testing[1]]
    with pytest.warns(UserWarning, match="9 of 9 images .* another range") as caught:
        dx.evaluate({"a": small("llc"), "b": small("vq")}, images, labels, cv=[(range(15), range(15, 24))])
    assert len(caught) == 1


def test_signatures_warn_too(training):
    with pytest.warns(UserWarning, match=r"images\[0\] has another range"):
        dx.SignatureExtractor("llc", n_atoms=8).fit(images=training[0]).transform(images=[training[0][0] // 12])


def test_the_range_can_be_given_at_prediction_on_a_table_of_paths(cli, model, testing):
    model.save("m")
    for number, image in enumerate(testing[0]):
        tifffile.imwrite(f"{number}.tif", image.astype(np.uint16) * 16)
    pd.DataFrame({"scan": range(9), "label": ""}).to_csv("new.csv", index=False)
    arguments, expected = ("predict", "m", "new.csv", "--columns", "path=scan"), model.decision_function(testing[0])
    code, _, messages = cli(*arguments)
    assert code == 1 and "--set value_range=" in messages and "`" not in messages
    assert "clips most pixels" in cli(*arguments, "--set", "value_range=0,255")[2]
    _, out, messages = cli(*arguments, "--set", "value_range=0,4080")
    assert "Warning" not in messages
    assert_allclose(pd.read_csv(io.StringIO(out)).score, expected.max(axis=1), atol=1e-5)
    stated = dx.ImageClassifier.load("m").set_params(value_range=(0, 4080))
    assert_allclose(stated.decision_function([f"{number}.tif" for number in range(9)]), expected, atol=1e-5)


def test_bands_and_plane_are_saved_in_a_format_that_older_releases_refuse(cli, folder, training, rng):
    for path in list(folder.glob("*/*.png")):
        stack = rng.integers(0, 256, (3, 2, *(image := np.asarray(Image.open(path))).shape), np.uint8)
        stack[2, 1] = image
        tifffile.imwrite(path.with_suffix(".tif"), stack, imagej=True, metadata={"axes": "ZCYX"})
    stacks = "train", folder, "--exclude", "*.png", "--out", "stacks", *LLC
    assert "--set plane=1" in cli(*stacks)[2]
    assert cli(*stacks, "--set", "plane=2", "--set", "bands=1")[0] == 0
    assert cli("train", folder, "--exclude", "*.tif", "--out", "plain", *LLC)[0] == 0
    scores = [
        dx.ImageClassifier.load(name).decision_function(sorted(folder.glob(f"*/*.{suffix}")))
        for name, suffix in (("stacks", "tif"), ("plain", "png"))
    ]
    assert_array_equal(*scores)
    assert [json.loads(zipfile.Path(name, "header.json").read_text())["version"] for name in ("stacks", "plain")] == [
        2,
        1,
    ]


@pytest.mark.parametrize("command", ["train t.csv --out m", "decompose t.csv --out o", "check t.csv"])
def test_many_missing_files_give_the_first_few_and_a_count(cli, command):
    Path("t.csv").write_text("path,label\n" + "".join(f"{n}.png,{n % 2}\n" for n in range(300)))
    code, *said = cli(*command.split())
    assert code == 1 and "and 280 more" in "".join(said) and len("".join(said)) < 2000


def test_decompose_by_size_removes_smaller_discs_and_bars_half_as_wide(cli):
    y, x = np.mgrid[:60, :170]
    shapes = (np.hypot(y - 30, x - 20) < 4.5) | (np.hypot(y - 30, x - 55) < 8) | (abs(x - 100) < 2) | (abs(x - 140) < 5)
    Image.fromarray(shapes).save("a.png")  # discs 9 and 16 pixels wide, and bars of 3 and 9
    assert cli("decompose", "a.png", "--size", 12, "--out", "o", "--format", "npz")[0] == 0
    assert np.load("o/a.npz")["structures"][0, 30, [20, 55, 100, 140]].round().tolist() == [0, 1, 0, 1]
    assert "only one of --lam and --size" in cli("decompose", "a.png", "--size", 12, "--lam", 1, "--out", "o")[2]
