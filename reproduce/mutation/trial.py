"""Runs tests on a copy of the project, in a fork of a process that has the libraries loaded already."""

import json
import os
import signal
import sys
import time
from collections.abc import Generator
from pathlib import Path
from types import FrameType
from typing import Any

import pytest
from hypothesis import Phase, settings

SLOWEST = 4.0  # seconds; a test that takes longer with the JIT off is left out
_MEMORY = 6 * 2**30


class Census:
    """A pytest plugin that notes how long each passing test takes, and which functions it calls."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.tests: dict[str, tuple[float, list[str]]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        called, start = set(), time.process_time()

        def note(frame: FrameType, event: str, argument: Any) -> None:
            called.add(frame.f_code)

        signal.signal(signal.SIGPROF, lambda *_: pytest.skip("too slow"))
        signal.setitimer(signal.ITIMER_PROF, SLOWEST, 0.5)
        sys.settrace(note)
        try:
            yield
        finally:
            sys.settrace(None)
            signal.setitimer(signal.ITIMER_PROF, 0)
        names = {f"{os.path.relpath(code.co_filename)}:{code.co_name}" for code in called}
        self.tests[item.nodeid] = time.process_time() - start, [name for name in names if name.startswith("decompext")]

    def pytest_sessionfinish(self) -> None:
        self.out.write_text(json.dumps(self.tests))


class InOrder:
    """Keeps the given tests, in that order. Shrinking a failure would only take time."""

    def __init__(self, tests: list[str]) -> None:
        self.tests = tests

    def pytest_sessionstart(self) -> None:
        settings.register_profile("mutation", settings.get_profile("quick"), phases=[Phase.generate])
        settings.load_profile("mutation")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        by_name = {item.nodeid: item for item in items}
        items[:] = [by_name[name] for name in self.tests]


def run_tests(copy: Path, arguments: list[str], plugin: object, cpu_seconds: int) -> int:
    """pytest's exit code, or minus the signal that ended it."""
    import resource  # Windows has none

    if not (child := os.fork()):
        try:
            os.chdir(copy)
            sys.path.insert(0, str(copy))
            # The command line has imported the package from the checkout, which would hide the mutant.
            for name in [name for name in sys.modules if name.partition(".")[0] == "decompext"]:
                del sys.modules[name]
            sys.dont_write_bytecode = True
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            options = ["-q", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", "-p", "no:xdist"]
            os._exit(pytest.main([*options, *arguments], [plugin]))
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
