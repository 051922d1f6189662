"""No route to a score may flatter it. The labels here are arbitrary, so an honest score is chance."""

import json
import logging
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from PIL import Image
from samples import seeds
from scipy.ndimage import gaussian_filter
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, StratifiedShuffleSplit

import decompext as dx
from decompext.data.groups.specimens import find_specimens
from decompext.data.splits import per_class_splits
from decompext.pipeline import classifier as classifier_module

LLC = ("--preset", "llc", "--set", "n_atoms=12", "--no-cache")
pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def llc(**parameters):
    return dx.ImageClassifier("llc", n_atoms=12, n_jobs=1, **parameters)


def clouds(rng, n):
    """Unrelated pictures of one kind."""
    return list(np.uint8(np.clip(125 + 250 * gaussian_filter(rng.normal(size=(n, 40, 52)), (0, 1.8, 1.8)), 0, 255)))


def retouched(picture, rng):
    """A near copy, which the classifier still recognises."""
    return np.uint8(np.clip(picture * rng.uniform(0.9, 1) + rng.normal(0, 0.7, picture.shape), 0, 255))


def save(path, picture):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return str(path)


class Memory(ClassifierMixin, BaseEstimator):
    """Gives the label of the most similar training image, and so profits from any leak."""

    def fit(self, images, labels):
        self.rows_, self.labels_ = self.rows(images), np.asarray(labels)
        self.classes_ = np.unique(labels)
        return self

    def rows(self, images):
        rows = np.array([dx.load_image(image).ravel() for image in images])
        return rows - rows.mean(axis=1, keepdims=True)

    def predict(self, images):
        return self.labels_[(self.rows(images) @ self.rows_.T).argmax(axis=1)]


def related_images(rng, sizes, folder):
    """Paths, labels, the groups that a user would state, and the families that must stay together.

    A family is one picture with identical or near copies, or else a specimen of several partly alike pictures.
    """
    rows = []
    for label, n_families in sizes.items():
        for base in clouds(rng, n_families):
            family, kind = len(rows), rng.choice(["identical", "near", "specimen"])
            for number in range(rng.integers(2, 4)):
                picture = retouched(base, rng) if kind == "near" else base
                if kind == "specimen":
                    picture = np.uint8(0.6 * base + 0.4 * clouds(rng, 1)[0])
                group = f"s{family}" if kind == "specimen" else f"s{family}-{number}"
                rows.append((save(folder / label / group / f"{number}.png", picture), label, group, family))
    return pd.DataFrame(rows, columns=["path", "label", "group", "family"])


