"""The report's measures and their intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score

from decompext.experiments.bootstrap import resampled_auc
from decompext.experiments.class_metrics import measure, specimen_results
from reproduce.studies.measures import DATA, simulate


def predictions(labels, predicted, **more):
    return pd.DataFrame({"image": range(len(labels)), "label": list(labels), "predicted": list(predicted), **more})


def measured(rows, classes):
    return measure(rows, list(classes)).set_index(["class", "metric"])


@pytest.mark.parametrize(("right", "n"), [(10, 10), (7, 9), (54, 60)])
def test_a_proportions_interval_is_the_mid_p_clopper_pearson(right, n):
    def limit(level):
        def excess(p):
            return stats.binom.sf(right, n, p) + stats.binom.pmf(right, n, p) / 2 - level

        return optimize.brentq(excess, 0, 1) if excess(1) > 0 else 1

    found = measured(predictions("a" * n + "bb", "a" * right + "b" * (n - right + 2)), "ab").loc["a", "sensitivity"]
    np.testing.assert_allclose([found.low, found.high], [limit(0.025), limit(0.975)], atol=0.02)


def test_testing_an_image_again_or_photographing_a_specimen_again_adds_no_certainty():
    rows = predictions("aaaaaaabbbbb", "aaaaabbbbbba", score_a=np.arange(12.0) % 5, score_b=np.arange(12.0))
    once, again = measured(rows, "ab"), pd.concat([rows] * 4, ignore_index=True)
    pd.testing.assert_frame_equal(measured(again, "ab"), once, atol=1e-5)
    pd.testing.assert_frame_equal(measured(again.assign(group=again.image, image=range(48)), "ab"), once, atol=1e-5)
    independent = measured(again.assign(image=range(48)), "ab")
    assert ((independent.high - independent.low) < 0.7 * (once.high - once.low)).all()


def test_a_resamples_auc_is_scikit_learns_with_those_weights(rng):
    truth, scores, units = rng.random(50) < 0.3, rng.integers(0, 9, 50) / 2, rng.integers(0, 12, 50)
    weights = rng.exponential(size=(12, 3)).astype(np.float32)
    expected = [roc_auc_score(truth, scores, sample_weight=column[units]) for column in weights.T]
    np.testing.assert_allclose(resampled_auc(truth, scores, units, weights), expected, rtol=1e-5)


def test_what_is_undefined_says_why():
    scores = {f"score_{name}": np.arange(7.0) for name in "abc"}
    rows = predictions(["a", "a", "a", "b", "b", "mean", "mean"], "aabbaab", group=list("pqrsstu"), **scores)
    found = measured(rows, ["a", "b", "c", "mean"])
    assert found.loc["a"].notna().all(axis=None) and set(found.loc["a"].note) == {""}
    for key, has_value, reason in [
        (("b", "sensitivity"), True, "the class has one specimen"),
        (("c", "sensitivity"), False, "the class has no test image"),
        (("mean", "precision"), False, "never predicted"),
        (("mean", "auc"), False, "no score"),
        (("(mean)", "sensitivity"), True, "over the 3 of 4 classes"),
    ]:
        row = found.loc[key]
        assert np.isfinite(row.value) == has_value and np.isnan(row.low) and reason in row.note, key
    assert found.loc["(mean)", "sensitivity"].value == pytest.approx((2 / 3 + 1 / 2 + 0) / 3)


def test_a_specimens_verdict_follows_its_mean_score_or_else_its_votes():
    rows = predictions("aaa", "bba", group="p", score_a=[-0.1, -0.1, 2], score_b=[0.1, 0.1, -2])
    assert specimen_results(rows, "ab").values.tolist() == [["p", "a", 3, 3, 1, "a"]]
    assert specimen_results(rows.drop(columns=["score_a", "score_b"]), "ab").predicted.tolist() == ["b"]


def test_the_intervals_cover_with_and_without_groups_where_resampling_predictions_does_not():
    covers = simulate(12, [(data, "5 draws", 2.2) for data in list(DATA)[:2]]).pivot_table(
        "covers", "data", "resampling"
    )
    assert len(covers) == 2 and (covers.report > 0.9).all() and (covers.control < covers.report - 0.05).all()
