import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import decompext as dx
from decompext.cli import run_program
from decompext.coding import calc_steps
from reproduce import ROOT
from reproduce.__main__ import app
from reproduce.engine import pools, verdicts
from reproduce.engine.catalogue import item_ids
from reproduce.engine.lab import Lab
from reproduce.engine.outputs import FIGURES
from reproduce.engine.studies import Protocol, Study, presets
from reproduce.pages import performance as page
from reproduce.pages import report
from reproduce.pages.blocks import filled


@pytest.fixture
def reproduce(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("DECOMPEXT_DATA", str(tmp_path / "no data"))

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            run_program(app, "reproduce", [str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.mark.usefixtures("remembered_layers")
def test_the_smoke_tier_makes_every_item_with_no_data(reproduce, tmp_path):
    assert reproduce("run", "--all", "--tier", "smoke", "--out", tmp_path)[0] == 0
    assert sum(name.split("/")[1].startswith(("fig", "table")) for name in item_ids()) >= 30
    for name in item_ids():
        described = json.loads((tmp_path / f"{name}.json").read_text())
        assert described["status"] == "smoke" and set(pd.read_csv(tmp_path / f"{name}.csv").tier) == {"smoke"}
        assert all(
            {"commit", "versions", "seed", "data", "settings", "seconds"} < set(each)
            for each in described["parts"].values()
        )
        assert (tmp_path / f"{name}.png").stat().st_size > 5000
        assert "table" not in name or all(
            "SMOKE" in (tmp_path / f"{name}.{kind}").read_text() for kind in ("md", "tex")
        )
    (tmp_path / "fang2014/fig13.png").unlink()
    assert reproduce("report", "--out", tmp_path)[0] == 0
    assert (tmp_path / "fang2014/fig13.png").exists() and "| smoke |" in (tmp_path / "replication.md").read_text()


def test_smoke_stays_out_of_figures_and_a_lower_tier_replaces_nothing(reproduce, tmp_path):
    assert "never written into figures" in reproduce("run", "fang2014/fig11", "--tier", "smoke", "--out", FIGURES)[2]
    reproduce("run", "fang2014/fig11", "--out", tmp_path)
    before = (tmp_path / "fang2014/fig11.json").read_text()
    assert (
        "keeps its results of the paper tier"
        in reproduce("run", "fang2014/fig11", "--tier", "smoke", "--out", tmp_path)[2]
    )
    assert (tmp_path / "fang2014/fig11.json").read_text() == before


def test_missing_data_is_named_and_the_other_items_still_run(reproduce, tmp_path):
    code, _, messages = reproduce("run", "fang2014/table5", "fang2014/fig11", "--out", tmp_path)
    assert code == 1 and "decompext datasets --download voc2007" in messages
    assert "| mean, ours | not run | not run |" in (tmp_path / "fang2014/table5.md").read_text()
    listed = {line.split()[0]: line for line in reproduce("list", "--out", tmp_path)[1].splitlines()}
    assert "not run" in listed["fang2014/table5"] and "paper" in listed["fang2014/fig11"]


def test_check_agrees_with_the_committed_numbers_and_notices_a_change(reproduce, tmp_path):
    assert reproduce("run", "fang2014/fig03", "--check")[:2] == (
        0,
        "fang2014/fig03: agrees with the committed numbers\n",
    )
    shutil.copytree(FIGURES / "fang2014", tmp_path / "fang2014")
    table = pd.read_csv(path := tmp_path / "fang2014/fig03.csv")
    table.assign(share_kept=table.share_kept[::-1].to_numpy()).to_csv(path, index=False)
    code, _, messages = reproduce("run", "fang2014/fig03", "--check", "--out", tmp_path)
    assert code == 1 and "share_kept" in messages


def test_the_readme_and_the_docs_hold_the_committed_numbers():
    performance = ROOT / "docs/performance.md"
    timed = [(performance, "races", page.race_table()), (performance, "measures", page.measure_table())]
    for path, name, text in [*report.generated(), *timed]:
        written = path.read_text(encoding="utf-8")
        assert filled(written, name, text) == written, f"{path.name} is stale: python -m reproduce report"
    assert sum(path.stat().st_size for path in FIGURES.rglob("*")) < 15e6


def test_set_aside_images_train_in_every_split_and_development_images_are_never_tested(monkeypatch):
    table = pd.DataFrame({"label": np.repeat(list("abc"), (14, 30, 19))})
    table = table.assign(path=table.index, development=table.groupby("label").cumcount() % 4 == 1)
    monkeypatch.setattr(dx, "load_benchmark", lambda name: table, raising=False)
    pool = pools.draw_pool("caltech101", Protocol((3, 8), 4, 3, pool=18), "reduced")
    assert len(pool.aside) == 6 and len(pool.images) == 14 + 18 + 18 and len(pool.splits) == 6
    for (size, _), (train, test) in pool.splits.items():
        assert set(pool.aside) <= set(train) and not set(train) & set(test)
        assert pool.targets[train].sum(axis=0).tolist() == [size] * 3
        assert not table.development[[pool.images[i] for i in test]].any()


def test_templates_are_counted_on_each_splits_training_images_and_a_second_run_redoes_nothing(tmp_path, monkeypatch):
    counted, count = [], calc_steps.count_by_class

    def counting(classes, *arguments, **options):
        counted.append(sum(map(len, classes)))
        return count(classes, *arguments, **options)

    monkeypatch.setattr(calc_steps, "count_by_class", counting)
    study = Study("xiao2014", "caltech101", presets("calc"), curve=True)
    first, second = (Lab("smoke", tmp_path).run(study) for _ in range(2))
    assert counted == [6, 9, 9, 12, 12]
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.1, 2.5, "holds"),
        (0.1, 1.9, "holds in direction only"),
        (-1, 1.9, "does not hold"),
        (-1, 2.5, "inconclusive"),
        (np.nan, np.nan, "inconclusive"),
    ],
)
def test_the_rule_for_a_published_gain_of_two(low, high, verdict):
    assert verdicts.gain_verdict(low, high, 2) == verdict


def test_the_files_for_ports_pass_the_public_checks(reproduce, tmp_path):
    assert len(reproduce("ports", "--out", tmp_path)[1].splitlines()) == 20
    lasso, tvl1 = loadmat(tmp_path / "lasso.mat", squeeze_me=True), np.load(tmp_path / "tvl1.npz")
    assert dx.lasso_violation(lasso["X"], lasso["dictionary"], lasso["codes"], gamma=lasso["gamma"]) < 1e-7
    assert dx.tvl1_gap(tvl1["image"], tvl1["structure"], float(tvl1["lam"]), dual=tvl1["dual"]) < 1e-6
