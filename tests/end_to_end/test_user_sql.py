"""``hbindex sql``: parameters, named queries, input structures, macros, and the limits on file access."""

import re
from pathlib import Path

import duckdb
import pytest

import hbindex
from hbindex.user_sql import named_queries
from tests.fixtures.snapshots import copy_and_edit_snapshot, extract_full_snapshot
from tests.helpers.samples import CHEMOKINE, THIOREDOXIN

HELIX = "3bIXaIXc:bXIaXIc_-4_1XXXX"


def test_sql_from_a_file_binds_parameters_and_reads_an_attached_snapshot(example_snapshot, run_cli):
    sql = "SELECT (SELECT count(*) FROM other.chains WHERE entry = $e) AS n;\r\n"
    Path("q.sql").write_text(sql, encoding="utf-8-sig")
    assert run_cli("sql", "--file", "q.sql", "--attach", example_snapshot, "-p", "e=2YOI").rows == [{"n": "1"}]
    assert run_cli("sql", "--file", "q.sql", "--attach", example_snapshot, "-p", "e=' OR ''='").rows == [{"n": "0"}]


def test_unknown_parameter_is_a_usage_error(run_cli):
    assert "no parameter" in run_cli("sql", "commonest", "-p", "windw=3", code=2).err


def test_syntax_error_is_reported(run_cli):
    assert "Parser Error" in run_cli("sql", "SELEC 1", code=1).err


@pytest.mark.parametrize("name", ["main", "Temp", "system", "memory"])
def test_reserved_database_name_is_a_usage_error(name, example_snapshot, run_cli):
    assert f"'{name}' is taken" in run_cli("sql", "SELECT 1", "--attach", f"{name}={example_snapshot}", code=2).err


@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT 1) TO 'leak.csv'",
        "FROM read_csv('secret.csv')",
        "ATTACH 'leak.duckdb'",
        "LOAD httpfs",
        "SET enable_external_access = true",
        "DELETE FROM stored_chains",
    ],
)
def test_sql_cannot_access_files_or_modify_the_snapshot(sql, example_snapshot, run_cli):
    Path("secret.csv").write_text("a\nhidden\n")
    assert "hidden" not in run_cli("sql", sql, "--index", example_snapshot, code=1).out
    assert not list(Path().glob("leak*"))


def test_sql_reads_an_allowed_file(run_cli):
    Path("data.csv").write_text("a\n7\n")
    assert run_cli("sql", "FROM 'data.csv'", "--allow", "data.csv").rows == [{"a": "7"}]


def test_view_in_a_snapshot_cannot_read_files(example_snapshot, run_cli):
    Path("secret.csv").write_text("a\nhidden\n")
    sql = "DROP TABLE snapshot; CREATE VIEW snapshot AS FROM read_csv('secret.csv')"
    path = copy_and_edit_snapshot(example_snapshot, sql)
    for command in (["snapshot", "show", path], ["build", "--from", path, "--index", "x"]):
        result = run_cli(*command, code=1)
        assert "hidden" not in result.out + result.err


@pytest.mark.slow
@pytest.mark.parametrize("name", named_queries.list_query_names())
@pytest.mark.parametrize("snapshot_fixture", ["example_snapshot", "packed_snapshot"])
def test_named_query_returns_rows(name, snapshot_fixture, request, run_cli):
    query = named_queries.load_named_query(name)
    parameters = {parameter: HELIX if parameter == "pattern" else 0.5 for parameter in query.required}
    for parameter, value in {"min_occurrences": 30, "donor": 41}.items():
        if parameter in query.defaults:
            parameters[parameter] = value
    options = [f"-p{parameter}={value}" for parameter, value in parameters.items()]
    if "input_" in query.text:
        options += ["--input", THIOREDOXIN]
    assert run_cli("sql", name, "--index", request.getfixturevalue(snapshot_fixture), *options).rows


@pytest.mark.slow
def test_input_bonds_equals_the_output_of_bonds(example_snapshot, run_cli):
    options = ["--input", THIOREDOXIN, "--input", CHEMOKINE, "--model", "all", "-i", example_snapshot]
    actual = run_cli("sql", "FROM input_bonds", *options)
    assert [int(row["bond_id"]) for row in actual.rows] == list(range(len(actual.rows)))
    expected = run_cli("bonds", THIOREDOXIN, CHEMOKINE, "--model", "all").out
    assert re.sub(r"(?m)^\w+\t", "", actual.out) == expected


