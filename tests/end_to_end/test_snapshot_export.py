"""``hbindex snapshot export``, and the slim and packed snapshots that it writes."""

import re
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

import hbindex
from tests.fixtures.snapshots import extract_full_snapshot
from tests.helpers.samples import DEHYDROGENASE, EXAMPLES, THIOREDOXIN


def fetch_sorted_rows(table_name, location):
    return hbindex.sql(f"FROM {table_name} ORDER BY ALL", index=location)


@pytest.mark.slow
def test_slim_export_predicts_exactly_as_its_source(example_snapshot, run_cli):
    run_cli("snapshot", "export", example_snapshot, "slim", "--slim")
    structures = [hbindex.read(path, model=1) for path in sorted(EXAMPLES.iterdir())]
    for options in ({}, {"score": "original"}, {"twist": False}, {"method": "align"}):
        expected = hbindex.query(structures, index=example_snapshot, **options)
        assert hbindex.query(structures, index="slim", **options) == expected
    for table_name in ("clusters", "modes"):
        assert fetch_sorted_rows(table_name, "slim") == fetch_sorted_rows(table_name, example_snapshot)
    assert run_cli("snapshot", "verify", "slim").rows[0]["status"] == "ok"


def test_slim_export_cannot_replace_its_source(example_snapshot, run_cli):
    result = run_cli("snapshot", "export", example_snapshot, example_snapshot, "--slim", "--force", code=1)
    assert "own slim form" in result.err


@pytest.mark.slow
def test_slim_export_reports_how_to_build_missing_tables(packed_snapshot, run_cli):
    run_cli("snapshot", "export", packed_snapshot, "slim", "--slim")
    for sql in ("FROM bonds", "SELECT count(*) FROM residues", "FROM patterns", "by_dssp"):
        assert "hbindex build" in run_cli("sql", sql, "--index", "slim", code=1).err, sql


@pytest.mark.slow
def test_parquet_export_writes_every_bond_and_does_not_overwrite(example_snapshot, run_cli):
    run_cli("snapshot", "export", example_snapshot, "tables")
    assert pq.read_table("tables/bonds.parquet").num_rows == len(hbindex.bonds(EXAMPLES))
    assert "exists" in run_cli("snapshot", "export", example_snapshot, "tables", code=1).err


@pytest.mark.slow
def test_parquet_export_fills_an_existing_empty_directory(example_snapshot, run_cli, monkeypatch):
    Path("target").mkdir()
    Path("link").symlink_to("target")
    run_cli("snapshot", "export", example_snapshot, "link")
    assert Path("target/bonds.parquet").is_file()
    expected = sorted(path.name for path in Path("target").iterdir())
    Path("current").mkdir()
    monkeypatch.chdir("current")
    run_cli("snapshot", "export", example_snapshot, ".")
    assert sorted(path.name for path in Path().iterdir()) == expected


@pytest.mark.slow
def test_format_1_exports_as_parquet_and_as_slim(run_cli):
    path = extract_full_snapshot(1)
    run_cli("snapshot", "export", path, "tables")
    run_cli("snapshot", "export", path, "slim", "--slim")
    run_cli("snapshot", "export", "slim", "slim-tables")
    assert hbindex.query(DEHYDROGENASE, index="slim") == hbindex.query(DEHYDROGENASE, index=path)
    assert "format 2" in run_cli("sql", "FROM modes", "--index", "slim", code=1).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table_name", "rounding_steps"),
    [("bonds", {"rotation": 0.01}), ("residues", {"phi": 2, "psi": 2, "ca": 0.1}), ("chains", {})],
)
def test_packed_table_equals_full_table_except_for_rounding(
    table_name, rounding_steps, example_snapshot, packed_snapshot
):
    expected = fetch_sorted_rows(table_name, example_snapshot)
    actual = fetch_sorted_rows(table_name, packed_snapshot)
    assert actual.schema == expected.schema
    for name in expected.column_names:
        if step := rounding_steps.get(name.partition("_")[0]):
            assert np.allclose(actual[name], expected[name], rtol=0, atol=step * 0.5001, equal_nan=True)
        elif re.match("energy|ho_distance|..._angle|omega|chi|unit", name):
            assert actual[name].null_count == len(expected)
        else:
            assert actual[name] == expected[name]


