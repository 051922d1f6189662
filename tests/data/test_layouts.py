"""Folders and tables as other tools lay them out, and the options that say what they mean."""

import logging
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import touch

from decompext.data.datasets import find_images, load_dataset
from decompext.data.splits import fixed_split
from decompext.reporting.tables import write_csv

TREES = ("elm", "oak")
NOISE = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
DISC = np.uint8(255 * (np.hypot(*np.mgrid[:64, :64]) < 30))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "decompext")


def put(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


def trees(*folders):
    touch(*(f"{folder}/{tree}/1.png" for folder in folders for tree in TREES))


def table(*lines, name="t.csv"):
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


def rows(source, **options):
    return [(Path(path).as_posix(), *rest) for path, *rest in load_dataset(source, **options).to_numpy()]


def warned(caplog):
    return " ".join(record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING)


@pytest.mark.parametrize(
    "sides",
    [
        {"seg_train": "train", "seg_test": "test"},
        {"seg_train/seg_train": "train", "seg_test/seg_test": "test"},
        {"Training Data": "train", "testSet": "test"},
        {"train2017": "train", "val2017": "test"},
        {"train": "train", "valid": "train", "test": "test"},
        {"train/images": "train", "test/images": "test"},
        {"download/v2/train": "train", "download/v2/test": "test"},
    ],
    ids=", ".join,
)
def test_sides_under_their_usual_names(sides):
    trees(*(f"d/{name}" for name in sides))
    assert set(rows("d")) == {(f"d/{name}/{tree}/1.png", tree, side) for name, side in sides.items() for tree in TREES}


@pytest.mark.parametrize("classes", [("steam_train", "test_tube"), ("train", "bus", "car", "van"), ("test1", "test2")])
def test_classes_that_share_subfolders_stay_classes_and_the_choice_is_named(classes, caplog):
    trees(*(f"d/{name}" for name in classes))
    data = load_dataset("d")
    assert (set(data.label), list(data)) == (set(classes), ["path", "label"])
    assert "same subfolders (elm, oak)" in caplog.text


def test_what_becomes_of_a_validation_side_is_said(caplog):
    lines = ["path,label,split", "a.png,x,train", "b.png,x,Val"]
    assert list(load_dataset(table(*lines)).split) == ["train", "test"]
    assert list(load_dataset(table(*lines, "c.png,x,test")).split) == ["train", "train", "test"]
    assert "are tested on" in caplog.messages[0] and "are trained on" in caplog.messages[1]
    assert [side.tolist() for side in fixed_split(["valid", "test", "train"])[0]] == [[0, 2], [1]]


def test_sides_without_class_folders(caplog):
    touch("flat/train/1.png", "flat/test/2.png")
    with pytest.raises(ValueError, match="sides of a split, but have no class folders"):
        load_dataset("flat")
    trees("d/seg_train", "d/seg_test")
    touch("d/seg_pred/seg_pred/1.png")
    assert set(load_dataset("d").label) == set(TREES)
    assert "seg_pred is left out" in caplog.text
    trees("d/spare")
    with pytest.raises(ValueError, match=r"spare is neither.*exclude='spare'"):
        load_dataset("d")
    assert len(load_dataset("d", exclude="spare")) == 4


def test_a_wrapper_is_passed_through_with_a_notice(caplog):
    trees("d/archive/trees")
    touch("d/preview.png")
    assert set(load_dataset("d").label) == set(TREES)
    assert "so that is read" in caplog.text and "preview.png" in caplog.text


def test_a_side_with_one_class_keeps_it():
    trees("d/train")
    touch("d/test/elm/day1/1.png", "d/test/elm/day2/1.png")
    assert list(load_dataset("d").label) == ["elm", "elm", "elm", "oak"]


@pytest.mark.parametrize(
    "mask", ["{}/1_mask.png", "{}/1_mask_2.png", "{}/masks/1.png", "{}/masks/m7.png", "{}/GT-1.bmp"]
)
def test_inside_a_class_a_name_is_enough_to_leave_a_mask_out(mask, caplog):
    trees("d")
    touch(*("d/" + mask.format(tree) for tree in TREES))
    assert rows("d") == [("d/elm/1.png", "elm"), ("d/oak/1.png", "oak")]
    assert "Left out 2 masks" in caplog.text and not warned(caplog)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{0}/{0}.jpg", "{0}/{0}.png"),
        ("{0}/1.png", "{0}/1_lesion.png"),
        ("{0}/1.png", "{0}/outlines/1.png"),
        ("{0}/1.png", "{0}_masks/1.jpg"),
        ("{0}/{0}.png", "masks/{0}.png"),
        ("images/{0}/1.png", "Annotations/{0}/1.png"),
    ],
)
def test_elsewhere_the_pixels_must_be_those_of_a_mask(image, mask):
    for tree in TREES:
        put("d/" + image.format(tree), NOISE)
        put("d/" + mask.format(tree), DISC)
    assert rows("d") == [("d/" + image.format(tree), tree) for tree in TREES]


