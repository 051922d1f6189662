"""Folders and label tables as users keep them."""

import csv
import logging
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import touch

from decompext.data.datasets import find_images, load_dataset
from decompext.data.demo import crop_boxes, write_demo
from decompext.data.tables.escaping import as_text
from decompext.images.reading import load_image

QUICK = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "decompext")


def rows(source):
    return [(Path(path).as_posix(), *rest) for path, *rest in load_dataset(source).to_numpy()]


def table(text):
    Path("labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "labels.csv"


def test_clutter_is_passed_over_in_one_line(caplog):
    images = ["d/01/B.JPG", "d/01/a b.jpeg", "d/01/day 2/c.tif", "d/猫/é.png"]
    touch(*images[::-1], "d/.DS_Store", "d/01/Thumbs.db", "d/__MACOSX/01/a.jpg", "d/01/._a.jpg")
    touch("d/.ipynb_checkpoints/a.png", "d/notes.txt")
    Path("d/empty").mkdir()
    assert rows("d") == list(zip(images, ["01", "01", "01", "猫"], strict=True))
    assert [message[:13] for message in caplog.messages] == ["Passed over 7"]


def test_accents_from_macos_give_the_same_labels_and_order():
    touch("d/e\u0301t/a.png", "d/f/a.png")
    assert list(load_dataset("d")["label"]) == ["f", "\u00e9t"]


def test_no_picture_is_lost_in_silence(caplog):
    touch("d/a/1.HEIC", "d/b/1.png", "d/loose.png")
    assert rows("d") == [("d/a/1.HEIC", "a"), ("d/b/1.png", "b")]
    assert "loose.png" in caplog.text


def test_links_are_followed_but_not_in_circles():
    touch("d/a/1.png", "elsewhere/2.png")
    try:
        Path("d/b").symlink_to(Path("elsewhere").resolve(), target_is_directory=True)
    except OSError:
        pytest.skip("this account cannot make symbolic links")
    Path("d/a/up").symlink_to(Path("d").resolve(), target_is_directory=True)
    Path("d/a/broken.png").symlink_to("gone.png")
    assert rows("d") == [("d/a/1.png", "a"), ("d/a/broken.png", "a"), ("d/b/2.png", "b")]


def test_train_and_test_folders_are_a_split_not_classes():
    touch("d/Train/a/1.png", "d/test/a/2.png")
    assert rows("d") == [("d/Train/a/1.png", "a", "train"), ("d/test/a/2.png", "a", "test")]


def test_a_class_may_be_called_train():
    touch("d/bus/1.png", "d/train/old/1.png")
    assert rows("d") == [("d/bus/1.png", "bus"), ("d/train/old/1.png", "train")]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("absent", "no such folder"),
        ("flat", "not in subfolders"),
        ("nothing", "no images"),
        ("real.zip", "Unpack it"),
        ("page.zip", "a web page"),
    ],
)
def test_sources_that_hold_no_classes(source, cause):
    touch("flat/1.png", "nothing/a/notes.txt", "real.zip")
    Path("page.zip").write_text("\n<!DOCTYPE html><title>Sign in</title>")
    with pytest.raises((ValueError, OSError), match=f"{source}: .*{cause}"):
        load_dataset(source)


@pytest.mark.parametrize("name", ["demo", "scene15"])
def test_an_existing_path_wins_over_a_name(name):
    touch(f"{name}/a/1.png")
    assert rows(name) == [(f"{name}/a/1.png", "a")]


