"""Caches, clusters and batch systems that go wrong, and settings under which nothing can be learned."""

import errno
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from samples import python, small
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

import decompext as dx
import reproduce
from decompext._memory import cgroup_limits
from decompext.learning.labels import as_targets
from decompext.learning.metrics import corrected_difference
from decompext.learning.svm import train_one_against_all
from decompext.store import cache as cache_module
from decompext.store.cache import Cache, entry_key


@dataclass(frozen=True, kw_only=True)
class Projected(dx.Descriptor):
    cache_key = "1"

    def describe(self, layer):
        sift = dx.dense_sift(layer, step=8)
        return dx.Descriptors(sift.values @ self.arrays["weights"], sift.centers, sift.grid, sift.image_shape)


@dataclass(frozen=True, kw_only=True)
class Weighted(dx.Encoder):
    cache_key = "1"

    def encode(self, descriptors):
        return descriptors.values.mean(axis=0) * self.arrays["weights"]


def test_supplied_arrays_are_part_of_a_channels_identity_and_stay(training, rng, tmp_path):
    def classifier(projection, weights, cache):
        parts = Projected().with_arrays({"weights": projection}), Weighted().with_arrays({"weights": weights})
        return dx.ImageClassifier([dx.Channel("original", *parts)], cache=cache).fit(*training)

    projections, weights = rng.random((2, 128, 6), np.float32), rng.random((2, 6), np.float32)
    for arrays in [(projections[0], weights[0]), (projections[1], weights[0]), (projections[1], weights[1])]:
        cached, fresh = (classifier(*arrays, cache).decision_function(training[0]) for cache in (tmp_path, False))
        np.testing.assert_array_equal(cached, fresh)
    classifier(*arrays, False).save(tmp_path / "model")
    refitted = dx.ImageClassifier.load(tmp_path / "model", [Projected, Weighted]).fit(*training)
    np.testing.assert_array_equal(refitted.decision_function(training[0]), fresh)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES])
def test_a_cache_that_cannot_be_written_gets_one_warning(code, cli, folder, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(cache_module, "write_archive", refuse)
    exit_code, _, messages = cli("train", folder, "--out", tmp_path / "model", "--preset", "llc", "--set", "n_atoms=8")
    assert exit_code == 0 and messages.count("without the cache") == 1 and os.strerror(code) in messages


def test_a_full_cache_drops_what_is_cheapest_to_make_again(tmp_path, monkeypatch):
    monkeypatch.setenv("DECOMPEXT_CACHE_GB", "0.0003")
    cache, entry = Cache(tmp_path), {"a": np.zeros(5000)}
    dear = [entry_key(kind, 0) for kind in ("channel", "gram", "layers")]
    for key in [abandoned := entry_key("channel", 1), *dear]:
        cache.put(key, entry)
    os.utime(next(tmp_path.rglob(f"{abandoned}.dxc")), (time.time() - 30 * 86400,) * 2)
    for number in range(20):
        cache.put(entry_key("signature", number), entry)
    assert all(cache.get(key) for key in dear) and cache.get(abandoned) is None
    assert len(list(tmp_path.rglob("*-signature.dxc"))) < 5


def test_a_damaged_cache_of_compiled_code_gets_one_warning_and_mends_itself(tmp_path, monkeypatch):
    from numba.core import config

    from decompext import _jit

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(_jit._ForgivingCache, "warned", False)

    def twice(x):
        return 2 * x

    assert _jit.kernel(twice)(1) == 2
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(b"")
    with pytest.warns(UserWarning, match="compiling afresh") as caught:
        assert _jit.kernel(twice)(2) == 4
    again = _jit.kernel(twice)
    assert len(caught) == 1 and again(3) == 6 and again.stats.cache_hits

    monkeypatch.setattr(_jit._ForgivingCache, "vector_operations", "edited")
    outdated = _jit.kernel(twice)
    assert outdated(4) == 8 and not outdated.stats.cache_hits


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/slurm/job_7/step_0/task_0", {"slurm/job_7/memory.max": "4096", "slurm/job_7/step_0/memory.max": "max"}),
        ("5:cpu:/other\n4:memory:/slurm/job_7/step_0", {"memory/slurm/job_7/memory.limit_in_bytes": "4096"}),
        ("4:memory:/docker/a1b2", {"memory/memory.limit_in_bytes": "4096"}),  # a container sees only its own group
    ],
)
def test_a_limit_on_any_enclosing_control_group_is_seen(membership, files, tmp_path):
    for name, text in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cgroup_limits(tmp_path / "cgroup", tmp_path) == [4096]


