"""The protocol that decides the papers' claims: what a seed draws, what it keeps, and the rules."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import decompext as dx
from decompext.learning.metrics import Difference
from reproduce.harness import lab, provenance
from reproduce.harness.items import Item, item_ids
from reproduce.harness.outputs import FIGURES
from reproduce.harness.predictions import (
    Key,
    Predictions,
    joined,
    load_predictions,
    mean_interval,
    paired,
    read_pieces,
    with_neighbour,
    write_piece,
)
from reproduce.harness.studies import Protocol, Study
from reproduce.harness.verdicts import ConsistentGain, Fact, Finding, Gain, LargestGain, Level, Similar, with_holm
from reproduce.pages.findings import findings
from reproduce.studies.fixed_draw import draw_pool
from reproduce.xiao2014 import ladder

LABELS = np.repeat([0, 1, 2], (700, 1500, 400))


def simulated(rates, seeds=range(1, 9)):
    """`rates` gives each method's chance of being right, by training size."""
    splits, answers = {}, {method: {} for method in rates}
    for key in (Key(seed, size, trial) for seed in seeds for size in next(iter(rates.values())) for trial in (1, 2)):
        rng = np.random.default_rng(key)
        train, test = map(np.sort, np.split(rng.permutation(len(LABELS)), [100]))
        splits[key], hardness = (train, test), rng.random(len(test))
        for method, own in rates.items():
            right = hardness + rng.normal(0, 0.01, len(test)) < own[key.size]
            answers[method][key] = (LABELS[test] + np.where(right, 0, rng.integers(1, 3, len(test)))) % 3
    return Predictions(np.array(list("abc")), np.eye(3, dtype=np.float32)[LABELS], splits, answers)


@pytest.fixture(scope="module")
def curves():
    rates = {"base": {5: 0.6, 10: 0.7, 20: 0.8}, "late": {5: 0.57, 10: 0.75, 20: 0.83}}
    return simulated(rates | {"twin": rates["base"], "always": {5: 0.62, 10: 0.74, 20: 0.83}})


@pytest.fixture
def benchmark(monkeypatch):
    table = pd.DataFrame({"label": np.repeat(list("abc"), (14, 30, 19))})
    images = [np.full((2, 3), float(row)) for row in table.index]
    images[20] = images[22]
    table = table.assign(path=pd.Series(images), development=table.groupby("label").cumcount() % 4 == 1)
    monkeypatch.setattr(dx, "load_benchmark", lambda name: table.copy(), raising=False)
    return table


def test_set_aside_images_always_train_and_development_images_and_copies_are_never_tested(benchmark):
    pool = lab.seed_pool("caltech101", Protocol((4, 8), None, 12, pool=18), "reduced", seed=1, n_aside=2)
    assert len(pool.aside) == 6 and benchmark.development[pool.aside].all() and len(pool.splits) == 24
    assert len(np.unique(np.concatenate([side for split in pool.splits.values() for side in split]))) == 14 + 18 + 18
    for (size, _), (train, test) in pool.splits.items():
        assert set(pool.aside) <= set(train) and not set(train) & set(test) and not benchmark.development[test].any()
        assert pool.targets[train].sum(axis=0).tolist() == [size] * 3
    splits = lab.seed_pool("caltech101", Protocol((8,), None, 12), "paper", seed=1, n_aside=2).splits.values()
    trained_on_one = [test for train, test in splits if (20 in train) != (22 in train)]
    assert trained_on_one and not any({20, 22} & set(test) for test in trained_on_one)


def test_a_split_depends_on_the_seed_and_not_on_the_other_sizes_or_trials(benchmark):
    def drawn(sizes, trials, seed):
        pool = lab.seed_pool("caltech101", Protocol(sizes, None, trials), "paper", seed, 2)
        return pool.aside.tolist(), pool.splits[8, 1][0].tolist()

    assert drawn((4, 8), 3, 1) == drawn((8,), 1, 1)
    assert all(first != second for first, second in zip(drawn((8,), 1, 1), drawn((8,), 1, 2), strict=True))