CLEAN = "path,label,group,split\nx/a.png,01,007,train\nx/b.png,NA,7,test\n"
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.replace("path,label", "Path,LABEL").replace("train", "Training"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": 'Slides; "batch 2, path and label\n\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "backslashes": CLEAN.replace("x/", ".\\x\\"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "header repeated": CLEAN + "path,label,group,split\n",
    "notes": ',split,note,group,label,path\n0,train,"a\nb, c",007,01,x/a.png\n1,test,,7,NA,"x/b.png"',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_spreadsheets_save_it(form):
    assert rows(table(SAVED[form])) == [("x/a.png", "01", "007", "train"), ("x/b.png", "NA", "7", "test")]


def test_paths_are_relative_to_the_table_and_labels_stay_text():
    Path("study").mkdir()
    absolute = Path("b.png").resolve().as_posix()
    Path("study/t.csv").write_text(f"path,label,group\na.png,=1+1,\n{absolute},<b>,\n", encoding="utf-8")
    assert rows("study/t.csv") == [("study/a.png", "=1+1"), (absolute, "<b>")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("path,label\n", "no rows"),
        ("file,kind\na.png,x\n", "path and label.*file,kind"),
        ("path,label,Label\na.png,x,y\n", "2 columns named label"),
        ("title\npath,label\n\na.png,\n", "line 4: the label is empty"),
        ("path,label,group\na.png,x,1\nb.png,x\n", "line 3: the group is empty"),
        ("path,label\na.png,cat, young\n", "line 2: more cells"),
        ("path,label,split\na.png,x,later\n", "line 2.*validation or test, not 'later'"),
        ("path,label\na.png,x\n./a.png,y\n", "lines 2 and 3.*'x' and 'y'"),
        ('path,label,note\na.png,x,"5 mm\nb.png,y,\n', "line 2: a quote"),
        ("path,label\na.png,été\n".encode("cp1252"), "UTF-8"),
        ("path,label\na.png,x\n".encode("utf-16-le"), "UTF-8"),
        ("<!DOCTYPE html>\n", "web page"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=f"labels.csv.*{cause}"):
        load_dataset(table(text))


def test_labels_that_look_alike_are_one_class():
    text = "path,label\na.png,caf\u00e9 noir\nb.png,cafe\u0301\u00a0noir\n"
    assert set(load_dataset(table(text))["label"]) == {"caf\u00e9 noir"}


def test_likely_slips_are_reported(caplog):
    load_dataset(table("path,label,Groups\na.png,cat,1\nb.png,Cat,2\na.png,cat,1\n"))
    for notice in ("not Groups", "cat and Cat", "counts twice, on line 4"):
        assert notice in caplog.text


LABELS = st.lists(st.text("aN01é,;\"'=<$ ", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5)


@QUICK
@given(LABELS, st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_any_label_survives_a_round_trip(labels, separator, quoting):
    written = [(f"{number}.png", label) for number, label in enumerate(labels)]
    with open("labels.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(
            [("path", "label"), *((path, as_text(label)) for path, label in written)]
        )
    assert rows("labels.csv") == written


@QUICK
@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.lists(st.sampled_from(b',;"\n\r\0\xff a\\')).map(bytes))
def test_a_mangled_table_is_read_in_full_or_refused_by_name(start, length, insert):
    content = CLEAN.encode()[:start] + insert + CLEAN.encode()[start + length :]
    try:
        result = load_dataset(table(content))
    except ValueError as error:
        assert str(error).startswith("labels.csv")
    else:
        assert (result != "").all(axis=None)
        assert len(result) >= sum(b"\n" + row + b"\n" in content for row in CLEAN.encode().split()[1:])


def test_finding_images_for_a_command():
    touch("d/b.png", "d/a.JPG", "d/sub/c.png", "d/notes.txt", "odd[1].png", "scan")

    def found(*arguments):
        return [path.replace(os.sep, "/") for path in find_images(arguments)]

    everything = ["d/a.JPG", "d/b.png", "d/sub/c.png"]
    assert found("d") == found("d/*") == found("d/**") == everything
    assert found("d/*.png") == ["d/b.png"]
    as_given = ["./scan", "odd[1].png", "absent.png", "./scan"]
    assert found(*as_given) == as_given
    with pytest.raises(FileNotFoundError, match=r"\*\.gif: no images"):
        found("d/*.gif")


def test_the_demo_is_the_same_every_time_and_its_table_reads_back():
    written, temporary = write_demo("out"), load_dataset("demo")
    pd.testing.assert_frame_equal(load_dataset("out/labels.csv"), written)
    assert written.groupby(["split", "label"]).size().tolist() == [8] * 7 + [12] * 7
    assert load_image(written["path"][0]).shape == (128, 128)
    contents = [Path(path).read_bytes() for path in written["path"]]
    assert contents == [Path(path).read_bytes() for path in temporary["path"]]
    assert len(set(contents)) == len(contents)


@pytest.mark.parametrize(("width", "height"), [(512, 512), (451, 300), (600, 400)])
def test_no_pixel_of_the_demo_is_both_trained_and_tested_on(width, height):
    used = {split: np.zeros((height, width), bool) for split in ("train", "test")}
    for split in used:
        for left, top, right, bottom in crop_boxes(width, height, split):
            assert 0 <= left < right <= width
            assert 0 <= top < bottom <= height
            used[split][top:bottom, left:right] = True
    assert not (used["train"] & used["test"]).any()
