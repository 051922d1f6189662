"""The same bytes on another machine, and the checks that tell when they are not."""

import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from PIL import Image

import decompext as dx
from decompext import _rounding
from decompext._messages import advice, notify
from decompext._rounding import SETTINGS
from decompext.store.cache import entry_key
from reproduce import ROOT
from reproduce.harness import checking, provenance
from reproduce.harness.checking import Comparison, Difference, check_seed
from reproduce.harness.items import Item
from reproduce.harness.lab import Lab, prepare_workers, without_advice_on_size
from reproduce.harness.outputs import FIGURES, estimate
from reproduce.harness.provenance import Summary, relative_distance
from reproduce.harness.running import run_seed
from reproduce.harness.studies import Study, presets

needs_avx2 = pytest.mark.skipif(not _rounding.is_supported(), reason="needs x86-64 Linux with AVX2")
STUDY = Study("fang2014", "scene15", presets("arch4"), "test")


@pytest.fixture
def no_settings(monkeypatch):
    for name in SETTINGS:
        monkeypatch.setenv(name, "")  # so that the variable is restored even if the test sets it
        monkeypatch.delenv(name)


@needs_avx2
@pytest.mark.usefixtures("no_settings")
def test_the_libraries_obey_the_settings_and_a_users_own_value_is_kept(tmp_path):
    def run(**variables):
        command = [sys.executable, "-m", "reproduce", "run", "fang2014/fig11", "--out", tmp_path]
        done = subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, check=True)
        return json.loads((tmp_path / "fang2014/fig11.json").read_text())["parts"]["all"], done.stderr

    record, messages = run()
    assert record["rounding"] == SETTINGS and "OPENBLAS" not in messages
    assert {each.split()[-1] for each in record["blas"]} == {"Haswell"}
    record, messages = run(OPENBLAS_CORETYPE="Nehalem")
    assert {each.split()[-1] for each in record["blas"]} == {"Nehalem"}
    assert "Only a tolerance can be expected" in messages and "OPENBLAS_CORETYPE is Nehalem" in messages


@pytest.mark.usefixtures("no_settings")
def test_a_processor_without_avx2_is_asked_for_nothing(monkeypatch):
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_features", lambda: {"avx": True, "fma": True, "avx2": False})
    _rounding.apply_settings()
    assert not _rounding.current_settings() and "AVX2" in provenance.obstacles()[0]


@pytest.mark.usefixtures("no_settings")
def test_work_that_was_rounded_otherwise_is_not_reused(monkeypatch):
    keys = {entry_key("layers", 1)}
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
        keys.add(entry_key("layers", 1))
    assert len(keys) == 5


@needs_avx2
@pytest.mark.usefixtures("no_settings")
def test_a_clusters_workers_are_restarted_with_the_settings_or_refused():
    from distributed import Client

    def blas():
        import numpy  # noqa: F401
        import threadpoolctl

        return {each["architecture"] for each in threadpoolctl.threadpool_info() if "architecture" in each}

    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        prepare_workers(client.scheduler.address)
        assert list(client.run(_rounding.current_settings).values()) == [SETTINGS]
        assert list(client.run(blas).values()) == [{"Haswell"}]
    os.environ["OPENBLAS_CORETYPE"] = "Nehalem"
    with (
        Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client,
        pytest.raises(ValueError, match="would round differently"),
    ):
        prepare_workers(client.scheduler.address)


def test_a_few_sums_tell_the_distance_between_two_runs(rng):
    values, records = rng.random(10_000), []
    for array in (values, values * (1 + 1e-4 * rng.standard_normal(len(values)))):
        summary = Summary()
        summary.add([array])
        records.append(summary.as_record())
    assert 0.3e-4 < relative_distance(*records) < 3e-4


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("committed")
    run_seed(STUDY, 1, Lab("smoke", folder / "cache"), folder)
    return folder


def _nudged(array):
    return array * np.float32(1.0001)


@pytest.mark.parametrize(
    ("stage", "owner", "name", "change"),
    [
        ("layers", "decompext.pipeline.extraction:Layers", "of", _nudged),
        ("descriptors", "decompext:SIFT", "describe", lambda found: replace(found, values=_nudged(found.values))),
        ("dictionaries", "decompext:SC", "learn", lambda arrays: {key: _nudged(own) for key, own in arrays.items()}),
        ("signatures", "decompext:Pooled", "encode", _nudged),
        ("scores", "decompext:ImageClassifier", "decision_function", _nudged),
    ],
)
def test_a_change_is_found_at_its_own_stage(committed, tmp_path, monkeypatch, stage, owner, name, change):
    original = getattr(kind := pkgutil.resolve_name(owner), name)
    monkeypatch.setattr(kind, name, lambda *arguments, **options: change(original(*arguments, **options)))
    found = check_seed(STUDY, 1, Lab("smoke", tmp_path / "cache"), committed, tmp_path)
    assert f"FAILS: the {stage} are the first stage to differ" in found.line(exact=True)


