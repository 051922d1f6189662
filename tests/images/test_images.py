"""Pictures as cameras, microscopes and editors save them."""

import io
import os
import pickle
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from decompext.images import reading as images
from decompext.images.reading import ImageFile, load_image, read_image

pytestmark = pytest.mark.filterwarnings("error")

RGB = np.random.default_rng(0).integers(0, 256, (20, 30, 3), dtype=np.uint8)
GREY = RGB[..., 0]
DEEP = np.random.default_rng(1).integers(0, 65536, (20, 30, 3), dtype=np.uint16)
ALPHA = np.tile(np.uint8([0, 51, 255]), (20, 10))


def unit(samples, white=255):
    return (samples / white).astype(np.float32)


def by_pillow(array, mode=None, **options):
    return lambda path: Image.fromarray(array).convert(mode).save(path, **options)


def by_tifffile(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def by_bytes(content):
    return lambda path: path.write_bytes(content)


def png(width, height, bits, color_type, rows, **chunks):
    parts = {"IHDR": struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, 0), **chunks}
    parts |= {"IDAT": zlib.compress(b"".join(b"\0" + row for row in rows), 1), "IEND": b""}
    content = b"\x89PNG\r\n\x1a\n"
    for name, body in parts.items():
        named = name.encode() + body
        content += struct.pack(">I", len(body)) + named + struct.pack(">I", zlib.crc32(named))
    return content


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


GREY_FILES = {
    **{f"8.{suffix}": by_pillow(GREY) for suffix in ("png", "tif", "pgm", "bmp", "gif")},
    "8.webp": by_pillow(GREY, lossless=True),
    "rgb.png": by_pillow(GREY, "RGB"),
    "palette.png": by_pillow(GREY, "P"),
    "palette.tif": by_pillow(GREY, "P"),
    "cmyk.tif": by_pillow(GREY, "CMYK"),
    "misnamed.jpg": by_pillow(GREY, format="png"),
    "gamma.png": by_bytes(png(30, 20, 8, 0, map(bytes, GREY), gAMA=struct.pack(">I", 20000))),
    "16.png": by_pillow(GREY * np.uint16(257)),
    "16.pgm": by_bytes(b"P5 30 20 65535\n" + (GREY * np.uint16(257)).astype(">u2").tobytes()),
    "16.tif": by_tifffile(GREY * np.uint16(257), byteorder=">", compression="lzw"),
    "inverted.tif": by_tifffile(255 - GREY, photometric="miniswhite"),
    "float32.tif": by_tifffile(unit(GREY)),
    "float64.tif": by_tifffile(GREY / 255, bigtiff=True, tile=(16, 16)),
}


@pytest.mark.parametrize("name", GREY_FILES)
def test_one_picture_gives_one_array_however_it_is_stored(tmp_path, name):
    GREY_FILES[name](tmp_path / name)
    image = read_image(tmp_path / name)
    assert image.pixels.dtype == np.float32
    assert not image.is_color
    assert not image.doubts
    assert_array_equal(image.pixels, unit(GREY))
    assert_array_equal(load_image(tmp_path / name, color=True), np.dstack([unit(GREY)] * 3))


DEEP_FILES = {
    "a.png": by_bytes(imagecodecs.png_encode(DEEP)),
    "a.ppm": by_bytes(b"P6 30 20 65535\n" + DEEP.astype(">u2").tobytes()),
    "a.tif": by_tifffile(DEEP, photometric="rgb", compression="zlib"),
    "planar.tif": by_tifffile(np.moveaxis(DEEP, 2, 0), photometric="rgb", planarconfig="separate"),
}


