"""Text tables, wrapping and the pager in a terminal."""

import os
import re
import shutil
import sys
from pathlib import Path

import pexpect
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbindex.cli import tables
from tests.helpers.samples import CHEMOKINE, COMMAND, DEHYDROGENASE, EXAMPLES, THIOREDOXIN

LONG_NAME = "fold_2026_my_favourite_design_with_a_very_long_name_model_0.pdb.gz"
VIEWS = [
    f"bonds {THIOREDOXIN} {LONG_NAME}",
    f"query {THIOREDOXIN} {LONG_NAME}",
    f"query {CHEMOKINE} --model all -m learned",
    f"query {THIOREDOXIN} -m align",
    f"validate {CHEMOKINE} {LONG_NAME}",
    f"validate {CHEMOKINE} {LONG_NAME} --by-peptide",
    f"validate {CHEMOKINE} {LONG_NAME} --by-chain",
    f"search {THIOREDOXIN} -r 2-60 --mismatches 25",
    "pattern 10XIRXIRXIRXaIXbIXcIXdaXRbXRcXRdX_-4_4ALAE",
    "pattern 10XIIXIIXIbXaIXIIXIIXII:IIXIIXIRXRaXbIXIIXIIX_L",
    "sql motifs",
    "sql --list",
    f"evaluate {THIOREDOXIN} -m match,learned --intervals",
    f"rotamers {DEHYDROGENASE}",
    f"sequence evaluate {THIOREDOXIN} -m gor",
    "snapshot show",
    "snapshot list",
]


def run_in_terminal(*arguments, columns=80, **environment):
    environment = os.environ | {"TERM": "xterm", "PAGER": "cat"} | environment
    arguments = [*COMMAND[1:], *map(str, arguments)]
    with pexpect.spawn(
        COMMAND[0], arguments, env=environment, encoding="utf-8", dimensions=(24, columns), timeout=90
    ) as process:
        return process.read().replace("\r", "")


@pytest.mark.slow
@pytest.mark.parametrize("view", VIEWS, ids=lambda view: re.sub(r"\S*[/.]\S* ?", "", view))
def test_every_view_fits_80_columns(view, run_cli, monkeypatch):
    shutil.copy(DEHYDROGENASE, LONG_NAME)
    monkeypatch.setenv("COLUMNS", "80")
    text = run_cli(*view.split(), "-f", "table").out
    assert 40 < max(map(len, text.splitlines())) <= 80
    assert "Too wide" not in text
    assert view == "snapshot show" or not re.search(r"\brad(ians)?\b", text)  # which quotes how values are stored


@pytest.mark.slow
def test_wider_terminal_shows_more_columns_and_a_pipe_has_radians(run_cli):
    narrow, wide = (run_in_terminal("query", THIOREDOXIN, columns=columns) for columns in (80, 170))
    assert ("pattern" in narrow, "pattern" in wide) == (False, True)
    assert max(map(len, wide.splitlines())) <= 170
    summary, legend, names, _, first, *_ = narrow.splitlines()
    assert (summary[:9], "degrees" in legend, names.split()[-1]) == ("62 bonds:", True, "occurrences")
    assert int(first.split()[-2]) == round(float(run_cli("query", THIOREDOXIN).rows[0]["error"]) * 57.29578)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [["bonds", CHEMOKINE, "x" * 150], ["sql", "FROM patterns"], ["validate", "-h"]],
    ids=lambda args: args[0],
)
def test_messages_and_help_fit_80_columns(arguments):
    assert max(map(len, run_in_terminal(*arguments).splitlines())) <= 80


@pytest.mark.slow
def test_wide_sql_result_fits_80_columns_and_names_the_hidden_columns():
    text = run_in_terminal("sql", "FROM bonds LIMIT 99")
    assert max(map(len, text.splitlines())) <= 80
    assert "Too wide to show: " in text


@pytest.mark.slow
def test_pager_shows_messages_and_summary_before_long_results():
    Path("pager.py").write_text("import sys; open('paged', 'wb').write(sys.stdin.buffer.read())")
    pager = f"{sys.executable} pager.py"
    assert "sound" in run_in_terminal("validate", THIOREDOXIN, PAGER=pager)
    assert not Path("paged").exists()
    assert "LYS" not in run_in_terminal("bonds", EXAMPLES, PAGER=pager)
    paged = Path("paged").read_text(encoding="utf-8")
    assert paged.index("first of") < paged.index("588 bonds") < paged.index("entry")
    assert len(re.findall(r"(?m)^\w+ +[AB] +[A-Z]{3} ", paged)) == 588


@pytest.mark.external
@pytest.mark.skipif(not shutil.which("less"), reason="needs less")
def test_quitting_the_pager_ends_an_endless_result():
    arguments = [*COMMAND[1:], "sql", "FROM range(1e12::BIGINT)", "-f", "table"]
    environment = os.environ | {"TERM": "xterm", "PAGER": "less"}
    with pexpect.spawn(COMMAND[0], arguments, env=environment, encoding="utf-8", timeout=60) as process:
        process.expect("range")
        process.send("q")
        assert "Traceback" not in process.read()
        assert process.wait() == 0


@pytest.mark.slow
@given(
    st.dictionaries(
        st.text("ab_ ", min_size=1, max_size=30),
        st.lists(st.integers(0, 10**9), min_size=2, max_size=2)
        | st.lists(st.text("xy ", max_size=150), min_size=2, max_size=2),
        min_size=1,
        max_size=15,
    )
)
def test_short_table_fits_and_keeps_every_value(columns):
    token = tables.MAX_LINE_WIDTH.set(80)
    try:
        text = tables.format_table(columns)
    finally:
        tables.MAX_LINE_WIDTH.reset(token)
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("x") >= sum(str(values).count("x") for values in columns.values())
    assert all(str(value) in text for values in columns.values() for value in values if isinstance(value, int))
