"""``hbindex build`` with invalid arguments, unusable input, an existing target or a killed process."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import COMMAND, EXAMPLES, THIOREDOXIN, get_atom_lines, write_lines
from tests.helpers.snapshots import build_snapshot, compute_content_hash, fetch_entries, fetch_rows

TARGET_PATH = Path("out/x.duckdb")
WORK_DIRECTORY = Path("out/x.duckdb.hbindex-work")
TIMEOUT_SECONDS = 120


@pytest.fixture
def original_bytes(example_snapshot):
    """The content of a snapshot that exists at ``TARGET_PATH``."""
    TARGET_PATH.parent.mkdir()
    shutil.copy(example_snapshot, TARGET_PATH)
    return TARGET_PATH.read_bytes()


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "options", [["--workers", 0], ["--memory-limit", "lots"], ["--memory-limit", "10MB"], ["--preset", "x"]]
)
def test_invalid_option_is_a_usage_error(options, run_cli):
    assert run_cli("build", EXAMPLES, "--index", "x", *options, code=2).err.startswith("error: ")


@pytest.mark.parametrize("path", ["./why?.duckdb", "why?/x.duckdb", os.fsdecode(b"./\xff.duckdb")], ids=ascii)
def test_path_that_duckdb_cannot_write_is_rejected_before_any_work(path, run_cli):
    assert "DuckDB cannot" in run_cli("build", THIOREDOXIN, "--index", path, code=2).err
    assert not list(Path().iterdir())


def test_replacing_a_snapshot_requires_force(original_bytes, run_cli):
    assert "--force" in run_cli("build", THIOREDOXIN, "--index", TARGET_PATH, code=1).err
    assert TARGET_PATH.read_bytes() == original_bytes


@pytest.mark.slow
def test_unreadable_file_is_skipped_reported_and_recorded(run_cli):
    write_lines([""], "in/it's empty.pdb")
    write_lines(get_atom_lines(40), "in/a/model.pdb")
    write_lines(get_atom_lines(50), "in/b/model.pdb")
    path = Path("o'dd [name]=*/x.duckdb")  # has characters that SQL, globs and Hive partitioning treat specially
    assert "skipped in/it's empty.pdb: the file is empty" in run_cli("build", "in", "--index", path).err
    assert fetch_rows("FROM skipped", path) == [{"file": "in/it's empty.pdb", "reason": "the file is empty"}]
    assert fetch_entries(path) == ["model", "model#2"]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_snapshot_with_too_few_bonds_to_cluster_predicts_nothing(run_cli):
    assert build_snapshot(write_lines(get_atom_lines(30)))["clustered_count"] == 0
    result = run_cli("query", THIOREDOXIN, "--index", "new")
    assert {row["predicted_x"] for row in result.rows} == {""}
    assert "no clustered pattern matches" in result.err
    assert "no match" in run_cli("query", THIOREDOXIN, "--index", "new", "--format", "table").out


@pytest.mark.slow
def test_build_excludes_other_writers_allows_readers_and_survives_a_kill(original_bytes, example_snapshot, run_cli):
    with subprocess.Popen([*COMMAND, "build", EXAMPLES, "--index", TARGET_PATH, "--force"]) as first_build:
        wait_until(lambda: any(WORK_DIRECTORY.glob("read/*")))
        assert "another build" in run_cli("build", THIOREDOXIN, "--index", TARGET_PATH, "--force", code=1).err
        assert run_cli("query", THIOREDOXIN, "--index", TARGET_PATH).rows
        first_build.kill()
    assert TARGET_PATH.read_bytes() == original_bytes

    with hbindex.Snapshot(TARGET_PATH) as old_snapshot:
        run_cli("build", EXAMPLES, "--index", TARGET_PATH, "--force")
        assert len(hbindex.query(THIOREDOXIN, index=old_snapshot)) > 0
    assert compute_content_hash(TARGET_PATH) == compute_content_hash(example_snapshot)
    assert list(TARGET_PATH.parent.iterdir()) == [TARGET_PATH]
