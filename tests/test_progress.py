"""Progress as lines of text, where there is no terminal."""

from types import SimpleNamespace

from decompext import _progress


def test_the_time_left_does_not_count_a_long_set_up(monkeypatch, capsys):
    clock = iter([0, 600, 620])  # the start, and two reports
    monkeypatch.setattr(_progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with _progress.showing_progress(True, summaries=False), _progress.stage("Seed 3") as report:
        report(0.1)
        report(0.4)
    assert capsys.readouterr().err == "Seed 3: 40%, 0:00:40 left\n"
