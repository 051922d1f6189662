"""The explorer in a real browser, against a server of the tests' own on a free loopback port."""

import http.client
import socket
import struct
import zlib
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import tifffile

import decompext as dx
from decompext.explorer import TOPICS
from reproduce.races.explorer import chromium, find_chromium, serving

pytest.importorskip("shiny", reason="the explorer needs the `explore` extra")
expect = pytest.importorskip("playwright.sync_api", reason="these tests need the `browser-test` extra").expect
pytestmark = pytest.mark.skipif(find_chromium() is None, reason="there is no Chromium on the PATH")
expect.set_options(timeout=90_000)  # a view's first use compiles

VIEWS = {view.name: (topic, view) for topic, views in TOPICS.items() for view in views}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def address(photograph):
    with serving(photograph) as address:
        yield address


@pytest.fixture
def page(browser, address):
    """The page, which must load nothing from anywhere else, and raise no error."""
    faults = []
    with browser.new_page() as page:
        page.set_default_timeout(90_000)
        page.on("request", lambda sent: sent.url.startswith((address, "data:")) or faults.append(sent.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("response", lambda response: response.status < 400 or faults.append(response.url))
        page.goto(address)
        yield page
    assert faults == []


def open_view(page, name):
    topic, view = VIEWS[name]
    page.get_by_role("tab", name=topic, exact=True).click()
    if len(TOPICS[topic]) > 1:
        page.get_by_role("tab", name=view.title, exact=True).click()
    expect(page.locator(f"#{name} figure").first).to_be_visible()


def pictures(page, name):
    pairs = "figures => figures.map(each => [each.dataset.picture, each.querySelector('img').src])"
    return dict(page.eval_on_selector_all(f"#{name} figure", pairs))


def changed_by(page, name, action):
    """The names of the pictures that differ once the view has answered the action."""
    before, code = pictures(page, name), page.locator(f"#{name}_code")
    text = code.inner_text()
    action()
    expect(code).not_to_have_text(text)
    expect(page.locator(f"#{name} .working")).to_have_count(0)
    return {key for key, source in pictures(page, name).items() if source != before.get(key)}


def click_at(element, across, down):
    box = element.bounding_box()
    element.click(position={"x": across * box["width"], "y": down * box["height"]}, force=True)


def move(page, identifier, value):
    """Choose an option, or click this far along a slider."""
    if isinstance(value, str):
        page.select_option(f"#{identifier}", value)
    else:
        click_at(page.locator(f".shiny-input-container:has(#{identifier}) .irs-line"), value, 0.5)


PATCH = "layer gradients sift codes lbp"
CONTEXT = "place neighbours templates weights codes"
# For each control, where to move it, and exactly the pictures that must then change.
EFFECTS = {
    "solve": {"lam": (0.6, "structure texture")},
    "steps": {
        "step": (0.5, "iterate energy gap"),
        "tau": ("0.3", "iterate energy gap"),
        "sign": ("as the paper prints it (-)", "iterate energy gap"),
    },
    "scales": {"scale": (0.8, "band structure texture")},
    "models": {
        "lam": (0.6, "tvl1-structure tvl1-texture difference"),
        "rof_lam": (0.6, "rof-structure rof-texture difference"),
    },
    "patch": {"layer": ("texture 3", PATCH), "size": (0.05, PATCH), "across": (0.7, PATCH), "down": (0.7, PATCH)},
    "codes": dict.fromkeys(("k", "beta", "gamma", "across", "down"), (0.75, "plane errors codes")),
    "dictionary": {"rounds": (0.5, "atoms costs"), "method": ("K-SVD, with OMP", "atoms costs")},
    "context": {"beta": (0.9, "codes"), "radius": (0.9, CONTEXT), "across": (0.1, CONTEXT), "down": (0.9, CONTEXT)},
    "weights": {
        **dict.fromkeys(("first", "second", "third"), (0.85, "yours shares rounds")),
        "rounds": (0.7, "shares rounds learned"),
    },
    "model": {
        "explained": ("the runner-up", "terms evidence channel0 channel1"),
        "crop": ("cat", "image scores terms evidence channel0 channel1"),
    },
}


@pytest.mark.parametrize("name", VIEWS)
def test_each_control_changes_the_right_pictures(page, name):
    open_view(page, name)
    view = VIEWS[name][1]
    assert EFFECTS[name].keys() == view.controls.keys()
    for control, (value, expected) in EFFECTS[name].items():
        changed = changed_by(page, name, lambda: move(page, f"{name}_{control}", value))  # noqa: B023
        # Two patches can share their nearest word and its neighbours, and so their row of the templates.
        assert changed | ({"templates"} & set(expected.split())) == set(expected.split()), control
    widths = page.eval_on_selector_all(f"#{name} .equations img", "images => images.map(each => each.naturalWidth)")
    assert len(widths) == len(view.equations) and min(widths) > 50
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 360")


def test_a_click_on_a_picture_picks_that_place(page):
    open_view(page, "patch")
    click_at(page.locator("#patch .clickable img"), 0.75, 0.25)
    expect(page.locator("#patch_code")).to_contain_text("patch = image[8:40, 80:112]")  # of 96 x 128 pixels
    open_view(page, "codes")
    click_at(page.locator("#codes .clickable img"), 0.8, 0.15)
    expect(page.locator("#codes .summary")).to_contain_text("at (0.6, 0.7), and its nearest word is number 2")


def test_a_saved_layer_is_the_librarys(page, photograph):
    open_view(page, "scales")
    with page.expect_download() as download:
        page.locator("#scales").get_by_text("Save the texture").click()
    saved = tifffile.imread(download.value.path())
    np.testing.assert_allclose(saved, dx.decompose(dx.load_image(photograph)).textures[2], atol=1e-6)


def upload(page, kind, name, content):
    page.set_input_files(f"#{kind}_file", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def png_that_claims(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"\0")) + chunk(b"IEND", b"")


def test_a_bad_file_gets_a_message_and_its_name_stays_text(page, photograph, tmp_path):
    open_view(page, "solve")
    notice, before = page.locator("#notice"), pictures(page, "solve")
    upload(page, "image", "<i id=markup>notes.png", b"These are not pixels.")
    expect(notice).to_contain_text("That file cannot be used. <i id=markup>notes.png")
    upload(page, "image", "vast.png", png_that_claims(20_000, 20_000))
    expect(notice).to_contain_text("over the limit of 150 megapixels")
    with open(tmp_path / "heavy.tif", "wb") as file:
        file.truncate(201 * 10**6)
    page.set_input_files("#image_file", tmp_path / "heavy.tif")
    expect(notice).to_contain_text("heavy.tif is too large: the page takes images of up to 200 MB")
    assert pictures(page, "solve") == before

    assert "image" in changed_by(page, "solve", lambda: move(page, "image", "Coins"))
    expect(notice).to_have_text("")
    changed_by(page, "solve", lambda: upload(page, "image", "<i id=markup>me.png", photograph.read_bytes()))
    expect(page.locator("#solve_code")).to_contain_text("dx.load_image('<i id=markup>me.png'")
    assert pictures(page, "solve") == before and page.locator("#markup").count() == 0


@pytest.mark.filterwarnings("ignore:.*another size")
def test_a_users_model_is_explained_and_a_bad_one_is_named(page, model_file, photograph):
    page.get_by_role("tab", name="A trained model").click()
    upload(page, "model", "<i id=markup>.dxm", b"This is not a model.")
    expect(page.locator("#model .alert")).to_contain_text("This cannot be shown: <i id=markup>.dxm")
    page.set_input_files("#model_file", model_file)
    found = dx.ImageClassifier.load(model_file).explain(photograph)
    expect(page.locator("#model .summary")).to_contain_text(f"mine.dxm chose {found.label}. The score of")
    expect(page.locator("#model .summary")).to_contain_text(f"{found.score:+.2f}")
    expect(page.locator("#model .alert")).to_contain_text("has another size than the training images")
    assert page.locator("#markup, #model .summary b").count() == 0


def test_the_first_load_shows_progress_while_it_compiles(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with serving() as address, browser.new_page() as page:
        page.goto(address)
        expect(page.locator("#solve .working")).to_be_visible()
        assert page.locator("#solve figure").count() == 0
        expect(page.locator("#solve figure")).to_have_count(3)
        expect(page.locator("#solve .working")).to_have_count(0)


def test_it_listens_on_loopback_and_answers_only_its_own_page(address):
    port = urlsplit(address).port
    listening = [
        each.laddr
        for child in psutil.Process().children()
        for each in child.net_connections()
        if each.status == "LISTEN"
    ]
    assert [each.ip for each in listening if each.port == port] == ["127.0.0.1"]

    def status(path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers={name.replace("_", "-"): text for name, text in headers.items()})
        code = connection.getresponse().status
        connection.close()
        return code

    assert (status("/"), status("/", Host=f"localhost:{port}"), status("/", Host="elsewhere.invalid")) == (
        200,
        200,
        400,
    )
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    upgrade["Sec_WebSocket_Key"] = "A" * 22 + "=="
    assert status("/websocket/", **upgrade, Origin=address.rstrip("/")) == 101
    assert status("/websocket/", **upgrade, Origin="http://elsewhere.invalid") == 403


def test_the_command_refuses_a_bad_image_and_a_busy_port(cli, tmp_path):
    (tmp_path / "notes.png").write_text("These are not pixels.")
    code, out, messages = cli("explore", tmp_path / "notes.png", "--no-browser")
    assert (code, out) == (1, "") and "notes.png" in messages
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, out, messages = cli("explore", "--port", taken.getsockname()[1], "--no-browser")
    assert (code, out) == (1, "") and "choose another --port" in messages
