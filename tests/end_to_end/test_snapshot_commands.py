"""``hbindex snapshot list``, ``show``, ``verify``, ``diff`` and ``remove``, and the commands on format 1."""

import shutil
from pathlib import Path

import duckdb
import pytest

import hbindex
from tests.fixtures.snapshots import copy_and_edit_snapshot, extract_full_snapshot
from tests.helpers.samples import THIOREDOXIN


def test_newer_format_is_rejected(example_snapshot, run_cli):
    path = copy_and_edit_snapshot(example_snapshot, "UPDATE snapshot SET format_version = 3")
    assert "newer" in run_cli("query", THIOREDOXIN, "--index", path, code=1).err


@pytest.mark.slow
def test_verify_detects_a_changed_value(example_snapshot, run_cli):
    path = copy_and_edit_snapshot(example_snapshot, "UPDATE patterns SET occurrences = 7 WHERE rowid = 3000")
    assert "was changed" in run_cli("snapshot", "verify", path, code=1).err


@pytest.mark.slow
def test_verify_detects_a_damaged_file(example_snapshot, run_cli):
    content = example_snapshot.read_bytes()
    middle = len(content) // 2
    truncated = content[:middle]
    overwritten = truncated + b"\xff" * 300_000 + content[middle + 300_000 :]
    for damaged_content in (truncated, overwritten, b"hello"):
        Path("bad.duckdb").write_bytes(damaged_content)
        assert "not a snapshot" in run_cli("snapshot", "verify", "bad.duckdb", code=1).err


@pytest.mark.slow
def test_named_snapshot_is_listed_shown_and_removed(example_snapshot, run_cli, monkeypatch):
    Path("home").mkdir()
    shutil.copy(example_snapshot, "home/named.duckdb")
    rows = run_cli("snapshot", "list").rows
    assert [(row["name"], row["kind"]) for row in rows] == [("builtin", "slim"), ("named", "full")]
    monkeypatch.setenv("HBINDEX_INDEX", "named")
    assert run_cli("snapshot", "show").rows[0]["chain_count"] == "8"
    run_cli("snapshot", "remove", "named")
    assert list(Path("home").iterdir()) == []


@pytest.mark.slow
def test_only_a_snapshot_is_removed_or_replaced(run_cli):
    Path("thesis.duckdb").write_text("my thesis")
    duckdb.connect("unrelated.duckdb").close()
    for name in ("thesis.duckdb", "unrelated.duckdb", "builtin", "./"):
        run_cli("snapshot", "remove", name, code=1)
        run_cli("build", THIOREDOXIN, "--index", name, "--force", code=1)
    assert sorted(path.name for path in Path().iterdir()) == ["thesis.duckdb", "unrelated.duckdb"]


@pytest.mark.parametrize("name", ["..", "", "a\\..\\b"])
def test_invalid_snapshot_name_is_a_usage_error(name, run_cli):
    assert "cannot name a snapshot" in run_cli("snapshot", "remove", name, code=2).err


@pytest.mark.slow
def test_diff_lists_added_and_removed_chains_and_changed_patterns(example_snapshot, run_cli):
    def fetch_patterns(location):
        sql = "SELECT pattern FROM patterns WHERE (window_size, remote, twist, classes) = (2, 0, -1, 1)"
        return set(hbindex.sql(sql, index=location)["pattern"].to_pylist())

    hbindex.build(source=example_snapshot, index="early", as_of="2010-01-01")
    rows = hbindex.snapshot.diff("early", example_snapshot, setting=(2, 0, -1, 1)).to_pylist()
    assert [row["item"] for row in rows if row["change"] == "chain added"] == ["1emd_A_A", "2YOI_A", "5LQ6_A", "6EKG_A"]
    expected_patterns = fetch_patterns(example_snapshot) - fetch_patterns("early")
    assert {row["item"] for row in rows if row["change"] == "pattern appeared"} == expected_patterns
    assert any(row["change"] == "frequency changed" for row in rows)
    assert "chain removed: 4" in run_cli("snapshot", "diff", example_snapshot, "early", "--format", "table").out


@pytest.mark.slow
def test_diff_lists_moved_centres(example_snapshot, run_cli):
    rows = run_cli("snapshot", "diff", example_snapshot, "builtin", "--setting", "0,0,-1,1").rows
    assert any(row["change"] == "centre moved" for row in rows)


def test_diff_of_a_snapshot_with_itself_is_empty(example_snapshot, run_cli):
    assert run_cli("snapshot", "diff", example_snapshot, example_snapshot).rows == []


def test_diff_limit_out_of_range_is_a_usage_error(example_snapshot, run_cli):
    assert "--limit" in run_cli("snapshot", "diff", example_snapshot, example_snapshot, "--limit", "9" * 23, code=2).err


@pytest.mark.slow
def test_format_1_supports_clustering_and_pattern_but_not_search(run_cli):
    path = extract_full_snapshot(1)
    sql = "SELECT cluster_rotations(rotation_x, rotation_y, rotation_z).m > 0 AS m FROM bonds"
    assert run_cli("sql", sql, "--index", path).rows
    assert "bonds at" in run_cli("pattern", "0a:a_-4_1XXXX", "--index", path, "--format", "table").out
    assert "format 2" in run_cli("search", THIOREDOXIN, "--residues", "78-87", "--index", path, code=1).err
