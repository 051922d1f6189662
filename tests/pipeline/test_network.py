"""The pretrained network. All but the last two tests run on a stand-in, and need neither torch nor a download."""

import hashlib
import json
import sys
import types
import zipfile

import numpy as np
import pytest
from samples import photograph, small

import decompext as dx
from decompext.store import network_weights as weights

NAME = "facebook/dinov2-small"
COMMIT, *HASHES = weights.DOWNLOADABLE[NAME]
NO_SETTINGS = hashlib.sha256(b"{}").hexdigest()


@pytest.fixture
def own_weights(tmp_path):
    (folder := tmp_path / "2024").mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(b"numbers")
    return folder, hashlib.sha256(b"numbers").hexdigest()


@pytest.fixture
def downloads(monkeypatch):
    """A hub that cannot be reached. Gives the names that were asked for."""
    asked = []

    def download(name, file, revision):
        asked.append((name, revision))
        raise RuntimeError("no network")

    hub = types.SimpleNamespace(hf_hub_download=download, try_to_load_from_cache=lambda name, file, revision: None)
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    return asked


def network_in(path):
    return json.loads(zipfile.ZipFile(path).read("header.json"))["channels"][-1]["descriptor"]["parameters"]


@pytest.mark.usefixtures("remembered_layers")
def test_the_network_runs_once_for_each_image_and_layer_and_feeds_any_coder(toy_network, training, testing):
    patches, faint = dx.Network(side=56), dx.Network(side=56, stretch=True)
    channels = [
        dx.Channel("original", dx.Network(side=56, features="whole"), dx.Average()),
        dx.Channel("texture1", faint, dx.LLC(n_atoms=8)),
        dx.Channel("original", dx.Located(patches), dx.Fisher(n_atoms=2, n_components=4)),
        dx.Channel("texture1", faint, dx.CALC(n_atoms=10)),
        dx.Channel("original", patches, dx.Average(levels=(1, 2))),
    ]
    classifier = dx.ImageClassifier(channels).fit(*training)
    assert len(toy_network) == 2 * len(training[0])
    toy_network.clear()
    found = classifier.explain(testing[0][0])
    assert len(toy_network) == 2 and found.label == testing[1][0]
    assert [each.sum() for each in found.maps.values()] == pytest.approx(list(found.contributions), abs=1e-4)


