"""The user's structures and registered tables, joined to a snapshot."""

import re
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import hbindex
from hbindex.patterns.settings import UNKNOWN_TWIST_SYMBOLS
from hbindex.patterns.topology_file import from_document
from hbindex.support.resources import read_sql_file
from tests.helpers.pattern_strings import format_pattern_strings
from tests.helpers.samples import DEHYDROGENASE, EXAMPLES, THIOREDOXIN, build_structure, split_into_chains

SQL_PAGE = (Path(__file__).parents[2] / "docs/sql.md").read_text(encoding="utf-8")
SPLIT_THIOREDOXIN = build_structure(*split_into_chains(THIOREDOXIN, [18, 48, 73]))
PREDICTION_COLUMNS = [
    "predicted_x",
    "predicted_y",
    "predicted_z",
    "pattern",
    "window_size",
    "remote",
    "twist",
    "classes",
]


@pytest.mark.parametrize("setting", [(0, 0, -1, 1), (3, 2, 0, 2), (7, 0, 7, 3), (10, 10, 10, 4)])
def test_input_patterns_equal_the_pattern_strings(setting, example_snapshot):
    sql = f"SELECT pattern FROM input_patterns WHERE (window_size, remote, twist, classes) = {setting} ORDER BY bond_id"
    expected = format_pattern_strings(from_document(hbindex.topology(SPLIT_THIOREDOXIN)).topology, *setting)
    assert hbindex.sql(sql, input=SPLIT_THIOREDOXIN, index=example_snapshot)["pattern"].to_pylist() == expected


def test_bond_has_every_setting_whose_twists_are_known(example_snapshot):
    sql = "SELECT DISTINCT count(*) AS n, max(twist) AS twist FROM input_patterns GROUP BY bond_id"
    assert hbindex.sql(sql, input=THIOREDOXIN, index=example_snapshot).to_pylist() == [{"n": 788, "twist": 10}]
    without_twists = hbindex.topology(THIOREDOXIN, twist=False)
    assert hbindex.sql(sql, input=without_twists, index=example_snapshot).to_pylist() == [{"n": 264, "twist": -1}]


@pytest.mark.slow
@pytest.mark.parametrize("snapshot_fixture", ["builtin", "example_snapshot"])
def test_the_join_in_the_docs_predicts_as_query_does(snapshot_fixture, request):
    index = snapshot_fixture if snapshot_fixture == "builtin" else request.getfixturevalue(snapshot_fixture)
    inputs = [DEHYDROGENASE, SPLIT_THIOREDOXIN]
    sql = re.search(r'"(SELECT [^"]*input_model_patterns JOIN clusters[^"]*)"', SQL_PAGE)[1]
    expected = hbindex.query(inputs, index=index).select(PREDICTION_COLUMNS).drop_null()
    assert hbindex.sql(sql, input=inputs, index=index).select(PREDICTION_COLUMNS).to_pylist() == expected.to_pylist()


@pytest.mark.slow
@pytest.mark.parametrize("score", ["windowed", "original"])
@pytest.mark.parametrize("is_all_d", [False, True])
def test_explain_starts_with_the_pattern_that_query_selects(score, is_all_d):
    document = hbindex.topology(THIOREDOXIN) | {"all_d": is_all_d}
    with hbindex.Snapshot() as snapshot:
        expected = hbindex.query(document, score=score, index=snapshot).to_pylist()[7]
        rows = hbindex.sql("explain", {"donor": expected["donor"], "score": score}, input=document, index=snapshot)
    assert rows.select([*PREDICTION_COLUMNS, "occurrences"]).to_pylist()[0].items() <= expected.items()
    assert rows["score"][0].as_py() == pytest.approx(expected["score"], abs=2e-6)
    assert rows["score"].to_pylist() == sorted(rows["score"].to_pylist(), reverse=True)


@pytest.fixture(scope="module")
def subset_snapshots(tmp_path_factory):
    """The paths of a full snapshot of some examples, without the dehydrogenase, and of its packed export."""
    directory = tmp_path_factory.mktemp("subset")
    full_path = directory / "full.duckdb"
    hbindex.build(sorted(EXAMPLES.glob("2*.cif.gz")), index=full_path)
    hbindex.snapshot.export(full_path, directory / "packed", packed=True)
    return full_path, directory / "packed/packed.duckdb"


@pytest.mark.slow
@pytest.mark.parametrize(("remote", "twist", "classes"), [(10, 10, 1), (2, 0, 4), (0, -1, 2)])
def test_novel_gives_the_smallest_window_that_is_not_in_patterns(remote, twist, classes, subset_snapshots):
    full_path, packed_path = subset_snapshots
    topology = from_document(hbindex.topology(DEHYDROGENASE)).topology
    expected = {}
    with hbindex.connect(full_path) as connection:
        for window in range(10, -1, -1):
            setting = window, min(remote, window), min(twist, window), classes
            sql = f"SELECT pattern FROM patterns WHERE (window_size, remote, twist, classes) = {setting}"
            stored_patterns = {pattern for (pattern,) in connection.sql(sql).fetchall()}
            for bond_id, pattern in enumerate(format_pattern_strings(topology, *setting)):
                if pattern not in stored_patterns:
                    expected[bond_id] = (window, pattern)

    parameters = {"remote": remote, "twist": twist, "classes": classes}
    rows = hbindex.sql("novel", parameters, input=DEHYDROGENASE, index=full_path)
    assert hbindex.sql("novel", parameters, input=DEHYDROGENASE, index=packed_path) == rows
    assert len(rows) == len(topology.donors)
    actual = {row["bond_id"]: (row["window_size"], row["pattern"]) for row in rows.to_pylist() if row["pattern"]}
    assert actual == expected


