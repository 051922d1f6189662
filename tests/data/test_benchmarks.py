"""The benchmark loaders. Downloads come only from a server that these tests start on localhost."""

import hashlib
import io
import os
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from benchmark_fixtures import VOC_CLASSES, make_voc
from hypothesis import given
from hypothesis import strategies as st

from decompext.data.benchmarks import BENCHMARKS, benchmark_status, load_benchmark
from decompext.data.download import Archive
from decompext.data.voc import read_voc_lists
from decompext.images.reading import read_image

IMAGES = {f"101_ObjectCategories/{name}/image_{n}.jpg": b"pixels" for name in ("ant", "bee") for n in (1, 2)}
NOWHERE = Archive("not an address", "")


@pytest.fixture(autouse=True)
def no_official_addresses(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, benchmark in BENCHMARKS.items():
        monkeypatch.setitem(BENCHMARKS, name, replace(benchmark, archives=(NOWHERE,) * len(benchmark.archives)))


def write(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def tar_of(files, link=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        if link:
            member = tarfile.TarInfo("link")
            member.type, member.linkname = link, "../../outside"
            archive.addfile(member)
    return buffer.getvalue()


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def serve():
    """Makes a benchmark a set of four images, whose archive is the given content."""
    reply = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(reply["status"])
            self.send_header("Content-Length", str(reply["length"]))
            self.end_headers()
            self.wfile.write(reply["body"])

        def log_message(self, *arguments):
            pass

    def publish(content, name="set.tar", inner=None, of="caltech101", **fault):
        reply.update({"status": 200, "body": content, "length": len(fault.get("body", content))} | fault)
        archive = Archive(f"http://127.0.0.1:{server.server_port}/{name}", hashlib.md5(content).hexdigest(), inner)
        BENCHMARKS[of] = replace(BENCHMARKS[of], archives=(archive,), n_images=4, n_classes=2)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield publish
        server.shutdown()
        thread.join()


def test_a_nested_archive_is_downloaded_once_and_quietly(tmp_path, serve, capfd):
    content = zip_of({"caltech-101/images.tar.gz": tar_of(IMAGES)})
    serve(content, "set.zip", "caltech-101/images.tar.gz")
    with pytest.raises(FileNotFoundError, match="decompext datasets --download caltech101"):
        load_benchmark("caltech101", root=tmp_path)
    table = load_benchmark("caltech101", download=True, root=tmp_path)
    assert list(table["label"]) == ["ant", "ant", "bee", "bee"]
    assert Path(table["path"][0]).read_bytes() == b"pixels"
    assert table.attrs == {"benchmark": "caltech101", "partial": False}
    assert os.listdir(tmp_path) == ["caltech101"]
    assert capfd.readouterr() == ("", "")
    serve(content, status=500)
    assert load_benchmark("caltech101", download=True, root=tmp_path).equals(table)


GOOD = tar_of(IMAGES)
BAD_DOWNLOADS = {
    "cut short": (GOOD, {"body": GOOD[:50], "length": len(GOOD)}, "cut short.*Try again"),
    "altered": (GOOD, {"body": GOOD[::-1]}, "checksum.*Try again"),
    "web page": (GOOD, {"body": b"<!DOCTYPE html>"}, "a web page"),
    "gone": (GOOD, {"status": 404}, "404.*fetch it yourself"),
    "parent": (tar_of(IMAGES | {"../../outside": b""}), {}, "unsafe.*outside"),
    "symbolic link": (tar_of(IMAGES, tarfile.SYMTYPE), {}, "unsafe.*outside"),
    "hard link": (tar_of(IMAGES, tarfile.LNKTYPE), {}, "unsafe.*outside"),
    "no archive": (b"something else", {}, "damaged archive"),
    "no inner archive": (GOOD, {"inner": "images.tar"}, "does not hold images.tar"),
    "too few images": (tar_of(dict(list(IMAGES.items())[:3])), {}, "incomplete.*3 images"),
}


@pytest.mark.parametrize("case", BAD_DOWNLOADS)
def test_a_bad_download_is_refused_and_leaves_nothing(tmp_path, serve, case):
    content, fault, message = BAD_DOWNLOADS[case]
    serve(content, **fault)
    with pytest.raises((ValueError, OSError), match=message):
        load_benchmark("caltech101", download=True, root=tmp_path)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(("pack", "name"), [(tar_of, "set.tar"), (zip_of, "set.zip")])
def test_an_absolute_member_stays_inside_the_set(tmp_path, serve, pack, name):
    serve(pack(IMAGES | {(tmp_path / "outside").as_posix(): b""}), name)
    load_benchmark("caltech101", download=True, root=tmp_path)
    assert os.listdir(tmp_path) == ["caltech101"]


def test_kth_tips_is_downloaded_in_its_archives_layout(tmp_path, serve):
    names = [f"KTH_TIPS/{material}/44-scale_{n}_im_1_grey.png" for material in ("cotton", "linen") for n in (1, 2)]
    serve(tar_of(dict.fromkeys([*names, "KTH_TIPS/README.txt"], b"pixels")), of="kth-tips")
    table = load_benchmark("kth-tips", download=True, root=tmp_path)
    assert (list(table.label), list(table.scale)) == (["cotton", "cotton", "linen", "linen"], [1, 2, 1, 2])


def test_kth_tips_gives_each_scale(tmp_path):
    write(tmp_path / "kth-tips", ["cotton/46-scale_9_im_2_grey.png", "linen/44-scale_1_im_7_grey.png"])
    table = load_benchmark("kth-tips", partial=True, root=tmp_path)
    assert table[["label", "scale"]].to_numpy().tolist() == [["cotton", 9], ["linen", 1]]


def test_a_source_of_the_scenes_is_named(tmp_path):
    assert "https://web.archive.org/" in benchmark_status("scene15", tmp_path).how_to_get


def test_an_archive_fetched_by_hand_is_checked_and_used(tmp_path, serve):
    serve(GOOD, status=404)
    (tmp_path / "set.tar").write_text("<html>Sign in</html>")
    with pytest.raises(ValueError, match=r"set\.tar: a web page.*Delete it"):
        load_benchmark("caltech101", download=True, root=tmp_path)
    (tmp_path / "set.tar").write_bytes(GOOD)
    assert len(load_benchmark("caltech101", download=True, root=tmp_path)) == 4


def test_a_half_unpacked_set_is_used_only_on_request_and_never_deleted(tmp_path, serve, monkeypatch):
    serve(GOOD)
    monkeypatch.setenv("DECOMPEXT_DATA", str(tmp_path))
    assert benchmark_status("caltech101").state == "missing"
    write(tmp_path / "caltech101", list(IMAGES)[:3])
    status = benchmark_status("caltech101")
    assert (status.state, status.n_images, status.expected) == ("partial", 3, 4)
    with pytest.raises(ValueError, match=r"3 images.*--download caltech101.*partial=True"):
        load_benchmark("caltech101")
    assert load_benchmark("caltech101", partial=True).attrs["partial"]
    assert not load_benchmark("caltech101", download=True).attrs["partial"]
    assert len(list(tmp_path.glob("caltech101-incomplete-1/**/*.jpg"))) == 3


def test_caltech256_leaves_out_clutter_and_strays(tmp_path):
    names = [
        "056.dog/1.jpg",
        "056.dog/greg/2.jpg",
        "198.spider/3.jpg",
        "198.spider/RENAME2",
        "257.clutter/4.jpg",
    ]
    write(tmp_path / "caltech256" / "256_ObjectCategories", names)
    table = load_benchmark("caltech256", partial=True, root=tmp_path)
    assert [Path(path).name for path in table["path"]] == ["1.jpg", "3.jpg"]


def test_the_development_draw_never_changes_and_ignores_folder_names(tmp_path):
    write(
        tmp_path / "scene15",
        [f"{name}/image_{n:04}.jpg" for name in ("MITcoast", "coast") for n in range(1, 55)],
    )
    table = load_benchmark("scene15", partial=True, root=tmp_path)
    left_out = [int(Path(path).stem[-4:]) for path in table["path"][~table["development"]]]
    assert left_out == [15, 17, 18, 20] * 2


def test_voc_labels_are_present_absent_or_difficult(tmp_path):
    folder = make_voc(tmp_path)
    table = load_benchmark("voc2007", partial=True, root=tmp_path)
    assert table.attrs == {"classes": VOC_CLASSES, "benchmark": "voc2007", "partial": True}
    assert list(table["split"]) == ["train"] * 40 + ["test"] * 24
    assert table.loc[[0, 3], VOC_CLASSES].fillna(9).to_numpy().tolist() == [[9, 0, 0], [1, 1, 0]]
    assert read_image(table["path"][63]).original_shape == (64, 80)
    (folder / "JPEGImages" / "000000.jpg").unlink()
    assert benchmark_status("voc2007", tmp_path).n_images == 63
    (folder / "ImageSets" / "Main" / "test.txt").unlink()
    with pytest.raises(FileNotFoundError, match=r"half unpacked.*test\.txt.*--download voc2007"):
        load_benchmark("voc2007", partial=True, root=tmp_path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("", "differ.*000040"), ("000040", "1 values"), ("000040 2", "not '2'"), ("000041 1", "listed twice")],
)
def test_a_damaged_voc_list_is_named(tmp_path, line, cause):
    file = make_voc(tmp_path) / "ImageSets" / "Main" / "bars_test.txt"
    file.write_text("\n".join([line, *file.read_text().splitlines()[1:]]))
    with pytest.raises(ValueError, match=f"bars_test.txt.*{cause}"):
        read_voc_lists(tmp_path / "voc2007")


def real_folder(name):
    if "DECOMPEXT_DATA" not in os.environ:
        pytest.skip("DECOMPEXT_DATA is not set")
    status = benchmark_status(name)
    if status.state == "missing":
        pytest.skip(f"DECOMPEXT_DATA has no {name}")
    return status.folder


@pytest.mark.parametrize(
    ("name", "n_images", "drawn"),
    [("scene15", 4485, [50] * 15), ("caltech101", 9144, [20] * 102), ("kth-tips", 810, [27] * 10)],
)
def test_the_real_sets(name, n_images, drawn):
    real_folder(name)
    table = load_benchmark(name)
    assert len(table) == n_images
    assert table.groupby("label")["development"].sum().tolist() == drawn
    assert not any(path.use_exif for path in table["path"])


def test_the_real_voc_lists():
    table = read_voc_lists(real_folder("voc2007"))
    assert table["split"].value_counts().to_dict() == {"train": 5011, "test": 4952}
    assert len(table.attrs["classes"]) == 20
    assert table.groupby("split")["aeroplane"].sum().to_dict() == {"train": 238, "test": 204}


@given(st.integers(0, 230), st.integers(0, 12), st.lists(st.sampled_from(b"01- \n\r\0\xff"), max_size=4).map(bytes))
def test_a_mangled_voc_list_is_read_in_full_or_refused_by_name(tmp_path_factory, start, length, insert):
    folder = make_voc(tmp_path_factory.mktemp("voc"))
    clean, file = read_voc_lists(folder), folder / "ImageSets/Main/bars_test.txt"
    file.write_bytes((content := file.read_bytes())[:start] + insert + content[start + length :])
    try:
        table = read_voc_lists(folder)
    except ValueError as error:
        assert "bars_test.txt" in str(error)
    else:
        assert table.path.equals(clean.path) and (table.bars.fillna(2) != clean.bars.fillna(2)).sum() <= 1
