"""Splits that are fair, repeatable, and refused by class name when they cannot be made."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from decompext.data.splits import fixed_split, fold_splits, per_class_splits, stratified_subset

LABELS = np.repeat(["a", "b", "c"], [12, 20, 40])
GROUPINGS = {"within classes": np.arange(72) // 4, "across classes": np.arange(72) % 7}


def sizes(indices):
    return [int((LABELS[indices] == name).sum()) for name in "abc"]


@pytest.mark.parametrize(("limit", "expected"), [(None, [2, 10, 30]), (5, [2, 5, 5])])
def test_so_many_a_class_and_the_rest_up_to_a_limit(limit, expected):
    for train, test in per_class_splits(LABELS, 10, test_per_class=limit):
        assert (sizes(train), sizes(test)) == ([10] * 3, expected)
        assert not set(train) & set(test)


def test_a_trial_depends_only_on_the_seed_and_its_number():
    five = per_class_splits(LABELS, 5, trials=5)
    assert len({tuple(train) for train, _ in five}) == 5
    np.testing.assert_equal(per_class_splits(LABELS, 5, trials=2), five[:2])
    np.testing.assert_equal(per_class_splits(np.repeat([9, 1, 5], [12, 20, 40]), 5, trials=5), five)
    assert set(per_class_splits(LABELS, 5, random_state=1)[0][0]) not in [set(train) for train, _ in five]


def test_development_images_are_trained_on_but_every_class_is_tested_without_them():
    never_test = np.arange(72) % 4 > 0
    for train, test in per_class_splits(LABELS, 11, trials=20, never_test=never_test):
        assert not never_test[test].any()
        assert never_test[train].any()
        assert min(sizes(test)) >= 1


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_groups_stay_on_one_side(grouping):
    groups = GROUPINGS[grouping]
    trials, folds = (
        per_class_splits(LABELS, 6, trials=10, groups=groups),
        fold_splits(LABELS, 3, groups=groups),
    )
    for train, test in trials + folds:
        assert not set(groups[train]) & set(groups[test])
        assert min(sizes(train) + sizes(test)) >= 1
    assert all(sizes(train) == [6] * 3 for train, _ in trials)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(72))


def test_a_large_group_goes_to_the_side_that_needs_it():
    groups = np.r_[np.zeros(11), np.arange(1, 62)]
    assert {test[0] for _, test in per_class_splits(LABELS, 10, trials=10, groups=groups)} == {11}


def test_folds_are_stratified_and_seeded():
    folds = fold_splits(LABELS, 4)
    assert [sizes(test) for _, test in folds] == [[3, 5, 10]] * 4
    np.testing.assert_equal(fold_splits(LABELS, 4), folds)
    assert set(fold_splits(LABELS, 4, random_state=1)[0][1]) != set(folds[0][1])


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (lambda: per_class_splits(LABELS, 12), "'a' has 12"),
        (lambda: fold_splits(LABELS, 13), "'a' has 12"),
        (lambda: per_class_splits(["cat"] * 9, 2), "only one class, 'cat'"),
        (lambda: per_class_splits(LABELS, 2, never_test=LABELS == "b"), "class 'b'"),
        (lambda: per_class_splits(LABELS, 9, groups=np.arange(72) // 4), "class 'a' cannot give 9"),
        (lambda: fold_splits(LABELS, 2, groups=np.arange(72) // 12), "class 'a' has a single group"),
        (lambda: fold_splits(LABELS, 3, groups=np.arange(72) % 2), "at least 3 groups"),
        (lambda: fold_splits(LABELS, 3, groups=[1, 2]), "groups has 2 values"),
        (lambda: fold_splits(["a", None, "b"], 2), "labels has a missing value"),
        (lambda: per_class_splits(LABELS, 2, trials=0), "trials"),
        (lambda: fixed_split(["train", "train"]), "no image as test"),
        (lambda: fixed_split(["train", "later", "test"]), "'later'"),
    ],
)
def test_impossible_splits_name_the_cause(split, message):
    with pytest.raises(ValueError, match=message):
        split()


def test_a_fixed_split():
    np.testing.assert_equal(fixed_split(["test", "Train", "train"]), [([1, 2], [0])])


def test_a_subset_keeps_proportions_and_two_of_each():
    assert sizes(stratified_subset(LABELS, 36, 0)) == [6, 10, 20]
    assert sizes(stratified_subset(LABELS, 6, 0)) == [2, 2, 2]
    assert sizes(stratified_subset(LABELS, 3, 0)) == [1, 1, 1]
    assert_array_equal(stratified_subset(LABELS, 500, 0), np.arange(72))


def test_training_does_not_use_up_the_images_that_may_be_tested_on():
    labels = np.repeat(["small", "large"], [12, 40])
    development = np.r_[np.arange(12) < 5, np.arange(40) < 5]
    for train, test in per_class_splits(labels, 7, test_per_class=6, trials=5, never_test=development):
        assert not development[test].any()
        assert [(labels[test] == name).sum() for name in ("small", "large")] == [5, 6]
        assert len(train) == 14