def test_check_recomputes_a_seed_and_tells_other_predictions_from_other_images(reproduce, tmp_path):
    check = "run", "xiao2014/fig06", "--check", "--seed", 1, "--out", tmp_path
    reproduce("run", "xiao2014/fig06", "--tier", "smoke", "--out", tmp_path)
    assert reproduce(*check)[:2] == (0, "xiao2014/caltech101-context, seed 1: identical\n")

    (path,) = tmp_path.rglob("*.npz")
    stored = dict(np.load(path))
    image = np.flatnonzero(stored["sides"][0] == 2)[0]
    stored["mistakes"][0, 0, image] = 0 if stored["mistakes"][0, 0, image] else 1 + (stored["labels"][image] + 1) % 3
    np.savez(path, **stored)
    code, out, _ = reproduce(*check)
    assert code == 1 and "FAILS: 1 of " in out and "predictions differ" in out

    record = json.loads(path.with_suffix(".json").read_text())
    path.with_suffix(".json").write_text(json.dumps(record | {"images": "other"}))
    assert "are not those that the committed run read" in reproduce(*check)[1]


def test_check_names_the_commit_only_if_the_code_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "ROOT", tmp_path)
    (tmp_path / "code.py").write_text("x = 1")
    assert "history does not hold" in provenance.code_changes({"commit": "0000000"})
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m first"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    record = {"commit": provenance.commit()}
    assert provenance.code_changes(record) is None
    (tmp_path / "code.py").write_text("x = 2")
    assert provenance.code_changes(record).endswith(f"git checkout {record['commit']}")


def test_check_notices_a_stale_table_or_picture(reproduce, tmp_path):
    check = "run", "fang2014/fig03", "--check", "--out", tmp_path
    reproduce("run", "fang2014/fig03", "--out", tmp_path)
    assert reproduce(*check)[:2] == (0, "fang2014/fig03: identical\n")
    Image.open(picture := tmp_path / "fang2014/fig03.png").rotate(180).save(picture)
    assert "the picture differs" in reproduce(*check)[1]
    table = pd.read_csv(path := tmp_path / "fang2014/fig03.csv")
    table.assign(share_kept=table.share_kept[::-1].to_numpy()).to_csv(path, index=False)
    code, out, _ = reproduce(*check)
    assert code == 1 and "FAILS: the table differs in share_kept" in out


@pytest.mark.parametrize(("obstacles", "code", "word"), [([], 1, "FAILS"), (["it is Arm"], 0, "within the tolerance")])
def test_the_audit_tolerates_nothing_where_bytes_are_promised(reproduce, monkeypatch, obstacles, code, word):
    comparisons = [Comparison("first", None), Comparison("second", Difference("slightly off", tolerable=True))]
    monkeypatch.setattr(checking, "audit", lambda *_: comparisons)
    monkeypatch.setattr(provenance, "obstacles", lambda: obstacles)
    assert reproduce("check")[:2] == (code, f"first: identical\nsecond: {word}: slightly off\n1 of 2 are identical.\n")


def test_a_first_seed_is_expected_to_cost_what_the_slowest_did_and_the_others_the_median(tmp_path, monkeypatch):
    item = Item("fang2014/materials")
    shutil.copytree(FIGURES / "fang2014", tmp_path / "fang2014", ignore=shutil.ignore_patterns("*.npz", "*.p??"))
    monkeypatch.setattr("reproduce.harness.outputs.FIGURES", tmp_path)
    for path, minutes in zip((tmp_path / item.studies["kth-tips"].id).iterdir(), [30, 1, *[8] * 6], strict=True):
        path.write_text(json.dumps({"cpu_seconds": 60 * minutes}))
    assert estimate(item, item.parts, "paper", n_seeds=1).startswith("30 min of CPU")
    assert estimate(item, item.parts, "paper").startswith("86 min of CPU")
    assert estimate(Item("fang2014/table5"), ["voc2007"], "paper").startswith("never timed")


def test_the_lock_has_hashes_and_no_address_and_meets_the_packages_requirements():
    lock = provenance.LOCK.read_text()
    locked = dict(re.findall(r"^([\w-]+)==(\S+) \\\n    --hash=sha256:", lock, re.MULTILINE))
    assert len(locked) == lock.count("==") and "://" not in lock
    for requirement in map(
        Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    ):
        if not requirement.marker or requirement.marker.evaluate({"sys_platform": "linux"}):
            assert locked[requirement.name] in requirement.specifier, "the lock is stale: make lock"


def test_the_citation_has_the_packages_version():
    assert f"\nversion: {dx.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_a_run_is_not_advised_to_keep_more_detail(caplog):
    with without_advice_on_size():
        notify("Large images are shrunk" + advice("; use", max_size=600), important=True)
        notify("Two images are alike", important=True)
    assert caplog.messages == ["Two images are alike"]
