"""The macros that a snapshot stores, in hbindex and in other DuckDB clients."""

import os
import random
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hbindex
from tests.helpers import reference_implementation

HELIX = "3bIXaIXc:bXIaXIc_-4_1XXXX"
OLD_DUCKDB_DIRECTORY = Path(__file__).parents[2] / ".venv/duckdb-1.5"


def test_rotation_distance_matches_scipy(example_snapshot):
    with duckdb.connect(example_snapshot, read_only=True) as connection:
        for first, second in zip(Rotation.random(20, rng=0), Rotation.random(20, rng=1), strict=True):
            arguments = [*first.as_rotvec(), *second.as_rotvec()]
            (actual,) = connection.execute("SELECT rotation_distance(?, ?, ?, ?, ?, ?)", arguments).fetchone()
            assert actual == pytest.approx((first.inv() * second).magnitude())
        sql = "SELECT rotation_distance(0, 0, 0, 0, 0, 0), rotation_distance(NULL, 0, 0, 0, 0, 0)"
        assert connection.execute(sql).fetchone() == (0, None)


def test_score_macros_match_their_formulas(example_snapshot):
    sql = "SELECT original_score(1, 0.5), windowed_score(1, 0.5, 5), windowed_score(2, NULL, 5)"
    with duckdb.connect(example_snapshot, read_only=True) as connection:
        assert connection.execute(sql).fetchone() == pytest.approx((np.pi - 0.5, np.pi - 0.5 - np.exp(-2), -1))


@pytest.mark.slow
@pytest.mark.parametrize("snapshot_fixture", ["example_snapshot", "packed_snapshot"])
def test_pattern_bonds_returns_as_many_rows_as_the_stored_count(snapshot_fixture, example_snapshot, request):
    sql = "FROM pattern_bonds($pattern, at_remote := $remote, at_twist := $twist)"
    with (
        hbindex.Snapshot(request.getfixturevalue(snapshot_fixture)) as snapshot,
        hbindex.Snapshot(example_snapshot) as full,
    ):
        for row in hbindex.sql("FROM patterns ORDER BY md5(pattern) LIMIT 15", index=full).to_pylist():
            expected = hbindex.pattern(row["pattern"], index=full)
            assert hbindex.pattern(row["pattern"], index=snapshot).columns[:6] == expected.columns[:6]
            parameters = {name: row[name] for name in ("pattern", "remote", "twist")}
            assert len(hbindex.sql(sql, parameters, index=snapshot)) == row["occurrences"]


@pytest.mark.slow
def test_grouping_bond_patterns_gives_the_table_patterns(example_snapshot):
    grouped_sql = "SELECT pattern, count(*) FROM bond_patterns(?, ?, ?, ?) GROUP BY 1 ORDER BY 1"
    stored_sql = "SELECT pattern, occurrences FROM patterns WHERE (window_size, remote, twist, classes) = (?, ?, ?, ?)"
    with duckdb.connect(example_snapshot, read_only=True) as connection:
        for setting in random.Random(0).sample(reference_implementation.SETTINGS, 40):
            expected = connection.execute(stored_sql, setting).fetchall()
            assert expected
            assert connection.execute(grouped_sql, setting).fetchall() == expected


def test_bond_patterns_takes_named_arguments(example_snapshot):
    sql = "FROM bond_patterns(window_size := 2, remote := 1, twist := 0, classes := 3) ORDER BY 1"
    with duckdb.connect(example_snapshot, read_only=True) as connection:
        expected = connection.execute("FROM bond_patterns(2, 1, 0, 3) ORDER BY 1").fetchall()
        assert connection.execute(sql).fetchall() == expected


@pytest.mark.slow
def test_bond_patterns_of_attached_snapshot_needs_use(example_snapshot, packed_snapshot):
    hbindex.snapshot.export(packed_snapshot, "one.duckdb")
    with duckdb.connect(example_snapshot, read_only=True) as connection, pytest.raises(duckdb.Error, match="USE other"):
        connection.execute("ATTACH 'one.duckdb' AS other (READ_ONLY); FROM other.bond_patterns(0, 0, 0, 1)").fetchall()


