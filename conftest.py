"""Fixtures that the tests and the docstrings' examples share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.neo4j_server"]

# The workers inherit this. Idle BLAS threads would spin on the cores that the other workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=HealthCheck,
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_folder_for_examples(request, monkeypatch):
    """Run each docstring's example in an empty folder, so that it may write files."""
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not the project's to ship."""
    folder = os.environ.get("NETSTORE_TEST_DATA")
    if not folder:
        pytest.skip("NETSTORE_TEST_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process. Returns its standard output, parsed if `--json` is among the words.

    With `fails=True` the command must fail, and its message is returned.
    """
    from cli.app import main

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["netstore", *map(str, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert bool(stop.value.code) == fails, (stop.value.code, err)
        if fails:
            return f"{err}{stop.value.code}"
        return json.loads(out) if "--json" in words else out

    return run


@pytest.fixture(scope="session")
def spawn():
    """Start a command as its own process, for tests that kill it or run two at once."""

    def start(*words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-m", "cli", *map(str, words)], **pipes | options)

    return start


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a test that was skipped has failed."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
