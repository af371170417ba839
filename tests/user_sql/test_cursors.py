"""The cursors of ``hbindex.connect``, and the clients that use them."""

import shutil
from pathlib import Path

import duckdb
import pytest

import hbindex
from tests.helpers.samples import THIOREDOXIN

CHAIN_COUNT_SQL = "SELECT count(*) AS n FROM chains"
STATEMENTS = [
    CHAIN_COUNT_SQL,
    "SELECT count(*) FROM bond_patterns(2, 0, -1, 1)",
    "SELECT count(*) FROM pattern_bonds('0a:a_-4', at_twist := 0)",
    "SELECT cluster_rotations(rotation_x, rotation_y, rotation_z).m FROM bonds WHERE length = -4",
    "SELECT count(*) FROM input_patterns JOIN clusters USING (window_size, remote, twist, classes, pattern)",
    "SELECT count(*) FROM other.bonds",
    "SET VARIABLE answer = 42; SELECT getvariable('answer')",
]


@pytest.mark.slow
@pytest.mark.parametrize("snapshot_fixture", ["example_snapshot", "packed_snapshot"])
def test_cursor_returns_the_same_rows_as_its_connection(snapshot_fixture, packed_snapshot, request):
    path = request.getfixturevalue(snapshot_fixture)
    with hbindex.connect(path, input=THIOREDOXIN, attach={"other": packed_snapshot}) as connection:
        for statement in STATEMENTS:
            expected = connection.execute(statement).fetchall()
            assert connection.cursor().execute(statement).fetchall() == expected
        assert connection.cursor().cursor().execute(CHAIN_COUNT_SQL).fetchall() == [(8,)]


def test_cursor_reads_the_built_in_snapshot():
    assert hbindex.connect().cursor().execute(CHAIN_COUNT_SQL).fetchall() == [(19505,)]


def test_cursor_cannot_access_files_or_modify_the_snapshot(example_snapshot):
    Path("secret.csv").write_text("a\nhidden\n")
    with hbindex.connect(example_snapshot) as connection:
        for statement in (
            "FROM 'secret.csv'",
            "COPY chains TO 'leak.csv'",
            "ATTACH 'leak.duckdb'",
            "SET enable_external_access = true",
            "SET allowed_configs = ['allowed_paths']",
            "DELETE FROM stored_chains",
            "DELETE FROM main_snapshot.stored_chains",
        ):
            with pytest.raises(duckdb.Error):
                connection.cursor().execute(statement)
        with pytest.raises(duckdb.Error):
            connection.execute("SET python_enable_replacements = true; FROM 'secret.csv'")
    assert [path.name for path in Path().iterdir()] == ["secret.csv"]


def test_connect_leaves_an_open_snapshot_open(example_snapshot, packed_snapshot):
    with hbindex.Snapshot(example_snapshot, attach={"other": packed_snapshot}) as snapshot:
        with hbindex.connect(snapshot, input=THIOREDOXIN) as connection:
            assert connection.cursor().execute("SELECT count(*) FROM other.chains, input_bonds").fetchone() == (8 * 62,)
        assert hbindex.sql(CHAIN_COUNT_SQL, index=snapshot)["n"].to_pylist() == [8]
        with pytest.raises(hbindex.UsageError, match="when you open it"):
            hbindex.connect(snapshot, allow=["data.csv"])
    with pytest.raises(hbindex.SnapshotError, match="closed"):
        hbindex.connect(snapshot)


def test_connect_refuses_an_open_snapshot_whose_file_was_replaced(example_snapshot, packed_snapshot):
    shutil.copy(example_snapshot, "original.duckdb")
    with hbindex.Snapshot("original.duckdb") as snapshot:
        Path(shutil.copy(packed_snapshot, "replacement.duckdb")).replace("original.duckdb")
        with pytest.raises(hbindex.SnapshotError, match="was replaced"):
            hbindex.connect(snapshot)


def test_settings_that_ibis_changes_are_not_locked(example_snapshot):
    with hbindex.connect(example_snapshot) as connection:
        connection.execute("SET timezone = 'Asia/Tokyo'; SET python_enable_replacements = false")
        assert connection.execute("SELECT current_setting('timezone')").fetchone() == ("Asia/Tokyo",)


@pytest.mark.external
@pytest.mark.client
@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_reads_a_packed_snapshot(packed_snapshot):
    pandas = pytest.importorskip("pandas")
    with hbindex.connect(packed_snapshot) as connection:
        assert pandas.read_sql(CHAIN_COUNT_SQL, connection)["n"].tolist() == [8]


@pytest.mark.slow
def test_polars_reads_a_packed_snapshot(packed_snapshot):
    polars = pytest.importorskip("polars")
    with hbindex.connect(packed_snapshot) as connection:
        assert polars.read_database(CHAIN_COUNT_SQL, connection)["n"].to_list() == [8]


@pytest.mark.external
@pytest.mark.client
def test_ibis_reads_a_packed_snapshot(packed_snapshot):
    ibis = pytest.importorskip("ibis")
    with hbindex.connect(packed_snapshot) as connection:
        assert ibis.duckdb.from_connection(connection).table("chains").count().execute() == 8
