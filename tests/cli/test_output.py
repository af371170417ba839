"""Output formats, file names, compression and escaping."""

import bz2
import csv
import errno
import gzip
import json
import lzma
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import hbindex
from hbindex.cli import output, terminal
from hbindex.support.compression import CODECS
from hbindex.support.files import read_text
from tests.helpers.samples import COMMAND, THIOREDOXIN, get_atom_lines, write_lines


def test_version_flag_prints_the_version(run_cli):
    assert run_cli("--version").out == f"hbindex {hbindex.__version__}\n"


def test_missing_argument_prints_usage(run_cli):
    assert "Usage" in run_cli("query", code=2).err


@pytest.mark.slow
def test_every_format_holds_the_same_rows(run_cli):
    expected = hbindex.query(THIOREDOXIN)
    for name in ("x.json", "x.parquet", "x.csv", "x.tsv"):
        assert run_cli("query", THIOREDOXIN, "--output", name).out == ""
    assert json.loads(Path("x.json").read_text()) == expected.to_pylist()
    assert pq.read_table("x.parquet") == expected
    piped = run_cli("query", THIOREDOXIN)
    assert Path("x.tsv").read_text() == piped.out
    assert list(csv.DictReader(Path("x.csv").read_text().splitlines())) == piped.rows
    assert [row["dssp"] for row in piped.rows] == expected["dssp"].to_pylist()
    assert [float(row["error"]) for row in piped.rows] == expected["error"].to_pylist()
    assert "within 33°" in run_cli("query", THIOREDOXIN, "--format", "table").out


@pytest.mark.slow
def test_file_name_selects_format_and_compression(run_cli):
    for suffix, module in ((".gz", gzip), (".bz2", bz2), (".xz", lzma)):
        run_cli("bonds", THIOREDOXIN, "--output", f"x.CSV{suffix}")
        assert (
            module.decompress(Path(f"x.CSV{suffix}").read_bytes()).decode()
            == run_cli("bonds", THIOREDOXIN, "-f", "csv").out
        )
    run_cli("bonds", THIOREDOXIN, "--output", "x.out")
    assert Path("x.out").read_text() == run_cli("bonds", THIOREDOXIN).out


@pytest.mark.parametrize("name", ["x.pdb", "x.cif.gz", "x.xlsx", "x.fasta", "x.tsv.lz4", "x.topology.json"])
def test_extension_of_another_format_is_rejected(name, run_cli):
    assert "cannot be written as" in run_cli("bonds", THIOREDOXIN, "--output", name, code=2).err
    assert not Path(name).exists()


@pytest.mark.parametrize("options", [[], ["--format", "tsv"], ["--format", "table"]], ids=" ".join)
@pytest.mark.parametrize("name", ["s.fasta", "r.eff", "r.PHIL", "a.sto.gz", "m.mtz", "v.cxc", "x.pdb"])
def test_molecular_extension_is_rejected_with_any_format(name, options, run_cli):
    assert "cannot be written as" in run_cli("bonds", THIOREDOXIN, "--output", name, *options, code=2).err
    assert not Path(name).exists()


@pytest.mark.parametrize("name", ["x.xls", "x.pptx", "x.gif", "x.toml", "x.tex", "x.py", "x.html", "x.zip", "x.tar.gz"])
def test_general_extension_needs_an_explicit_format(name, run_cli):
    assert "cannot be written as" in run_cli("sql", "SELECT 1 AS a", "--output", name, code=2).err
    run_cli("sql", "SELECT 1 AS a", "--output", name, "--format", "tsv")
    assert read_text(Path(name)) == "a\n1\n"


@pytest.mark.parametrize("name", ["x.txt", "x.dat", "x.tab", "x.log", "results.v2", "results", "1pga.T", "1pga.bonds"])
def test_unspecific_extension_gives_tsv(name, run_cli):
    run_cli("sql", "SELECT 1 AS a", "--output", name)
    assert Path(name).read_text() == "a\n1\n"


@pytest.mark.parametrize("suffix", CODECS)
def test_every_codec_is_accepted_as_an_extension(suffix, run_cli):
    path = Path(f"rows.csv{suffix}")
    run_cli("sql", "SELECT 1 AS a, 2 AS b", "--output", path)
    with path.open("rb") as stream:
        assert CODECS[suffix](stream, "rb").read() == b"a,b\n1,2\n"