ROUTES = {
    "folds": lambda data: {"cv": 3},
    "default folds": lambda data: {"cv": dx.choose_splits(data)},
    "per class": lambda data: {"cv": dx.choose_splits(data, train_per_class=4, trials=2)},
    "shuffled folds": lambda data: {"cv": StratifiedKFold(2, shuffle=True, random_state=0)},
    "shuffled draws": lambda data: {"cv": StratifiedShuffleSplit(2, test_size=0.5, random_state=0)},
    "given": lambda data: {"cv": per_class_splits(data.label, int(data.label.value_counts().min() // 4), trials=2)},
}


@settings(max_examples=60)
@given(seeds, st.sampled_from(list(ROUTES)), st.sampled_from([None, 2]), st.booleans(), st.integers(2, 9))
def test_no_family_is_on_both_sides_and_no_class_goes_untested(tmp_path_factory, seed, route, n_seeds, stated, rare):
    data = related_images(np.random.default_rng(seed), {"a": 9, "b": 6, "rare": rare}, tmp_path_factory.mktemp("d"))
    options = ROUTES[route](data) | {"groups": data.group if stated else None, "random_state": seed, "n_jobs": 1}
    try:
        result = dx.evaluate(DummyClassifier(), data.path, data.label, seeds=n_seeds, **options)
    except ValueError:  # an honest refusal, which only a scarce class or a given split may cause
        event("refused")
        assert rare < 6 or route == "given"
        return
    family = data.family.to_numpy()
    assert not any(set(family[train]) & set(family[test]) for train, test in result.splits)
    by_class = result.class_scores.assign(seed=np.array(result.seeds or [1] * 9)[result.class_scores.trial - 1])
    by_class = by_class.groupby(["seed", "label"]).accuracy.mean().unstack()
    assert list(by_class) == ["a", "b", "rare"] and by_class.notna().all(axis=None)
    assert result.summary()["mean"].iloc[0] == pytest.approx(by_class.to_numpy().mean())


@pytest.fixture(scope="module")
def arbitrary(tmp_path_factory):
    return related_images(np.random.default_rng(1), {"a": 45, "b": 30}, tmp_path_factory.mktemp("arbitrary"))


def test_these_images_would_flatter_a_split_that_ignored_their_families(arbitrary):
    train, test = arbitrary[::2], arbitrary[1::2]
    assert Memory().fit(train.path, train.label).score(test.path, test.label) > 0.95
    assert llc().fit(train.path, train.label).score(test.path, test.label) > 0.75


@settings(max_examples=2)
@given(seeds)
@pytest.mark.parametrize(("route", "n_seeds"), [*((r, None) for r in ROUTES), ("folds", 2), ("per class", 2)])
def test_arbitrary_labels_score_chance_by_each_route(arbitrary, route, n_seeds, seed):
    methods, options = {"memory": Memory(), "llc": llc()}, ROUTES[route](arbitrary)
    result = dx.evaluate(methods, arbitrary.path, arbitrary.label, seeds=n_seeds, random_state=seed, **options)
    assert result.summary()["mean"].between(32, 68).all()


def test_a_model_is_not_scored_on_what_it_has_seen(arbitrary, caplog):
    trained = arbitrary[arbitrary.family.isin(arbitrary.family.unique()[::2])].groupby("family").head(2)
    llc().fit(trained.path, trained.label).save("m.dxm")
    result = dx.score_model("m.dxm", arbitrary.path, arbitrary.label)
    assert result.predictions.path.tolist() == arbitrary.path[~arbitrary.family.isin(trained.family)].tolist()
    assert 32 < result.summary()["mean"].iloc[0] < 68
    assert f"Left out {arbitrary.family.isin(trained.family).sum()} of" in caplog.text
    mirrored = [dx.load_image(path)[:, ::-1] for path in trained.path]
    with pytest.raises(ValueError, match=r"nothing is left.*training image"):
        dx.score_model("m.dxm", mirrored, trained.label)
    assert not any(name.encode() in Path("m.dxm").read_bytes() for name in trained.group if len(name) > 4)


def test_one_new_image_of_a_training_specimen_is_not_scored(rng):
    pictures = iter(clouds(rng, 16))
    paths = [save(f"d/{'ab'[n % 2]}/patient{n % 4}/{n}.png", next(pictures)) for n in range(12)]
    new = [save(f"new/{'ab'[n % 2]}/patient{2 + n}/0.png", next(pictures)) for n in range(4)]
    model = llc().fit(paths, list("ab" * 6))
    assert dx.score_model(model, new, list("abab")).predictions.path.tolist() == new[2:]
    with pytest.raises(ValueError, match="groups=0"):
        dx.score_model(model, new[:2], list("ab"))
    assert len(dx.score_model(model, new[:2], list("ab"), groups=0).predictions) == 2


def test_leaving_one_out_leaves_one_picture_out(rng):
    pictures = clouds(rng, 6)
    result = dx.evaluate(DummyClassifier(), [*pictures, pictures[0]], list("abababa"), cv=LeaveOneOut())
    assert [test.tolist() for _, test in result.splits] == [[0, 6], [1], [2], [3], [4], [5]]


def test_a_user_can_say_that_look_alikes_are_different_pictures(cli, rng):
    for label, picture in zip("ab", clouds(rng, 2), strict=True):
        for n in range(4):
            save(f"d/{label}/{n}.png", retouched(picture, rng))
    code, _, messages = cli("evaluate", "d", *LLC)
    assert code == 1 and "--groups identical" in messages
    assert cli("evaluate", "d", *LLC, "--groups", "identical")[0] == 0


def test_a_given_split_counts_what_it_leaves_out_even_when_quiet(cli, arbitrary):
    table = arbitrary[["path", "label"]].assign(split=np.where(np.arange(len(arbitrary)) % 4, "test", "train"))
    table.to_csv("t.csv", index=False)
    n_related = ((table.split == "test") & arbitrary.family.isin(arbitrary.family[table.split == "train"])).sum()
    code, _, messages = cli("evaluate", "t.csv", *LLC, "--quiet", "--json", "r.json")
    record = json.loads(Path("r.json").read_text())
    assert code == 0 and f"Left out {n_related} of the test images" in messages
    assert record["settings"]["splits"]["left_out"] == n_related and "folders at level 1" in record["notices"][0]


def test_the_inner_folds_follow_the_same_groups(arbitrary, monkeypatch):
    seen, train_machine = [], classifier_module.train_machine
    monkeypatch.setattr(classifier_module, "train_machine", lambda *a: seen.append(a[2]) or train_machine(*a))
    model, family = llc(probability=True).fit(arbitrary.path, arbitrary.label), arbitrary.family.to_numpy()
    assert not any(set(family[train]) & set(family[test]) for train, test in seen[0].folds)
    new = clouds(np.random.default_rng(5), 40)
    assert model.predict_proba(new).max(axis=1).mean() < 0.7 and model.predict_unknown(new).mean() < 0.25


def test_augmented_files_stay_together_by_their_names(rng):
    names = [f"{'ab'[n % 2]}/{n // 2 % 4}_jpg.rf.{n:04x}.png" for n in range(24)]
    paths = [save(name, picture) for name, picture in zip(names, clouds(rng, 24), strict=True)]
    for train, test in dx.evaluate(DummyClassifier(), paths, list("ab" * 12), cv=2).splits:
        assert not set(train % 8) & set(test % 8)


LAYOUTS = {
    "{c}/{c}{p}/{i}.png": 1,
    "{c}/biopsy/{c}{p}/{m}X/{i}.png": 2,
    "{c}/{p}/slide{c}{p}{m}/{i}.png": 1,
    "{c}/{m}X/{c}{p}/{i}.png": 2,
    "side{m}/{c}/{c}{p}/{i}.png": 1,
    "{c}{p}/{m}{i}.png": 1,
    "{c}/mouse{p}/section{m}{i}/0.png": 1,
    "{c}/stain{m}/{c}{p}/{i}.png": 2,
    "{c}/{m}X/{p}/{i}.png": 2,
    "all/patient{p}/{c}{m}{i}.png": 1,
    "images_part_{m}/{c}{p}{i}.png": None,
    "{c}/{s}/{p}{i}.png": None,
    "{c}/images/{p}{m}{i}.png": None,
    "side{m}/{c}/{p}{i}.png": None,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_patients_level_is_found_in_any_layout(layout):
    rows = [(c, p, m, i) for c in "xy" for p in range(4) for m in (40, 100) for i in range(2)]
    paths = [layout.format(c=c, p=p, m=m, i=i, s="train" if m == 40 else "test") for c, p, m, i in rows]
    found = find_specimens(paths, [row[0] for row in rows], None)
    assert found.level == LAYOUTS[layout]
    if found.level is not None:
        assert pd.Series(found.names).groupby([f"{c}{p}" for c, p, _, _ in rows]).nunique().max() == 1
        assert len(set(found.names)) >= 4


def test_the_notice_names_the_level_and_its_advice_works(cli, rng):
    for n, picture in enumerate(clouds(rng, 16)):
        save(f"d/{'ab'[n % 2]}/ward{n % 4}/bed{n % 8}/{n}.png", picture)
    messages = cli("evaluate", "d", *LLC)[2]
    assert messages.count("4 folders at level 1") == 1 and "--groups 0" in messages and "--groups 2" in messages
    for level, n_specimens in ((2, 8), (0, 0)):
        assert cli("evaluate", "d", *LLC, "--groups", level, "--json", "r.json")[0] == 0
        assert json.loads(Path("r.json").read_text())["settings"]["splits"]["grouping"]["specimens"] == n_specimens
    code, _, messages = cli("evaluate", "d", *LLC, "--exclude", "ward0")
    assert code == 1 and "'a' has a single group" in messages and "--groups 0" in messages


def test_a_benchmark_keeps_its_training_draws_and_tests_on_no_copy_of_them(rng):
    table = pd.DataFrame({"path": pd.Series([each for each in clouds(rng, 20) for _ in range(2)])})
    table["label"], table["development"] = ["a"] * 20 + ["b"] * 20, np.arange(40) % 10 == 0
    table.attrs["benchmark"] = "scene15"
    result = dx.evaluate(DummyClassifier(), table, cv=dx.choose_splits(table, train_per_class=5, trials=2))
    drawn = per_class_splits(table.label, 5, trials=2, never_test=table.development)
    for (train, test), (expected, _) in zip(result.splits, drawn, strict=True):
        assert train.tolist() == expected.tolist()
        assert set(test) == {row for row in range(40) if row // 2 not in train // 2 and row % 10}
    folds = dx.evaluate(DummyClassifier(), table, cv=dx.choose_splits(table, folds=2))
    assert set(folds.predictions.image) == set(np.flatnonzero(~table.development))


def test_a_class_that_some_folds_lack_counts_in_full(rng):
    groups = np.arange(50) // 5
    result = dx.evaluate(DummyClassifier(), clouds(rng, 50), np.where(groups < 2, "rare", "usual"), groups=groups)
    assert len(result.splits) == 5 and result.summary()["mean"].iloc[0] == pytest.approx(50)


def test_the_intervals_of_many_predictions_need_little_memory(rng):
    from decompext.experiments.class_metrics import measure

    truth, scores = rng.integers(0, 2, 20_000), rng.normal(size=20_000)
    rows = pd.DataFrame({"label": truth, "predicted": 1 * (scores > 0), "score_0": -scores, "score_1": scores})
    tracemalloc.start()
    measure(rows.assign(group=np.arange(20_000) // 40), [0, 1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_a_learning_curves_point_is_what_its_size_alone_gives(training, caplog):
    caplog.set_level(logging.INFO, "decompext")
    curve = dx.learning_curve(llc(), *training, train_per_class=[3, 1], trials=2).curve
    alone = dx.evaluate(llc(), *training, cv=per_class_splits(training[1], 1, trials=2)).summary()
    assert curve.train_per_class.tolist() == [1, 3] and curve["mean"][0] == alone["mean"].iloc[0]
