"""The report: its figures follow from predictions.csv, it keeps the released files, and bad input does it no harm."""

import json
import re
import tomllib
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import small, textured_images
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier

import decompext as dx
from decompext.experiments.class_metrics import METRICS, measure
from decompext.experiments.outcome import Outcome
from decompext.experiments.provenance import Provenance
from decompext.experiments.results import provenance_of
from decompext.experiments.tabulating import tabulate
from decompext.learning.metrics import average_precision
from decompext.plotting.names import distinct_short
from decompext.reporting import files, methods

ROOT = Path(__file__).parents[2]
LLC = "--preset", "llc", "--set", "n_atoms=8"
SCRIPT = "<script>alert(1)"


class Page(HTMLParser):
    """A report's tags, its text, and the cells of each table by its id."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.addresses, self.tables, self.text, self.in_cell = set(), [], {}, "", False
        self.feed((folder / "report.html").read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "table":
            self.rows = self.tables[dict(attributes).get("id")] = []
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, text):
        self.text += text
        if self.in_cell:
            self.rows[-1][-1] += text


def numbers(cells):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*(?:e-\d+)?", " ".join(cells))]


@pytest.fixture
def no_chart_files(monkeypatch):
    """For tests of the page and the tables. Writing each chart twice would take most of their time."""
    monkeypatch.setattr(files, "save_figure", lambda *_: None)


@pytest.fixture
def study(tmp_path):
    """A table of specimens, some mislabelled so that there are mistakes, whose folds must be uneven."""
    images, labels = textured_images(3, (10, 7, 9))
    labels = np.where(labels == "down", SCRIPT, labels)
    labels[[0, 1, 10, 25]] = labels[[10, 10, 25, 0]]
    table = pd.DataFrame({"path": [tmp_path / f"a&amp;{i}.png" for i in range(26)], "label": labels})
    table["group"] = table.label + " " + (table.groupby("label").cumcount() // 2).astype(str)
    for path, image in zip(table.path, images, strict=True):
        Image.fromarray(image).save(path)
    table.to_csv(tmp_path / "study.csv", index=False)
    return tmp_path / "study.csv"


def by_scikit_learn(truth, called, scores):
    return [
        metrics.recall_score(truth, called),
        metrics.recall_score(~truth, ~called),
        metrics.precision_score(truth, called),
        metrics.f1_score(truth, called),
        metrics.roc_auc_score(truth, scores),
    ]


def check_measures(page, number, rows, expected, listed):
    """`expected` has each class's five values. Their intervals are worked out again from the file's rows."""
    again = measure(rows.assign(image=rows.path), list(expected)).set_index(["class", "metric"])
    expected = expected | {"mean": np.mean(list(expected.values()), axis=0)}
    listed = listed.set_index(["class", "metric"])
    for (name, values), cells in zip(expected.items(), page.tables[f"measures-{number}"][1:], strict=True):
        figures = np.c_[values, again.loc[name].loc[list(METRICS), ["low", "high"]]]
        np.testing.assert_allclose(listed.loc[name].loc[list(METRICS), ["value", "low", "high"]], figures, atol=1e-6)
        shown = np.reshape(numbers(cells[2:]), (5, 3)) / np.c_[[100, 100, 100, 100, 1]]
        np.testing.assert_allclose(shown, figures, atol=5.1e-4)
    return again


def balanced(rows):
    return 100 * (rows.label == rows.predicted).groupby(rows.label).mean().mean()


def test_every_figure_follows_from_the_predictions_and_the_released_files_stay(cli, study, tmp_path):
    out, options = tmp_path / "out", ("--preset", "vq", *LLC, "--folds", 3, "--class-weight", "balanced")
    code, _, messages = cli("evaluate", study, *options, "--out", out, "--json", tmp_path / "r.json")
    assert code == 0, messages
    page, predictions, listed = Page(out), pd.read_csv(out / "predictions.csv"), pd.read_csv(out / "metrics.csv")
    record, by_trial = json.loads((tmp_path / "r.json").read_text()), {}
    for number, (method, rows) in enumerate(predictions.groupby("method", sort=False), 1):
        classes, right = sorted(set(rows.label)), rows.label == rows.predicted
        scores = rows[[f"score_{name}" for name in classes]].set_axis(classes, axis=1)
        assert scores.idxmax(axis=1).tolist() == rows.predicted.tolist()
        expected = {c: by_scikit_learn(rows.label == c, rows.predicted == c, scores[c]) for c in classes}
        means = check_measures(page, number, rows, expected, listed[listed.method == method]).loc["mean"]
        means = means.loc[["overall_accuracy", "sensitivity", "f1", "auc"], ["value", "low", "high"]]
        assert means.value.tolist()[:2] == pytest.approx([right.mean(), balanced(rows) / 100])
        headline = [right.sum(), len(rows), *(means.to_numpy() * np.c_[[100, 100, 100, 1]]).ravel()]
        assert numbers(page.tables["summary"][number][1:]) == pytest.approx(headline, abs=0.051)

        counts = metrics.confusion_matrix(rows.label, rows.predicted)
        shown = [numbers(cells[1:]) for cells in page.tables[f"confusion-{number}"][1:]]
        np.testing.assert_array_equal(shown, np.c_[counts, counts.sum(axis=1)])
        np.testing.assert_array_equal(pd.read_csv(out / f"confusion_{method}.csv", index_col="true class"), counts)

        trials = by_trial[method] = np.array([balanced(own) for _, own in rows.groupby("trial")])
        cells = np.c_[trials, right.groupby(rows.trial).agg(["sum", "size"])].ravel()
        shown = numbers(row[number] for row in page.tables["trials"][1:])
        assert shown == pytest.approx([*cells, trials.mean(), trials.std(ddof=1)], abs=0.0051)
        assert record["methods"][method]["accuracy_mean"] == pytest.approx(trials.mean())
        assert (
            abs(trials.mean() - 100 * right.mean()) > 0.1 and f"{right.sum()} of 26 predictions are right" in messages
        )

        verdicts = scores.groupby(rows.group).mean().idxmax(axis=1)
        assert len(page.tables[f"specimens-{number}"]) == 1 + len(verdicts)
        for group, label, images, share, verdict in page.tables[f"specimens-{number}"][1:]:
            own = right[rows.group == group]
            assert numbers([images, share]) == [len(own), own.sum(), len(own)]
            assert verdict == verdicts[group] + " (wrong)" * (verdicts[group] != label)
        assert f"{(verdicts == rows.groupby('group').label.first()).sum()} of {len(verdicts)} verdicts" in page.text
        for _, row in rows[~right].nlargest(12, "margin").iterrows():
            true, taken = (f"{name} ({row[f'score_{name}']:+.2f})" for name in (row.label, row.predicted))
            assert f"{true} taken for {taken}" in page.text and Path(row.path).name in page.text

    gains = by_trial["llc"] - by_trial["vq"]
    error = np.sqrt(gains.var(ddof=1) * (1 / 3 + 1 / 2))
    interval = stats.t.interval(0.95, 2, gains.mean(), error)
    comparison = [gains.mean(), *interval, 2 * stats.t.sf(abs(gains.mean()) / error, 2)]
    assert numbers(page.tables["comparison"][2][3:]) == pytest.approx(comparison, abs=0.0051)
    for name, *cells in page.tables["data"][1:-1]:
        own = rows[rows.label == name]
        assert numbers([*cells[:2], cells[3]]) == [len(own), own.group.nunique(), len(own)]

    assert "script" not in page.tags and all(address.startswith("data:") for address in page.addresses)
    assert sum(address.startswith("data:image/jpeg") for address in page.addresses) == 2 * page.text.count("taken for")
    for fact in ("stratified 3-fold", "No specimen gave", "balanced class weights", "(8 atoms)", dx.__version__):
        assert fact in page.text
    assert record["settings"]["methods"]["llc"]["class_weight"] == "balanced"
    assert record["settings"]["splits"].items() >= {"kind": "folds", "folds": 3, "groups": True}.items()
    check_released_files(out, record)


def check_released_files(out, record):
    """What `evaluate` wrote in release 29cdafb. New columns may follow the old ones."""
    for name, columns in {
        "summary": "method,mean,std,difference,low,high,p_value",
        "per_class": "method,trial,label,accuracy",
        "predictions": "method,trial,path,label,predicted,margin",
        "kernel_weights": "method,trial,channel,share",
        "splits": "path,label,group,trial,split",
        "skipped": "path,problem",
    }.items():
        assert (out / f"{name}.csv").read_text().startswith(columns), name
    assert (out / "summary.tex").exists()
    for chart in ("confusion", "kernel_weights", "mistakes", "roc_pr_curves"):
        assert Image.open(out / f"{chart}_llc.png").width > 300
        assert (out / f"{chart}_llc.pdf").read_bytes().startswith(b"%PDF")
    own = {"accuracy_mean", "accuracy_std", "accuracy_by_trial", "kernel_weights"}
    assert record.keys() >= own | {"preset", "trials", "baseline", "methods", "seed", "partial", "skipped"}
    assert record["methods"]["llc"].keys() == own | {"difference", "low", "high", "p_value"}


def test_a_learning_curve_with_seeds(cli, study, tmp_path, no_chart_files):
    pd.read_csv(study).drop(columns="group").to_csv(study, index=False)
    options = *LLC, "--trials", 2, "--seeds", 2
    code, out, _ = cli("evaluate", study, *options, "--train-per-class", 4, "--train-per-class", 2, "--out", tmp_path)
    page, predictions = Page(tmp_path), pd.read_csv(tmp_path / "learning_curve_predictions.csv")
    assert code == 0 and "repeated with 2 seeds" in page.text and "2 random draws of 4 training images" in page.text
    assert [row[1] for row in page.tables["trials"][1:5]] == ["1", "1", "2", "2"]
    for cells, (size, rows) in zip(
        page.tables["learning-curve"][1:], predictions.groupby("train_per_class"), strict=True
    ):
        by_seed = np.reshape([balanced(own) for _, own in rows.groupby(["seed", "trial"])], (2, 2)).mean(axis=1)
        again = measure(rows.assign(image=rows.path), sorted(set(rows.label))).set_index(["class", "metric"])
        limits = 100 * again.loc[("mean", "sensitivity"), ["low", "high"]]
        expected = [size, balanced(rows), *limits, by_seed.mean(), by_seed.std(ddof=1)]
        assert numbers(cells[1:]) == pytest.approx(expected, abs=0.051) and f"{by_seed.mean():.2f}" in out
    assert pd.read_csv(tmp_path / "predictions.csv").path.tolist() == rows.path.tolist()
    smallest = cli("evaluate", study, *options, "--train-per-class", 2)[1]
    assert smallest.split()[-2] == out.split()[-2]


def test_many_labels_from_python(training, tmp_path, no_chart_files):
    images, labels = training
    truth = pd.DataFrame({"rows": labels != "down", "columns": labels != "across"}).astype(float)
    truth.iloc[[0, 14], 0], truth.iloc[3, 1] = [0, 1], np.nan
    result = dx.evaluate(small("llc"), images, truth, cv=3, explain_mistakes=True)
    assert result.save(tmp_path) == tmp_path / "report.html" and len(result.plot().axes) == 2
    page, rows, expected = Page(tmp_path), pd.read_csv(tmp_path / "predictions.csv"), {}
    assert list(rows) == ["method", "trial", "path", "label", "truth", "score"]
    for name, own in rows.dropna().groupby("label", sort=False):
        expected[name] = by_scikit_learn(own.truth == 1, own.score > 0, own.score)
    check_measures(page, 1, rows, expected, pd.read_csv(tmp_path / "metrics.csv"))
    precisions = [average_precision(own.truth, own.score) for _, own in rows.groupby(["trial", "label"])]
    by_trial = 100 * np.nanmean(np.reshape(precisions, (3, 2)), axis=1)
    shown = numbers([page.tables["summary"][1][1], *(row[1] for row in page.tables["trials"][1:4])])
    assert shown == pytest.approx([by_trial.mean(), *by_trial], abs=0.0051)
    assert re.search(r"rows \(\+[\d.]+\) was wrongly given ?images\[0\]", page.text)


def test_a_mistakes_evidence_adds_up_to_its_margin_in_the_model_that_made_it(study):
    table = dx.load_dataset(study)
    result = dx.evaluate(small("llc"), table.path, table.label, cv=2, explain_mistakes=True)
    wrong = result.predictions.query("label != predicted").nlargest(12, "margin")
    assert set(provenance_of(result).evidence) == set(zip(wrong.method, wrong.trial, wrong.image, strict=True))
    row, trained = wrong.iloc[0], table.iloc[result.splits[wrong.trial.iloc[0] - 1][0]]
    model = small("llc").fit(trained.path, trained.label)
    taken, true = (model.explain(row.path, label=name) for name in (row.predicted, row.label))
    lead = row[f"score_{row.predicted}"] - row[f"score_{row.label}"]
    evidence = provenance_of(result).evidence["llc", row.trial, row.image][1]
    assert evidence.sum() + taken.intercept - true.intercept == pytest.approx(lead, abs=1e-3)


def test_an_evaluation_in_a_notebook(training, tmp_path, no_chart_files):
    labels = np.unique(training[1], return_inverse=True)[1]
    result = dx.evaluate({"a/b $x_$": DummyClassifier()}, training[0], labels, cv=2)
    assert repr(result) == "<Evaluation of 2 trials, mean accuracy: a/b $x_$ 33.33%>"
    assert result.plot()._repr_png_() and result.metrics().query("metric == 'auc'").value.notna().all()
    assert "the estimator DummyClassifier()" in Page(result.save(tmp_path / "new").parent).text
    with pytest.raises(ValueError, match="same name"):
        dx.evaluate([small("llc"), small("llc", C=1)], *training)


def test_score_and_info_on_a_model_that_is_handed_over(cli, study, tmp_path, no_chart_files):
    model, table = tmp_path / "model.dxm", pd.read_csv(study)
    cli("train", study, "--out", model, *LLC, "--set", "k=3", "--class-weight", "balanced")
    said = " ".join(cli("info", model)[1].split())
    for fact in ("Preset: llc", "26, of 14 specimens", "across 9", "60 to 69 pixels", "weight: balanced", "k=3"):
        assert fact in said
    assert dx.ImageClassifier.load(model).class_weight == "balanced"

    for path, image in zip(table.path, textured_images(4, (10, 7, 9))[0], strict=True):
        Image.fromarray(image).save(path)
    new = table[table.label != "checks"].replace({"label": {SCRIPT: "spots"}}).assign(group="new " + table.group)
    new.assign(group=new.group.where(new.label == "spots", "only one")).to_csv(study, index=False)
    code, _, messages = cli("score", model, study, "--out", tmp_path / "out", "--quiet")
    page, rows = Page(tmp_path / "out"), pd.read_csv(tmp_path / "out/predictions.csv")
    assert code == 0 and all("never saw these classes: spots" in text for text in (messages, page.text))
    scores = dx.ImageClassifier.load(model).decision_function(new.path)
    np.testing.assert_allclose(rows.filter(like="score_"), scores, atol=1e-6)
    assert re.search(r"checks \([^)]*\): undefined: the class has no test image", page.text)
    assert re.search(r"across \([^)]*\): interval undefined: the class has one specimen", page.text)
    new.assign(label="x" + new.label).to_csv(study, index=False)
    assert "knows none of the data's classes (xacross, xspots)" in cli("score", model, study)[2]


def test_info_says_what_an_old_model_did_not_record(cli):
    code, out, _ = cli("info", ROOT / "tests/fixtures/format1.dxm")
    said = " ".join(out.split())
    assert code == 0 and "Preset: not recorded Training images: not recorded" in said and "texture6-sift12" in said


def test_the_manuals_study_runs_as_written(cli, tmp_path, monkeypatch, no_chart_files):
    text = (ROOT / "docs/study.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
    for command in re.findall(r"^decompext (.*)", text, re.MULTILINE):
        assert cli(*command.split())[0] == 0, command
    assert all(Path(named).exists() for named in re.findall(r"`(\w+/\w+\.(?:html|png))`", text))
    assert Page(tmp_path / "results").tables["data"][-1][:3] == ["All", "90", "18"]


def generated(n_images, n_classes, rng):
    """An evaluation of made-up scores, with no images behind it."""
    classes, members = np.array([f"class {n}" for n in range(n_classes)]), np.arange(n_images) % n_classes
    scores = rng.standard_normal((n_images, n_classes)) + 3 * np.eye(n_classes)[members]
    paths, protocol = np.array([f"{n}.png" for n in range(n_images)], object), {"kind": "given", "seed": 0}
    study = Provenance(list(classes), pd.Series(classes[members]), paths, None, protocol)
    outcome = Outcome.of_scores(np.arange(n_images), scores, settings={"estimator": "M()"})
    return tabulate([("m", 1, outcome)], [(np.arange(0), np.arange(n_images))], study, paths)


def test_the_page_does_not_grow_with_the_images(rng, tmp_path, no_chart_files):
    assert generated(10_000, 21, rng).save(tmp_path).stat().st_size < 1e6
    assert len(Page(tmp_path).tables["confusions-1"]) == 16


def test_the_citations_are_the_projects_and_the_templates_are_shipped():
    cited = (ROOT / "CITATION.cff").read_text(encoding="utf-8").split("- type: article")[1:]
    for reference, entry in zip((methods._FANG, methods._XIAO), cited, strict=True):
        facts = re.findall(r"(?:title|family-names|journal|volume|start|end|year|doi): \"?([^\",\n]+)", entry)
        assert len(facts) > 8 and all(fact in reference for fact in facts)
    shipped = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]
    folder = Path(files.__file__).parent
    assert {path for each in shipped["decompext.reporting"] for path in folder.glob(each)} == set(
        (folder / "templates").iterdir()
    )


def test_a_folder_holds_one_study_whole_or_not_at_all(training, tmp_path, monkeypatch):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    monkeypatch.setattr(files, "save_figure", lambda _, *paths: [path.write_text("a chart") for path in paths])
    (tmp_path / "mistakes_mine.png").write_text("the user's")
    methods = {"=one": DummyClassifier(), "two": DummyClassifier()}
    dx.learning_curve(methods, *training, train_per_class=[1, 2], groups=np.arange(15)).save(tmp_path)
    before, later = contents(), dx.evaluate(DummyClassifier(), *training, cv=2)
    assert {"specimens.csv", "learning_curve.pdf", "confusion_=one.csv"} <= set(before)
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(files, "as_html", lambda *_: 1 / 0)
        later.save(tmp_path)
    assert contents() == before
    later.save(tmp_path)
    alone = {path.name for path in later.save(tmp_path / "alone").parent.iterdir()}
    assert {path.name for path in tmp_path.iterdir()} == alone | {"alone", "mistakes_mine.png"}

    (tmp_path / "theirs").mkdir()
    later.summary().to_csv(tmp_path / "theirs/summary.csv")
    (tmp_path / "theirs/predictions.csv").write_text("the user's")
    with pytest.raises(ValueError, match=r"would overwrite .*predictions\.csv"):
        later.save(tmp_path / "theirs")


@pytest.mark.parametrize("seeds", [None, 2])
def test_the_methods_paragraph_has_only_the_channels_that_ran(seeds, training, tmp_path, no_chart_files):
    channels = [dx.Channel("original", dx.SIFT(), dx.VQ()), dx.Channel("color", dx.ColorStatistics(), dx.VQ())]
    text = Page(dx.evaluate(small(channels), *training, cv=2, seeds=seeds).save(tmp_path).parent).text
    assert "dense SIFT" in text and "One linear support" in text and "colour" not in text


def test_the_mistakes_say_how_many_there_are_and_long_names_stay_apart(rng, tmp_path, no_chart_files):
    result = generated(900, 9, rng)
    text = Page(result.save(tmp_path).parent).text
    wrong = result.predictions.query("label != predicted")
    assert f"on {len(wrong)} images. Only 12 of those" in text and f"margin {wrong.margin.max():.2f}" in text
    names = [f"a lesion of the upper left lobe, {grade}, as seen under the microscope" for grade in ("mild", "severe")]
    assert [grade in text for grade, text in zip(("mild", "severe"), distinct_short(names).values(), strict=True)] == [
        1,
        1,
    ]