@pytest.mark.parametrize("name", DEEP_FILES)
def test_colour_keeps_all_sixteen_bits(tmp_path, name):
    DEEP_FILES[name](tmp_path / name)
    assert_array_equal(load_image(tmp_path / name, color=True), unit(DEEP, 65535))
    assert_allclose(load_image(tmp_path / name), DEEP @ [0.299, 0.587, 0.114] / 65535, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "options"), [("a.png", {}), ("a.pbm", {}), ("a.tif", {}), ("fax.tif", {"compression": "group4"})]
)
def test_one_bit_files(tmp_path, name, options):
    Image.fromarray(GREY > 99).save(tmp_path / name, **options)
    assert_array_equal(load_image(tmp_path / name), GREY > 99)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "CMYK", {}),
        ("a.tif", "YCbCr", {"compression": "jpeg"}),
        ("b.tif", "RGB", {"compression": "jpeg"}),
    ],
)
def test_lossy_colour_models(tmp_path, name, mode, options):
    Image.new("RGB", (32, 32), (200, 100, 50)).convert(mode).save(tmp_path / name, **options)
    assert_allclose(load_image(tmp_path / name, color=True)[9, 9] * 255, (200, 100, 50), atol=3)


def test_twelve_bits_in_sixteen_warn_until_the_range_is_stated(tmp_path):
    samples = DEEP[..., 0] >> 4
    tifffile.imwrite(tmp_path / "a.tif", samples)
    with pytest.warns(UserWarning, match=r"a\.tif.*value_range=\(0, 4095\)"):
        assert_array_equal(load_image(tmp_path / "a.tif"), unit(samples, 65535))
    assert read_image(tmp_path / "a.tif").doubts
    assert_array_equal(load_image(tmp_path / "a.tif", value_range=(0, 4095)), unit(samples, 4095))


@pytest.mark.parametrize("value_range", [None, (0, 4095)])
def test_a_file_that_states_its_own_range(tmp_path, value_range):
    samples = DEEP[..., 0] >> 4
    (tmp_path / "a.pgm").write_bytes(b"P5 30 20 4095\n" + samples.astype(">u2").tobytes())
    assert_array_equal(load_image(tmp_path / "a.pgm", value_range=value_range), unit(samples, 4095))


def test_floats_are_taken_as_they_are_and_a_stated_range_clips():
    assert_array_equal(read_image([[-0.5, 2.0]]).pixels, [[-0.5, 2]])
    assert_array_equal(read_image([[0, 15, 90]], value_range=(10, 20)).pixels, [[0, 0.5, 1]])


RGBA = np.dstack([RGB, ALPHA])
ALPHA_FILES = {
    "a.png": by_pillow(RGBA),
    "a.webp": by_pillow(RGBA, lossless=True),
    "a.tif": by_pillow(RGBA),
    "16.png": by_bytes(imagecodecs.png_encode(RGBA * np.uint16(257))),
    "premultiplied.tif": by_tifffile(
        np.dstack([unit(RGB) * unit(ALPHA)[..., None], unit(ALPHA)]), photometric="rgb", extrasamples=[1]
    ),
}


@pytest.mark.parametrize("name", ALPHA_FILES)
def test_alpha_is_composited_on_white(tmp_path, name):
    ALPHA_FILES[name](tmp_path / name)
    pixels, alpha = load_image(tmp_path / name, color=True), unit(ALPHA)[..., None]
    assert_allclose(pixels, unit(RGB) * alpha + 1 - alpha, atol=1e-6)
    assert (pixels[ALPHA == 0] == 1).all()


