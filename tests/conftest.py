import csv
import io
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

import hbindex
from hbindex.cli import main
from tests.helpers.samples import EXAMPLES

REFERENCE_DATA_DIRECTORY = Path(__file__).parents[2] / "shared"
MISSING_DATA_REASON = "needs the reference data in ../shared"
# Idle BLAS and OpenMP threads busy-wait, which takes time from the other xdist workers. The workers inherit these.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
settings.register_profile("seeded", derandomize=True, max_examples=200, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    help_text = "fail if a test is skipped for any reason but the absence of the reference data"
    parser.addoption("--fail-on-skip", action="store_true", help=help_text)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "reference_data_directory" in item.fixturenames:
            item.add_marker(pytest.mark.reference_data)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or not session.config.getoption("--fail-on-skip"):
        return
    skipped_reports = reporter.stats.get("skipped", [])
    if any(MISSING_DATA_REASON not in str(report.longrepr) for report in skipped_reports):
        reporter.write_line("\nerror: a test was skipped unexpectedly, and --fail-on-skip is set", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """No test sees the user's settings, snapshots or cache, or knows the address of a real service."""
    for name in list(os.environ):
        if name.startswith("HBINDEX_") or name in ("PDB_DIR", "COLUMNS", "LINES") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HBINDEX_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HBINDEX_CACHE", str(tmp_path / "cache"))
    for service in ("FILES", "SEARCH", "ALPHAFOLD"):
        monkeypatch.setenv(f"HBINDEX_{service}_URL", "offline:")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def reference_data_directory():
    if not REFERENCE_DATA_DIRECTORY.is_dir():
        pytest.skip(MISSING_DATA_REASON)
    return REFERENCE_DATA_DIRECTORY


@pytest.fixture(scope="session")
def case_directory(reference_data_directory, tmp_path_factory):
    """The ordinary but awkward input files that the reference data's ``cases/make.py`` generates."""
    directory = tmp_path_factory.mktemp("cases")
    subprocess.run([sys.executable, reference_data_directory / "cases/make.py", directory], check=True)
    return directory


@pytest.fixture(scope="session")
def snapshot_directory(tmp_path_factory):
    """A directory that all xdist workers of this run share, so that each snapshot in it is built once."""
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base_directory = base_directory.parent
    directory = base_directory / "snapshots"
    directory.mkdir(exist_ok=True)
    return directory


@pytest.fixture(scope="session")
def example_snapshot(snapshot_directory):
    """The path of a full snapshot of the examples."""
    path = snapshot_directory / "small.duckdb"
    with FileLock(snapshot_directory.with_name("example.lock")):
        if not path.exists():
            hbindex.build(EXAMPLES, index=path)
    return path


@pytest.fixture(scope="session")
def packed_snapshot(example_snapshot, snapshot_directory):
    """The path of the same, packed as the built-in snapshot is, in a directory whose name looks like a glob."""
    path = snapshot_directory / "it's [packed]" / "it's [packed].duckdb"
    with FileLock(snapshot_directory.with_name("packed.lock")):
        if not path.exists():
            hbindex.snapshot.export(example_snapshot, path.parent, packed=True, limits="Only examples.")
    return path


@pytest.fixture
def small_default_snapshot(example_snapshot, isolated_environment, monkeypatch):
    """Make the examples' snapshot the default, for tests of input and output, since it is fast to query."""
    monkeypatch.setenv("HBINDEX_INDEX", str(example_snapshot))


@dataclass
class CommandResult:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out), delimiter="\t"))


@pytest.fixture
def run_cli(capfd):
    """A function that runs the command in this process, and asserts that it exits with `code`."""

    def run_command(*arguments, code=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main.run_command([str(argument) for argument in arguments])
        result = CommandResult(exit_info.value.code or 0, *capfd.readouterr())
        assert result.code == code, result.err
        return result

    return run_command