def test_photographs_in_a_class_called_mask_stay():
    for name in ("face", "face_mask", "mask"):
        put(f"d/{name}/1.png", NOISE)
    assert len(rows("d")) == 3


def test_a_table_keeps_what_it_lists_unless_name_and_pixels_both_say_mask():
    put("1.png", NOISE)
    put("1_label.png", NOISE)
    put("1_mask.png", DISC)
    assert rows(table("path,label", "1.png,x", "1_label.png,x", "1_mask.png,x")) == [
        ("1.png", "x"),
        ("1_label.png", "x"),
    ]


@pytest.mark.parametrize("holder", ["val/images", "test/unknown/day1", "test/test", "unlabeled/a"])
@pytest.mark.parametrize("training", ["train", "train/images"])
def test_a_folder_that_only_holds_unlabelled_images_is_no_class(training, holder):
    trees(f"d/{training}", "d/dev")
    touch(f"d/{holder}/1.png")
    assert sorted(load_dataset("d").label) == ["elm", "elm", "oak", "oak"]


def test_sides_inside_the_classes_are_a_split():
    touch(*(f"d/{tree}/{side}/1.png" for tree in TREES for side in ("test", "train")))
    assert [row[1:] for row in rows("d")] == [(tree, side) for tree in TREES for side in ("test", "train")]


@pytest.mark.parametrize("given", ["outer/set[1]", "outer", "."])
@pytest.mark.parametrize("sides", [[""], ["/train", "/test"]])
@pytest.mark.parametrize("copy", ["set[1]", "Elm"])
def test_the_advice_about_a_nested_copy_works(given, sides, copy):
    trees(*(f"outer/set[1]{side}" for side in sides))
    expected = rows(given)
    trees(*(f"outer/set[1]/{copy if sides[0] else 'set[1]'}{side}" for side in sides))
    with pytest.raises(ValueError, match="exclude=") as refusal:
        load_dataset(given)
    assert rows(given, exclude=str(refusal.value).split("exclude='")[1].split("'")[0]) == expected


def test_faces_in_masks_are_no_masks(caplog):
    touch("d/with_mask/1.png", "d/without_mask/1.png", "d/with_mask/mask_2.png", "d/mask/7.png", "d/bare/7.png")
    load_dataset("d")
    assert not warned(caplog)


def test_patterns_to_leave_out(caplog):
    touch("old/a/1.png", "old/a/old/2.png", "old/b/3.PNG", "old/b/4.jpg")
    assert rows("old", exclude=["old", "b/*.png", "absent"]) == [("old/a/1.png", "a"), ("old/b/4.jpg", "b")]
    assert "absent, matches no image" in warned(caplog)
    assert rows(table("path,label", "a.png,x", "b.png,y"), exclude="a.*") == [("b.png", "y")]
    assert [Path(path).name for path in find_images(["old"], exclude=["old", "b"])] == ["1.png"]


@pytest.mark.parametrize(
    "lines",
    [
        ["file_name,label", "a.png,elm", "b.x.jpg,oak"],
        ["Filename;Class", "a.png;elm", "b.x.jpg;oak"],
        ["path,filename,label,class", "a.png,?,elm,0", "b.x.jpg,?,oak,1"],
        ["path,label", "a,elm", "b.x,oak"],
        ["filename, oak, elm", "a.png, 0, 1", "b.x.jpg, 1, 0"],
        ["filename", ",filename,elm,oak", "0,a,1.0,0.0", "1,b.x,FALSE,TRUE"],
    ],
    ids=lambda lines: lines[0],
)
def test_tables_as_other_tools_write_them(lines):
    touch("a.png", "b.x.jpg")
    assert rows(table(*lines)) == [("a.png", "elm"), ("b.x.jpg", "oak")]


