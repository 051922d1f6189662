"""The search for CALC's reading: how it ranks, and that it resumes."""

import itertools
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import skimage.data

import decompext as dx
from reproduce.searches.calc import log, rounds
from reproduce.searches.calc.readings import BETAS, READINGS
from reproduce.searches.calc.trials import Images, Trials
from reproduce.xiao2014.readings import RANKING, finalists

TOY = rounds.Plan(
    readings=[READINGS[1], READINGS[6], READINGS[-1]],
    n_words=12,
    mark_splits=[(0, "marks")],
    screening_betas=[0.25],
    screening_splits=[(0, "group0 a")],
    n_leading=2,
    n_settings=2,
    tuning_splits=[(0, "group1 a")],
    n_confirmed=1,
    confirming_splits=[(0, "group1 a"), (0, "group2 b")],
    n_finalists=2,
    final_splits=[(1, "group0 b")],
)


@pytest.fixture(scope="module")
def images():
    names = ("brick", "grass", "gravel", "camera", "moon", "coins")
    crops = [getattr(skimage.data, name)()[60 * n :, 100:][:40, :48] / 300 for name in names for n in range(4)]
    on_white = [np.pad(crop, ((4, 12), (4, 28)), constant_values=1) for crop in crops]
    return Images(on_white, np.repeat(names, 4), [skimage.data.gravel()[300:400, :90]])


def test_a_trial_learns_what_calc_itself_learns_from_the_training_side(images):
    trials = Trials(images, "sparse", 0, 12)
    settings = READINGS[-1] | {"beta": 0.3}
    fitted, control = (trials.fit(settings | {"reach": 2.0, "control": flag}, "group1 a") for flag in (False, True))
    train, test = trials.splits["group1 a"]
    assert len(set(images.labels[train])) == 2 and not set(train) & set(test)
    assert fitted.sigma_c == control.sigma_c == pytest.approx(2 * fitted.array("strengths").mean(), rel=0.05)
    labelled = [(images.described[i], images.labels[i]) for i in train]
    own = dx.CALC(n_atoms=12, sigma_c=fitted.sigma_c, **settings)
    own = own.with_arrays(own.count_templates(fitted.codebook.rows, labelled))
    np.testing.assert_allclose(fitted.encode(images.described[test[0]]), own.encode(images.described[test[0]]))


def test_marks_outrank_accuracy_and_the_winner_must_use_context():
    columns = ["candidate", "reading", "words", "marks", "acts", "beta", "accuracy"]
    rows = [
        ("accurate", "a", "k-means", 1, True, 0.5, 90),
        ("third", "b", "sparse", 2, True, 0.5, 50),
        ("idle", "c", "sparse", 3, False, 0.5, 99),
        ("no context penalty", "d", "sparse", 2, True, 0.0, 70),
        ("best", "d", "sparse", 2, True, 0.25, 60),
    ]
    table = pd.DataFrame(rows, columns=columns)
    assert list(rounds.ranked(table).candidate[:3]) == ["best", "third", "accurate"]
    assert rounds.leaders(table, 3) == ["idle", "no context penalty", "accurate"]


def test_a_search_in_pieces_gives_the_same_ranking_and_a_finished_one_reads_no_image(images, tmp_path, monkeypatch):
    whole = rounds.Search(lambda: images, TOY, tmp_path / "whole").ranking()
    assert len(whole) == 2 * len(BETAS) and set(whole.words) == {"k-means", "sparse"}

    with monkeypatch.context() as patch:
        clock = SimpleNamespace(monotonic=itertools.count(step=60).__next__, thread_time=lambda: 0)  # a minute a look
        for module in (log, rounds):
            patch.setattr(module, "time", clock)
        with pytest.raises(log.OutOfTime):
            rounds.Search(lambda: images, TOY, tmp_path / "pieces", minutes=17).ranking()
    assert 0 < len(pd.read_csv(tmp_path / "pieces/trials.csv")) < len(pd.read_csv(tmp_path / "whole/trials.csv"))
    pd.testing.assert_frame_equal(rounds.Search(lambda: images, TOY, tmp_path / "pieces").ranking(), whole)
    pd.testing.assert_frame_equal(rounds.Search(pytest.fail, TOY, tmp_path / "pieces").ranking(), whole)


def test_the_command_says_when_it_has_not_finished_and_names_missing_data(reproduce, tmp_path):
    code, out, _ = reproduce("search", "calc", "--minutes", 0, "--out", tmp_path)
    assert code == 0 and "has not finished" in out
    code, _, messages = reproduce("search", "calc", "--out", tmp_path)
    assert code == 1 and "caltech101" in messages


def test_calc_is_the_committed_searchs_winner(tmp_path):
    for name in ("marks.csv", "trials.csv"):
        shutil.copy(RANKING.with_name(name), tmp_path)
    ranking = rounds.Search(pytest.fail, rounds.Plan(), tmp_path).ranking()
    np.testing.assert_allclose(ranking.accuracy, pd.read_csv(RANKING).accuracy, rtol=1e-5)
    winner = next(iter(finalists().values()))
    assert dx.CALC(**winner) == dx.CALC() == dx.get_preset("calc")[0].encoder and len(winner) == 14
