"""Which files in a folder are data: any that can be read, and none that decompext wrote."""

import ast
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure
from PIL import Image
from samples import small

import decompext as dx
from decompext.data.datasets import find_images

PICTURE = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)
WRITERS = {
    "1.svs": lambda path: tifffile.imwrite(path, PICTURE),
    "1.btf": lambda path: tifffile.imwrite(path, PICTURE, bigtiff=True),
    "1.npy": lambda path: np.save(path, PICTURE),
    "1.dib": lambda path: Image.fromarray(PICTURE).save(path, "bmp"),
    "1": lambda path: Image.fromarray(PICTURE).save(path, "png"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_loads_by_name_is_found(tmp_path, name):
    (tmp_path / "elm").mkdir()
    WRITERS[name](tmp_path / "elm" / name)
    (tmp_path / "elm/notes.txt").write_text("P1 was the first patient")
    (tmp_path / "elm/bmi").write_text("BMI of each patient")
    np.save(tmp_path / "elm/labels.npy", np.arange(5))
    (path,) = dx.load_dataset(tmp_path).path
    assert find_images([str(tmp_path / "elm/*")]) == [path]
    np.testing.assert_array_equal(dx.load_image(path), dx.load_image(PICTURE))


def test_files_that_accompany_the_images_are_not_images(folder):
    before = dx.load_dataset(folder)
    for suffix in (".nef", ".png.ovr"):
        tifffile.imwrite(before.path[0].removesuffix(".png") + suffix, PICTURE)
    (folder / "features").mkdir()
    np.save(folder / "features/all.npy", PICTURE)
    assert dx.load_dataset(folder).equals(before)


def test_an_archive_of_arrays_is_sent_through_python(tmp_path):
    np.savez(archive := tmp_path / "set.npz", images=PICTURE[None])
    for read, source in [(dx.load_dataset, archive), (dx.load_dataset, tmp_path), (dx.load_image, archive)]:
        with pytest.raises(ValueError, match="through Python"):
            read(source)


def test_nothing_that_a_command_draws_is_data(cli, folder, tmp_path):
    before = dx.load_dataset(folder)
    image, model = Path(before.path[0]), tmp_path / "model"
    small("llc").fit(before.path, before.label).save(model)
    for command in [
        ("decompose", image, "--scales", 1, "--out", image.parent),
        ("decompose", image, "--scales", 1, "--format", "tiff", "--out", folder / "layers"),
        ("predict", model, image, "--tile", 48, "--out", folder / "maps"),
        ("explain", model, image, "--out", image.with_name("why.png")),
    ]:
        assert cli(*command)[0] == 0
    for sheet in list(folder.rglob("*_sheet.png")):  # so that the layers are known by their own marks
        sheet.rename(sheet.with_name("renamed.png"))
    assert dx.load_dataset(folder).equals(before)
    assert find_images([folder]) == find_images([folder / "*/*.png"]) == list(before.path)


def test_the_output_of_earlier_releases_is_known_by_its_charts(folder):
    before = dx.load_dataset(folder)
    (folder / "old").mkdir()
    for name in ("a_sheet.png", "a_overlay.png", "why.png"):
        Figure((1, 1), dpi=110).savefig(folder / "old" / name)
    for name in ("a_texture1.png", "a_structure1.tiff", "a_classes.png"):
        Image.fromarray(PICTURE).save(folder / "old" / name)
    assert dx.load_dataset(folder).equals(before)
    Figure((1, 1)).savefig(folder / "old/spectrogram.png")
    Image.fromarray(PICTURE).save(folder / "old/wood_texture1.png")
    assert len(dx.load_dataset(folder)) == len(before) + 2


def test_a_folder_of_nothing_but_layers_is_meant_as_data(cli, tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    cli("decompose", tmp_path / "a.png", "--scales", 2, "--out", tmp_path / "layers/elm")
    shutil.copytree(tmp_path / "layers/elm", tmp_path / "layers/oak")
    with pytest.raises(ValueError, match="keep one layer") as refusal:
        dx.load_dataset(tmp_path / "layers")
    advised = ast.literal_eval(re.search("exclude=(.*)`", str(refusal.value))[1])
    data = dx.load_dataset(tmp_path / "layers", exclude=advised)
    assert [Path(path).name for path in data.path] == ["a_texture2.png"] * 2
    assert '--exclude "*_structure1.*" --exclude' in cli("check", tmp_path / "layers")[2]