def masked_tiff(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(np.uint8([[85, 0]]), metadata=None)
        tiff.write(np.array([[False, True]]), photometric="mask", subfiletype=4, metadata=None)


# Each is a hidden dark pixel beside a black one.
HIDDEN_FILES = {
    "grey2.png": by_bytes(png(2, 1, 2, 0, [b"\x40"], tRNS=b"\0\1")),
    "grey4.png": by_bytes(png(2, 1, 4, 0, [b"\x50"], tRNS=b"\0\5")),
    "grey8.png": by_bytes(png(2, 1, 8, 0, [b"\5\0"], tRNS=b"\0\5")),
    "grey16.png": by_bytes(png(2, 1, 16, 0, [b"\x50\5\0\0"], tRNS=b"\x50\5")),
    "rgb8.png": by_bytes(png(2, 1, 8, 2, [b"\0\5\0\0\0\0"], tRNS=b"\0\0\0\5\0\0")),
    "rgb16.png": by_bytes(png(2, 1, 16, 2, [b"\0\0\x50\5\0\0" + bytes(6)], tRNS=b"\0\0\x50\5\0\0")),
    "palette.png": by_bytes(png(2, 1, 8, 3, [b"\0\1"], PLTE=b"\5\6\7\0\0\0", tRNS=b"\0\xff")),
    "grey_alpha8.png": by_bytes(png(2, 1, 8, 4, [b"\5\0\0\xff"])),
    "grey_alpha16.png": by_bytes(png(2, 1, 16, 4, [b"\x50\5\0\0\0\0\xff\xff"])),
    "a.gif": by_pillow(np.uint8([[5, 0]]), transparency=5),
    "mask.tif": masked_tiff,
}


@pytest.mark.parametrize("name", HIDDEN_FILES)
def test_every_other_way_of_storing_transparency(tmp_path, name):
    HIDDEN_FILES[name](tmp_path / name)
    assert_array_equal(load_image(tmp_path / name), [[1, 0]])


@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientations(tmp_path, orientation):
    for name in ("a.jpg", "a.png", "a.webp"):
        Image.fromarray(RGB).save(tmp_path / name, exif=exif_with(orientation))
        with Image.open(tmp_path / name) as stored:
            upright = np.asarray(ImageOps.exif_transpose(stored))
            as_stored = read_image(ImageFile(str(tmp_path / name), use_exif=False), color=True)
            assert_array_equal(as_stored.pixels, unit(np.asarray(stored)))
        image = read_image(tmp_path / name, color=True)
        assert_array_equal(image.pixels, unit(upright))
        assert image.original_shape == upright.shape[:2]


def test_tiff_orientation_and_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY, extratags=[(0x0112, "H", 1, 6)])
        tiff.write(GREY[::2, ::2], subfiletype=1)
    assert_array_equal(load_image(tmp_path / "a.tif"), unit(np.rot90(GREY, -1)))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
@pytest.mark.parametrize(("signature", "order", "promised"), [(b"II*\0", "<", 9), (b"MM\0*", ">", 700)])
def test_damaged_exif_neither_warns_nor_loses_the_orientation(tmp_path, name, signature, order, promised):
    only_entry = struct.pack(order + "HHIH2x", 0x0112, 3, 1, 6)
    exif = b"Exif\0\0" + signature + struct.pack(order + "IH", 8, promised) + only_entry
    Image.fromarray(RGB).save(tmp_path / name, exif=exif)
    assert load_image(tmp_path / name).shape == (30, 20)