@pytest.mark.parametrize("is_pipe", [True, False])
def test_einval_means_a_closed_pipe_only_on_a_pipe(is_pipe, run_cli, monkeypatch):
    """Windows reports a write to a closed pipe as EINVAL."""

    def fail_write(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    read_end, write_end = os.pipe()
    with os.fdopen(read_end), os.fdopen(write_end, "w") as pipe, Path("rows").open("w") as file:
        monkeypatch.setattr(sys, "stdout", pipe if is_pipe else file)
        monkeypatch.setattr(output.formats, "write_batches", fail_write)
        result = run_cli("bonds", THIOREDOXIN, code=0 if is_pipe else 1)
        monkeypatch.undo()
    assert ("Invalid argument" in result.err) != is_pipe


def test_message_is_printed_to_a_terminal_without_a_size(capfd, monkeypatch):
    """On Windows, ``isatty`` is true of NUL."""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    terminal.print_message("a message")
    terminal.recent_messages.clear()
    assert capfd.readouterr().err == "a message\n"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["t.json", "t.txt", "t.topology.json", "t"])
@pytest.mark.usefixtures("small_default_snapshot")
def test_topology_is_readable_under_every_accepted_name(name, run_cli):
    Path("in").mkdir()
    run_cli("topology", THIOREDOXIN, "--output", f"in/{name}")
    expected = hbindex.query(THIOREDOXIN)["pattern"]
    for input_path in (f"in/{name}", "in"):
        assert hbindex.query(input_path)["pattern"] == expected


@pytest.mark.parametrize("name", ["t.csv", "t.pdb", "t.eff", "t.xlsx"])
def test_topology_rejects_the_extension_of_another_format(name, run_cli):
    run_cli("topology", THIOREDOXIN, "--output", name, code=2)


@pytest.mark.slow
@pytest.mark.usefixtures("small_default_snapshot")
def test_page_size_does_not_change_a_text_table(run_cli, monkeypatch):
    unpaged = [run_cli(*command, "-f", "table").out for command in (["bonds", THIOREDOXIN], ["query", THIOREDOXIN])]
    monkeypatch.setattr(output, "_ROWS_PER_PAGE", 7)
    paged = [run_cli(*command, "-f", "table").out for command in (["bonds", THIOREDOXIN], ["query", THIOREDOXIN])]
    assert [text.replace("─", "").split() for text in paged] == [text.replace("─", "").split() for text in unpaged]


@pytest.mark.parametrize(
    ("name", "expected_cell"),
    [("=1+1", "'=1+1"), ("-A1", "'-A1"), ('a,"b\tc\nd', 'a,"b\tc\nd'), ("é\x1b[2J", "é\\x1b[2J")],
)
def test_formulas_and_control_characters_are_escaped(name, expected_cell, run_cli):
    path = write_lines(get_atom_lines(40), f"in/{name}.pdb")
    for format_, separator in (("csv", ","), ("tsv", "\t")):
        run_cli("bonds", path, "--output", f"x.{format_}")
        with Path(f"x.{format_}").open(newline="", encoding="utf-8") as stream:
            assert {row["entry"] for row in csv.DictReader(stream, delimiter=separator)} == {expected_cell}
    assert (
        "\x1b"
        not in run_cli("bonds", path, "--format", "table").out + run_cli("bonds", path, "--chain", "Z", code=1).err
    )


@pytest.mark.slow
def test_failed_input_exits_1_and_keeps_the_other_rows(run_cli):
    result = run_cli("query", "missing.pdb", THIOREDOXIN, code=1)
    assert len(result.rows) == len(hbindex.bonds(THIOREDOXIN))
    assert "missing.pdb: no such file" in result.err


@pytest.mark.slow
@pytest.mark.parametrize("command", ["rotamers", "sequence", "build"])
def test_help_prints_in_an_encoding_without_its_characters(command):
    for encoding in ("cp1252", "ascii"):
        process = subprocess.run(
            [*COMMAND, command, "-h"], env=os.environ | {"PYTHONIOENCODING": encoding}, capture_output=True
        )
        assert (process.returncode, process.stdout[:6], process.stderr) == (0, b"Usage:", b"")