def test_a_table_beside_the_images_of_each_side():
    touch("d/train/a.png", "d/valid/b.png")
    table("filename, elm, oak", "a.png, 1, 0", name="d/train/_classes.csv")
    table("file_name,label", "b.png,oak", name="d/valid/metadata.csv")
    assert rows("d") == [("d/train/a.png", "elm", "train"), ("d/valid/b.png", "oak", "test")]
    assert rows("d/valid") == [("d/valid/b.png", "oak")]


def test_the_user_names_the_columns():
    source = table("Scan,label,dx,patient,ill,old", "a.png,?,elm,7,1,0", "b.png,?,oak,07,0,1")
    columns = {"path": "scan", "label": "dx", "group": "patient"}
    assert rows(source, columns=columns) == [("a.png", "elm", "7"), ("b.png", "oak", "07")]
    assert rows(source, columns={"path": "scan", "label": ["ill", "old"]}) == [("a.png", "ill"), ("b.png", "old")]
    assert find_images([source], columns={"path": "scan"}) == ["a.png", "b.png"]


@pytest.mark.parametrize(
    ("lines", "columns", "cause"),
    [
        (["path,label", "a.png,x"], {"group": "patient"}, "no column named patient.*it has path, label"),
        (["path,label", "a.png,x"], {"dx": "label"}, "role must be one of"),
        (["path,label", "a.png,x"], {"label": "path"}, "path"),
        (["filename,file_name,label", "a.png,b.png,x"], None, "could each be the path"),
        (["path,dx,smoker,male", "a.png,x,1,0"], None, "no column is named label.*'label': 'dx'"),
        (["path,elm,oak", "a.png,1,0", "b.png,0,2"], None, "line 3: the column oak must hold 0 or 1"),
        (["path,elm,oak", "a.png,1,0", "b.png,0,1", "Checked in May"], None, "line 4: it names no file"),
        (["path,elm,oak", "a.png,1,", "b.png,,1"], None, "put 0 wherever a class is absent"),
        (["path,label,patient", "a.png,x,"], {"group": "patient"}, "patient, which should give the group, is empty"),
        (["path,label", "two,x"], None, "line 2: two could be two.jpg or two.png"),
        (["path;label", *(f"{n}.png;{n},37" for n in range(8))], None, "continuous"),
        (["path,label", "x.png,NA", *(f"{n}.png,{n / 7}" for n in range(8))], None, "continuous"),
    ],
)
def test_an_ambiguous_table_names_the_cause(lines, columns, cause):
    touch("two.png", "two.jpg")
    with pytest.raises(ValueError, match=cause):
        load_dataset(table(*lines), columns=columns)


def test_options_that_cannot_apply_are_refused():
    trees("d")
    with pytest.raises(ValueError, match="go with a labels table"):
        load_dataset("d", columns={"label": "dx"})
    with pytest.raises(ValueError, match="fixed set"):
        load_dataset("demo", exclude="cat")


def test_a_few_doses_are_classes():
    assert load_dataset(table("path,label", *(f"{n}.png,{n % 5}.5" for n in range(10)))).label.nunique() == 5


@pytest.mark.parametrize("separator", ";| ")
def test_several_labels_in_a_cell(separator, caplog):
    source = table("path,label", "a.png,oak", f"b.png,oak{separator}elm", "c.png,elm")
    assert load_dataset(source).label.nunique() == 3
    assert f"label_separator={separator!r}" in warned(caplog)
    assert rows(source, label_separator=separator) == [("a.png", 0, 1), ("b.png", 1, 1), ("c.png", 1, 0)]
    ticked = load_dataset(table("path,elm,oak", "a.png,0,1", "b.png,1,1", "c.png,1,0", name="ticks.csv"))
    assert ticked.equals(load_dataset(source, label_separator=separator))
    assert ticked.attrs["classes"] == ["elm", "oak"]


