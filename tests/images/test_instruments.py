"""Files from microscopes, satellites and phones: bands, planes, pages and ranges."""

import ast
import io
import re
import sys

import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from matplotlib import colormaps
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, PngImagePlugin

import decompext as dx
from decompext.images.reading import load_image, read_image
from decompext.images.value_range import learn_ranges

pytestmark = pytest.mark.filterwarnings("error")

CUBE = np.random.default_rng(0).integers(0, 65536, (3, 5, 20, 30), dtype=np.uint16)  # planes, bands, rows, columns
UNIT = (CUBE / 65535).astype(np.float32)
PICTURE, BYTES = UNIT[0, 0], np.uint8(CUBE[0, 0] >> 8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def pages(path, *arrays, **first):
    with tifffile.TiffWriter(path) as tiff:
        for number, array in enumerate(arrays):
            tiff.write(array, metadata=None, **({} if number else first))


STACKS = {
    "ImageJ": (CUBE, {"imagej": True, "metadata": {"axes": "ZCYX"}}),
    "ImageJ, one header": (CUBE, {"imagej": True, "truncate": True, "byteorder": ">", "metadata": {"axes": "ZCYX"}}),
    "OME": (CUBE.swapaxes(0, 1), {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CZYX"}}),
    "interleaved": (np.moveaxis(CUBE, 1, 3), {"photometric": "minisblack", "planarconfig": "contig"}),
    "planar": (CUBE, {"photometric": "minisblack", "planarconfig": "separate"}),
    "volume": (np.moveaxis(CUBE, 1, 3), {"photometric": "minisblack", "planarconfig": "contig", "volumetric": True}),
}


@pytest.mark.parametrize("layout", STACKS)
def test_the_user_chooses_the_plane_and_bands_and_the_refusal_says_how(path, layout):
    tifffile.imwrite(path, STACKS[layout][0], **STACKS[layout][1])
    assert_array_equal(load_image(path, plane=2, bands=3), UNIT[2, 3])
    assert_array_equal(load_image(path, color=True, plane=1, bands=(4, 0, 2)), np.dstack(UNIT[1, [4, 0, 2]]))
    for choice, cause in [
        ({"bands": 0}, "stack of 3 planes.*plane=1"),
        ({"plane": 0}, r"stack of 5 bands.*bands=\(0, 1, 2\)"),
        ({"plane": 3, "bands": 0}, "plane 3.* it has 3"),
        ({"plane": 0, "bands": 5}, "band 5 .* it has 5"),
    ]:
        with pytest.raises(ValueError, match=f"a.tif: .*{cause}"):
            load_image(path, **choice)


def test_unnamed_pages_serve_as_planes_or_as_bands(path):
    pages(path, *CUBE[0])
    assert_array_equal(load_image(path, plane=4), UNIT[0, 4])
    assert_array_equal(load_image(path, color=True, bands=[3, 2, 1]), np.dstack(UNIT[0, [3, 2, 1]]))


def test_bands_and_planes_of_other_sources(tmp_path):
    assert_array_equal(load_image(np.dstack(CUBE[0]), bands=4), UNIT[0, 4])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(np.dstack(CUBE[0, :4]))))
    assert_array_equal(load_image(tmp_path / "a.png", bands=3), UNIT[0, 3])
    Image.fromarray(BYTES).save(tmp_path / "a.gif", save_all=True, append_images=[Image.fromarray(~BYTES)])
    assert_allclose(load_image(tmp_path / "a.gif", plane=1), ~BYTES / 255, atol=1e-6)


@pytest.mark.parametrize("choice", [{"bands": (0, 1)}, {"bands": -1}, {"bands": "red"}, {"plane": 0.5}])
def test_a_bad_choice_is_named(choice):
    with pytest.raises(ValueError, match=f"{next(iter(choice))} must be"):
        load_image(PICTURE, **choice)


@pytest.mark.parametrize("tag", ["assocalpha", "unassalpha", "unspecified"])
@pytest.mark.parametrize("fourth", [CUBE[0, 3] // 8, CUBE[0, 3], CUBE[0, 3] >> 4, np.zeros((20, 30), np.uint16)])
def test_a_fourth_band_that_is_not_opacity_is_left_out(path, tag, fourth):
    bands = np.dstack([*CUBE[0, :3], fourth])
    tifffile.imwrite(path, bands, photometric="rgb", extrasamples=[tag])
    for source in (path, bands):
        assert_array_equal(load_image(source, color=True), np.dstack(UNIT[0, :3]))


def test_an_opacity_of_fewer_bits_than_its_type_or_of_thin_strokes_is_still_opacity():
    opacity = np.where(BYTES > 99, 4095, 0).astype(np.uint16)
    assert_array_equal(load_image(np.dstack([*[CUBE[0, 0]] * 3, opacity])), np.where(BYTES > 99, PICTURE, 1))
    strokes = np.where(BYTES > 200, BYTES, 0)
    strokes[0, 0] = 255
    assert (load_image(np.dstack([BYTES] * 3 + [strokes]))[strokes == 0] == 1).all()


def test_an_earlier_model_goes_on_reading_files_as_it_was_trained_to(tmp_path):
    model = dx.ImageClassifier.load("tests/release/829010c/preset-calc.dxm")
    bands = np.random.default_rng(0).integers(0, 255, (44, 56, 4), np.uint8)
    opacity = bands[..., 3:] / 255
    model.save(tmp_path / "again")
    scores = dx.ImageClassifier.load(tmp_path / "again").decision_function
    assert_allclose(scores([bands]), scores([bands[..., :3] / 255 * opacity + 1 - opacity]), atol=1e-3)


def test_pixels_with_no_data_do_not_count_as_values(path):
    tifffile.imwrite(path, np.where(BYTES < 99, np.float32(-9999), PICTURE), extratags=[(42113, "s", 0, "-9999")])
    image = read_image(path)
    assert image.levels.low > 0.38
    assert_array_equal(image.pixels, np.where(BYTES < 99, 0, PICTURE))


def test_plane_applies_to_an_open_stack_and_leaves_it_where_it_was(path):
    pages(path, BYTES, ~BYTES)
    for source in (path, io.BytesIO(path.read_bytes())):
        with Image.open(source) as stack:
            assert_allclose(load_image(stack, plane=1), ~BYTES / 255, atol=1e-6)
            assert_allclose(load_image(stack), BYTES / 255, atol=1e-6)


FULL, SMALL = CUBE[0, 0], CUBE[0, 0, ::2, ::2]
ONE_PICTURE = {
    "a smaller second page": lambda path: pages(path, FULL, SMALL),
    "a pyramid": lambda path: pages(path, FULL, SMALL, SMALL[::2, ::2], tile=(16, 16)),
    "a pyramid below the picture": lambda path: pages(path, FULL, SMALL, subifds=1),
    "a thumbnail first": lambda path: pages(path, SMALL, FULL),
    "the picture below its thumbnail": lambda path: pages(path, SMALL, FULL, subifds=1, subfiletype=1),
}


@pytest.mark.parametrize("layout", ONE_PICTURE)
def test_the_one_full_picture_is_found(path, layout):
    ONE_PICTURE[layout](path)
    assert_array_equal(load_image(path), PICTURE)


def test_a_second_real_page_is_not_dropped_in_silence(path):
    pages(path, FULL, FULL[1:], ~FULL)
    with pytest.raises(ValueError, match="stack of 3 planes"):
        load_image(path)
    assert_array_equal(load_image(path, plane=1), PICTURE[1:])
    assert_allclose(load_image(path, plane=2), 1 - PICTURE, atol=1e-6)


def test_each_file_of_an_ome_series_gives_its_own_plane(tmp_path):
    files = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )
    for z in range(3):
        description = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{z}"><Image><Pixels DimensionOrder="XYZCT" Type="uint16" '
            f'SizeX="30" SizeY="20" SizeZ="3" SizeC="1" SizeT="1">{files}</Pixels></Image></OME>'
        )
        pages(tmp_path / f"{z}.ome.tif", CUBE[z, 0], description=description)
    assert_array_equal([load_image(tmp_path / f"{z}.ome.tif") for z in range(3)], UNIT[:, 0])


@pytest.mark.parametrize("table", ["blue.tif", "blue.png", "jet.tif", "hot.tif"])
def test_a_display_table_is_set_aside_with_a_notice(tmp_path, table, caplog):
    name, picture = table.split(".")[0], Image.fromarray(BYTES)
    colors = np.outer(range(256), [0, 0, 1]) if name == "blue" else colormaps[name](range(256), bytes=True)[:, :3]
    picture.putpalette(np.uint8(colors).tobytes())
    picture.save(tmp_path / table)
    with caplog.at_level("INFO"), Image.open(tmp_path / table) as opened:
        for source in (tmp_path / table, opened):
            assert_allclose(load_image(source), BYTES / 255, atol=1e-6)
    assert "colour table" in caplog.text


def test_the_palette_of_a_photograph_is_applied(path):
    photograph = Image.fromarray(skimage.data.chelsea()[::4, ::4]).quantize()
    photograph.save(path)
    assert_allclose(load_image(path, color=True), np.asarray(photograph.convert("RGB")) / 255, atol=1e-6)


def test_white_is_zero_is_inverted_after_the_range_is_applied(path):
    tifffile.imwrite(path, 1000 + (FULL >> 4), photometric="miniswhite")
    assert_allclose(load_image(path, value_range=(1000, 5095)), 1 - (FULL >> 4) / 4095, atol=1e-6)


HOT = np.where(np.arange(600).reshape(20, 30) % 200, FULL >> 7, 65535).astype(np.uint16)
FAINT = {
    "an offset": 32768 + (FULL >> 4),
    "hot pixels": HOT,
    "tiny floats": PICTURE * 1e-6,
    "32 bits": FULL.astype(np.uint32),
    "signed": (FULL >> 5).astype(np.int16) - 1000,
}


@pytest.mark.parametrize("kind", FAINT)
def test_the_range_that_a_warning_gives_restores_the_picture(path, kind):
    tifffile.imwrite(path, FAINT[kind])
    with pytest.warns(UserWarning, match="little of the range") as caught:
        load_image(path)
    advised = ast.literal_eval(re.search("value_range=(.*)`", str(caught[0].message))[1])
    restored = load_image(path, value_range=advised)
    assert restored.std() > 0.7 * PICTURE.std()
    assert np.corrcoef(restored.ravel(), PICTURE.ravel())[0, 1] > 0.97


@pytest.mark.parametrize("stored", [FULL >> 4, np.float32(BYTES)], ids=["12 bits", "floats to 255"])
def test_decompose_draws_the_values_in_use_and_keeps_floats_exact(cli, path, tmp_path, stored):
    tifffile.imwrite(path, stored)
    for form in ("png", "tiff"):
        code, _, messages = cli("decompose", path, "--lam", 5, "--format", form, "--out", tmp_path)
        assert code == 0 and "Warning" not in messages
    drawn = np.asarray(Image.open(tmp_path / "a_structure1.png"))
    assert drawn.std() > 0.7 * BYTES.std() and np.corrcoef(drawn.ravel(), BYTES.ravel())[0, 1] > 0.99
    exact = read_image(stored).pixels
    assert_allclose(tifffile.imread(tmp_path / "a_structure1.tiff"), exact, atol=exact.max() / 50)


def test_a_range_that_clips_most_pixels_is_named():
    with pytest.warns(UserWarning, match=r"0 to 4095 clips most pixels.*value_range=\(0, 65535\)"):
        load_image(FULL, value_range=(0, 4095))


def test_a_set_is_judged_as_a_whole_and_each_stored_type_apart():
    bright, dark, deep = (read_image(image).levels for image in (BYTES, BYTES >> 5, FULL >> 4))
    assert learn_ranges([bright] * 9 + [dark]) == (("uint8 up to 255", 0, 255, False),)
    assert learn_ranges([dark] * 30)[0].white < 10
    assert [each.white for each in learn_ranges([bright] * 30 + [deep])] == [4095, 255]


def test_one_small_mark_is_not_a_blank_image():
    image = np.zeros((300, 300), np.uint8)
    assert read_image(image).levels.n_values == 1
    image[1, 1] = 255
    assert read_image(image).levels.n_values == 2


def test_a_masked_array_is_refused_unless_nothing_is_masked():
    with pytest.raises(ValueError, match="image is a masked array"):
        load_image(np.ma.masked_less(PICTURE, 0.1))
    assert_array_equal(load_image(np.ma.asarray(PICTURE)), PICTURE)


def test_large_metadata_does_not_stop_a_png(tmp_path):
    texts = PngImagePlugin.PngInfo()
    texts.add_text("history", "a" * 2_000_000, zip=True)
    Image.fromarray(BYTES).save(tmp_path / "a.png", icc_profile=bytes(2_000_000), pnginfo=texts)
    assert_allclose(load_image(tmp_path / "a.png"), BYTES / 255, atol=1e-6)


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_a_phone_photograph_is_read_upright(tmp_path, suffix, monkeypatch):
    pillow_heif = pytest.importorskip("pillow_heif")
    ramp, path, exif = np.add.outer(np.arange(64), 2 * np.arange(96)).astype(np.uint8), tmp_path / suffix, Image.Exif()
    exif[0x0112] = 6
    photograph = Image.fromarray(ramp).convert("RGB")
    if suffix == "heic":
        pillow_heif.from_bytes("RGB", photograph.size, photograph.tobytes()).save(path, exif=exif.tobytes())
    else:
        photograph.save(path, "avif", exif=exif)
    assert np.abs(load_image(path) - np.rot90(ramp, -1) / 255).mean() < 0.01
    monkeypatch.setitem(sys.modules, {"heic": "pillow_heif", "avif": "PIL.AvifImagePlugin"}[suffix], None)
    with pytest.raises(ValueError, match=r"decompext\[formats\]"):
        load_image(path)


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("kind", ["heic", "avif", "avif branded mif1"])
def test_a_deep_photograph_keeps_all_its_bits(path, kind, bits):
    pillow_heif = pytest.importorskip("pillow_heif")
    ramp = np.dstack([np.add.outer(np.arange(32), 3 * np.arange(48)).astype(np.uint16)] * 3)
    if kind == "heic":
        photograph = pillow_heif.from_bytes(f"RGB;{bits}", (48, 32), ramp.tobytes())
        photograph.save(path, quality=-1, chroma=444, matrix_coefficients=0)
    else:
        content = imagecodecs.avif_encode(ramp, level=100, bitspersample=bits, speed=10)
        path.write_bytes(content[:8] + b"mif1" + content[12:] if "mif1" in kind else content)
    assert_allclose(read_image(path).pixels, ramp[..., 0] / (2**bits - 1), atol=0.6 / 2**bits)


def unknown_compression():
    tifffile.imwrite(file := io.BytesIO(), BYTES)
    file.seek(0)
    with tifffile.TiffFile(file, mode="r+") as tiff:
        tiff.pages[0].tags["Compression"].overwrite(32809)  # ThunderScan
    return file.getvalue()


UNSUPPORTED = {
    "DICOM": lambda: bytes(128) + b"DICM" + bytes(99),
    "12-bit JPEG": lambda: imagecodecs.jpeg8_encode(FULL >> 4, bitspersample=12),
    "JPEG 2000": lambda: imagecodecs.jpeg2k_encode(BYTES),
    "a film": lambda: b"RIFF\0\1\0\0AVI " + bytes(99),
    "a rare compression": unknown_compression,
}


@pytest.mark.parametrize("kind", UNSUPPORTED)
def test_a_sound_file_is_never_called_damaged(path, kind):
    path.write_bytes(UNSUPPORTED[kind]())
    with pytest.raises(ValueError, match=r"a\.tif: .*unsupported") as refusal:
        load_image(path)
    assert "damaged" not in str(refusal.value).partition("a.tif")[2]
