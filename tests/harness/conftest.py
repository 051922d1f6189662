import pytest


@pytest.fixture
def reproduce(capsys, tmp_path, monkeypatch):
    """Runs `python -m reproduce` in this process, with no data, and returns its exit code, output and messages."""
    from decompext.cli import run_program
    from reproduce.__main__ import app

    monkeypatch.setenv("DECOMPEXT_DATA", str(tmp_path / "no data"))

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            run_program(app, "reproduce", [str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
