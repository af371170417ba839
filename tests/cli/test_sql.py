"""The output of ``hbindex sql``: every type in every format, streamed, and interruptible by Ctrl-C."""

import csv
import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import hbindex
from tests.helpers.samples import COMMAND

ENDLESS_SQL = "SELECT count(*) FROM range(999999) a, range(999999) b WHERE hash(a.range, b.range) = 7"


def parse_strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.mark.slow
def test_common_types_in_text_formats(run_cli):
    sql = "SELECT 1 AS a, 2 AS a, NULL AS b, [1, 2] AS c, DATE '2020-01-02' d, 'nan'::DOUBLE e, sum(7) f, 1.5 g"
    assert run_cli("sql", sql).out == "a\ta_1\tb\tc\td\te\tf\tg\n1\t2\t\t[1, 2]\t2020-01-02\tnan\t7\t1.5\n"
    expected = {"a": 1, "a_1": 2, "b": None, "c": [1, 2], "d": "2020-01-02", "e": None, "f": 7, "g": 1.5}
    assert parse_strict_json(run_cli("sql", sql, "-f", "json").out) == [expected]
    assert " ".join(run_cli("sql", sql, "-f", "table").out.split()).endswith("1 2 [1, 2] 2020-01-02 nan 7 1.5")


def test_empty_result_is_valid_in_text_formats(run_cli):
    assert run_cli("sql", "SELECT 1 AS a WHERE false").out == "a\n"
    assert run_cli("sql", "SELECT 1 WHERE false", "-f", "json").out == "[]\n"


def test_json_has_null_for_non_finite_numbers_at_any_depth(run_cli):
    sql = """SELECT {'x': [['nan'::DOUBLE, '-inf'::FLOAT, 1]]} AS "NaN", 'say "NaN", \\ Infinity' AS b"""
    assert parse_strict_json(run_cli("sql", sql, "-f", "json").out) == [
        {"NaN": {"x": [[None, None, 1]]}, "b": 'say "NaN", \\ Infinity'}
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("INTERVAL 1 DAY", "1 day"),
        ("-INTERVAL 1 DAY", "-1 day"),
        ("'infinity'::DATE", "infinity"),
        ("'-infinity'::DATE", "-infinity"),
        ("'2020-01-02 03:04:05.123456789'::TIMESTAMP_NS", "2020-01-02 03:04:05.123456789"),
        ("'101'::BIT", "101"),
    ],
)
def test_values_are_formatted_as_duckdb_does(value, text, run_cli):
    sql = f"SELECT {value} AS v"
    assert run_cli("sql", sql).rows == parse_strict_json(run_cli("sql", sql, "-f", "json").out) == [{"v": text}]
    assert run_cli("sql", sql, "-f", "table").out.splitlines()[-1] == text
    run_cli("sql", sql, "-o", "x.parquet")
    assert duckdb.sql("SELECT v::VARCHAR FROM 'x.parquet'").fetchall() == [(text,)]


@pytest.mark.slow
def test_every_type_in_every_format(run_cli):
    sql = "FROM test_all_types()"
    names = duckdb.sql(sql).columns
    for output_format in ("csv", "tsv", "json", "parquet", "table"):
        run_cli("sql", sql, "-f", output_format, "-o", output_format)
    assert [list(row) for row in parse_strict_json(Path("json").read_text())] == [names] * 3
    assert pq.read_table("parquet").shape == (3, len(names))
    with Path("csv").open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    for name in ("hugeint", "uhugeint", "date", "time_tz", "interval", "uuid", "union", "map", "dec38_10"):
        expected = duckdb.sql(f"""SELECT coalesce("{name}"::VARCHAR, '') {sql}""").fetchall()
        assert [(row[name],) for row in rows] == expected


@pytest.mark.parametrize("value", ["'=1+1'", "'=1+1'::BLOB", "'=1+1'::ENUM('=1+1')", "union_value(t := '=1+1')"])
def test_spreadsheet_formula_stays_text_in_any_type(value, run_cli):
    assert run_cli("sql", f'SELECT {value} AS "@x"').out == "'@x\n'=1+1\n"


@pytest.mark.slow
def test_row_order_survives_casting(run_cli):
    rows = run_cli("sql", "SELECT range AS n, to_days(range::INT) AS d FROM range(250000) ORDER BY hash(n) % 7, n").rows
    expected = duckdb.sql("FROM range(250000) ORDER BY hash(range) % 7, range").fetchall()
    assert [(int(row["n"]),) for row in rows] == expected


@pytest.mark.slow
@pytest.mark.parametrize("output_format", ["tsv", "json", "table"])
def test_results_stream_and_a_closed_pipe_ends_quietly(output_format):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "sql", "-f", output_format], **pipes) as process:
        process.stdin.write(b"FROM range(1e12::BIGINT)")
        process.stdin.close()
        assert b"range" in process.stdout.read(100)
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


@pytest.mark.slow
def test_ctrl_c_stops_a_streaming_result():
    command = [*COMMAND, "sql", "FROM range(1e12::BIGINT)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)


@pytest.mark.slow
@pytest.mark.parametrize("sql", [ENDLESS_SQL, f"CREATE TEMP TABLE t AS {ENDLESS_SQL}; FROM t"])
def test_long_query_shows_progress_on_a_terminal_and_stops_on_ctrl_c(sql):
    controller_fd, terminal_fd = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, "sql", sql], stdout=terminal_fd, stderr=terminal_fd, env=environment) as process:
        os.close(terminal_fd)
        output = b""
        while b"running" not in output:
            output += os.read(controller_fd, 1000)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(60) == 130
        finally:
            process.kill()
    os.close(controller_fd)


def test_memory_limit_is_applied(run_cli):
    sql = "SELECT current_setting('memory_limit') AS m"
    assert run_cli("sql", sql, "--memory-limit", "200MiB").rows == [{"m": "200.0 MiB"}]
    assert hbindex.sql(sql, memory_limit="1GiB")["m"].to_pylist() == ["1.0 GiB"]


@pytest.mark.slow
def test_query_above_the_memory_limit_spills_to_disk(run_cli):
    sql = "SELECT count(*) AS n FROM (SELECT DISTINCT md5(range::VARCHAR) FROM range(3000000))"
    assert run_cli("sql", sql, "--memory-limit", "150MB").rows == [{"n": "3000000"}]


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [
        (["SET memory_limit = '200MB'"], 1),
        (["SELECT list(range) FROM range(30000000)", "--memory-limit", "50MB"], 1),
        (["SELECT 1", "--memory-limit", "1KB"], 2),
    ],
)
def test_memory_error_names_the_memory_limit_option(arguments, exit_code, run_cli):
    assert "--memory-limit" in run_cli("sql", *arguments, code=exit_code).err