@pytest.mark.slow
def test_packed_snapshot_exports_as_one_file_with_the_same_content(packed_snapshot, run_cli):
    run_cli("snapshot", "export", packed_snapshot, "one.duckdb")
    expected_hash = run_cli("snapshot", "verify", packed_snapshot).rows[0]["content_hash"]
    assert run_cli("snapshot", "verify", "one.duckdb").rows[0]["content_hash"] == expected_hash
    for table_name in ("clusters", "modes", "bonds", "residues"):
        assert fetch_sorted_rows(table_name, "one.duckdb") == fetch_sorted_rows(table_name, packed_snapshot)


@pytest.mark.slow
def test_packed_snapshot_is_the_source_of_a_full_build(example_snapshot, packed_snapshot, run_cli):
    run_cli("build", "--from", packed_snapshot, "--index", "full")
    for table_name in ("clusters", "modes", "bonds", "residues"):
        assert fetch_sorted_rows(table_name, "full") == fetch_sorted_rows(table_name, packed_snapshot)
    assert fetch_sorted_rows("patterns", "full") == fetch_sorted_rows("patterns", example_snapshot)
    assert run_cli("snapshot", "show", "full").rows[0]["limits"].startswith("Only examples. Rotations are rounded")

    run_cli("build", THIOREDOXIN, "--from", "full", "--index", "extended")  # the file replaces its rounded chain
    limits = run_cli("snapshot", "show", "extended").rows[0]["limits"]
    assert limits.startswith("As to the chains from full: Only examples.")
    sql = "SELECT DISTINCT entry FROM bonds WHERE energy < 0"
    assert run_cli("sql", sql, "--index", "extended").rows == [{"entry": "2YOI"}]


def test_packed_snapshot_raises_in_another_client(packed_snapshot):
    with (
        duckdb.connect(packed_snapshot, read_only=True) as connection,
        pytest.raises(duckdb.Error, match="opens only in hbindex"),
    ):
        connection.execute("FROM clusters")


def test_packed_snapshot_can_be_attached(example_snapshot, packed_snapshot, run_cli):
    sql = "SELECT count(*) AS n FROM bonds JOIN other.bonds USING (bond_id, entry, donor, acceptor)"
    expected = [{"n": str(len(fetch_sorted_rows("bonds", example_snapshot)))}]
    assert run_cli("sql", sql, "--index", example_snapshot, "--attach", packed_snapshot).rows == expected


def test_parquet_file_of_packed_snapshot_is_not_overwritten(packed_snapshot, run_cli):
    parquet_path = packed_snapshot.with_name("packed_bonds.parquet")
    original_bytes = parquet_path.read_bytes()
    escaped_path = str(parquet_path).replace("'", "''")
    run_cli("sql", f"COPY (SELECT 1) TO '{escaped_path}'", "--index", packed_snapshot, code=1)
    run_cli("sql", "SELECT 1", "--index", packed_snapshot, "--output", parquet_path, code=1)
    assert parquet_path.read_bytes() == original_bytes


def test_packed_snapshot_with_a_missing_file_is_reported_as_damaged(packed_snapshot, run_cli):
    shutil.copytree(packed_snapshot.parent, "copy")
    Path("copy/packed_clusters.parquet").unlink()
    assert "damaged" in run_cli("query", THIOREDOXIN, "--index", Path("copy", packed_snapshot.name), code=1).err


@pytest.mark.slow
def test_repacking_fills_an_existing_directory_with_the_same_content(packed_snapshot, run_cli, monkeypatch):
    Path("current").mkdir()
    monkeypatch.chdir("current")
    run_cli("snapshot", "export", packed_snapshot, ".", "--packed")
    (actual,) = run_cli("snapshot", "show", "current.duckdb").rows
    (expected,) = run_cli("snapshot", "show", packed_snapshot).rows
    assert (actual["content_hash"], actual["limits"]) == (expected["content_hash"], expected["limits"])
    assert list(Path("..").iterdir()) == [Path("../current")]