@pytest.mark.external
@pytest.mark.skipif(not OLD_DUCKDB_DIRECTORY.is_dir(), reason="needs DuckDB 1.5, which .ci/run installs")
def test_duckdb_1_5_reads_snapshots_and_runs_their_macros(example_snapshot, packed_snapshot):
    hbindex.snapshot.export(packed_snapshot, "one.duckdb")
    script = f"""if 1:
        import duckdb, sys
        assert duckdb.__version__.startswith("1.5.")
        full, slim = (duckdb.connect(path, read_only=True) for path in sys.argv[1:])
        sql = "SELECT count(*), max(rotation_distance(rotation_x, rotation_y, rotation_z, 0, 1, 0)) < 1 "
        sql += "FROM pattern_bonds('{HELIX}')"
        print(*full.execute(sql).fetchone(), full.execute("SELECT count(pattern) FROM patterns").fetchone()[0])
        sql = "SELECT max(windowed_score(clusters, m, 3)) > 1.9 FROM pattern_clusters('{HELIX}')"
        print(*slim.execute(sql).fetchone())
        sql = "SELECT count(*) FROM bond_patterns(3, 0, -1, 1) WHERE pattern = '{HELIX}'"
        print(*full.execute(sql).fetchone(), *slim.execute(sql).fetchone())
    """
    environment = os.environ | {"PYTHONPATH": str(OLD_DUCKDB_DIRECTORY)}
    process = subprocess.run(
        [sys.executable, "-c", script, example_snapshot, "one.duckdb"],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    helix_count = str(hbindex.pattern(HELIX, index=example_snapshot)["occurrences"][0])
    pattern_count = str(hbindex.snapshot.show(example_snapshot)["pattern_count"][0])
    expected = [helix_count, "True", pattern_count, "True", helix_count, helix_count]
    assert process.stdout.split() == expected, process.stderr


@pytest.mark.external
@pytest.mark.skipif(not OLD_DUCKDB_DIRECTORY.is_dir(), reason="needs DuckDB 1.5, which .ci/run installs")
def test_duckdb_1_5_gives_the_same_result_or_message_for_every_view_and_macro(example_snapshot, packed_snapshot):
    hbindex.snapshot.export(packed_snapshot, "one.duckdb")
    hbindex.snapshot.export(example_snapshot, "slim.duckdb", slim=True)
    script = f"""if 1:
        import duckdb, sys
        statements = [f"FROM pattern_{{name}}('{HELIX}')" for name in ("counts", "clusters", "bonds", "setting")]
        statements += ["FROM bond_patterns(3, 0, -1, 1)", "FROM bond_patterns(11, 0, -1, 1)"]
        statements += ["SELECT original_score(1, 0.5), windowed_score(1, 0.5, 5), rotation_distance(0, 0, 0, 0, 0, 1)"]
        for path in sys.argv[1:]:
            connection = duckdb.connect(path, read_only=True)
            views = connection.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal ORDER BY 1").fetchall()
            for statement in statements + [f"FROM {{view}}" for (view,) in views]:
                try:
                    print(statement, len(connection.execute(statement).fetchall()))
                except duckdb.Error as error:
                    print(statement, str(error).splitlines()[0])
    """
    command = [sys.executable, "-c", script, example_snapshot, packed_snapshot, "one.duckdb", "slim.duckdb"]
    expected = subprocess.check_output(command, text=True)
    actual = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONPATH": str(OLD_DUCKDB_DIRECTORY)})
    assert actual.splitlines() == expected.splitlines()
    assert "FROM bonds Invalid Input Error: this snapshot is slim" in actual


@pytest.mark.slow
@pytest.mark.parametrize("snapshot_fixture", ["example_snapshot", "packed_snapshot"])
def test_every_table_view_column_and_macro_has_a_comment(snapshot_fixture, request):
    for catalogue_function in ("duckdb_tables()", "duckdb_views()", "duckdb_columns()", "duckdb_functions()"):
        sql = f"SELECT comment FROM {catalogue_function} WHERE database_name = current_database() AND NOT internal"
        comments = hbindex.sql(sql, index=request.getfixturevalue(snapshot_fixture))["comment"].to_pylist()
        assert comments
        assert all(comments), catalogue_function


@pytest.mark.slow
@pytest.mark.parametrize("macro", ["pattern_counts", "pattern_clusters", "pattern_bonds"])
def test_macros_normalise_the_pattern_string(macro, example_snapshot):
    expected, *actual = (
        hbindex.sql(f"FROM {macro}($p) ORDER BY ALL", {"p": string}, index=example_snapshot)
        for string in ("0a:a_-4_1XXXX", "0a:a_-4", " 0a:a_−4 ")
    )
    assert len(expected) > 0
    assert actual == [expected, expected]