def test_the_fixed_draw_keeps_development_images_from_the_test_side(benchmark):
    pool = draw_pool("caltech101", Protocol((3, 8), 4, 3, pool=18))
    tested = [int(pool.images[i][0, 0]) for _, test in pool.splits.values() for i in test]
    assert len(pool.images) == 14 + 18 + 18 and not benchmark.development[tested].any()


def test_predictions_come_back_whole_from_a_small_file(curves, tmp_path):
    curves.save(path := tmp_path / "seed.npz")
    loaded = load_predictions(path)
    assert path.stat().st_size < 4 * 48 * 2500 / 3  # under three bits a prediction
    assert all(
        np.array_equal(loaded.answers[method][key], answer)
        for method, own in curves.answers.items()
        for key, answer in own.items()
    )
    pd.testing.assert_frame_equal(loaded.scores(by_class=True), curves.scores(by_class=True))


def test_a_gain_is_the_t_interval_of_the_seeds_mean_differences_in_verdicts_and_charts_alike(curves):
    rows = curves.scores().query("train_per_class == 20")
    by_seed = rows.groupby(["method", "seed"]).score.mean()
    expected = stats.ttest_rel(by_seed["late"], by_seed["base"]).confidence_interval()
    found = Gain("late", "base", published=2.5)(curves)
    assert found.ours[1:3] == pytest.approx(expected) == mean_interval(paired(rows, "late", "base"))[1:3]
    assert (found.verdict, found.seeds) == ("confirmed", 8)
    assert found.on_new_images.low < found.ours.low


@pytest.mark.parametrize(
    ("test", "verdict", "estimate", "where"),
    [
        (Gain("late", "base", 8), "confirmed", 3, "20 per"),
        (Gain("late", "base", size=5), "reversed", -3, "5 per"),
        (Gain("twin", "base"), "negligible", 0, "20 per"),
        (ConsistentGain("late", "base"), "reversed", -3, "5 per"),
        (ConsistentGain("always", "base"), "confirmed", 2, "5 per"),
        (LargestGain("late", "base", 5), "confirmed", 5, "10 per"),
        (Similar("base", "late"), "measured", -3, "20 per"),
        (Level("base", 73, 10), "measured", 70, "10 per"),
        (Level("base", 6, 20, over=77), "confirmed", 3, "20 per"),
        (Level("base", 70, 30), "not run", np.nan, ""),
    ],
)
def test_the_rules(curves, test, verdict, estimate, where):
    found = test(curves)
    assert found.verdict == verdict and found.where.startswith(where)
    assert found.ours.mean == pytest.approx(estimate, abs=0.6, nan_ok=True)


@pytest.fixture(scope="module")
def committed_claims():
    return pd.read_csv(FIGURES / "claims.csv")


def test_a_claims_row_has_its_size_as_a_number_and_names_its_codebook_and_training_size(committed_claims):
    rows = committed_claims.dropna(subset="low")
    sizes = rows[["minus_published", "low_minus_published", "high_minus_published"]]
    np.testing.assert_allclose(sizes, rows[["estimate", "low", "high"]].sub(rows.published, axis=0), atol=1e-3)
    assert rows["where"].str.contains("per class").all() and rows.codebook.notna().all()
    codebooks = rows.set_index("claim").codebook
    assert codebooks["Caltech-101: CALC beats LLC"] == "1,024 sparse words against 1,024 k-means words"
    assert codebooks["Control, 15-Scenes: TV-L1's layers (arch4) beat a Gaussian blur's"] == "1,024 atoms"


def test_a_finding_is_not_written_once_its_verdict_has_changed(committed_claims):
    with pytest.raises(ValueError, match="is now confirmed, not negligible"):
        findings(committed_claims.replace({"verdict": {"negligible": "confirmed"}}))


def test_the_findings_do_not_blame_missing_data_for_a_claim_that_lacks_seeds(committed_claims):
    claims = committed_claims.copy()
    claims.loc[claims.claim == "15-Scenes: two SIFTs (arch2) always beat one (arch1)", "verdict"] = "not run"
    with pytest.raises(ValueError, match="whose data we have"):
        findings(claims)