def test_a_workbook(monkeypatch):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet("Scans")
    for cells in [["Title"], [], [None, "Path", "Label"], [None, 17, "NA"], [], [None, "b.png", 2]]:
        sheet.append(cells)
    book.save("t.xlsx")
    touch("17.png")
    assert rows("t.xlsx") == [("17.png", "NA"), ("b.png", "2")]
    sheet.append([None, "c.png", "#N/A"])
    book.save("t.xlsx")
    with pytest.raises(ValueError, match="row 7: the label is empty"):
        load_dataset("t.xlsx")
    book.copy_worksheet(sheet)
    book.save("t.xlsx")
    with pytest.raises(ValueError, match="Scans, Scans Copy each list images"):
        load_dataset("t.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"decompext\[formats\]"):
        load_dataset("t.xlsx")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_name_that_is_not_utf8_is_read_or_named():
    touch(name := os.fsdecode(b"d/elm/caf\xe9.png"), "d/oak/1.png")
    if getattr(pd.Series(["text"]).dtype, "storage", "") == "pyarrow":
        with pytest.raises(ValueError, match=r"not UTF-8.*elm/caf"):
            load_dataset("d")
    else:
        assert rows("d")[0] == (name, "elm")


@pytest.mark.parametrize("sides", [("train", "eval"), ("trainset", "testset"), ("training", "holdout")])
def test_more_names_for_sides(sides):
    trees(*(f"data/{side}" for side in sides))
    table = load_dataset("data")
    assert (set(table.label), set(table.split)) == (set(TREES), {"train", "test"})


def test_layouts_that_could_be_misread_are_named(caplog):
    trees(*(f"folds/fold{n}_{side}" for n in (1, 2) for side in ("train", "test")))
    with pytest.raises(ValueError, match="several splits"):
        load_dataset("folds")
    trees("sides/train", "sides/unseen"), touch("sides/train/ash/1.png")
    with pytest.raises(ValueError, match="could be classes or the sides"):
        load_dataset("sides")
    trees("batches")
    Path("batches/metadata.csv").write_text("file_name,label\nelm/1.png,0\noak/1.png,1\n")
    assert set(load_dataset("batches").label) == set(TREES) and "metadata.csv instead" in caplog.text
    Path("batches/metadata.csv").write_text("file_name,label\nelm/1.png,cat\noak/1.png,cat\n")
    with pytest.raises(ValueError, match=r"other labels than the subfolders.*exclude='metadata.csv'"):
        load_dataset("batches")
    assert set(load_dataset("batches", exclude="metadata.csv").label) == set(TREES)


def test_an_unrelated_table_and_the_data_folders_own_name_change_nothing():
    trees("lung_masks/train"), touch("lung_masks/test/elm/2.png", "lung_masks/test/elm/2_mask.png")
    Path("lung_masks/test/metadata.csv").write_text("camera,date\nA,today\n")
    assert list(load_dataset("lung_masks", exclude="*_mask*").label) == ["elm", *TREES]


def test_an_empty_cell_of_a_class_is_not_known():
    data = load_dataset(table("path,elm,oak,notes", "a.png,,1,", "b.png,1,0,", "c.png,0,NA,"))
    np.testing.assert_array_equal(data[data.attrs["classes"]], [[np.nan, 1], [1, 0], [0, np.nan]])


def test_our_own_tables_read_back_unchanged():
    texts = ["+ve", "-ve", "'=1", "@a", "-1", "'a"]
    plain = pd.DataFrame({"path": [f"{text}.png" for text in texts], "label": texts, "group": texts})
    marks = pd.DataFrame({"path": ["a.png", "b.png"], "+ve": [1.0, np.nan], "-ve": [0.0, 1.0]})
    for written in (plain, marks):
        write_csv(Path("t.csv"), written)
        assert load_dataset("t.csv").equals(written) and ",+ve" not in Path("t.csv").read_text()


@pytest.mark.parametrize(("on_disk", "in_table"), [("e\u0301", "\u00e9"), ("\u00e9", "e\u0301")])
def test_a_table_and_the_disk_may_store_accents_differently(on_disk, in_table):
    touch(f"{on_disk}/{in_table}/{on_disk}.png", f"{on_disk}/{on_disk}2.png")
    data = load_dataset(table("path,label", f"{in_table}/{in_table}/{in_table}.png,x", f"{in_table}/{in_table}2,y"))
    assert all(map(os.path.isfile, data.path))


@pytest.mark.parametrize(("name", "columns"), [("patient", {"group": "patient"}), ("Group", None), ("split", None)])
def test_formulas_with_no_stored_values_are_refused_by_name(name, columns):
    book = pytest.importorskip("openpyxl").Workbook()
    for cells in [["Title"], ["path", "label", name], ["a.png", "x", "=LEFT(A3,1)"], ["b.png", "y", "=LEFT(A4,1)"]]:
        book.active.append(cells)
    book.save("t.xlsx")
    with pytest.raises(ValueError, match=f"column {name} has formulas"):
        load_dataset("t.xlsx", columns=columns)