STUCK = """
import sys, time, decompext, decompext.cli
def learn(*_):
    print("learning", flush=True)
    time.sleep(300)
decompext.SC.learn = learn
decompext.cli.main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_a_run_without_its_threads_and_leaves_nothing(name, folder, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    options = ["--out", tmp_path / "model", "--preset", "arch4", "--set", "n_scales=1", "--jobs", "2", "--no-cache"]
    command, pipes = [sys.executable, "-c", STUCK, "train", folder, *options], {"stdout": -1, "stderr": -1}
    heed_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background job ignores it)
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}, preexec_fn=heed_ctrl_c, **pipes) as run:
        try:
            assert run.stdout.readline().startswith(b"learning") and list(scratch.rglob("*-layers.dxc"))
            run.send_signal(getattr(signal, name))
            assert run.wait(60) == 128 + getattr(signal, name)
        finally:
            run.kill()
        assert b"Traceback" not in run.stderr.read() and not list(scratch.iterdir())


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **options) as started:
        yield started


def test_a_client_survives_cloning_and_a_cluster_with_no_workers_is_waited_for(cluster, training, caplog):
    with cluster.get_client() as client:
        classifier = small("llc", scheduler=client)
        assert clone(classifier).scheduler is client
        assert pickle.loads(pickle.dumps(classifier)).scheduler == cluster.scheduler_address

        def join_when_asked():
            while "Waiting for workers" not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.01)
            cluster.scale(1)

        deadline = time.monotonic() + 30
        threading.Thread(target=join_when_asked).start()
        assert cross_val_score(classifier, *training, cv=2).min() > 0.75
        assert "Waiting for workers" in caplog.text
        assert dx.evaluate({"llc": classifier}, *training, cv=2).scores.accuracy.min() > 75
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("decompext")]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send this signal")
@pytest.mark.parametrize("mishap", ["terminated", "scheduler lost"])
def test_a_run_on_a_cluster_ends_with_no_traceback(mishap, cluster, folder, tmp_path):
    options = ["--out", tmp_path / "model", "--preset", "llc", "--quiet", "--scheduler", cluster.scheduler_address]
    with subprocess.Popen([sys.executable, "-m", "decompext", "train", folder, *options], stderr=-1, text=True) as run:
        try:
            assert "Waiting for workers" in run.stderr.readline()
            assert [name for name in cluster.scheduler.worker_plugins if name.startswith("decompext")]
            run.terminate() if mishap == "terminated" else cluster.close()
            code, messages = run.wait(60), run.stderr.read().splitlines()
        finally:
            run.kill()
    if mishap == "terminated":
        assert (code, messages) == (143, [])
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("decompext")]
    else:
        assert code == 1 and len(messages) == 1 and "stopped answering" in messages[0], messages


def test_scikit_learns_names_ignored_labels_and_grouped_searches(training):
    images, labels = training
    assert small("llc").fit(X=images, y=labels).predict(X=images[:1]).tolist() == ["across"]
    many = pd.get_dummies(labels).astype(float)
    many.iloc[0, 1] = np.nan
    fitted = small("llc").fit(images, many)
    many.iloc[1] = [0, np.nan, 0]  # its first label is wrong
    assert fitted.score(images, many) == pytest.approx(14 / 15)
    search = GridSearchCV(small("llc"), {"C": [10]}, cv=GroupKFold(2))
    assert dx.evaluate({"search": search}, images, labels, cv=2, groups=np.arange(15)).scores.accuracy.min() > 60


def test_a_model_that_learned_nothing_says_so_every_time(training, tmp_path):
    for _ in range(2):
        with pytest.warns(UserWarning, match="scores are constant"):
            small([dx.Channel("original", dx.SIFT(), dx.SC(gamma=3))], cache=tmp_path).fit(*training)


def test_a_huge_penalty_on_labels_that_conflict_ends(training, rng):
    with pytest.raises(ValueError, match="C must be at most"):
        small("llc", C=1e30).fit(*training)
    with pytest.warns(Warning, match="terminated early"):
        X = rng.standard_normal((40, 2))  # no line separates these classes
        train_one_against_all(X @ X.T, np.eye(2)[np.arange(40) % 2], 1e12)


def test_labels_that_are_not_classes_are_refused(rng):
    for labels, message in [
        (rng.random(12), "continuous"),
        ([1, "1", 2, 2], "mixes text and numbers"),
        (np.arange(30_000), "30,000 classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            as_targets(labels)
    assert as_targets([0.5, 2.5, 0.5, 1.0, 2.5, 1.0])[0].tolist() == [0.5, 1, 2.5]


def test_a_few_doses_are_classes(training):
    doses = np.where(training[1] == "down", 0.5, 1.5)
    assert small("llc").fit(training[0], doses).score(training[0], np.r_[0.5, doses[1:]]) == pytest.approx(14 / 15)


def test_input_that_would_be_misread_is_refused_by_name(cli, folder, training, tmp_path):
    assert "cache must be a folder" in cli("train", folder, "--out", tmp_path / "model", "--cache", "")[2]
    with pytest.raises(ValueError, match="images is a set"):
        small("llc").fit(set(dx.load_dataset(folder).path), training[1])
    with pytest.raises(ValueError, match="cache must be a folder"):
        small("llc", cache="").fit(*training)
    with pytest.raises(ValueError, match="X is a masked array"):
        dx.llc(np.ma.masked_equal(np.eye(6), 1), np.eye(6))


def test_equal_differences_get_no_interval():
    found = corrected_difference(np.array([100 / 3 - 25, 200 / 3 - 175 / 3, 25 / 3]), 0.5)
    assert found.mean == pytest.approx(25 / 3) and np.isnan(found[1:]).all()


def test_reproduce_imports_where_there_is_no_resource_module():
    found = pkgutil.walk_packages(reproduce.__path__, "reproduce.")
    names = [each.name for each in found if each.name != "reproduce.mutation.mutants"]  # it needs its own extra
    script = (
        f"import importlib, psutil, sys; sys.modules['resource'] = None; list(map(importlib.import_module, {names}))"
    )
    assert python("-c", script).stderr == b""
