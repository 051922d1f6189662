import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import small

import decompext as dx
from decompext.pipeline import unknown as novelty

pytestmark = pytest.mark.usefixtures("remembered_layers")
FIXTURES = Path(__file__).parents[1] / "fixtures"
MODEL = FIXTURES / "format1.dxm"


def members():
    with zipfile.ZipFile(MODEL) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in (members() | changes).items():
            if content is not None:
                archive.writestr(name, content)
    return path


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def header(**changes):
    return {"header.json": json.dumps(json.loads(members()["header.json"]) | changes)}


@pytest.mark.parametrize(("name", "channel"), [("format1", "texture6-sift12"), ("format1-fusion", "original-sift16xy")])
def test_a_model_of_format_1_gives_its_recorded_scores(name, channel):
    """Every release must pass this with the files as they are."""
    recorded, model = np.load(FIXTURES / f"{name}.npz"), dx.ImageClassifier.load(FIXTURES / f"{name}.dxm")
    assert model.kernel_weights_[channel] > 0.05
    np.testing.assert_allclose(
        model.decision_function(recorded["images"]), recorded["scores"], atol=recorded["tolerance"]
    )


def test_a_model_stops_growing_with_its_training_set(training, tmp_path, monkeypatch):
    monkeypatch.setattr(novelty, "MOST_SKETCHES", len(training[1]))
    small().fit(*training).save(tmp_path / "few")
    small().fit(training[0] * 3, np.tile(training[1], 3)).save(tmp_path / "many")
    assert 0 <= (tmp_path / "many").stat().st_size - (tmp_path / "few").stat().st_size < 10  # the digits of its counts


def test_a_failed_save_leaves_the_old_model(tmp_path, monkeypatch):
    model = dx.ImageClassifier.load(MODEL)
    (tmp_path / "model").write_text("precious")

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space left"):
        model.save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_loading_runs_no_code(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    inside = rewritten(tmp_path / "inside", {"head/shares.npy": npy(np.array([Trap(tmp_path / "sprung")]))})
    for path, message in ((tmp_path / "pickled", "is not a decompext model"), (inside, "not plain numbers")):
        with pytest.raises(ValueError, match=message):
            dx.ImageClassifier.load(path)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda: header(version=4), "format 4, newer than 3: upgrade"),
        (lambda: header(format="something else"), "is not a decompext model"),
        (lambda: header(classes=["a", "b"]), "head/weights"),
        (lambda: header(decomposition={"kind": "os.system"}), "unknown kind"),
        (lambda: {"channel0/encoder/dictionary.npy": npy(np.ones((12, 127), "f4"))}, "SC's dictionary"),
        (lambda: {"channel0/encoder/dictionary.npy": None}, "SC has no dictionary"),
        (lambda: {"head/intercepts.npy": npy(np.full(3, np.nan))}, "NaN"),
        (lambda: {"head/shares.npy": npy(np.ones(3)).replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }")}, "shape"),
    ],
)
def test_a_damaged_model_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(ValueError, match=f"received.dxm.*{message}"):
        dx.ImageClassifier.load(rewritten(tmp_path / "received.dxm", changes()))


def test_truncated_and_compressed_files_are_refused(tmp_path):
    (tmp_path / "half").write_bytes(MODEL.read_bytes()[:9000])
    with pytest.raises(ValueError, match="half is cut short"):
        dx.ImageClassifier.load(tmp_path / "half")
    with pytest.raises(ValueError, match="compressed"):
        dx.ImageClassifier.load(rewritten(tmp_path / "bomb", {}, zipfile.ZIP_DEFLATED))


def loads_and_scores_or_is_refused(path):
    try:
        model = dx.ImageClassifier.load(path)
        scores = model.decision_function(np.load(FIXTURES / "format1.npz")["images"][:1])
    except (ValueError, MemoryError) as error:
        assert str(error)
        return None
    assert np.isfinite(scores).all()
    return scores


@settings(max_examples=100)
@given(st.one_of(st.integers(-3000, 3000), st.integers(0, 10**6)), st.integers(1, 255))
def test_fuzzed_bytes_never_change_a_score(tmp_path, place, flip):
    content = bytearray(MODEL.read_bytes())
    content[place % len(content)] ^= flip
    (tmp_path / "model").write_bytes(content)
    if (scores := loads_and_scores_or_is_refused(tmp_path / "model")) is not None:
        np.testing.assert_array_equal(scores, loads_and_scores_or_is_refused(MODEL))


@settings(max_examples=200)
@given(st.data(), st.sampled_from([None, -1, 0, 3, 0.5, 10**12, 10**30, "", "SC", [], [0], [[1]], {}, True]))
def test_fuzzed_headers_are_refused_or_work(tmp_path, data, value):
    def places(node):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
            yield from [(node, key), *places(child)]

    tree = json.loads(members()["header.json"])
    node, key = list(places(tree))[data.draw(st.integers(0, len(list(places(tree))) - 1))]
    node[key] = value
    loads_and_scores_or_is_refused(rewritten(tmp_path / "model", {"header.json": json.dumps(tree)}))