@pytest.mark.slow
def test_explain_needs_exactly_one_bond(example_snapshot, run_cli):
    options = ["--input", THIOREDOXIN, "-i", example_snapshot]
    assert "62 bonds of the input fit" in run_cli("sql", "explain", *options, code=1).err
    assert "0 bonds" in run_cli("sql", "explain", "-p", "donor=999", *options, code=1).err


@pytest.mark.parametrize("statement", ["explain", "novel", "FROM input_patterns"])
def test_input_table_without_input_is_a_usage_error(statement, example_snapshot, run_cli):
    assert "--input FILE" in run_cli("sql", statement, "-i", example_snapshot, code=2).err


@pytest.mark.parametrize(
    ("sql", "expects_warning"),
    [
        ("SELECT sum(occurrences) FROM clusters", True),
        ("SELECT SUM( c.occurrences ) FROM clusters c WHERE window_size = 3 AND classes = 1", True),
        ("SELECT sum(occurrences) FROM pattern_counts('0a:a_-4')", True),
        ("SELECT sum(occurrences) FROM clusters GROUP BY window_size, remote, twist, classes", False),
        ("SELECT sum(occurrences) FROM modes WHERE pattern = '0a:a_-4_1XXXX' AND remote = 0 AND twist = -1", False),
        ("SELECT max(occurrences) FROM clusters", False),
    ],
)
def test_sum_over_settings_logs_a_warning(sql, expects_warning, example_snapshot, run_cli):
    assert ("788 settings" in run_cli("sql", sql, "--index", example_snapshot).err) == expects_warning


@pytest.mark.parametrize(
    "setting", ["11, 0, 0, 1", "3, 4, 0, 1", "3, 3, 2, 1", "3, 3, 3, 0", "3, 3, 3, 5", "NULL, 0, 0, 1"]
)
def test_invalid_setting_is_an_error(setting, example_snapshot, run_cli):
    sql = f"SELECT count(*) FROM bond_patterns({setting})"
    assert "a setting is" in run_cli("sql", sql, "--index", example_snapshot, code=1).err


@pytest.mark.slow
@pytest.mark.parametrize("macro", ["pattern_counts", "pattern_clusters", "pattern_bonds"])
def test_macro_of_attached_snapshot_needs_use(macro, example_snapshot, thioredoxin_snapshot, run_cli):
    sql = f"FROM other.{macro}('0a:a_-4_1XXXX')"
    options = ["--index", example_snapshot, "--attach", thioredoxin_snapshot]
    assert "USE other" in run_cli("sql", sql, *options, code=1).err
    expected = run_cli("sql", f"FROM {macro}('0a:a_-4_1XXXX')", "--index", thioredoxin_snapshot).rows
    assert expected
    assert run_cli("sql", f"USE other; {sql}", *options).rows == expected
    with duckdb.connect(example_snapshot, read_only=True) as connection:
        connection.execute(f"ATTACH '{thioredoxin_snapshot}' AS other (READ_ONLY)")
        with pytest.raises(duckdb.Error, match="USE other"):
            connection.execute(f"SELECT count(*) FROM other.{macro}('unseen')")


@pytest.fixture(scope="module")
def thioredoxin_snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("attached") / "thioredoxin.duckdb"
    hbindex.build(THIOREDOXIN, index=path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    "macro_call",
    ["bond_patterns(0, 0, 0, 1)", *(f"pattern_{name}('0a:a_-4')" for name in ("counts", "clusters", "bonds"))],
)
def test_macro_needs_use_between_full_and_packed_snapshots(macro_call, example_snapshot, packed_snapshot, run_cli):
    for current, attached in ((example_snapshot, packed_snapshot), (packed_snapshot, example_snapshot)):
        options = ["--index", current, "--attach", attached]
        assert "USE other" in run_cli("sql", f"FROM other.{macro_call}", *options, code=1).err


@pytest.mark.parametrize("sql", ["SELECT count(*) FROM patterns", "FROM patterns WHERE pattern = '0a:a_-4_1XXXX'"])
def test_built_in_snapshot_reports_the_command_that_builds_patterns(sql, run_cli):
    assert run_cli("sql", sql, code=1).err.endswith(": hbindex build --from builtin --index full\n")


@pytest.mark.parametrize(
    "sql", ["FROM modes", "FROM bond_patterns(0, 0, 0, 1)", "SELECT donor FROM bonds", "SELECT b.bond_id FROM bonds b"]
)
def test_format_1_reports_names_that_need_format_2(sql, run_cli):
    assert "format 2" in run_cli("sql", sql, "--index", extract_full_snapshot(1), code=1).err