def test_a_gain_among_some_classes_counts_only_those(curves):
    rows = curves.scores(by_class=True).query("train_per_class == 20 and label != 'b'")
    found = Gain("late", "base", among=lambda _: np.array([0, 2]))(curves)
    assert found.ours.mean == pytest.approx(paired(rows, "late", "base").score.mean())


def test_three_seeds_give_no_verdict():
    few = simulated({"base": {5: 0.5}, "far better": {5: 0.9}}, seeds=(1, 2, 3))
    assert Gain("far better", "base")(few).verdict == Level("base", 50, 5)(few).verdict == "not run"
    positive = Fact(lambda rows: rows.x.mean(), "{}", lambda value: value > 0)
    verdicts = [
        positive(pd.DataFrame({"x": x, "seed": range(len(x))})).verdict for x in ([1] * 3, [1] * 4, [9, 9, 9, -1])
    ]
    assert verdicts == ["not run", "holds", "undecided"]


def test_a_headline_must_survive_holms_correction():
    def verdicts(*p_values):
        findings = [Finding("confirmed", Difference(1, 0.1, 1.9, p), direction="confirmed") for p in p_values]
        return [found.verdict for found in with_holm(findings)]

    assert verdicts(0.04, 0.001) == ["confirmed"] * 2
    assert verdicts(0.04, 0.03) == ["undecided"] * 2


def test_only_the_protocols_seeds_are_read_and_a_control_is_paired_with_its_neighbour(tmp_path):
    main = Study("fang2014", "scene15", {}, "main", seeds=5)
    control = replace(main, name="control", seeds=4, beside=main)
    for seed in range(1, 7):
        for study, rates in ((main, {"method": {5: 0.8}}), (control, {"control": {5: 0.7}})):
            write_piece(study, tmp_path, simulated(rates, [seed]), {"tier": "paper", "seed": seed})
    assert list(read_pieces(main, tmp_path).records) == [1, 2, 3, 4, 5]
    found = Gain("method", "control")(with_neighbour(control, tmp_path).predictions)
    assert (found.seeds, found.verdict) == (4, "confirmed")


def test_predictions_on_other_splits_are_not_paired():
    ours = simulated({"a": {5: 0.8}}, [1])
    swapped = replace(ours, splits=dict(zip(ours.splits, reversed(ours.splits.values()), strict=True)))
    with pytest.raises(ValueError, match="other images or splits"):
        joined([ours, swapped])


def without_later_parameters(now, recorded):
    """A part may have gained a parameter since the run, whose default is what the run did."""
    if not (isinstance(now, dict) and isinstance(recorded, dict)):
        return now
    defaults = {"config_sha256": now.get("config_sha256")}
    later = {name for name, value in defaults.items() if name not in recorded and now.get(name) == value}
    return {name: without_later_parameters(now[name], recorded.get(name)) for name in now if name not in later}


def test_every_committed_seed_was_run_as_the_protocol_says():
    studies = {study.id: study for name in item_ids() for study in Item(name).studies.values()}
    records = list(FIGURES.glob("*/predictions/*/*.json"))
    assert records
    for path in records:
        record, study = json.loads(path.read_text()), studies[path.parent.relative_to(FIGURES).as_posix()]
        assert record["tier"] == study.tier and record["seed"] in study.seeds_at(study.tier)
        now = json.loads(json.dumps(provenance.settings_of(study, study.tier)))
        assert record["settings"] == without_later_parameters(now, record["settings"])
        assert "dirty" not in record["commit"] and record["processor"]


def test_a_rung_is_not_credited_with_the_changes_of_rungs_that_were_not_run():
    scores = {"llc": 70, "10 words": 71, "templates": 74}
    table = pd.DataFrame(
        {"method": name, "train_per_class": 30, "seed": seed, "trial": 1, "score": score * (1 + seed / 1000)}
        for name, score in scores.items()
        for seed in (1, 2)
    )
    gains = {change: gain.mean for change, (_, gain) in ladder.gains(table).items()}
    assert len(gains) == 3 and round(gains["+ 10 nearest words"]) == 1
    assert round(gains[" ".join(ladder.RUNGS[name].change for name in ("penalty", "calc-control", "templates"))]) == 3