def test_a_phone_jpeg_with_a_second_picture_is_not_a_stack(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", "mpo", save_all=True, append_images=[Image.new("RGB", (4, 4))])
    assert load_image(tmp_path / "a.jpg").shape == (20, 30)


FRAMES = np.moveaxis(RGB, 2, 0)
REFUSED = {
    "pages.tif": (by_tifffile(FRAMES, photometric="minisblack"), "stack of 3"),
    "imagej.tif": (by_tifffile(FRAMES, imagej=True, truncate=True), "stack of 3"),
    "channels.tif": (by_tifffile(RGB, photometric="minisblack", planarconfig="contig"), "stack of 3"),
    "moving.gif": (by_pillow(GREY, save_all=True, append_images=[Image.new("L", (30, 20))]), "stack of 2"),
    "nan.tif": (by_tifffile(np.full((5, 5), np.nan, np.float32)), "NaN"),
    "empty.jpg": (by_bytes(b""), "empty"),
    "page.jpg": (by_bytes(b"<html>Not found</html>"), "not an image"),
    "huge.png": (by_bytes(png(15001, 10000, 8, 0, [])), "150 megapixels"),
    "huger.png": (by_bytes(png(60000, 60000, 8, 0, [])), "150 megapixels"),
    "absent.png": (lambda path: None, "no such file"),
    "folder.png": (Path.mkdir, "a folder"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_file_and_the_cause(tmp_path, name):
    write, cause = REFUSED[name]
    write(tmp_path / name)
    with pytest.raises((ValueError, OSError), match=f"{name}.*{cause}"):
        load_image(tmp_path / name)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "gif", "webp", "ppm"])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
def test_part_of_a_file_is_refused(tmp_path, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(RGB).save(path)
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(ValueError, match=f"a.{suffix}: damaged or truncated"):
        load_image(path)


def test_only_our_own_limit_on_size_applies(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_array_equal(load_image(tmp_path / "a.png"), unit(GREY))


def test_shrinking_is_antialiased_and_never_enlarges():
    checks = (np.indices((90, 150)).sum(axis=0) % 2).astype(bool)
    small = read_image(checks, max_size=50)
    assert (small.pixels.shape, small.original_shape) == ((30, 50), (90, 150))
    assert_allclose(small.pixels, 0.5, atol=0.02)
    assert_array_equal(read_image(GREY, max_size=500).pixels, unit(GREY))
    assert read_image(np.ones((1, 90)), max_size=9).pixels.shape == (1, 9)
    edge = read_image(np.tri(40), max_size=17).pixels
    assert (edge.min(), edge.max()) == (0, 1)


def test_strips_leave_no_seams(monkeypatch):
    whole = read_image(RGBA, max_size=13).pixels
    monkeypatch.setattr(images, "_STRIP_PIXELS", 100)
    assert_array_equal(read_image(RGBA, max_size=13).pixels, whole)


@pytest.mark.parametrize("color", [False, True])
def test_arrays_and_pillow_images_match_the_file(tmp_path, color):
    Image.fromarray(RGBA).save(tmp_path / "a.png")
    expected = load_image(tmp_path / "a.png", 17, color)
    opened = Image.open(io.BytesIO((tmp_path / "a.png").read_bytes()))
    for source in (RGBA, np.asfortranarray(RGBA), RGBA / 255, (RGBA / 255).tolist(), opened):
        image = read_image(source, max_size=17, color=color)
        assert_array_equal(image.pixels, expected)
        assert image.is_color
        assert image.pixels.flags.c_contiguous
        assert image.pixels.flags.writeable
    floats = unit(GREY)
    assert not np.shares_memory(read_image(floats, color=color).pixels, floats)


@pytest.mark.parametrize(
    "source",
    [np.zeros(5), np.zeros((3, 8, 8)), np.zeros((0, 4)), [[1.0], [1.0, 2.0]], [[np.inf]], [["a"]], None],
)
def test_bad_arrays_are_named(source):
    with pytest.raises(ValueError, match=r"images\[3\]"):
        read_image(source, name="images[3]")


@pytest.mark.parametrize(("name", "value"), [("max_size", 0), ("value_range", (5, 5)), ("value_range", 4095)])
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        read_image(GREY, **{name: value})


def test_an_image_file_behaves_as_a_path():
    file = ImageFile("b.png", use_exif=False)
    assert str(file) == os.fspath(file) == "b.png"
    assert {pickle.loads(pickle.dumps(file))} == {file}
    assert ImageFile("a.png") < file


@pytest.mark.skipif("DECOMPEXT_DATA" not in os.environ, reason="DECOMPEXT_DATA is not set")
def test_real_photographs_in_four_orientations():
    photographs = sorted(Path(os.environ["DECOMPEXT_DATA"], "formats", "exif").glob("Landscape_*.jpg"))
    if not photographs:
        pytest.skip("DECOMPEXT_DATA has no formats/exif")
    upright, *others = (load_image(path, 60) for path in photographs)
    assert max(np.abs(other - upright).mean() for other in others) < 0.01
