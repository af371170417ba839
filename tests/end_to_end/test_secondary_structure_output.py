"""The inputs, errors and terminal output of ``hbindex sequence predict``."""

import gzip
import re
import sys
from pathlib import Path

import pytest

from hbindex.support import limits
from tests.helpers.samples import THIOREDOXIN, get_atom_lines, read_example_text

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "empty"),
        (">a\n>b\nMKV", "a is empty"),
        (">a\nATGGCGTTAGCC", "DNA or RNA"),
        (">a\nMK*VL", "stop"),
        ("{}", "line 1"),
        ("\n".join(get_atom_lines(9)), "structure file"),
        (read_example_text(THIOREDOXIN), "structure file"),
        (f"id\tsequence\nubq\t{UBIQUITIN}", "line 1"),
        (f"1ubq\t{UBIQUITIN}", "line 1"),
        (f"ubq,{UBIQUITIN}", "line 1"),
        (f">a\nHuman ubiquitin\n{UBIQUITIN}", "line 2"),
        (">a\nMet-Gln-Ile-Foo-Val", "line 2"),
        (f"{UBIQUITIN[:56]}\n{UBIQUITIN}", "no > header"),
        (f"{UBIQUITIN}\n{UBIQUITIN[:56]}", "no > header"),
        (f"{UBIQUITIN[:60]}\n{UBIQUITIN[:60]}", "no > header"),
        (f"{UBIQUITIN[:60]}\n\n{UBIQUITIN[:30]}", "no > header"),
        (f"ubiquitin\n{UBIQUITIN}", "no > header"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_fasta_error_names_the_cause(content, expected_message, run_cli):
    Path("x.fasta").write_text(content)
    assert expected_message in run_cli("sequence", "predict", "x.fasta", code=1).err


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        ("# STOCKHOLM 1.0\n#=GF CC\n\nq MQIFV\na MPIF.\n//\n", "Stockholm"),
        ("#5,3\t1,2\n>101\t102\nMQIFVEDG\n>a\tc\nMPIF-EPG\n", "ColabFold"),
    ],
    ids=["stockholm", "colabfold"],
)
def test_alignment_passed_as_sequences_error_names_its_format(content, format_name, run_cli):
    Path("alignment").write_text(content)
    assert re.search(f"{format_name}.*--msa", run_cli("sequence", "predict", "alignment", code=1).err)


def test_standard_input_is_decompressed_and_has_a_size_limit(run_cli, monkeypatch):
    Path("u.gz").write_bytes(gzip.compress(UBIQUITIN.encode()))
    arguments = ["sequence", "predict", "-", "--method", "gor"]
    with Path("u.gz").open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        rows = run_cli(*arguments).rows
        assert "".join(row["residue"] for row in rows) == UBIQUITIN
        assert {row["id"] for row in rows} == {"stdin"}
        stream.seek(0)
        monkeypatch.setattr(limits, "MAX_TEXT_FILE_BYTES", 10)
        assert "standard input: larger" in run_cli(*arguments, code=1).err


def test_prolines_in_alignment_raise_coil_probability(run_cli):
    def sum_coil_probabilities(alignment_name):
        rows = run_cli("sequence", "predict", "u.fasta", "--msa", alignment_name).rows
        return sum(float(row["p_c"]) for row in rows)

    Path("u.fasta").write_text(f">u\n{UBIQUITIN}\n")
    Path("u.a3m").write_text(f">u\n{UBIQUITIN}\n>v\n{UBIQUITIN.replace('K', 'P')}\n")
    assert sum_coil_probabilities("u.a3m") > sum_coil_probabilities("u.fasta")


def test_alignment_without_the_query_is_rejected(run_cli):
    Path("u.fasta").write_text(f">u\n{UBIQUITIN}\n")
    Path("other.a3m").write_text(">w\nMKV\n")
    assert "not a row" in run_cli("sequence", "predict", "u.fasta", "--msa", "other.a3m", code=1).err


def test_table_has_sequence_state_and_turn_lines(run_cli):
    Path("u.fasta").write_text(f">u\n{UBIQUITIN}\n")
    output = run_cli("sequence", "predict", "u.fasta", "--method", "chou-fasman", "--format", "table").out
    legend, *lines = output.splitlines()
    assert legend.startswith("H helix")
    assert [line.split()[0] for line in lines[:4]] == [">u", "1", "state", "turn"]
    assert "TTTT" in lines[3]
