"""The lessons, and every example in the README and the manual, run."""

import json
import re
import tomllib
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[2]
ANSWERS = {
    "1_lam": ["lam = 0.25", "lam = 4 / side"],
    "2_pdhg": ["tau = 0.02", "return np.sign(x) * np.maximum(abs(x) - amount, 0)"],
    "3_hierarchy": ["k = 3", "lam = 2 + 2**0.5"],
    "4_descriptors": ["changed = patch**4", "places = 4"],
    "5_coders": ["gamma = 2", "lam = 0.5"],
    "6_context": ["radius = 7", "blind = replace(calc, weighting='one')"],
    "7_kernel_weights": ["unchanged = 'shares'", "weights = [1, 1, 0.3]"],
    "8_classifier": ["length = 21 * 1024", "w = coefficients @ support"],
}


@pytest.mark.filterwarnings("ignore:.*non-interactive")
@pytest.mark.parametrize("lesson", ANSWERS)
def test_a_lesson_runs_and_its_exercises_tell_wrong_from_right(lesson, cli, capsys, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    assert len(cli("lessons", "--out", tmp_path)[1].splitlines()) == len(ANSWERS)
    cells = json.loads((tmp_path / f"{lesson}.ipynb").read_text())["cells"]
    assert cells[0]["source"].startswith(f"# {lesson[0]}. ")
    names, answers = {}, list(ANSWERS[lesson])
    for source in (cell["source"] for cell in cells if cell["cell_type"] == "code"):
        capsys.readouterr()
        exec(source, names)
        if "# your answer" in source:
            assert capsys.readouterr().out.startswith("not yet")
            exec(re.sub(r"\S.*# your answer", answers.pop(0), source), names)
            assert capsys.readouterr().out.startswith("right")
    assert not answers
    matplotlib.pyplot.close("all")


def test_a_learners_notebook_is_kept(cli, tmp_path):
    (tmp_path / "1_lam.ipynb").write_text("mine")
    assert "1_lam.ipynb (kept)" in cli("lessons", "--out", tmp_path)[1]
    assert (tmp_path / "1_lam.ipynb").read_text() == "mine"


EXAMPLES = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {"__name__": "__main__"})


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "decompext").rglob("__init__.py")}
    assert set(listed) == found | {"decompext.lessons"}