def test_the_network_sees_colour_where_there_is_some_and_grey_where_there_is_none(toy_network, training):
    grey, labels = (column[::3] for column in training)
    coloured = [np.dstack([image, image // 2, image]) for image in grey]
    for images, component in ((grey, "original"), (coloured, "color")):
        assert small("pretrained", n_atoms=4).fit(images, labels).channels_[-1].component == component


def test_patches_lie_on_a_grid_in_the_images_proportions(toy_network):
    described = dx.Network(side=84).describe(photograph(20, 45))
    assert described.grid == (4, 9) and toy_network[0].shape == (56, 126, 3)
    np.testing.assert_allclose(described.centers[[0, 1, -1]], [[2, 2], [2, 7], [17, 42]])
    assert dx.Network().count((1, 100_000)) == 256


def test_a_model_names_its_weights_and_their_hash(toy_network, own_weights, cli, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train = ["train", folder, "--preset", "pretrained", "--set", "n_atoms=4", "--set", "step=12", "--out"]
    assert cli(*train, "listed")[0] == cli(*train, "own", "--set", "weights=2024")[0] == 0
    assert network_in("listed").items() >= {"weights": NAME, "sha256": HASHES[0], "config_sha256": HASHES[1]}.items()
    assert network_in("own").items() >= {"weights": str(own_weights[0]), "sha256": own_weights[1]}.items()
    assert not [
        name
        for name in zipfile.ZipFile("own").namelist()
        if name.startswith(("channel6/descriptor", "channel7/descriptor"))
    ]
    moved = dx.ImageClassifier.load("listed").set_params(weights="2024")._running_extractor().channels[-1].descriptor
    assert (moved.weights, moved.sha256) == (str(own_weights[0]), HASHES[0])


def test_only_listed_names_are_downloaded_and_other_weights_are_refused(own_weights, downloads):
    folder, sha256 = own_weights
    assert weights.folder_of(str(folder), sha256, NO_SETTINGS) == folder
    with pytest.raises(ValueError, match="other weights than the model was trained with"):
        weights.folder_of(str(folder), "0" * 64, NO_SETTINGS)
    with pytest.raises(FileNotFoundError, match="is neither"):
        weights.folder_of("stranger/network", sha256, NO_SETTINGS)
    assert not downloads
    for named in (NAME, "/a/colleagues/folder"):
        with pytest.raises(ConnectionError, match=r"Connect to the internet once, or copy .* into a folder"):
            weights.folder_of(named, *HASHES)
    assert downloads == [(NAME, COMMIT)] * 2


def test_cached_weights_need_no_request(own_weights, downloads):
    folder, sha256 = own_weights
    cache = {(NAME, COMMIT, file): str(folder / file) for file in weights.FILES}
    sys.modules["huggingface_hub"].try_to_load_from_cache = lambda name, file, revision: cache[name, revision, file]
    assert weights.folder_of(NAME, sha256, NO_SETTINGS) == folder and not downloads


def test_the_configuration_is_part_of_the_networks_identity_and_of_the_caches_key(toy_network, own_weights):
    folder, sha256 = own_weights
    keys, images = [], photograph(28, 28)

    def recall(key, compute):
        keys.append(key[:-1])
        return compute()

    pinned = []
    for text in ('{"heads": 6, "eps": 1}', '{"eps": 1,\r\n"heads": 6, "saved_by": "me"}', '{"heads": 3, "eps": 1}'):
        (folder / "config.json").write_text(text)
        pinned.append(dx.Network(weights=folder).pinned())
        dx.Network(weights=folder, sha256=sha256, recall=recall).describe(images)  # as an earlier model names it
    assert pinned[0] == pinned[1] != pinned[2] and keys[0] == keys[1] != keys[2]
    with pytest.raises(ValueError, match="another configuration than the model was trained with"):
        weights.folder_of(str(folder), sha256, pinned[0].config_sha256)
    assert dx.Network(sha256=HASHES[0]).config_sha256 == HASHES[1]


def test_without_the_extra_the_message_says_what_to_install(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    code, _, message = cli("train", folder, "--preset", "pretrained", "--out", tmp_path / "model")
    assert code == 1 and "pip install 'decompext[pretrained]'" in message


def test_the_real_network_gives_the_features_of_its_makers_own_code():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    try:
        folder = weights.folder_of(NAME, *HASHES)
    except ConnectionError:
        pytest.skip("the weights cannot be downloaded")
    image = np.dstack([photograph(56, 84) ** power for power in (1, 2, 0.5)]).astype(np.float32)
    pixels = (torch.from_numpy(image) - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.inference_mode():
        theirs = transformers.AutoModel.from_pretrained(folder)(pixels.permute(2, 0, 1)[None])
    for features, tokens in (("whole", theirs.pooler_output), ("patches", theirs.last_hidden_state[0, 1:])):
        ours = dx.Network(side=69, features=features).describe(image).values
        np.testing.assert_allclose(ours, torch.nn.functional.normalize(tokens), atol=1e-5)


@pytest.mark.parametrize("hub_is_quiet", [False, True])
def test_loading_leaves_the_users_progress_bars_as_they_were(tmp_path, capfd, hub_is_quiet):
    transformers, hub = pytest.importorskip("transformers"), pytest.importorskip("huggingface_hub.utils")
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=14)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    transformers.logging.enable_progress_bar()
    if hub_is_quiet:
        hub.disable_progress_bars()
    capfd.readouterr()
    dx.Network(weights=tmp_path, side=28).describe(photograph(28, 28))
    assert transformers.logging.is_progress_bar_enabled() and hub.are_progress_bars_disabled() == hub_is_quiet
    assert capfd.readouterr() == ("", "")