def test_novel_notes_an_interchain_bond_if_the_snapshot_has_none(example_snapshot):
    rows = hbindex.sql("novel", input=SPLIT_THIOREDOXIN, index=example_snapshot).to_pylist()
    actual = {(row["window_size"], row["note"]) for row in rows if row["chain"] != row["acceptor_chain"]}
    assert actual == {(None, "this snapshot has no bonds between chains")}


@pytest.mark.slow
def test_novel_finds_nothing_in_an_indexed_complex():
    hbindex.build(SPLIT_THIOREDOXIN, index="complex")
    rows = hbindex.sql("novel", input=SPLIT_THIOREDOXIN, index="complex")
    assert rows["note"].null_count == rows["window_size"].null_count == len(rows)


def test_input_view_filters_exactly_the_unknown_twist_symbols():
    assert f"'[{UNKNOWN_TWIST_SYMBOLS}]'" in read_sql_file("input/tables")


@pytest.mark.slow
def test_input_tables_last_for_one_call(example_snapshot):
    count_sql = "SELECT count(*) AS n FROM input_bonds"
    with hbindex.Snapshot(example_snapshot) as snapshot:
        streaming = hbindex.sql_batches("FROM input_patterns", input=DEHYDROGENASE, index=snapshot)
        first_batches = [next(streaming), next(streaming)]
        assert hbindex.sql(count_sql, input=THIOREDOXIN, index=snapshot)["n"].to_pylist() == [62]
        with pytest.raises(hbindex.UsageError, match="your own structure"):
            hbindex.sql(count_sql, index=snapshot)
        assert sum(map(len, [*first_batches, *streaming])) == 788 * len(hbindex.bonds(DEHYDROGENASE))
        assert hbindex.sql(count_sql, input=THIOREDOXIN, index=snapshot)["n"].to_pylist() == [62]
        with pytest.raises(hbindex.UsageError, match="your own structure"):
            hbindex.sql(count_sql, index=snapshot)


def test_connect_joins_registered_tables_and_is_read_only():
    with hbindex.connect(input=THIOREDOXIN) as connection:
        connection.register("motif_names", pa.table({"length": [-3, -4], "name": ["turn", "helix"]}))
        sql = "SELECT name, cluster_rotations(rotation_x, rotation_y, rotation_z).centre_y > 0.5 FROM bonds "
        sql += "JOIN motif_names USING (length) WHERE chain_id < 50 AND length = -4 GROUP BY name"
        assert connection.sql(sql).fetchall() == [("helix", True)]
        assert connection.sql("SELECT count(*) FROM input_bonds").fetchall() == [(62,)]
        for sql in ("CREATE TABLE t AS SELECT 1", "DELETE FROM snapshot", "COPY chains TO 'x.csv'", "FROM 'x.csv'"):
            with pytest.raises(duckdb.Error):
                connection.execute(sql)
    assert list(Path().iterdir()) == []


@pytest.fixture(scope="module")
def single_chain_snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("single") / "single.duckdb"
    hbindex.build([SPLIT_THIOREDOXIN, DEHYDROGENASE], index=path, single_chains=True)
    return path


@pytest.mark.slow
def test_novel_compares_a_complex_with_single_chains_chain_by_chain(single_chain_snapshot):
    rows = hbindex.sql("novel", input=iter([DEHYDROGENASE, SPLIT_THIOREDOXIN]), index=single_chain_snapshot).to_pylist()
    assert len(rows) == len(hbindex.bonds([DEHYDROGENASE, SPLIT_THIOREDOXIN]))
    assert [row for row in rows if row["window_size"] is not None] == []
    assert [row["note"] is not None for row in rows] == [row["chain"] != row["acceptor_chain"] for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("is_topology", [False, True])
def test_input_patterns_use_isolated_chains_for_a_single_chain_snapshot(is_topology, single_chain_snapshot, caplog):
    source = hbindex.topology(SPLIT_THIOREDOXIN) if is_topology else SPLIT_THIOREDOXIN
    sql = "SELECT chain, donor, window_size, remote, twist, classes, pattern"
    sql += " FROM input_bonds JOIN input_patterns USING (bond_id) ORDER BY ALL"
    expected = hbindex.sql(sql, input=source, index=single_chain_snapshot, single_chains=True)
    with hbindex.connect(single_chain_snapshot, input=source) as connection:
        assert connection.sql(sql).to_arrow_table() == expected
        unseen = "FROM input_patterns ANTI JOIN patterns USING (window_size, remote, twist, classes, pattern)"
        assert connection.sql(unseen).fetchall() == []
    assert "takes each chain alone" in caplog.text


@pytest.mark.slow
def test_explain_agrees_with_query_on_a_bond_between_chains():
    with hbindex.Snapshot() as snapshot:
        rows = hbindex.query(SPLIT_THIOREDOXIN, index=snapshot).to_pylist()
        bond_id = next(index for index, row in enumerate(rows) if row["length"] is None)
        explained = hbindex.sql("explain", {"bond_id": bond_id}, input=SPLIT_THIOREDOXIN, index=snapshot)
    assert explained.select(PREDICTION_COLUMNS).to_pylist()[0].items() <= rows[bond_id].items()
